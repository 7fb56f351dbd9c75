"""Prepare: compare an image's values with those that were fitted to, and match its exposure."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from farcut.arrays import Doubles
from farcut.errors import FarcutError
from farcut.images.raster import Raster
from farcut.stages.stage import Between, Stage

Count = Annotated[int, Between(1, 2**20)]
Weight = Annotated[float, Between(0, 100)]


@dataclass(frozen=True)
class ValueRange(Stage):
    """A Model compares values as they are, so it refuses a type on another scale, as 16-bit is to 8."""

    tag = "value range"
    summary = ""
    dtype: str
    peak: float
    """The magnitude that 99% of the values stay under."""
    largest_ratio: float = 8

    @classmethod
    def of(cls, raster: Raster) -> Self:
        values = np.abs(raster.some_values(4096).astype(np.float64))
        return cls(raster.pixels.dtype.name, float(np.quantile(values, 0.99)) if values.size else 0)

    def suits(self, other: "ValueRange") -> bool:
        low, high = sorted((self.peak, other.peak))
        return self.dtype == other.dtype or not low or high <= self.largest_ratio * low

    def __call__(self, raster: Raster) -> Raster:
        if raster.pixels.dtype.name != self.dtype and not self.suits(other := ValueRange.of(raster)):
            raise FarcutError(f"the classes are for {self}, but the image is {other}: bring them to one range")
        return raster

    def __str__(self) -> str:
        return f"{self.dtype} with values up to {self.peak:.5g}"


@dataclass(frozen=True, eq=False)
class MatchBrightness(Stage):
    """Give an image the gain and the offset of another that holds the same phases.

    Equal means would make the phases' shares look alike too. Here the histograms are cross-correlated to lay
    their peaks on each other, and a root of the counts makes the peaks' heights count for little.
    """

    tag = "match brightness"
    summary = "brightness: matched to the first fitted image"
    reference: Doubles
    """Evenly spaced quantiles of the other image, with a row for each channel."""
    sample_pixels: Count = 2**16
    largest_gain: Annotated[float, Between(1, 100)] = 2
    n_gains: Annotated[int, Between(1, 1000)] = 71
    n_bins: Annotated[int, Between(1, 1000)] = 192
    """The bins of a histogram that span the reference's range."""
    blur_bins: Annotated[float, Between(0.1, 100)] = 3
    height_power: Weight = 1 / 3
    gain_cost: Weight = 0.1
    shift_cost: Weight = 0.1
    """With `gain_cost`, this makes the smaller change win where there are two ways to match."""

    @classmethod
    def to(cls, raster: Raster) -> Self:
        return cls(_quantiles(raster, cls.sample_pixels, 1024))

    def __call__(self, raster: Raster) -> Raster:
        own = _quantiles(raster, self.sample_pixels, self.reference.shape[1])
        gains, offsets = np.transpose(list(map(self._gain_and_offset, own, self.reference)))
        return raster.mapped(lambda _, pixels: pixels * gains + offsets)

    def check(self, n_channels: int, ndim: int) -> None:
        self.require_shape("reference", n_channels, range(8, 2**16))

    def _gain_and_offset(self, own: Doubles, reference: Doubles) -> tuple[float, float]:
        span, middle = reference[-3] - reference[2], own.mean()
        if not span or own[0] == own[-1]:
            return 1.0, 0.0
        target = self._peaks((reference - reference.mean()) / span)
        moves = reference.mean() + span / self.n_bins * np.arange(1 - len(target), len(target))
        gains = np.geomspace(1 / self.largest_gain, self.largest_gain, self.n_gains)
        scores = [
            np.correlate(target, self._peaks(gain * (own - middle) / span), "full")
            - self.gain_cost * abs(np.log(gain))
            - self.shift_cost * np.tanh(np.abs(moves - middle) / span)
            for gain in gains
        ]
        gain, move = np.unravel_index(np.argmax(scores), np.shape(scores))
        return gains[gain], moves[move] - gains[gain] * middle

    def _peaks(self, values: Doubles) -> Doubles:
        from scipy.ndimage import gaussian_filter1d  # it is slow to import, and seldom needed

        counts = np.histogram(values, 4 * self.n_bins, (-2, 2))[0].astype(np.float64)
        heights = gaussian_filter1d(counts, self.blur_bins) ** self.height_power
        return np.asarray(heights / (np.linalg.norm(heights) + 1e-12))


def _quantiles(raster: Raster, pixels: int, count: int) -> Doubles:
    values = raster.some_values(pixels)
    if not len(values):  # a small mask may fall between those pixels
        values = np.vstack([raster[block].pixels[raster[block].valid()] for block in raster.blocks()])
    if not len(values):
        return np.zeros((raster.n_channels, count))
    return np.quantile(values.astype(np.float64), (np.arange(count) + 0.5) / count, axis=0).T
