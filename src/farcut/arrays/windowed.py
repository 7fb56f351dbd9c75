"""Arrays that are too large for memory, and are read or written a window at a time."""

import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from farcut.arrays.tiling import Shape, Window, blocks, tiles, whole
from farcut.errors import FarcutError

Read = Callable[[Window], NDArray[Any]]
Write = Callable[[Window, NDArray[Any]], None] | None
Progress = Callable[[int, int], object]


class Windowed:
    """Index it with slices along its `rank` spatial axes to get a NumPy array. A channel axis comes whole."""

    dask: Any = None
    """The Dask array that it reads, if any."""

    def __init__(self, shape: Shape, dtype: DTypeLike, rank: int, read: Read, write: Write = None) -> None:
        self.shape, self.dtype, self.rank, self._read, self._write = shape, np.dtype(dtype), rank, read, write
        self.ndim, self.size = len(shape), math.prod(shape)

    def __getitem__(self, window: Window) -> NDArray[Any]:
        return self._read(self._bounded(window))

    def __setitem__(self, window: Window, values: NDArray[Any]) -> None:
        assert self._write
        self._write(self._bounded(window), values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)

    def max(self) -> Any:
        return max(self[block].max() for block in blocks(self.shape[: self.rank]))

    def mapped(self, function: Callable[[Window, NDArray[Any]], NDArray[Any]]) -> "Windowed":
        """Apply `function` lazily to each window and its values. It keeps their shape and type."""
        return Windowed(self.shape, self.dtype, self.rank, lambda window: function(window, self[window]))

    def layer(self, z: int) -> "Windowed":
        return Windowed(self.shape[1:], self.dtype, self.rank - 1, lambda w: self[(slice(z, z + 1), *w)][0])

    def _bounded(self, window: Window) -> Window:
        sides = (*window, *[slice(None)] * (self.rank - len(window)))
        return tuple(slice(*side.indices(n)) for side, n in zip(sides, self.shape, strict=False))


Array = NDArray[Any] | Windowed
"""Pixels or labels may be kept anywhere. Dask's arrays and our tensors take NumPy's calls, and its type."""
Volume = TypeVar("Volume", bound=Array | None)


def derived(function: Callable[..., NDArray[Any]], *arrays: Array) -> Array:
    """Apply a pixel-by-pixel `function` to arrays of one spatial shape, lazily if any is Windowed."""
    lazy = next((array for array in arrays if isinstance(array, Windowed)), None)
    if lazy is None:
        return function(*arrays)
    probe = function(*(np.zeros((1,) * lazy.rank + array.shape[lazy.rank :], array.dtype) for array in arrays))
    shape = lazy.shape[: lazy.rank] + probe.shape[lazy.rank :]
    return Windowed(shape, probe.dtype, lazy.rank, lambda window: function(*(each[window] for each in arrays)))


def in_all(masks: Sequence[Array]) -> Array | None:
    """True where all the masks are, or None if there is none."""
    return derived(lambda *parts: reduce(np.logical_and, parts), *masks) if masks else None


def layer(array: Volume, z: int) -> Volume:
    """Take one slice of a volume. None stays None."""
    return cast(Volume, None if array is None else array.layer(z) if isinstance(array, Windowed) else array[z])


def stacked(slices: Iterable[Array], most: int, like: Array | None, progress: Progress | None) -> Array:
    """Stack at most so many slices into one volume, which is kept where `like` is."""
    if like is not None and is_dask(unwrapped(like)):
        import dask.array

        return cast(NDArray[Any], dask.array.stack(list(slices)))
    for count, part in enumerate(slices, 1):
        if count == 1:
            volume = blank(like, (most, *part.shape), part.dtype)
        volume[slice(count - 1, count),] = np.asarray(part)
        if progress:
            progress(count, most)
    return volume if count == most else volume[slice(count),]


def of_dense(shape: Shape, dtype: DTypeLike, rank: int, read: Read, write: Write = None) -> Windowed:
    """Wrap a `read` that takes no steps. The latest window with steps is kept, since it costs a whole pass."""
    latest: list[tuple[Window, NDArray[Any]]] = []

    def read_any(window: Window) -> NDArray[Any]:
        if all(side.step == 1 for side in window):
            return read(window)
        for known, values in latest[:1]:
            if known == window:
                return values
        places = [range(side.start, side.stop, side.step) for side in window]
        values = np.empty((*map(len, places), *shape[rank:]), dtype)
        cost = math.prod(side.step for side in window) * math.prod(shape[rank:])
        for part in tiles(whole(values.shape[:rank]), max(2**24 // cost, 1)):
            own = [along[side] for along, side in zip(places, part, strict=True)]
            dense = read(tuple(slice(along[0], along[-1] + 1) for along in own))
            values[part] = dense[tuple(slice(None, None, side.step) for side in window)]
        latest[:] = [] if write else [(window, values)]
        return values

    return Windowed(shape, dtype, rank, read_any, write)


def blank(like: Array | None, shape: Shape, dtype: DTypeLike) -> Array:
    """Make room for a result: in memory if `like` is, and else in a temporary file."""
    if not isinstance(like, Windowed):
        return np.empty(shape, dtype)
    file, size = tempfile.TemporaryFile(), math.prod(shape) * np.dtype(dtype).itemsize  # noqa: SIM115

    def mapping() -> NDArray[Any]:  # anew each time, or its pages would add up in this process
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))

    def write(window: Window, values: NDArray[Any]) -> None:
        mapping()[window] = values

    result = of_dense(shape, dtype, len(shape), lambda window: mapping()[window].copy(), write)
    weakref.finalize(result, file.close)
    try:
        file.truncate(size)
        if hasattr(os, "posix_fallocate"):  # a mapping that runs out of disk kills the process
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        reason = f"cannot keep {size:,} bytes in {tempfile.gettempdir()}: {error.strerror}"
        raise FarcutError(f"{reason}. Set TMPDIR elsewhere") from error
    return result


def unwrapped(array: Array) -> Array:
    """The Dask array behind a Windowed one, so that indexing computes nothing. Others stay as they are."""
    return array.dask if isinstance(array, Windowed) and array.dask is not None else array


def as_result(array: Array) -> NDArray[Any]:
    """An array as the public functions declare it. A streamed one stays in its file, and NumPy takes it too."""
    return cast(NDArray[Any], array)


def is_dask(array: object) -> bool:
    return type(array).__module__.split(".")[0] in ("dask", "dask_array")
