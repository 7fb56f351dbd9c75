"""The method as the paper runs it: one eigenproblem over all the pixels of one image."""

from dataclasses import dataclass, field

import numpy as np

from farcut.arrays import Doubles, Labels, Words
from farcut.arrays.threads import serial_blas
from farcut.arrays.tiling import whole
from farcut.errors import FarcutError, check_integer, warn
from farcut.images.raster import Raster
from farcut.kernels.words import nearest
from farcut.limits import MAX_CLASSES, MAX_EXACT_VALUES
from farcut.methods.flat import flat_classifier, is_busy
from farcut.methods.full_range.affinity import Affinity
from farcut.methods.full_range.eigen import eigenpairs, gaps_of
from farcut.methods.full_range.fitting import Seeds, class_centres, draw_seeds, has_clear_gap
from farcut.methods.full_range.words import count_maps, learn_words
from farcut.methods.numbering import warn_if_fewer
from farcut.methods.sampling import Sample, draw_sample
from farcut.model.reports import Convergence
from farcut.settings import FullRange
from farcut.stages.dictionary import Vocabulary


@dataclass(frozen=True, eq=False)
class Solution:
    """Everything that the whole-image solve found.

    Attributes
    ----------
    labels
        The classes 1..k, and 0 where excluded.
    eigenvalues
        The λ of W u = λ D u, descending from 1.
    embedding
        The eigenvectors along a last axis, the constant first. Excluded pixels hold NaN.
    convergence
        How the solver ended.
    """

    labels: Labels = field(repr=False)
    eigenvalues: Doubles
    embedding: Doubles = field(repr=False)
    convergence: Convergence

    def __str__(self) -> str:
        return f"classes: {self.labels.max()}\n{self.convergence.summary(self.eigenvalues)}"


@dataclass(frozen=True, eq=False)
class Problem:
    """One image as a graph. Make it with `farcut.problem`.

    Attributes
    ----------
    words
        The word maps, as (maps, ...). Words count from 1, and excluded pixels hold 0.
    vocabulary
        The dictionaries that the words come from.
    affinity
        W, as a SciPy `LinearOperator` over the valid pixels in C order.
    """

    words: Words = field(repr=False)
    vocabulary: Vocabulary = field(repr=False)
    affinity: Affinity
    sample: Sample = field(repr=False)
    seeds: Seeds = field(repr=False)

    @serial_blas()
    def solve(self, n_classes: int) -> Solution:
        """Find the leading eigenvectors, and split them into classes by k-means.

        Returns
        -------
        solution
            The labels, with the eigenpairs and how the solver ended.
        """
        check_integer("n_classes", n_classes, 1, MAX_CLASSES)
        _check_size(self.words[0].size, n_classes, len(self.words))
        for_solver, for_classes = map(np.random.default_rng, self.seeds)
        n_vectors = min(n_classes, self.affinity.shape[0])
        values, vectors, convergence = eigenpairs(self.affinity, n_vectors, rng=for_solver)
        if not convergence.converged:
            residual = max(convergence.residuals)
            warn(f"the eigenvectors stopped at a residual of {residual:.1g}: try fewer classes", stacklevel=2)
        valid = self.words[0] > 0
        embedding = np.full((*valid.shape, len(values)), np.nan)
        embedding[valid] = vectors
        gaps = gaps_of(values, self.affinity.method.alpha)
        flat = flat_classifier(self.sample, n_classes)
        if flat and not (has_clear_gap(gaps) and is_busy(self.sample)):
            labels = flat.label(self.sample.pieces[0].raster, whole(valid.shape))
        else:
            points = embedding[self.sample.coordinates()[0]].T[1:].astype(np.float32, order="C")
            centres = class_centres(points, self.sample, self.vocabulary, n_classes, for_classes)
            labels = np.zeros(valid.shape, np.uint8)
            labels[valid] = nearest(vectors.T[1:].astype(np.float32, order="C"), centres) + 1
        warn_if_fewer(int(labels.max()), n_classes, [self.sample.pieces[0].raster])
        return Solution(labels, values, embedding, convergence)


@serial_blas()
def pose(raster: Raster, settings: FullRange, rng: np.random.Generator) -> Problem:
    """Do what `farcut.problem` does, for an image that is already checked."""
    _check_size(raster.size, 1, count_maps(settings, len(raster.shape)))
    sample = draw_sample([raster], raster.size, 1, 0, rng)
    vocabulary, grids = learn_words(sample, settings, rng)
    return Problem(grids[0].words, vocabulary, Affinity(grids, vocabulary, settings), sample, draw_seeds(rng))


def _check_size(pixels: int, k: int, n_maps: int) -> None:
    values_each = max(k, 6) + n_maps
    if pixels * values_each > MAX_EXACT_VALUES:
        raise FarcutError(
            f"the whole-image solve takes at most {MAX_EXACT_VALUES // values_each:,} pixels like these, "
            f"and the image has {pixels:,}: use the normalised similarity, without exact"
        )
