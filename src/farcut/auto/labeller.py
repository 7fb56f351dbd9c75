"""From words to classes: each word is evidence for each class, and neighbours vote."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.auto.cells import TRUNCATE, Cells, cell_sides, winners
from farcut.dictionary import Words
from farcut.full_range.embedding import Embedding
from farcut.full_range.vocabulary import Vocabulary
from farcut.image import Raster
from farcut.kmeans import Floats, nearest
from farcut.threads import parallel_map
from farcut.tiling import Labels, Shape, Window, grow, shape_of, strips, tiles, whole, within

ROUNDS = 3
_PULL = 2
_OWN_WIDTH = 3 / 8
_BLOCK_VALUES = 2**19
_TILE_PIXELS = 2**22


def vote(cells: Cells, evidence: Floats, scale: float, rounds: int = ROUNDS) -> Floats:
    """Each class's score in each cell: its own sharp evidence, plus the share of the neighbours that it holds.

    The first neighbours come from evidence blurred by `scale`. This is a mean-field Potts model.
    """
    scores = cells.blur(evidence, scale)
    own = cells.blur(evidence, _OWN_WIDTH * scale) if rounds else scores
    for _ in range(rounds):
        scores = cells.blur(cells.shares(winners(scores), own.shape[-1]), scale)
        scores *= _PULL
        scores += own
    return scores


@dataclass(frozen=True, eq=False)
class Labeller:
    vocabulary: Vocabulary
    evidence: Floats
    """(maps, words + 1, classes)"""
    scale: float
    rounds: int = ROUNDS

    def sides(self, spacing: tuple[float, ...]) -> Shape:
        return cell_sides(self.scale / 2, spacing)

    def halo(self, spacing: tuple[float, ...]) -> Shape:
        """How far the words that matter to a pixel lie from it, in whole cells.

        A vote travels further only by tipping a cell at the very end of each blur.
        """
        distance = min(self.rounds + 1, 2.5) * TRUNCATE * self.scale
        return tuple(
            (math.ceil(distance / step / side) + 1) * side
            for step, side in zip(spacing, self.sides(spacing), strict=True)
        )

    def tiles(self, raster: Raster) -> list[Window]:
        return self._cut(whole(raster.shape), _TILE_PIXELS, raster.spacing)

    @property
    def clear_lead(self) -> float:
        """The lead in score of a class that is in no doubt."""
        return _PULL if self.rounds else 1

    def scores(self, cells: Cells) -> Floats:
        return vote(cells, cells.pool(self.evidence), self.scale, self.rounds)

    def label(self, raster: Raster, tile: Window) -> Labels:
        k = self.evidence.shape[2]
        return self.by_blocks(raster, tile, lambda _, cells, inner: self._classes(cells, inner), np.uint8, k)

    def label_words(self, words: Words, spacing: tuple[float, ...]) -> Labels:
        return self._classes(Cells(words, self.sides(spacing), spacing), whole(words.shape[1:]))

    def label_points(self, words: Words, spacing: tuple[float, ...], at: tuple[NDArray[np.intp], ...]) -> Words:
        """The 0-based class at some pixels, to the nearest cell of the full scale, which is quicker."""
        cells = Cells(words, cell_sides(self.scale, spacing), spacing)
        scores = vote(cells, cells.pool(self.evidence), self.scale, min(self.rounds, 1))
        return winners(scores[tuple(index // side for index, side in zip(at, cells.sides, strict=True))])

    def by_blocks(
        self,
        raster: Raster,
        tile: Window,
        compute: Callable[[Window, Cells, Window], NDArray[Any]],
        dtype: type,
        values: int,
    ) -> NDArray[Any]:
        """Fill `tile` in blocks that keep `values` per cell in cache.

        `compute` gets a block's place in the tile, the cells in and around it, and its place in those.
        """
        halo, sides = self.halo(raster.spacing), self.sides(raster.spacing)
        around = grow(tile, halo, raster.shape)
        words = self.vocabulary.assign(raster, around)
        result: NDArray[Any] = np.empty(shape_of(tile), dtype)

        def fill(block: Window) -> None:
            context, place = grow(block, halo, raster.shape), within(block, tile)
            cells = Cells(
                np.ascontiguousarray(words[(slice(None), *within(context, around))]), sides, raster.spacing
            )
            result[place] = compute(place, cells, within(block, context))

        parallel_map(
            fill,
            self._cut(tile, min(_BLOCK_VALUES // values * math.prod(sides), _BLOCK_VALUES), raster.spacing),
        )
        return result

    def _classes(self, cells: Cells, inner: Window) -> Labels:
        scores, valid = self.scores(cells), cells.words[0][inner] > 0
        if max(cells.sides) == 1:
            return np.asarray((winners(scores)[inner] + 1) * valid)
        smooth, k = interpolated(cells, scores), scores.shape[-1]
        parts = [
            nearest(smooth[strip].reshape(k, -1), np.eye(k)) for strip in strips(inner, _BLOCK_VALUES // k)
        ]
        return np.asarray((np.concatenate(parts).reshape(valid.shape) + 1) * valid)

    def _cut(self, window: Window, pixels: int, spacing: tuple[float, ...]) -> list[Window]:
        return tiles(window, pixels, least=[3 * side for side in self.halo(spacing)], step=self.sides(spacing))


def interpolated(cells: Cells, field: Floats) -> Embedding:
    """A field on cells as something that gives (values, ...) for any window of pixels."""
    words = cells.words[:1]
    nothing = np.zeros((field.shape[-1], 1, int(words.max()) + 1), np.float32)
    return Embedding(words, nothing, np.ascontiguousarray(np.moveaxis(field, -1, 0)), cells.sides)
