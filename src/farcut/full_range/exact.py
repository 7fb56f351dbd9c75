"""The method as the paper runs it: one eigenproblem over all the pixels of one image."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from farcut.dictionary import Words
from farcut.errors import FarcutError, FarcutWarning, check_integer
from farcut.full_range.affinity import Affinity
from farcut.full_range.convergence import Convergence, summary
from farcut.full_range.davidson import Doubles
from farcut.full_range.eigen import eigenpairs, gaps_of
from farcut.full_range.fitting import class_centres, draw_seeds, learn_words
from farcut.full_range.flat import draws_textures, fit_flat
from farcut.full_range.settings import FullRange
from farcut.full_range.vocabulary import Vocabulary, count_maps
from farcut.image import ChannelAxis, Image, Raster, as_raster
from farcut.kmeans import nearest
from farcut.limits import MAX_CLASSES, MAX_EXACT_VALUES
from farcut.methods import resolve
from farcut.numbering import warn_if_fewer
from farcut.sampling import Sample, draw_sample
from farcut.seeding import Seed, generator
from farcut.threads import serial_blas
from farcut.tiling import Labels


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
        return f"classes: {self.labels.max()}\n{summary(self.eigenvalues, self.convergence)}"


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
    seeds: tuple[int, int] = field(repr=False)

    @serial_blas()
    def solve(self, n_classes: int) -> Solution:
        """Find the leading eigenvectors, and split them into classes by k-means."""
        check_integer("n_classes", n_classes, 1, MAX_CLASSES)
        _check_size(self.words[0].size, n_classes, len(self.words))
        for_solver, for_classes = map(np.random.default_rng, self.seeds)
        values, vectors, convergence = eigenpairs(
            self.affinity, min(n_classes, self.affinity.shape[0]), rng=for_solver
        )
        if not convergence.converged:
            message = (
                f"the eigenvectors stopped at a residual of {max(convergence.residuals):.1g}: try fewer classes"
            )
            warnings.warn(message, FarcutWarning, stacklevel=2)
        valid = self.words[0] > 0
        embedding = np.full((*valid.shape, len(values)), np.nan)
        embedding[valid] = vectors
        gaps = gaps_of(values, self.affinity.method.alpha)
        if (flat := fit_flat(self.sample, n_classes)) and not draws_textures(self.sample, gaps):
            labels = flat.label(self.sample.pieces[0].raster)
        else:
            points = embedding[self.sample.coordinates()[0]].T[1:].astype(np.float32, order="C")
            centres = class_centres(points, self.sample, self.vocabulary, n_classes, for_classes)
            labels = np.zeros(valid.shape, np.uint8)
            labels[valid] = nearest(vectors.T[1:].astype(np.float32, order="C"), centres) + 1
        warn_if_fewer(int(labels.max()), n_classes)
        return Solution(labels, values, embedding, convergence)


def problem(
    image: ArrayLike | Image,
    *,
    method: str | FullRange = "paper-large",
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
) -> Problem:
    """Build the words and the affinity of one whole image. The options are those of `farcut.segment`.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> graph = farcut.problem(skimage.data.coins()[:100, :150], method=farcut.FullRange(n_words=20))
    >>> graph.affinity.shape
    (15000, 15000)
    >>> solution = graph.solve(2)
    >>> solution.embedding.shape, solution.convergence.converged
    ((100, 150, 2), True)
    """
    if not isinstance(settings := resolve(method), FullRange):
        raise FarcutError(f"only a full-range method poses an eigenproblem, and {method!r} is not one")
    return pose(as_raster(image, mask, channel_axis, spacing), settings, generator(rng))


@serial_blas()
def pose(raster: Raster, settings: FullRange, rng: np.random.Generator) -> Problem:
    """`problem` for an image that is already checked."""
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
