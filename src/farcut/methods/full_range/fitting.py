"""From a sample to stages: words, eigenvectors and the classes' centres."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats
from farcut.arrays.threads import parallel_map, serial_blas
from farcut.arrays.tiling import Window, strips, whole
from farcut.images.raster import Raster
from farcut.kernels.words import nearest
from farcut.methods import Fitted
from farcut.methods.flat import flat_classifier, is_busy
from farcut.methods.full_range.affinity import Affinity
from farcut.methods.full_range.eigen import eigenpairs, gaps_of
from farcut.methods.full_range.pairs import solve_by_pairs
from farcut.methods.full_range.words import count_maps, features_of, learn_words, spread_of
from farcut.methods.kmeans import kmeans
from farcut.methods.numbering import class_order
from farcut.methods.sampling import Sample, Seed, draw_sample, generator
from farcut.methods.words import WordMaps
from farcut.model.reports import Convergence
from farcut.settings import FullRange
from farcut.stages.classifier import Classifier
from farcut.stages.deciding import NearestCentre
from farcut.stages.dictionary import Vocabulary
from farcut.stages.smoothing import FullRangeFilter, decay_length

Seeds = tuple[int, int]
"""One is for the solver and one for k-means, so that every solver is followed by the same k-means start."""

_RESTARTS = 10
_CLEAR_GAP = 0.5  # that of an eigenvector which parts well-formed classes
_STRIP_VALUES = 2**19  # of the embedding are held at once


class FullRangeFitter:
    """Call it with k. Only the first call learns the words."""

    @serial_blas()
    def __init__(self, rasters: Sequence[Raster], method: FullRange, seed: Seed) -> None:
        side = int(16 * decay_length(method.sigma, method.alpha, _CLEAR_GAP))
        context = 2 * max(feature.margin for feature in features_of(method)) + spread_of(method)
        # Patch pixels take the solver that works on pixels, whose cost grows with the number of word maps.
        budget = method.sample_pixels // (count_maps(method, 2) if spread_of(method) else 1)
        self.method, self._rng = method, generator(seed)
        self.sample = draw_sample(rasters, max(budget, 2**12), side, context, self._rng)

    @serial_blas()
    def __call__(self, k: int) -> Fitted:
        flat = flat_classifier(self.sample, k)
        if not flat or is_busy(self.sample):
            fitted, gaps = _fit_spectral(self.sample, k, self.method, *self._learnt)
            if not flat or has_clear_gap(gaps):
                return fitted
        # No gap shows that a flat area was split. With α = 0 the words' indicators all have the eigenvalue 1.
        settings = asdict(FullRange(features="intensities", n_words=flat.n_classes, alpha=0))
        report = _report(np.ones(flat.n_classes), Convergence("flat", True, 0, ()))
        return Fitted(flat, report | {"settings": settings})

    @cached_property
    def _learnt(self) -> tuple[Vocabulary, list[WordMaps], Seeds]:
        return *learn_words(self.sample, self.method, self._rng), draw_seeds(self._rng)


def has_clear_gap(gaps: Doubles) -> bool:
    """Whether an eigenvector parts classes. If so, a few values in a busy image draw textures, as in a scan."""
    return bool(gaps.max(initial=0) >= _CLEAR_GAP)


def _report(eigenvalues: Doubles, convergence: Convergence) -> dict[str, object]:
    return {"eigenvalues": eigenvalues.tolist(), "convergence": asdict(convergence)}


def draw_seeds(rng: np.random.Generator) -> Seeds:
    return int(rng.integers(2**63)), int(rng.integers(2**63))


def class_centres(
    points: Floats, sample: Sample, vocabulary: Vocabulary, k: int, rng: np.random.Generator
) -> Floats:
    """The centres of k-means on the embedding at the sample's points, in the order of the class numbers."""
    centres = kmeans(points, k, rng, restarts=_RESTARTS)
    planes = vocabulary.scaling(sample.values)
    return centres[class_order(nearest(points, centres), planes, sample.positions)]


def _fit_spectral(
    sample: Sample, k: int, method: FullRange, vocabulary: Vocabulary, grids: list[WordMaps], seeds: Seeds
) -> tuple[Fitted, Doubles]:
    for_solver, for_classes = map(np.random.default_rng, seeds)
    # The halo grows without bound as a gap falls to 0. Small flat images can afford a lower floor.
    floor = 0.01 if sample.complete and len(grids[0].spacing) <= 2 else 0.05
    if vocabulary.spread:
        gaps, tables, convergence = _solve_on_pixels(grids, vocabulary, k, method, for_solver)
    else:
        gaps, tables, convergence = solve_by_pairs(grids, vocabulary.size, k - 1, method, floor, for_solver)
    smooth = FullRangeFilter(np.maximum(gaps, floor), method.sigma, method.alpha)
    by_word = tables.astype(np.float32).transpose(1, 2, 0)
    points, lengths = _embed_sample(smooth, by_word, grids, sample)
    centres = class_centres(points / lengths[:, None], sample, vocabulary, k, for_classes)
    classifier = Classifier(vocabulary, by_word / lengths, smooth, NearestCentre(centres))
    return Fitted(classifier, _report(np.r_[1, (method.alpha + gaps) / (method.alpha + 1)], convergence)), gaps


def _solve_on_pixels(
    grids: list[WordMaps], vocabulary: Vocabulary, k: int, method: FullRange, rng: np.random.Generator
) -> tuple[Doubles, Doubles, Convergence]:
    """Solve as `solve_by_pairs` does, for patch pixels, which have too many words for a matrix of pairs."""
    affinity = Affinity(grids, vocabulary, method)
    values, vectors, convergence = eigenpairs(affinity, min(k, affinity.shape[0]), rng=rng, tolerance=1e-4)
    means = [affinity.word_means(vector) for vector in vectors.T[1:]]
    tables = np.reshape(means, (len(means), len(grids[0].words), vocabulary.size))
    return gaps_of(values, method.alpha), tables, convergence


def _embed_sample(
    smooth: FullRangeFilter, tables: Floats, grids: list[WordMaps], sample: Sample
) -> tuple[Floats, Floats]:
    """The eigenvectors at the sample's points, and the root mean square of each over all its pixels."""
    n_vectors = tables.shape[2]

    def measure_piece(job: tuple[WordMaps, NDArray[np.intp]]) -> list[tuple[Floats, Doubles, float]]:
        grid, points = job
        embedding, row = grid.smoothed(smooth, tables), grid.words[0, 0].size

        def measure(strip: Window) -> tuple[Floats, Doubles, float]:
            valid = grid.words[0][strip].ravel() > 0
            values = embedding[strip].reshape(n_vectors, valid.size)
            start = strip[0].start * row
            own = points[slice(*np.searchsorted(points, [start, start + valid.size]))] - start
            counted, weight = values if valid.all() else values * valid, grid.piece.weight
            return values[:, own], weight * np.vecdot(counted, counted), weight * np.count_nonzero(valid)

        return parallel_map(measure, strips(whole(grid.words.shape[1:]), _STRIP_VALUES // (n_vectors + 1)))

    pieces = parallel_map(measure_piece, zip(grids, sample.points, strict=True))
    points, squares, counts = zip(*(strip for piece in pieces for strip in piece), strict=True)
    lengths = np.sqrt(np.sum(squares, axis=0, dtype=np.float64) / sum(counts))
    return np.hstack(points), np.maximum(lengths, 1e-6).astype(np.float32)
