"""Run a computation over an image tile by tile, wherever the image and the cores are."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.image import Raster
from farcut.tiling import Shape, Window, grow, shape_of, tiles, whole, within
from farcut.windowed import Array, blank

Progress = Callable[[int, int], object]
Compute = Callable[[Raster, Window], NDArray[Any]]
Runner = Callable[[Compute, Iterable[tuple[Raster, Window]]], Iterator[NDArray[Any]]]
"""As `itertools.starmap`, perhaps on other machines."""


@dataclass(frozen=True)
class Work:
    compute: Compute
    dtype: type
    pixels: int
    """In a tile."""
    halo: Shape
    """How far from a tile `compute` reads."""
    cell: Shape
    """Tiles begin at its multiples, so that a coarse grid is the same whatever the tiles."""

    def run(self, raster: Raster, progress: Progress | None = None, runner: Runner | None = None) -> Array:
        """The result is in memory, in a temporary file or a Dask array, as the image is."""
        if hasattr(raster.pixels, "dask"):
            from farcut.on_dask import run_lazily

            return run_lazily(self, raster)
        result, grid = blank(raster.pixels, raster.shape, self.dtype), self.tiles(whole(raster.shape))
        jobs = ((raster.excerpt(grow(tile, self.halo, raster.shape)), tile) for tile in grid)
        for done, values in enumerate((runner or itertools.starmap)(self.compute, jobs), 1):
            result[grid[done - 1]] = values
            if progress:
                progress(done, len(grid))
        return result

    def within(self, raster: Raster, window: Window) -> NDArray[Any]:
        """The result in any window. It reads up to a cell further than the halo."""
        aligned = tuple(
            slice(side.start // step * step, min(-(-side.stop // step) * step, n))
            for side, step, n in zip(window, self.cell, raster.shape, strict=True)
        )
        result: NDArray[Any] = np.empty(shape_of(aligned), self.dtype)
        for tile in self.tiles(aligned):
            result[within(tile, aligned)] = self.compute(raster, tile)
        return result[within(window, aligned)]

    def tiles(self, window: Window) -> list[Window]:
        return tiles(window, self.pixels, least=[max(2 * side, 1) for side in self.halo], step=self.cell)
