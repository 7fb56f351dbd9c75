"""Scores for a segmentation, with and without a truth."""

from farcut.metrics.agreement import Scores, covering, error, pooled, pri, score, voi

__all__ = ["Scores", "covering", "error", "pooled", "pri", "score", "voi"]
