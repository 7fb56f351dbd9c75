"""Run a computation over an image tile by tile, wherever the image and the cores are."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Mask
from farcut.arrays.devices import CPU
from farcut.arrays.threads import serially
from farcut.arrays.tiling import Shape, Window, grow, shape_of, tiles, whole, within
from farcut.arrays.windowed import Array, Progress, blank, is_dask, unwrapped
from farcut.images.raster import Excerpt, Raster

Compute = Callable[[Raster, Window], NDArray[Any]]
Runner = Callable[[Compute, Iterable[tuple[Raster, Window]]], Iterator[NDArray[Any]]]
"""A Runner computes each job as `itertools.starmap` would, perhaps on other machines."""

_DEVICE_VALUES = 2**26  # of a tile's pixels


@dataclass(frozen=True)
class TilePlan:
    """How a computation wants its image cut."""

    pixels: int
    """About how many pixels a tile holds."""
    halo: Shape
    """How far beyond a tile the computation reads."""
    cell: Shape
    """Tiles begin at its multiples, so that a coarse grid is the same whatever the tiles."""

    def run(
        self,
        compute: Compute,
        dtype: type,
        raster: Raster,
        device: str = CPU,
        progress: Progress | None = None,
        runner: Runner | None = None,
    ) -> Array:
        """Compute every tile. The result is in memory, in a temporary file or on Dask, as the image is."""
        if device != CPU:
            larger = replace(self, pixels=min(2 * self.pixels, _DEVICE_VALUES // raster.n_channels))
            return larger.run(partial(_on_device, device, compute, dtype), dtype, raster, CPU, progress, runner)
        if is_dask(unwrapped(raster.pixels)):
            from farcut.arrays.on_dask import OnDask

            assert isinstance(raster.pixels, OnDask) and isinstance(raster.mask, OnDask | None)
            depth = tuple(halo + cell - 1 for halo, cell in zip(self.halo, self.cell, strict=True))
            chunk = partial(self._chunk, compute, dtype, raster.spacing, raster.shape)
            return raster.pixels.overlapping(chunk, raster.mask, depth, dtype)
        result, grid = blank(raster.pixels, raster.shape, dtype), self.tiles(whole(raster.shape))
        jobs = (self._job(raster, tile) for tile in grid)
        for done, values in enumerate((runner or itertools.starmap)(compute, jobs), 1):
            result[grid[done - 1]] = values
            if progress:
                progress(done, len(grid))
        return result

    def tiles(self, window: Window) -> list[Window]:
        return tiles(window, self.pixels, least=[max(2 * side, 1) for side in self.halo], step=self.cell)

    def _job(self, raster: Raster, tile: Window) -> tuple[Raster, Window]:
        return raster.excerpt(grow(tile, self.halo, raster.shape)), tile

    def _chunk(
        self,
        compute: Compute,
        dtype: type,
        spacing: tuple[float, ...],
        shape: Shape,
        window: Window,
        held: Window,
        pixels: NDArray[Any],
        mask: Mask | None,
    ) -> NDArray[Any]:
        """Compute any window. This reads up to a cell further than the halo."""
        raster = Excerpt(pixels, mask, spacing, held, shape)
        aligned = tuple(
            slice(side.start // step * step, min(-(-side.stop // step) * step, n))
            for side, step, n in zip(window, self.cell, shape, strict=True)
        )
        result: NDArray[Any] = np.empty(shape_of(aligned), dtype)
        for tile in self.tiles(aligned):
            result[within(tile, aligned)] = compute(*self._job(raster, tile))
        return result[within(window, aligned)]


def _on_device(device: str, compute: Compute, dtype: type, raster: Raster, tile: Window) -> NDArray[Any]:
    """Compute a tile on a device. Only its pixels go there, and only its result comes back."""
    from farcut.arrays.tensors import sending_to

    with sending_to(device) as send, serially():
        mask = None if raster.mask is None else send(raster.mask)
        result: Any = compute(replace(raster, pixels=send(raster.pixels), mask=mask), tile).astype(dtype)
        return np.asarray(result.fetched())
