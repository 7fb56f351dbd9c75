"""Bring every channel to a common range, and hand out blocks of scaled pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats, Mask
from farcut.arrays.devices import contiguous, is_bytes_on_cpu
from farcut.arrays.tiling import Window, grow, within
from farcut.images.raster import Raster
from farcut.kernels.features import look_up
from farcut.stages.stage import Between, Stage, up_to


@dataclass(frozen=True, eq=False)
class Scaling(Stage):
    """A linear map of each of `channels`, which takes `low` to 0 and `high` to 1."""

    tag = "scaling"
    channels: NDArray[np.int64]
    low: Doubles
    high: Doubles
    overshoot: Annotated[float, Between(0, 1000)] = 1
    """Values go so far beyond 0 and 1. A hot pixel has a bounded weight, and a small bright object stays so."""
    steps: Annotated[int, Between(1, 2**24)] = 4096
    """Features see multiples of 1 / steps, so that one picture has the same words in any number type."""

    def __call__(self, pixels: NDArray[Any], overshoot: float | None = None) -> Floats:
        """Scale (..., channels) pixels to (kept channels, ...) planes."""
        planes = np.empty((len(self.channels), *pixels.shape[:-1]), np.float32, like=pixels)
        exact = np.result_type(pixels.dtype, np.float32).type
        with np.errstate(over="ignore", invalid="ignore"):  # excluded pixels may hold anything
            for plane, channel, low, high in zip(planes, self.channels, self.low, self.high, strict=True):
                shifted = pixels[..., int(channel)].astype(exact)
                shifted -= exact(low)
                if np.isfinite(gain := exact(1 / (high - low))):
                    np.multiply(shifted, gain, out=plane)
                else:  # a range of subnormal numbers has no reciprocal
                    np.divide(shifted, exact(high - low), out=plane)
        overshoot = self.overshoot if overshoot is None else overshoot
        return np.clip(planes, -overshoot, 1 + overshoot, out=planes)

    def unit(self, pixels: NDArray[Any]) -> Floats:
        """The planes cut off at 0 and 1, with 0 for NaN."""
        return self._converted(Scaling._unit, pixels)

    def block(self, raster: Raster, window: Window, margin: int) -> tuple[Floats, Mask]:
        """The planes of `window` with `margin` more on each side, and which pixels of `window` count.

        The image is mirrored at its borders, and holes are filled from their rim, so what an
        excluded pixel holds has no effect.
        """
        needed = grow(window, margin, raster.shape)
        context = needed if raster.is_all_valid else grow(window, 2 * margin, raster.shape)
        part = raster[context]
        planes, valid = self._converted(Scaling._rounded, part.pixels), part.valid()
        if not raster.is_all_valid and not valid.all():
            _fill_holes(planes, valid, margin)
        sides = zip(window, needed, strict=True)
        missing = [(0, 0), *((margin - (a.start - b.start), margin - (b.stop - a.stop)) for a, b in sides)]
        planes = planes[:, *within(needed, context)]
        planes = np.pad(planes, missing, "symmetric") if any(map(any, missing)) else contiguous(planes)
        return planes, valid[within(window, context)]

    def check(self, n_channels: int, ndim: int) -> None:
        self.require_shape("channels", up_to(n_channels))
        self.require(self.channels.min() >= 0 and self.channels.max() < n_channels, "channels")
        self.require(self.low.shape == self.high.shape == self.channels.shape, "range")
        self.require(all(self.low < self.high), "range")

    def _unit(self, pixels: NDArray[Any]) -> Floats:
        planes = self(pixels, overshoot=0)
        return np.fmax(planes, 0, out=planes) if pixels.dtype.kind == "f" else planes

    def _rounded(self, pixels: NDArray[Any]) -> Floats:
        planes = self(pixels)
        planes *= self.steps
        planes += np.float32(0.501)  # 8-bit values can fall on a half, but not just beside it
        np.floor(planes, out=planes)
        planes *= 1 / self.steps
        return planes

    def _converted(self, convert: Callable[["Scaling", NDArray[Any]], Floats], pixels: NDArray[Any]) -> Floats:
        """Apply a conversion, through a table if the pixels are 8-bit."""
        if not is_bytes_on_cpu(pixels):
            return convert(self, pixels)
        planes, width = np.empty((len(self.channels), *pixels.shape[:-1]), np.float32), pixels.shape[-1]
        if convert not in self._tables:
            self._tables[convert] = convert(self, np.arange(256, dtype=np.uint8)[:, None].repeat(width, axis=1))
        rows = np.ascontiguousarray(pixels).reshape(-1, width)
        look_up(rows, self.channels, self._tables[convert], planes.reshape(len(planes), -1))
        return planes

    @cached_property
    def _tables(self) -> dict[object, Floats]:
        return {}


def _fill_holes(planes: Floats, valid: Mask, depth: int) -> None:
    """Copy valid pixels `depth` steps into each hole, one step at a time, and zero the rest."""
    empty = ~valid
    planes[:, empty] = 0
    flat = planes.reshape(len(planes), -1)
    for _ in range(depth):
        for axis in range(empty.ndim):
            stride = math.prod(empty.shape[axis + 1 :])
            for step, target, source in ((-1, np.s_[1:], np.s_[:-1]), (1, np.s_[:-1], np.s_[1:])):
                rim = np.zeros(empty.shape, bool, like=empty)
                before = (slice(None),) * axis
                np.greater(empty[(*before, target)], empty[(*before, source)], out=rim[(*before, target)])
                places = np.flatnonzero(rim)
                flat[:, places] = flat[:, places + step * stride]
                empty ^= rim
