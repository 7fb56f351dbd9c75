"""Dask arrays in and out. Dask does all the scheduling."""

from collections.abc import Callable
from typing import Any, cast

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from numpy.typing import DTypeLike, NDArray

from farcut.arrays.threads import serially
from farcut.arrays.tiling import Shape, Window, grow
from farcut.arrays.windowed import Array, Windowed


class OnDask(Windowed):
    def __init__(self, array: Array, rank: int) -> None:
        self.dask = da.asarray(array).rechunk(dict.fromkeys(range(rank, array.ndim), -1))
        super().__init__(array.shape, array.dtype, rank, lambda window: np.asarray(self.dask[window].compute()))

    def mapped(self, function: Callable[[Window, NDArray[Any]], NDArray[Any]]) -> "OnDask":
        rank = self.rank

        def apply(values: NDArray[Any], block_info: Any) -> NDArray[Any]:
            return function(_window(block_info)[:rank], values)

        return OnDask(self.dask.map_blocks(apply, meta=np.empty((0,) * self.ndim, self.dtype)), rank)

    def layer(self, z: int) -> "OnDask":
        return OnDask(self.dask[z], self.rank - 1)

    def overlapping(
        self, function: Callable[..., NDArray[Any]], mask: "OnDask | None", depth: Shape, dtype: type
    ) -> Array:
        """A Dask array in the same chunks, from `function` of each window and of `depth` more around it.

        It gets the window, the wider one, and the pixels and the mask in that.
        """
        shape, own = self.shape[: self.rank], self.dask.chunks[:-1]
        depth = tuple(map(min, depth, shape))
        chunks = tuple(ensure_minimum_chunksize(max(d, 1), sizes) for d, sizes in zip(depth, own, strict=True))
        arrays = [self.dask, *([] if mask is None else [mask.dask[..., None]])]
        widened = [overlap(_rechunked(a, (*chunks, -1)), (*depth, 0), "none") for a in arrays]

        def compute(pixels: NDArray[Any], *masks: NDArray[Any], block_info: Any) -> NDArray[Any]:
            window = _window(block_info)
            with serially():
                return function(window, grow(window, depth, shape), pixels, masks[0][..., 0] if masks else None)

        meta: NDArray[Any] = np.empty((0,) * len(shape), dtype)
        return _rechunked(da.map_blocks(compute, *widened, drop_axis=len(shape), chunks=chunks, meta=meta), own)


def delayed_strips(array: Array, grid: list[Window]) -> list[Any]:
    heights = tuple(strip[0].stop - strip[0].start for strip in grid)
    return list(da.asarray(_rechunked(array, (heights, *array.shape[1:]))).to_delayed().ravel())


def joined_strips(parts: list[Any], grid: list[Window], like: Array, dtype: DTypeLike) -> NDArray[Any]:
    shapes = [(strip[0].stop - strip[0].start, *like.shape[1:]) for strip in grid]
    arrays = [da.from_delayed(part, shape, dtype) for part, shape in zip(parts, shapes, strict=True)]
    return _rechunked(da.concatenate(arrays), da.asarray(like).chunks)


def _rechunked(array: object, chunks: tuple[object, ...]) -> NDArray[Any]:
    return cast(NDArray[Any], da.asarray(array).rechunk(chunks, method="tasks"))


def _window(block_info: Any) -> Window:
    return tuple(slice(*ends) for ends in block_info[None]["array-location"])
