"""Scores for a segmentation, with and without a truth."""

from farcut.metrics.agreement import Scores, covering, error, pooled, pri, score, voi
from farcut.metrics.contrast import f_rc

__all__ = ["Scores", "covering", "error", "f_rc", "pooled", "pri", "score", "voi"]
