"""The one checked form in which the mathematics sees an image."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Mask
from farcut.arrays.lazy import Lazy
from farcut.arrays.threads import parallel_map, serial_blas
from farcut.arrays.tiling import Shape, Window, blocks, overview, strips, thinning, whole, within
from farcut.arrays.windowed import Array, Windowed, layer

NOTHING_VALID = "no valid pixel: all are masked, transparent, nodata, NaN or infinite"


@dataclass(frozen=True, eq=False)
class Raster:
    """A view of the user's array with one last axis of channels. Nothing writes to it.

    The array may not be in memory. A window of it always is.
    """

    pixels: Array
    mask: Mask | Windowed | None
    """True where pixels count, or None if all do."""
    spacing: tuple[float, ...]
    """The size of a pixel along each axis, in pixels of the finest."""

    @property
    def shape(self) -> Shape:
        return tuple(self.pixels.shape[:-1])

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def n_channels(self) -> int:
        return int(self.pixels.shape[-1])

    @property
    def is_all_valid(self) -> bool:
        """Whether it is known, without looking at them, that all pixels count."""
        return self.mask is None and self.pixels.dtype.kind != "f"

    @property
    def like(self) -> NDArray[Any]:
        """An array on the device where the pixels' windows are, for NumPy's ``like=``."""
        return np.empty(0) if isinstance(self.pixels, Windowed) else self.pixels

    def __getitem__(self, window: Window) -> "Block":
        return Block(self.pixels[window], None if self.mask is None else self.mask[window], self.spacing)

    def slices(self) -> Sequence["Raster"]:
        """The 2-D images of a volume."""
        spacing = tuple(step / min(self.spacing[1:]) for step in self.spacing[1:])
        return Lazy(range(self.shape[0]), lambda z: Raster(layer(self.pixels, z), layer(self.mask, z), spacing))

    def mapped(self, function: Callable[[Window, NDArray[Any]], NDArray[np.floating]]) -> "Raster":
        """Apply `function` to each strip and its pixels, keeping their type. Booleans stay as they are."""
        if (kind := self.pixels.dtype).kind == "b":
            return self

        def convert(window: Window, pixels: NDArray[Any]) -> NDArray[Any]:
            result = np.empty_like(pixels)

            def fill(strip: Window) -> None:
                rows = range(window[0].start, window[0].stop, window[0].step or 1)[strip[0]]
                with np.errstate(all="ignore"):  # excluded pixels may hold anything
                    values = function((slice(rows.start, rows.stop, rows.step), *window[1:]), pixels[strip])
                    if limits := kind.kind in "iu" and np.iinfo(kind.name):
                        np.clip(np.rint(values, out=values), limits.min, limits.max, out=values)
                    result[strip] = values

            with serial_blas():
                parallel_map(fill, strips(whole(pixels.shape[:-1]), 2**18 // pixels.shape[-1]))
            return result

        if isinstance(self.pixels, Windowed):
            return replace(self, pixels=self.pixels.mapped(convert))
        return replace(self, pixels=convert(whole(self.shape), self.pixels))

    def thinned(self, pixels: int) -> "Block":
        """Take about that many evenly spread pixels. All such views of a file cost one pass together."""
        small = self[overview(self.shape, self.n_channels)]
        return small[thinning(small.shape, pixels)]

    def some_values(self, count: int) -> NDArray[Any]:
        """The valid ones of about that many evenly spread pixels, one per row."""
        glance = self.thinned(count)
        return np.asarray(glance.pixels[glance.valid()])

    def blocks(self) -> list[Window]:
        return blocks(self.shape, self.n_channels)

    def excerpt(self, window: Window) -> "Excerpt":
        part = self[window]
        return Excerpt(part.pixels, part.mask, self.spacing, window, self.shape)

    def has_valid(self) -> bool:
        return bool(len(self.some_values(2**16)) or any(self[b].valid().any() for b in self.blocks()))


@dataclass(frozen=True, eq=False)
class Block(Raster):
    """A Raster that is in memory."""

    pixels: NDArray[Any]
    mask: Mask | None

    def copy(self) -> "Block":
        return replace(self, pixels=self.pixels.copy(), mask=None if self.mask is None else self.mask.copy())

    def valid(self) -> Mask:
        """True where a pixel is in the mask and finite in every channel."""
        valid = np.ones(self.shape, bool, like=self.pixels) if self.mask is None else self.mask.copy()
        if self.pixels.dtype.kind == "f" and not (finite := np.isfinite(self.pixels)).all():
            valid &= finite.all(axis=-1)
        return valid


@dataclass(frozen=True, eq=False)
class Excerpt(Raster):
    """The window `held` of an image, which is indexed as the whole image is."""

    held: Window
    whole_shape: Shape

    @property
    def shape(self) -> Shape:
        return self.whole_shape

    def __getitem__(self, window: Window) -> Block:
        assert all(a.start >= b.start and a.stop <= b.stop for a, b in zip(window, self.held, strict=True))
        return super().__getitem__(within(window, self.held))
