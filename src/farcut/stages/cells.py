"""Cells of several pixels, on which smoothing is done. Fields on them have their values along a last axis."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Words
from farcut.arrays.devices import at_once, contiguous
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Shape, Window, row_numbers, shape_of, tiles, within
from farcut.kernels.fields import convolve, indicate, pool, weigh
from farcut.kernels.lanes import FEW
from farcut.stages.values import WordsIn

TRUNCATE = 2.5
"""A Gaussian blur reaches this many standard deviations, unless a stage stores another number."""

_PART_PIXELS = 2**17  # their words are pooled while they are still in cache


def cell_sides(size: float, spacing: tuple[float, ...]) -> Shape:
    """The pixels along each axis of a cell that is about `size` wide."""
    return tuple(max(round(size / step), 1) for step in spacing)


class CellGrid:
    """Cells of `sides` pixels, and the share of each that is valid. Leading axes hold separate tiles."""

    def __init__(self, cover: Floats, sides: Shape, spacing: tuple[float, ...]) -> None:
        self.cover, self.shape, self.sides, self.spacing = cover, cover.shape[:-1], sides, spacing

    def blur(self, weighted: Floats, sigma: float, truncate: float = TRUNCATE) -> Floats:
        """Blur a field that is weighted by `cover`: a normalised convolution, with σ in pixels."""
        if (key := (sigma, truncate)) not in self._gains:
            self._gains[key] = np.reciprocal(np.maximum(self._convolve(self.cover, *key), 1e-12))
        sums = self._convolve(weighted, *key)
        sums = sums.copy() if sums is weighted else sums
        weigh(self._gains[key].ravel(), sums.reshape(self.cover.size, -1))
        return sums

    def holding(self, at: tuple[NDArray[np.intp], ...]) -> tuple[NDArray[np.intp], ...]:
        """The cells in which some pixels lie."""
        return tuple(index // side for index, side in zip(at, self.sides, strict=True))

    def one_hot(self, members: Words, k: int) -> Floats:
        """The share of each cell that is in each class, when it goes whole to one."""
        shares = np.zeros((members.size, k), np.float32, like=members)
        indicate(members.ravel(), self.cover.ravel(), shares)
        return shares.reshape(*self.shape, k)

    @cached_property
    def _gains(self) -> dict[tuple[float, float], Floats]:
        return {}

    def _convolve(self, field: Floats, sigma: float, truncate: float) -> Floats:
        first = len(self.shape) - len(self.sides)
        for axis, side, step in zip(range(first, len(self.shape)), self.sides, self.spacing, strict=True):
            if len(weights := _gaussian(sigma / side / step, truncate)) > 1:
                lines = field.reshape(math.prod(field.shape[:axis]), -1)
                out = np.empty(lines.shape, np.float32, like=lines)
                convolve(lines, weights, math.prod(field.shape[axis + 1 :]), out)
                field = out.reshape(field.shape)
        return field


class WordCells(CellGrid):
    """The cells over (maps, ...) words."""

    def __init__(self, words: Words, sides: Shape, spacing: tuple[float, ...]) -> None:
        self.words, self.sides, self.spacing = words, sides, spacing
        all_sides = (1,) * (words.ndim - 1 - len(sides)) + sides
        self.cell_index = [np.arange(n) // side for n, side in zip(words.shape[1:], all_sides, strict=True)]
        """Along each axis, the cell of each pixel."""
        self.shape = tuple(int(along[-1]) + 1 for along in self.cell_index)

    @cached_property
    def cover(self) -> Floats:  # type: ignore[override]
        return self.pool(np.ones((1, int(self.words[0].max()) + 1, 1), np.float32))

    def pool(self, tables: NDArray[np.floating], first: int = 0) -> Floats:
        """The sum of (maps, words, values) `tables` over the maps from `first` on, as a mean over each cell.

        Excluded pixels add nothing, so the result is already weighted by `cover`.
        """
        n_maps, n_words, length = tables.shape
        padded = np.zeros((n_maps, n_words, -(-length // FEW) * FEW), np.float32)
        padded[:, 1:, :length] = tables[:, 1:] / math.prod(self.sides)
        n_rows = math.prod(self.shape[:-1])
        sums = np.zeros((n_rows, self.shape[-1], padded.shape[2]), np.float32, like=self.words)
        rows = contiguous(self.words[first : first + n_maps]).reshape(n_maps, -1, self.words.shape[-1])
        pool(rows, padded, row_numbers(self.cell_index[:-1], self.shape), self.sides[-1], sums)
        return contiguous(sums[..., :length]).reshape(*self.shape, length)


@dataclass(frozen=True, eq=False)
class Pooled:
    """Tables that are pooled over the cells of a window, with its words if they were kept."""

    cells: CellGrid
    means: Floats
    words: Words | None

    def __getitem__(self, window: Window) -> "Pooled":
        """The part in a window that begins at a cell's corner."""
        own, cells = _in_cells(window, self.cells.sides), self.cells
        grid = CellGrid(contiguous(cells.cover[own]), cells.sides, cells.spacing)
        return Pooled(grid, self.means[own], None if self.words is None else self.words[:, *window])


class Pooling(NamedTuple):
    """How a smoothing stage wants its tables pooled."""

    sides: Shape
    spacing: tuple[float, ...]
    by_planes: bool = False
    """Whether it takes each value as a plane by itself, and then looks the words up again."""

    def __call__(
        self, words_in: WordsIn, window: Window, tables: Floats, like: NDArray[Any], margin: int = 0
    ) -> Pooled:
        """Pool a window a part at a time, so that its words, which are vast in 3-D, need not all be held.

        `words_in` reads `margin` pixels beyond a part. The result lies on the device of `like`.
        """
        length, shape = tables.shape[2], shape_of(_in_cells(within(window, window), self.sides))
        with_count = np.pad(tables, [(0, 0), (0, 0), (0, FEW - length % FEW)])  # as wide as it is pooled anyway
        with_count[0, :, -1] = 1
        means, cover, kept = *(np.empty((*shape, n), np.float32, like=like) for n in (length, 1)), None
        if self.by_planes:
            means = np.moveaxis(means.reshape(length, *shape), 0, -1)
            kept = np.empty((len(tables), *shape_of(window)), np.uint16, like=like)

        def fill(part: Window) -> None:
            words, place = words_in(part), within(part, window)
            pooled = WordCells(words, self.sides, self.spacing).pool(with_count)
            own = _in_cells(place, self.sides)
            means[own], cover[own] = pooled[..., :length], pooled[..., -1:]
            if kept is not None:
                kept[:, *place] = words

        parallel_map(fill, tiles(window, at_once(_PART_PIXELS, means), least=2 * margin + 1, step=self.sides))
        return Pooled(CellGrid(cover, self.sides, self.spacing), means, kept)


def _in_cells(window: Window, sides: Shape) -> Window:
    return tuple(slice(w.start // side, -(-w.stop // side)) for w, side in zip(window, sides, strict=True))


@cache
def _gaussian(sigma: float, truncate: float) -> Floats:
    radius = int(truncate * sigma + 0.5)
    return np.exp(-0.5 * (np.arange(-radius, radius + 1, dtype=np.float32) / np.float32(sigma)) ** 2)
