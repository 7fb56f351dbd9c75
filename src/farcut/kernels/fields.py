"""Fields of short vectors, which are stored with the vector along the last axis."""

import numpy as np

from farcut.kernels.jit import (
    Floats1,
    Floats2,
    Floats3,
    Indices1,
    OutFloats2,
    OutFloats3,
    OutWords1,
    Words3,
    kernel,
)
from farcut.kernels.lanes import FEW, load_few, store


@kernel
def pool_vectors(words: Words3, tables: Floats3, cell_rows: Indices1, side: int, cells: OutFloats3) -> None:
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
                        total = total + load_few(
                            tables, (layer * n_words + words[layer, row, np.uint64(x)]) * length + first
                        )
                store(cells, at, total)


@kernel
def convolve(lines: Floats2, weights: Floats1, step: int, out: OutFloats2) -> None:
    """Along each line, sum the values `step` apart by `weights`, which are centred. Beyond its ends lies 0."""
    n, radius = lines.shape[1], len(weights) // 2
    for line in range(len(lines)):
        for start in range(0, n, 2048):  # a stretch that stays in the nearest cache
            stop = min(start + 2048, n)
            out[line, start:stop] = 0
            for tap in range(len(weights)):
                shift, weight = (tap - radius) * step, weights[tap]
                for i in range(max(start, -shift), min(stop, n - shift)):
                    out[line, np.uint64(i)] += weight * lines[line, np.uint64(i + shift)]


@kernel
def highest(scores: Floats2, out: OutWords1) -> None:
    """The place of the first highest score in each row."""
    for i in range(len(out)):
        best, winner = scores[i, 0], 0
        for c in range(1, scores.shape[1]):
            winner = c if scores[i, c] > best else winner
            best = max(best, scores[i, c])
        out[i] = winner
