"""Prepare: correct uneven illumination, without changing how bright the image is as a whole.

A blur or a plain fit would take a large phase for light. Here the light is a polynomial that is fitted to the
differences within pairs of places, by iteratively reweighted least squares. Pairs that lie in one phase agree
on it, and the rest are outliers.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats
from farcut.arrays.threads import serial_blas
from farcut.arrays.tiling import Shape, Window, corner_of
from farcut.images.raster import Raster
from farcut.stages.stage import Between, Stage, up_to

Share = Annotated[float, Between(1e-9, 0.5)]
Rounds = Annotated[int, Between(1, 100)]


@dataclass(frozen=True, eq=False)
class Light:
    """The illumination of one image."""

    blacks: Doubles
    """The value of each channel that light does not change."""
    coefficients: Doubles
    """The logarithm of the light, in Legendre polynomials along each axis."""
    gain: float = 1
    """How much more alike far places of one phase are without this light."""
    share: float = 0
    """How much of the difference between large parts of the frame it explains."""
    detail: float = 0
    """The spread that is left without it and without noise, as a share of the range."""

    def remove(self, raster: Raster) -> Raster:
        bases = [_basis(np.arange(n), n, len(self.coefficients) - 1) for n in raster.shape]

        def even(strip: Window, pixels: NDArray[Any]) -> Doubles:
            light = self.coefficients
            for basis, side in zip(bases, strip, strict=True):
                light = np.tensordot(light, basis[side], (0, 1))
            return np.asarray((pixels - self.blacks) * np.exp(-light)[..., None] + self.blacks)

        return raster.mapped(even)


@dataclass(frozen=True, eq=False)
class EvenLighting(Stage):
    tag = "even lighting"
    summary = "lighting: evened out in each image"
    pairs: Floats
    """The places as shares of the frame, in (groups, pairs, 2, axes). The groups are fitted in turn."""
    degree: Annotated[int, Between(1, 8)]
    blacks: tuple[Annotated[float, Between(1e-3, 1e3)], ...] = (0.4, 0.05, 1.5, 20)
    """Black may lie so far under the darkest value, in ranges of the image. At 20, light all but adds."""
    least_pairs: Annotated[int, Between(10, 2**20)] = 100
    most_channels: Rounds = 8
    tail: Share = 0.002
    """The share of the values at each end that does not set the range."""
    inlier_share: Share = 1 / 6
    """So many of the pairs, at least, are taken to lie within a phase. Their mean residual is the scatter."""
    least_scatter: Share = 3e-4
    outlier_scatters: Annotated[float, Between(0.1, 100)] = 6
    ridge: Share = 1e-4
    trial_rounds: Rounds = 2
    rounds: Rounds = 4

    def __call__(self, raster: Raster) -> Raster:
        light = self.estimate(raster)
        return light.remove(raster) if light.gain > 1 else raster

    @serial_blas()
    def estimate(self, raster: Raster) -> Light:
        ndim, degree = len(raster.shape), self.degree
        powers = np.array([p for p in itertools.product(range(degree + 1), repeat=ndim) if sum(p) <= degree])
        places, windows = self._sampled(raster)
        values, coefficients = [each.mean(axis=-1) for each in windows], np.zeros((degree + 1,) * ndim)
        has_enough = min(map(len, values)) >= self.least_pairs
        low, high = np.quantile(values[-1], [self.tail, 1 - self.tail]) if has_enough else (0, 0)
        if low == high:
            return Light(np.zeros(raster.n_channels), coefficients)
        black, weights = self.blacks[0], np.zeros(len(powers) - 1)
        for at, own in zip(places, values, strict=True):
            terms, shades = _terms(at, raster.shape, powers[1:]), (np.clip(own, low, high) - low) / (high - low)
            slopes = terms[:, 0] - terms[:, 1]
            # Light of the same effect on a middling value is weaker, the further away black is.
            start = weights * (0.5 + black)
            trials = {}
            for each in self.blacks:
                trials[each] = self._refit(slopes, shades, each, start / (0.5 + each), self.trial_rounds)
            black = min(trials, key=lambda each: trials[each][1])
            weights, scatter = self._refit(slopes, shades, black, trials[black][0], self.rounds)
        light = np.exp(terms @ weights)
        coefficients[tuple(powers.T)] = [-np.log(light.mean()), *weights]
        even = (shades + black) * (light.mean() / light)
        noise = np.mean((windows[-1] / (high - low)).var(axis=-1) * (light.mean() / light) ** 2) / 8
        return Light(
            _by_channel(low - black * (high - low), raster),
            coefficients,
            gain=self._scatter(np.diff(shades)) / scatter,
            share=1 - _coarse_variance(at, even, raster.shape) / _coarse_variance(at, shades, raster.shape),
            detail=math.sqrt(max(even.var() - noise, 0)),
        )

    def check(self, n_channels: int, ndim: int) -> None:
        self.require_shape("pairs", up_to(16), up_to(2**16), 2, ndim)
        self.require(self.pairs.min() >= 0 and self.pairs.max() <= 1 and self.blacks, "pairs")

    def _sampled(self, raster: Raster) -> tuple[list[NDArray[np.intp]], list[Doubles]]:
        """Give each group's valid pairs of pixels, and the brightness of the 3 × 3 pixels around each."""
        shape, ndim = np.array(raster.shape), len(raster.shape)
        offsets = np.array(list(itertools.product(*[(0,)] * (ndim - 2), *[(-1, 0, 1)] * min(ndim, 2))))
        places = (self.pairs * (shape - 1e-6)).astype(np.intp)
        around = np.clip(places[..., None, :] + offsets, 0, shape - 1)
        values = _brightness(raster, around, np.s_[:: math.ceil(raster.n_channels / self.most_channels)])
        kept = [np.isfinite(each).all(axis=(1, 2)) for each in values]
        return [places[i][own] for i, own in enumerate(kept)], [values[i][own] for i, own in enumerate(kept)]

    def _refit(
        self, slopes: Doubles, values: Doubles, black: float, weights: Doubles, rounds: int
    ) -> tuple[Doubles, float]:
        """Improve the weights of the polynomial's terms, and give the scatter of `values` that they leave."""
        units = values.mean(axis=1) + black
        slopes, steps = slopes * units[:, None], -np.diff(np.log(values + black))[:, 0] * units
        for _ in range(rounds):
            residuals = steps - slopes @ weights
            width = self.outlier_scatters * self._scatter(residuals)
            trusted = slopes.T / (1 + (residuals / width) ** 2) ** 2  # the weights of the Geman-McClure loss
            normal = trusted @ slopes
            ridge = self.ridge * np.trace(normal) / len(normal) + 1e-12
            weights = np.linalg.solve(normal + ridge * np.eye(len(normal)), trusted @ steps)
        return weights, self._scatter(steps - slopes @ weights)

    def _scatter(self, residuals: Doubles) -> float:
        count = max(int(residuals.size * self.inlier_share + 1e-6), 1)
        return float(np.partition(np.abs(residuals.ravel()), count)[:count].mean() + self.least_scatter)


def scattered_pairs(ndim: int, count: int, distances: Sequence[float]) -> Floats:
    """Draw `count` pairs of places for each distance, at most so far apart. They are always the same."""
    rng, groups = np.random.Generator(np.random.PCG64(0)), []
    for distance in distances:
        first, step = rng.random((2, count, ndim))
        groups.append(np.stack([first, 1 - np.abs(1 - np.abs(first + distance * (2 * step - 1)))], axis=1))
    return np.array(groups, np.float32)


def _brightness(raster: Raster, places: NDArray[np.intp], channels: slice) -> Doubles:
    """The mean of some channels at each place, or NaN where the pixel is excluded."""
    values = np.empty(places.shape[:-1])
    for block in raster.blocks():
        along = [(side.start <= places[..., i]) & (places[..., i] < side.stop) for i, side in enumerate(block)]
        inside = np.all(along, axis=0)
        part, index = raster[block], tuple((places[inside] - corner_of(block)).T)
        with np.errstate(all="ignore"):
            means = part.pixels[..., channels][index].mean(axis=-1, dtype=np.float64)
        values[inside] = means if part.mask is None else np.where(part.mask[index], means, np.nan)
    return values


def _by_channel(black: float, raster: Raster) -> Doubles:
    """Each channel's black is in proportion to its level. A constant channel is all black, and so stays."""
    values = raster.some_values(4096).astype(np.float64)
    if not len(values):
        return np.full(raster.n_channels, black)
    means = values.mean(axis=0)
    blacks = black * means / means.mean() if means.min() >= 0 < means.mean() else black + means - means.mean()
    return np.asarray(np.where(np.ptp(values, axis=0) > 0, blacks, values[0]))


def _basis(index: NDArray[np.integer], length: int, degree: int) -> Doubles:
    return np.asarray(legvander((2 * index + 1) / length - 1, degree))


def _terms(places: NDArray[np.intp], shape: Shape, powers: NDArray[np.intp]) -> Doubles:
    along = [_basis(places[..., i], n, powers.max())[..., powers[:, i]] for i, n in enumerate(shape)]
    return np.asarray(math.prod(along))


def _coarse_variance(places: NDArray[np.intp], values: Doubles, shape: Shape) -> float:
    """The variance between the quarters of the frame along each axis."""
    parts = (places * 4 // shape @ 4 ** np.arange(len(shape))).ravel()
    means = np.bincount(parts, values.ravel()) / np.maximum(np.bincount(parts), 1)
    return float(means[parts].var() + 1e-12)
