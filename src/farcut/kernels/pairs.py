"""Count which words lie near which."""

import numpy as np

from farcut.kernels.jit import Indices1, Indices2, OutDoubles2, Words3, helper, kernel


@helper
def _mirror(index: int, size: int) -> int:
    if not 0 <= index < size:
        index %= 2 * size
    return min(index, 2 * size - 1 - index)


@kernel
def count_pairs(
    words: Words3, shape: Indices1, offsets: Indices2, turn: int, stretch: int, weight: float, out: OutDoubles2
) -> int:
    """Pair every pixel with one other, and add `weight` to `out` for their words.

    `words` is (dictionaries, rows, width) for a mirrored grid of `shape`, and `out` has a block
    of rows and columns for each dictionary. Each `stretch` of pixels along a row takes the next of
    `offsets`, starting at `turn`; the next turn is returned. A pixel whose partner is excluded
    pairs with itself.
    """
    n_maps, n_rows, width = words.shape
    block = len(out) // n_maps
    place = np.zeros(len(shape), np.int64)
    for row in range(n_rows):
        for start in range(0, width, stretch):
            turn = turn + 1 if turn + 1 < len(offsets) else 0
            other = 0
            for axis in range(len(shape) - 1):
                other = other * shape[axis] + _mirror(place[axis] + offsets[turn, axis], shape[axis])
            shift = offsets[turn, len(shape) - 1]
            for a in range(n_maps):
                for b in range(n_maps):
                    for x in range(start, min(start + stretch, width)):
                        partner = words[b, np.uint64(other), np.uint64(_mirror(x + shift, width))]
                        if partner == 0:
                            partner = words[b, row, x]
                        own = words[a, row, np.uint64(x)]
                        out[np.uint64(a * block + own), np.uint64(b * block + partner)] += weight
        for axis in range(len(shape) - 2, -1, -1):
            place[axis] = place[axis] + 1 if place[axis] + 1 < shape[axis] else 0
            if place[axis]:
                break
    return turn
