"""Windows of an array that a file keeps in chunks, with its axes in any order."""

import itertools
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Shape, Window, shape_of, whole, within
from farcut.arrays.windowed import Array, Read, of_dense
from farcut.errors import FarcutError

LARGE_PIXELS, LARGE_BYTES = 2**26, 2**29
"""The command streams an image with more of either."""

_CACHE_BYTES = 2**28


def is_large(shape: Shape, channels: int, dtype: DTypeLike) -> bool:
    return math.prod(shape) > min(LARGE_PIXELS, LARGE_BYTES / channels / np.dtype(dtype).itemsize)


def from_chunks(shape: Shape, dtype: DTypeLike, chunks: Shape, decode: Read) -> Read:
    """Read any window by `decode`, which is given only whole chunks, and may return them padded."""

    @lru_cache(maxsize=max(_CACHE_BYTES // math.prod(chunks) // np.dtype(dtype).itemsize, 2))
    def chunk(corner: Shape) -> NDArray[Any]:
        axes = zip(corner, chunks, shape, strict=True)
        return decode(tuple(slice(at, min(at + side, n)) for at, side, n in axes))

    def read(window: Window) -> NDArray[Any]:
        values = np.empty(shape_of(window), dtype)

        def fill(corner: Shape) -> None:
            own = tuple(slice(at, at + side) for at, side in zip(corner, chunks, strict=True))
            sides = zip(own, window, strict=True)
            both = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in sides)
            values[within(both, window)] = chunk(corner)[within(both, own)]

        starts = (range(side.start // n * n, side.stop, n) for side, n in zip(window, chunks, strict=True))
        parallel_map(fill, itertools.product(*starts))
        return values

    return read


def coalesced(chunks: Shape, shape: Shape) -> Shape:
    """Join whole chunks until they are worth a call."""
    sides = np.minimum(chunks, shape)
    while sides.prod() < 2**20 and (sides < shape).any():
        axis = np.argmin(np.where(sides < shape, sides, np.inf))
        sides[axis] = min(2 * sides[axis], shape[axis])
    return tuple(sides.tolist())


def checked_axes(axes: str, shape: Shape) -> str:
    """Check the letters of a file's axes, and return them with Z for T: frames are read as slices are."""
    letters = axes.upper().replace("T", "Z")
    if not (len(letters) == len(set(letters)) == len(shape) and set("YX") <= set(letters) <= set("ZYXCS")):
        raise FarcutError(
            f"cannot use the axes {axes} of shape {shape}: name them with --axes (axes= in Python), "
            "from Y, X, C for channels, and Z for slices or T for time, as in ZYX or CYX"
        )
    return letters


def extent(axes: str, shape: Shape) -> tuple[Shape, int]:
    """The spatial shape, and the number of channels."""
    sizes = dict(zip(axes, shape, strict=True))
    return tuple(sizes[axis] for axis in "ZYX" if axis in sizes), sizes.get("C", 1) * sizes.get("S", 1)


def arranged(array: NDArray[Any], axes: str) -> NDArray[Any]:
    """Bring the axes into the order (slices, if any, rows, columns, samples)."""
    array = array.transpose([axes.index(axis) for axis in "ZYXCS" if axis in axes])
    return array.reshape(*array.shape[: 2 + ("Z" in axes)], -1)


def arranged_lazily(read: Read, axes: str, shape: Shape, dtype: DTypeLike) -> Array:
    spatial, channels = extent(axes, shape)

    def read_arranged(window: Window) -> NDArray[Any]:
        sides = dict(zip(axes, whole(shape), strict=True))
        sides.update(zip("ZYX"[-len(window) :], window, strict=True))
        return arranged(read(tuple(sides.values())), axes)

    return of_dense((*spatial, channels), dtype, len(spatial), read_arranged)
