"""Windows of an N-dimensional grid. A grid of tiles depends on the shape alone, never on the machine."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Window = tuple[slice, ...]


def whole(shape: Shape) -> Window:
    return tuple(slice(0, n) for n in shape)


def shape_of(window: Window) -> Shape:
    return tuple(side.stop - side.start for side in window)


def corner_of(window: Window) -> Shape:
    return tuple(side.start for side in window)


def grow(window: Window, margin: int | Sequence[int], shape: Shape) -> Window:
    """Widen `window` by `margin` on every side, as far as the grid goes."""
    axes = zip(window, _per_axis(margin, shape), shape, strict=True)
    return tuple(slice(max(side.start - extra, 0), min(side.stop + extra, n)) for side, extra, n in axes)


def within(inner: Window, outer: Window) -> Window:
    """Where `inner` lies in an array that holds `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def tiles(
    window: Window, pixels: int, least: int | Sequence[int] = 1, step: int | Sequence[int] = 1
) -> list[Window]:
    """Cut `window` into near-equal, near-cubic tiles of at most about `pixels` pixels.

    No axis is cut finer than `least`, and cuts fall on multiples of `step`.
    """
    if math.prod(shape := shape_of(window)) <= pixels:
        return [window]
    steps, smallest = _per_axis(step, shape), _per_axis(least, shape)
    most = [max(n // max(own), 1) for n, *own in zip(shape, smallest, steps, strict=True)]
    counts, lengths = [1] * len(shape), [*map(float, shape)]
    while math.prod(lengths) > pixels and counts != most:
        axis = max(range(len(shape)), key=lambda i: lengths[i] if counts[i] < most[i] else 0)
        counts[axis] += 1
        lengths[axis] = shape[axis] / counts[axis]
    sides = []
    for side, n, count, unit in zip(window, shape, counts, steps, strict=True):
        cuts = [side.start + int(n * i // count // unit * unit) for i in range(count)] + [side.stop]
        sides.append([slice(a, b) for a, b in itertools.pairwise(cuts)])
    return list(itertools.product(*sides))


def _per_axis(value: int | Sequence[int], shape: Shape) -> Sequence[int]:
    return value if isinstance(value, Sequence) else [value] * len(shape)


def strips(window: Window, pixels: int) -> list[Window]:
    """Cut `window` across its first axis, so that the strips follow each other in C order."""
    return tiles(window, pixels, least=(1, *shape_of(window)[1:]))


def blocks(shape: Shape, channels: int = 1, values: int = 2**24) -> list[Window]:
    """Cut an image for a pass over all of it. Cuts fall where those of a file's chunks usually do."""
    return tiles(whole(shape), max(values // channels, 1), step=2 ** max(18 // len(shape) - channels // 64, 0))


def overview(shape: Shape, channels: int = 1) -> Window:
    """Select about 4 million evenly spread pixels, or fewer with many channels."""
    return thinning(shape, 2**25 // max(channels, 8))


def thinning(shape: Shape, pixels: int) -> Window:
    return (slice(None, None, math.ceil((math.prod(shape) / pixels) ** (1 / len(shape)))),) * len(shape)


def row_numbers(indices: list[NDArray[np.int64]], shape: Shape) -> NDArray[np.int64]:
    """The numbers of the rows that have the given indices along the leading axes of `shape`."""
    rows = np.zeros(1, np.int64)
    for index, n in zip(indices, shape, strict=False):
        rows = np.add.outer(rows * n, index).ravel()
    return rows


def outer(factors: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return reduce(lambda a, b: a[..., None] * b, factors)
