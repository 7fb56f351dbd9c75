"""Bring every channel to a common range, and hand out blocks of scaled pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farcut.arrays.devices import is_bytes_on_cpu
from farcut.arrays.kinds import Floats, Mask
from farcut.arrays.tiling import Window, grow, within
from farcut.images.raster import Raster
from farcut.kernels.tables import look_up

_TAIL = 1000  # one value in this many, at each end, does not set the range
_STEPS = 4096
_BOUNDS = (-1, 2)  # so a hot pixel is an outlier of bounded weight, and a small bright object stays bright


Convert = Callable[["Scaling", NDArray[Any]], Floats]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps `low` to 0 and `high` to 1 in each of `channels`. Constant channels are left out."""

    channels: NDArray[np.intp]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def fit(cls, values: NDArray[Any]) -> Self:
        """From valid pixels, one per row."""
        ranked = np.sort(values.T.astype(np.float64))
        tail = max(len(values) // _TAIL, int(len(values) > 16))
        low, high = ranked[:, tail], ranked[:, -1 - tail]
        sparse = low == high  # all that such a channel has to say is in its tails
        return cls.spanning(np.where(sparse, ranked[:, 0], low), np.where(sparse, ranked[:, -1], high))

    @classmethod
    def fit_colour(cls, values: NDArray[Any]) -> Self:
        """As `fit`, with one range for all channels, which keeps hues, unless some would be lost in it."""
        own, together = cls.fit(values), cls.fit(values.reshape(-1, 1))
        low, high = np.repeat([together.low, together.high], values.shape[1], axis=1)
        if 16 * (own.high - own.low).min() < high[0] - low[0]:
            low[own.channels], high[own.channels] = own.low, own.high
        return cls(np.arange(values.shape[1]), low, high)

    @classmethod
    def spanning(cls, low: NDArray[Any], high: NDArray[Any]) -> Self:
        """From the two ends of each channel's range."""
        low, high = low.astype(np.float64), high.astype(np.float64)
        channels = np.flatnonzero(high > low)
        if not channels.size:
            return cls(np.arange(1), low[:1], low[:1] + max(abs(low[0]), 1))
        return cls(channels, low[channels], high[channels])

    def __call__(self, pixels: NDArray[Any], bounds: tuple[int, int] = _BOUNDS) -> Floats:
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
        return np.clip(planes, *bounds, out=planes)

    def unit(self, pixels: NDArray[Any]) -> Floats:
        """The planes cut off at 0 and 1, with 0 for NaN."""
        return self._quickly(Scaling._unit, pixels)

    def block(self, raster: Raster, window: Window, margin: int) -> tuple[Floats, Mask]:
        """The planes of `window` with `margin` more on each side, and which pixels of `window` count.

        The image is mirrored at its borders, and holes are filled from their rim, so what an
        excluded pixel holds has no effect.
        """
        context, needed = grow(window, 2 * margin, raster.shape), grow(window, margin, raster.shape)
        planes, valid = self._quickly(Scaling._stepped, raster[context].pixels), raster[context].valid()
        if not valid.all():
            _fill_holes(planes, valid, margin)
        missing = [
            (margin - (a.start - b.start), margin - (b.stop - a.stop))
            for a, b in zip(window, needed, strict=True)
        ]
        planes = planes[(slice(None), *within(needed, context))]
        return np.pad(planes, [(0, 0), *missing], "symmetric"), valid[within(window, context)]

    def _unit(self, pixels: NDArray[Any]) -> Floats:
        planes = self(pixels, (0, 1))
        return np.fmax(planes, 0, out=planes) if pixels.dtype.kind == "f" else planes

    def _stepped(self, pixels: NDArray[Any]) -> Floats:
        """Rounded, so that one picture has the same words in any number type."""
        planes = self(pixels)
        planes *= _STEPS
        planes += np.float32(0.501)  # 8-bit values can fall on a half, but not just beside it
        np.floor(planes, out=planes)
        planes *= 1 / _STEPS
        return planes

    def _quickly(self, convert: Convert, pixels: NDArray[Any]) -> Floats:
        """8-bit values are looked up."""
        if not is_bytes_on_cpu(pixels):
            return convert(self, pixels)
        planes, width = np.empty((len(self.channels), *pixels.shape[:-1]), np.float32), pixels.shape[-1]
        rows = np.ascontiguousarray(pixels).reshape(-1, width)
        look_up(rows, self.channels, _tables(self, convert, width), planes.reshape(len(planes), -1))
        return planes


@lru_cache(maxsize=4)
def _tables(scaling: Scaling, convert: Convert, width: int) -> Floats:
    return convert(scaling, np.arange(256, dtype=np.uint8)[:, None].repeat(width, axis=1))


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
