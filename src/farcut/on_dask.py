"""Dask arrays in and out, and Dask's clusters. Dask does all the scheduling."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from numpy.typing import NDArray

from farcut.errors import FarcutError
from farcut.image import Excerpt, Raster
from farcut.threads import serially
from farcut.tiling import Window, grow
from farcut.windowed import Array, Windowed

if TYPE_CHECKING:
    from farcut.work import Compute, Runner, Work


_PATIENCE = 10  # seconds


class OnDask(Windowed):
    def __init__(self, array: Array, rank: int) -> None:
        self.dask = da.asarray(array).rechunk(dict.fromkeys(range(rank, array.ndim), -1))
        super().__init__(array.shape, array.dtype, rank, lambda window: np.asarray(self.dask[window].compute()))

    def mapped(self, function: Callable[[Window, NDArray[Any]], NDArray[Any]]) -> "OnDask":
        rank = self.rank

        def apply(values: NDArray[Any], block_info: Any) -> NDArray[Any]:
            return function(_window(block_info)[:rank], values)

        return OnDask(self.dask.map_blocks(apply, meta=np.empty((0,) * self.ndim, self.dtype)), rank)


def run_lazily(work: "Work", raster: Raster) -> Array:
    """The result has the image's chunks."""
    shape, spacing, own = raster.shape, raster.spacing, raster.pixels.dask.chunks[:-1]
    depth = [min(halo + cell - 1, n) for halo, cell, n in zip(work.halo, work.cell, shape, strict=True)]
    chunks = tuple(ensure_minimum_chunksize(max(d, 1), sizes) for d, sizes in zip(depth, own, strict=True))
    arrays = [raster.pixels.dask, *([] if raster.mask is None else [raster.mask.dask[..., None]])]
    widened = [overlap(_rechunked(a, (*chunks, -1)), (*depth, 0), "none") for a in arrays]

    def compute(pixels: NDArray[Any], *masks: NDArray[Any], block_info: Any) -> NDArray[Any]:
        window, mask = _window(block_info), masks[0][..., 0] if masks else None
        with serially():
            return work.within(Excerpt(pixels, mask, spacing, grow(window, depth, shape), shape), window)

    meta: NDArray[Any] = np.empty((0,) * len(shape), work.dtype)
    return _rechunked(da.map_blocks(compute, *widened, drop_axis=len(shape), chunks=chunks, meta=meta), own)


def delayed_strips(array: Array, grid: list[Window]) -> list[Any]:
    heights = tuple(strip[0].stop - strip[0].start for strip in grid)
    return list(_rechunked(array, (heights, *array.shape[1:])).to_delayed().ravel())


def joined_strips(parts: list[Any], grid: list[Window], like: Array, dtype: Any) -> Array:
    shapes = [(strip[0].stop - strip[0].start, *like.shape[1:]) for strip in grid]
    arrays = [da.from_delayed(part, shape, dtype) for part, shape in zip(parts, shapes, strict=True)]
    return _rechunked(da.concatenate(arrays), like.chunks)


@contextmanager
def cluster_runner(address: str) -> Iterator["Runner"]:
    """Tiles are sent from here, so the workers need farcut but none of the files."""
    from distributed import Client

    try:
        client = Client(address, set_as_default=False, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise FarcutError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    def run(compute: "Compute", jobs: Iterable[tuple[Raster, Window]]) -> Iterator[NDArray[Any]]:
        pending: deque[Any] = deque()
        most = 2 * max(sum(client.nthreads().values()), 1)  # so that the image is never all in flight
        for raster, tile in jobs:
            pending.append(client.submit(_on_worker, compute, raster, tile, pure=False))
            if len(pending) > most:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        yield run


def _on_worker(compute: "Compute", raster: Raster, tile: Window) -> NDArray[Any]:
    with serially():
        return compute(raster, tile)


def _result(future: Any) -> NDArray[Any]:
    try:
        return np.asarray(future.result())
    except Exception as error:  # whatever a lost cluster or a worker without farcut raises
        raise FarcutError(f"the cluster could not label a tile: {error!r}") from error


def _rechunked(array: Array, chunks: Any) -> Array:
    return array.rechunk(chunks, method="tasks")


def _window(block_info: Any) -> Window:
    return tuple(slice(*ends) for ends in block_info[None]["array-location"])
