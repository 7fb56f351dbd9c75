"""Passes over a map, a strip at a time. For a Dask array they are only planned, and give delayed values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Window, strips, whole
from farcut.arrays.windowed import Array, blank, is_dask

_STRIP, _MOST_STRIPS = 2**20, 256


def each_strip(function: Callable[..., Any], *maps: Array) -> list[Any]:
    """Call `function` with the same strip of each of `maps`, for every strip."""
    grid = _grid(maps[0])
    if is_dask(maps[0]):
        from farcut.arrays.on_dask import delayed_strips

        by_map = [delayed_strips(each, grid) for each in maps]
        return [later(function, *parts) for parts in zip(*by_map, strict=True)]
    return parallel_map(lambda strip: function(*(each[strip] for each in maps)), grid)


def by_strips(function: Callable[[int, Any, Any], Any], source: Array, shared: Any, dtype: DTypeLike) -> Array:
    """Make a new map by calling `function` with each strip's number, its part of `source`, and `shared`."""
    grid = _grid(source)
    if is_dask(source):
        from farcut.arrays.on_dask import delayed_strips, joined_strips

        parts = [later(function, i, part, shared) for i, part in enumerate(delayed_strips(source, grid))]
        return joined_strips([part.astype(dtype) for part in parts], grid, source, dtype)
    result = blank(source, source.shape, dtype)
    parallel_map(lambda i: result.__setitem__(grid[i], function(i, source[grid[i]], shared)), range(len(grid)))
    return result


def looked_up(table: Any, labels: Array, dtype: DTypeLike) -> Array:
    return by_strips(lambda _, part, own: np.take(own, part), labels, table, dtype)


def later(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` now, or delay it if one of the arguments is delayed."""
    if not any(is_dask(each[0] if isinstance(each, list) else each) for each in arguments):
        return function(*arguments)
    from dask.delayed import delayed

    return delayed(function)(*arguments)


def _grid(array: Array) -> list[Window]:
    return strips(whole(array.shape), min(max(_STRIP, array.size // _MOST_STRIPS), 8 * _STRIP))
