"""How well labels agree with one or several truths, as the Berkeley benchmark defines it.

P. Arbeláez, M. Maire, C. Fowlkes and J. Malik, Contour Detection and Hierarchical Image Segmentation, 2011.

Every value is a label, 0 too, since many truths count from 0. Pass `mask` to leave pixels out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.errors import FarcutError
from farcut.kernels.matching import heaviest_matching

Truth = ArrayLike | Sequence[ArrayLike]


@dataclass(frozen=True)
class Scores:
    """The four measures for one image, or for a set of them.

    Attributes
    ----------
    pri, voi, covering, error
        What the functions of those names return.
    weight
        The pixels in all the truths, by which `pooled` weights covering.
    """

    pri: float
    voi: float
    covering: float
    error: float
    weight: int


def pri(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Compute the probabilistic Rand index.

    Returns
    -------
    pri
        The share of pixel pairs that both join or both part, averaged over truths.

    Examples
    --------
    >>> pri([[1, 1, 2, 2]], [[5, 5, 5, 7]])
    0.5
    """
    return float(np.mean([table.rand_index() for table in _overlaps(labels, truth, mask)]))


def voi(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Compute the variation of information.

    Returns
    -------
    voi
        H(labels | truth) + H(truth | labels) in bits, averaged over truths.
    """
    return float(np.mean([table.variation() for table in _overlaps(labels, truth, mask)]))


def covering(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Return the best intersection over union that each true segment reaches, weighted by its area."""
    return float(np.mean([table.covering() for table in _overlaps(labels, truth, mask)]))


def error(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Return the share of wrong pixels under the best one-to-one matching of labels, averaged over truths."""
    return float(np.mean([table.error() for table in _overlaps(labels, truth, mask)]))


def score(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> Scores:
    """Return all four measures, from one pass over the pixels for each truth."""
    tables = _overlaps(labels, truth, mask)
    means = np.mean([(t.rand_index(), t.variation(), t.covering(), t.error()) for t in tables], axis=0).tolist()
    return Scores(means[0], means[1], means[2], means[3], weight=int(sum(t.shared.sum() for t in tables)))


def pooled(scores: Sequence[Scores]) -> Scores:
    """Return the scores of a set: means over images, but covering over all true segments, as BSDS has it."""
    weights = [each.weight for each in scores]
    return Scores(
        pri=float(np.mean([each.pri for each in scores])),
        voi=float(np.mean([each.voi for each in scores])),
        covering=float(np.average([each.covering for each in scores], weights=weights)),
        error=float(np.mean([each.error for each in scores])),
        weight=sum(weights),
    )


class _Overlap(NamedTuple):
    """A sparse table, by rows: our segment `ours[i]` and the true `theirs[i]` share `shared[i]` pixels."""

    ours: NDArray[np.intp]
    theirs: NDArray[np.intp]
    shared: NDArray[np.float64]

    def areas(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.bincount(self.ours, self.shared), np.bincount(self.theirs, self.shared)

    def rand_index(self) -> float:
        (ours, theirs), n = self.areas(), self.shared.sum()
        return float(1 - (ours @ ours + theirs @ theirs - 2 * self.shared @ self.shared) / max(n * (n - 1), 1))

    def variation(self) -> float:
        ours, theirs = self.areas()
        bits = np.log2(ours[self.ours] * theirs[self.theirs] / self.shared**2)
        return float(np.average(bits, weights=self.shared))

    def covering(self) -> float:
        ours, theirs = self.areas()
        best = np.zeros(len(theirs))
        np.maximum.at(best, self.theirs, self.shared / (ours[self.ours] + theirs[self.theirs] - self.shared))
        return float(np.average(best, weights=theirs))

    def error(self) -> float:
        starts = np.searchsorted(self.ours, np.arange(self.ours[-1] + 2))
        matched = heaviest_matching(starts, self.theirs, self.shared.astype(np.int64), self.theirs.max() + 1)
        return float(1 - matched / self.shared.sum())


def _overlaps(labels: ArrayLike, truth: Truth, mask: ArrayLike | None) -> list[_Overlap]:
    labels = np.asarray(labels)
    several = isinstance(truth, Sequence | np.ndarray) and len(truth) and np.ndim(truth[0]) == labels.ndim
    truths = [np.asarray(each) for each in (truth if several else [truth])]  # type: ignore[union-attr]
    counted = None if mask is None else np.asarray(mask, bool)
    for name, other in [*(("truth", each) for each in truths), ("mask", counted)]:
        if other is not None and other.shape != labels.shape:
            raise FarcutError(f"the labels have shape {labels.shape}, but the {name} has shape {other.shape}")
    ours, *theirs = (each.ravel() if counted is None else each[counted] for each in (labels, *truths))
    for each in (ours, *theirs):
        if each.dtype.kind not in "biu" and (each.dtype.kind != "f" or (each != np.rint(each)).any()):
            raise FarcutError(f"labels must be whole numbers, and these {each.dtype} values are not")
    if not ours.size:
        raise FarcutError("there is no pixel to score")
    return [_overlap(ours, each) for each in theirs]


def _overlap(ours: NDArray[Any], theirs: NDArray[Any]) -> _Overlap:
    # Only the runs along which neither changes are sorted, and they are far fewer than the pixels.
    starts = np.flatnonzero(np.r_[True, (ours[1:] != ours[:-1]) | (theirs[1:] != theirs[:-1])])
    rows, columns = ranks(ours[starts]), ranks(theirs[starts])
    width = columns.max() + 1
    pairs = ranks(rows * width + columns)
    shared = np.bincount(pairs, np.diff(starts, append=len(ours))).astype(np.float64)
    example = np.empty(len(shared), np.intp)
    example[pairs] = np.arange(len(pairs))
    return _Overlap(rows[example], columns[example], shared)


def ranks(values: NDArray[Any]) -> NDArray[np.intp]:
    """The rank of each value among the distinct ones."""
    if values.min() >= 0 and values.max() <= 4 * len(values):
        indices = values.astype(np.intp)
        return (np.cumsum(np.bincount(indices) > 0) - 1)[indices]
    return np.unique_inverse(values).inverse_indices
