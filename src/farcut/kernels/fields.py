"""Fields of short vectors on cells, and the way to them from pixels and back.

A grid of any dimension is seen as rows along its last axis.
"""

from typing import Any, TypeVar

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from farcut.kernels.jit import (
    Floats1,
    Floats2,
    Floats3,
    Indices1,
    Indices2,
    OutFloats2,
    OutFloats3,
    OutWords1,
    Words1,
    Words2,
    Words3,
    kernel,
    primitive,
)
from farcut.kernels.lanes import FEW, LANES, load, load_few, splat, store

Grid = TypeVar("Grid", bound=NDArray[Any])


@kernel
def pool(words: Words3, tables: Floats3, cell_rows: Indices1, side: int, cells: OutFloats3) -> None:
    """Add ``tables[map, word]`` of every pixel and map to the pixel's cell. Vectors come in `FEW`s."""
    n_maps, n_rows, width = words.shape
    _, n_words, length = tables.shape
    for row in range(n_rows):
        for cell in range(cells.shape[1]):
            for first in range(0, length, FEW):
                at = (cell_rows[row] * cells.shape[1] + cell) * length + first
                total = load_few(cells, at)
                for x in range(cell * side, min(cell * side + side, width)):
                    for layer in range(n_maps):
                        entry = layer * n_words + words[layer, row, np.uint64(x)]
                        total = total + load_few(tables, entry * length + first)
                store(cells, at, total)


@kernel
def convolve(lines: Floats2, weights: Floats1, step: int, out: OutFloats2) -> None:
    """Along each line, sum the values `step` apart by `weights`, which are centred. Beyond its ends lies 0."""
    n, reach = lines.shape[1], len(weights) // 2 * step
    padded, tail = np.zeros(n + 2 * reach + LANES, np.float32), np.empty(LANES, np.float32)
    for line in range(len(lines)):
        for i in range(n):
            padded[np.uint64(reach + i)] = lines[line, i]
        for first in range(0, n, LANES):
            total = splat(0)
            for tap in range(len(weights)):
                total = total + splat(weights[tap]) * load(padded, first + tap * step)
            if first + LANES <= n:
                store(out, line * n + first, total)
            else:
                store(tail, 0, total)
                for i in range(n - first):
                    out[line, np.uint64(first + i)] = tail[i]


@kernel
def weigh(gains: Floats1, vectors: OutFloats2) -> None:
    """Multiply each vector by its gain."""
    for i in range(len(gains)):
        gain = gains[i]
        for j in range(vectors.shape[1]):
            vectors[i, j] *= gain


@kernel
def indicate(members: Words1, values: Floats1, vectors: OutFloats2) -> None:
    """Put each value in its vector, at the place that its member names."""
    for i in range(len(members)):
        vectors[i, members[i]] = values[i]


@kernel
def argmax(scores: Floats2, out: OutWords1) -> None:
    """Find the place of the first highest score in each row."""
    for i in range(len(out)):
        best, winner = scores[i, 0], 0
        for c in range(1, scores.shape[1]):
            winner = c if scores[i, c] > best else winner
            best = max(best, scores[i, c])
        out[i] = winner


@kernel
def interpolate(
    fields: Floats3, rows: Indices2, row_shares: Floats2, columns: Indices2, shares: Floats2, out: OutFloats3
) -> None:
    """Interpolate ``out[field, i, x]`` between the ``rows[:, i]`` and ``columns[:, x]``, by their shares."""
    line = np.empty(fields.shape[2], np.float32)
    for field in range(len(fields)):
        for i in range(out.shape[1]):
            line.fill(0)
            for corner in range(len(rows)):
                source, share = np.uint64(rows[corner, i]), row_shares[corner, i]
                for x in range(len(line)):
                    line[x] += share * fields[field, source, x]
            for x in range(out.shape[2]):
                left, right = line[np.uint64(columns[0, x])], line[np.uint64(columns[1, x])]
                out[field, i, x] = left + shares[1, x] * (right - left)


@kernel
def add_by_word(words: Words2, tables: Floats3, out: OutFloats2) -> None:
    """Add ``tables[value, map, word]`` of each map to ``out[value, pixel]``."""
    for value in range(len(out)):
        for layer in range(len(words)):
            table, own, sums = tables[value, layer], words[layer], out[value]
            for i in range(len(own)):
                sums[i] += table[own[i]]


@primitive
def filtered(grid: Grid, gains: NDArray[Any]) -> Grid:
    """Multiply each cosine wave in `grid`, which is overwritten, by its gain. The borders are mirrored."""
    waves = scipy.fft.dctn(grid, overwrite_x=True)
    waves *= gains
    return scipy.fft.idctn(waves, overwrite_x=True)  # type: ignore[return-value]
