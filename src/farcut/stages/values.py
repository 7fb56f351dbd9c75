"""Look up: several numbers at each pixel, which are worked out only for the window that is asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Labels, Words
from farcut.arrays.devices import contiguous
from farcut.arrays.tiling import Shape, Window, outer, row_numbers, shape_of
from farcut.kernels.fields import add_by_word, argmax, interpolate
from farcut.kernels.words import nearest

PerPixel = Callable[[Window], Floats]
WordsIn = Callable[[Window], Words]


class Values(ABC):
    @abstractmethod
    def __getitem__(self, window: Window) -> Floats:
        """The values in `window`, as (values, ...)."""

    def highest(self, window: Window) -> Labels:
        """The index of each pixel's highest value."""
        values = self[window]
        return nearest(values.reshape(len(values), -1), np.eye(len(values))).reshape(shape_of(window))

    def reduced(self, function: Callable[[Floats], Floats]) -> PerPixel:
        """One number for each pixel, by a `function` that reduces the first axis of values."""
        return lambda window: function(self[window])


class CellValues(Values):
    """A (values, ...) field on cells of `sides` pixels, interpolated linearly between the cells' centres."""

    def __init__(self, field: Floats, sides: Shape) -> None:
        self.field, self._sides = field, sides

    def __getitem__(self, window: Window) -> Floats:
        field, cells = self._contiguous, self.field.shape[1:]
        pixels = [np.arange(side.start, side.stop) for side in window]
        *leading, (columns, column_shares) = map(_neighbours, pixels, self._sides, cells)
        rows, row_shares = [], []
        for corner in np.ndindex((2,) * len(leading)):
            rows.append(row_numbers([own[i] for (own, _), i in zip(leading, corner, strict=True)], cells))
            shares = [own[i] for (_, own), i in zip(leading, corner, strict=True)]
            row_shares.append(outer([np.ones(1, np.float32), *shares]).ravel())
        values = np.empty((len(field), len(rows[0]), len(pixels[-1])), np.float32, like=field)
        lines = field.reshape(len(field), math.prod(cells[:-1]), cells[-1])
        interpolate(lines, np.array(rows), np.array(row_shares), columns, column_shares, values)
        return values.reshape(len(values), *shape_of(window))

    def highest(self, window: Window) -> Labels:
        return self.cell_winners[window] if max(self._sides) == 1 else super().highest(window)

    def reduced(self, function: Callable[[Floats], Floats]) -> PerPixel:
        on_cells = CellValues(function(self.field)[None], self._sides)
        return lambda window: on_cells[window][0]

    @cached_property
    def cell_winners(self) -> Words:
        return winners(contiguous(np.moveaxis(self.field, 0, -1)))

    @cached_property
    def _contiguous(self) -> Floats:
        return contiguous(self.field)


class WordValues(Values):
    """The sum of (maps, words, values) `tables` over each pixel's words, plus any smooth `base`."""

    def __init__(self, words_in: WordsIn, tables: Floats, base: Values | None = None) -> None:
        self._words_in, self._tables, self._base = words_in, contiguous(tables.transpose(2, 0, 1)), base

    def __getitem__(self, window: Window) -> Floats:
        words, count = contiguous(self._words_in(window)), len(self._tables)
        shape = count, *words.shape[1:]
        values = self._base[window] if self._base else np.zeros(shape, np.float32, like=words)
        add_by_word(words.reshape(len(words), -1), self._tables, values.reshape(count, words[0].size))
        return values

    def highest(self, window: Window) -> Labels:
        if self._base or self._tables.shape[1] > 1:
            return super().highest(window)
        words: Words = self._words_in(window)[0]
        return np.asarray(self._tables[:, 0].argmax(axis=0).astype(np.uint16), like=words).take(words)


def winners(scores: Floats) -> Words:
    """The index of the highest score along the last axis."""
    indices = np.empty(scores.shape[:-1], np.uint16, like=scores)
    argmax(scores.reshape(-1, scores.shape[-1]), indices.ravel())
    return indices


def _neighbours(pixels: NDArray[np.int64], side: int, n_cells: int) -> tuple[NDArray[np.int64], Floats]:
    """The two cells between whose centres each pixel lies, and their shares in it."""
    before, share = np.divmod(2 * pixels + 1 - side, 2 * side)
    share = (share / (2 * side)).astype(np.float32)
    return np.array([np.maximum(before, 0), np.minimum(before + 1, n_cells - 1)]), np.array([1 - share, share])
