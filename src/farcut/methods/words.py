"""Learn dictionaries from a sample, and give its pieces their words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Words
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Window, corner_of, shape_of, tiles, whole
from farcut.kernels.words import nearest, project
from farcut.methods.kmeans import kmeans
from farcut.methods.sampling import Piece, Sample
from farcut.stages.dictionary import BLOCK_PIXELS, Dictionary, Vocabulary
from farcut.stages.features import Normalisation, Patches
from farcut.stages.scaling import Scaling
from farcut.stages.smoothing import FullRangeFilter, Vote
from farcut.stages.values import Values

CONTRAST_FLOOR = 0.02
"""Under this share of the range a normalised patch counts as flat, or noise would become texture."""

_ITERATIONS = 15
_MOST_AXES = 32


@dataclass(frozen=True, eq=False)
class WordMaps:
    """The (maps, ...) words of one piece of a sample, and the name of each map if they have names."""

    words: Words
    piece: Piece
    names: tuple[str, ...] = ()

    @property
    def spacing(self) -> tuple[float, ...]:
        return self.piece.raster.spacing

    def of(self, names: Sequence[str]) -> "WordMaps":
        """The maps of those names. Maps that follow each other are not copied."""
        layers = [self.names.index(name) for name in names]
        run = slice(layers[0], layers[-1] + 1)
        return WordMaps(self.words[run if self.names[run] == (*names,) else layers], self.piece, (*names,))

    def smoothed(self, smooth: Vote | FullRangeFilter, tables: Floats) -> Values:
        """The values that a Classifier with that smoothing and those tables would give these words."""
        pool, words = smooth.pooling(self.spacing), self.words
        return smooth(pool(lambda part: words[:, *part], whole(words.shape[1:]), tables, words), tables)


def assign_pieces(vocabulary: Vocabulary, sample: Sample, names: Sequence[str] = ()) -> list[WordMaps]:
    return parallel_map(lambda p: WordMaps(vocabulary.assign(p.raster, p.window), p, (*names,)), sample.pieces)


def learn_dictionary(
    sample: Sample, scaling: Scaling, feature: Patches, n_words: int, rng: np.random.Generator
) -> Dictionary:
    """Learn at most `n_words` words from the points of `sample`, by k-means on their principal components."""
    jobs = zip(sample.pieces, sample.coordinates(), strict=True)
    raw = np.hstack(parallel_map(lambda job: _describe(*job, scaling, feature), jobs))
    normalisation = feature.normalisation(len(scaling.channels), sample.positions.shape[1])
    features = _project_table(raw, normalisation, np.eye(len(raw), len(raw) + 1, dtype=np.float32))
    axes = _principal_axes(features, n_words)
    points = _project_table(features, Normalisation(), axes)
    centres = kmeans(points, n_words, rng, max_iterations=_ITERATIONS)
    hubs = kmeans(points[:, ::7], math.isqrt(len(centres)), rng, max_iterations=_ITERATIONS)
    shortlists = np.zeros((len(hubs), len(centres)), bool)
    shortlists[nearest(points, hubs), nearest(points, centres)] = True
    shortlists[np.arange(len(hubs)), nearest(hubs.T, centres)] = True
    return Dictionary(scaling, feature, axes, centres, hubs, shortlists)


def _describe(piece: Piece, at: tuple[NDArray[np.intp], ...], scaling: Scaling, feature: Patches) -> Floats:
    """The feature, before normalisation, at some pixels of a piece: one column each."""
    places = np.transpose(at) + corner_of(piece.window)

    def gather(block: Window) -> Floats:
        inside = places - corner_of(block)
        inside = inside[((inside >= 0) & (inside < shape_of(block))).all(axis=1)]
        planes = feature.planes(scaling.block(piece.raster, block, feature.margin)[0])
        corners = np.ravel_multi_index(tuple(inside.T), planes.shape[1:])
        return np.asarray(planes.take(np.add.outer(feature.taps(planes.shape), corners)))

    return np.hstack(parallel_map(gather, tiles(piece.window, 2 * BLOCK_PIXELS)))


def _project_table(table: Floats, normalisation: Normalisation, axes: Floats) -> Floats:
    points = np.empty((len(axes), table.shape[1]), np.float32)
    project(table.ravel(), np.arange(len(table)) * table.shape[1], *normalisation, axes, points)
    return points


def _principal_axes(features: Floats, n_words: int) -> Floats:
    """The axes along which `n_words` words can tell features apart."""
    mean = features.mean(axis=1, dtype=np.float64)
    centred = features - mean[:, None].astype(np.float32)
    variances, directions = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    variances, directions = np.maximum(variances[::-1], 1e-30), directions.T[::-1]
    # Words spent well leave the same variance along every axis that they split (reverse water-filling).
    # Axes far below that level hardly move a pixel from one word to another.
    log_levels = (np.log(variances).cumsum() - 2 * math.log(n_words)) / np.arange(1, len(variances) + 1)
    directions = directions[variances >= np.exp(log_levels.max()) / 8][:_MOST_AXES]
    return np.column_stack([directions, -directions @ mean]).astype(np.float32)
