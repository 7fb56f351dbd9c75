"""Even out an image's lighting without changing how bright it is as a whole.

A blur or a plain fit would take a large phase for light. Here the light is a polynomial that is fitted to
the differences within pairs of places. Pairs that lie in one phase agree on it, and the rest are outliers.
Saved Models depend on every step of it.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from farcut.arrays.kinds import Doubles
from farcut.arrays.threads import serial_blas
from farcut.arrays.tiling import Shape, Window, corner_of
from farcut.images.raster import Raster

_PAIRS = 4000
# As shares of the frame. Near pairs settle the light, since a phase rarely parts them; far ones make it exact.
_DISTANCES = (1 / 24, 1 / 8, 1 / 3, 1)
# How far black lies under the darkest value, in ranges of the image. The last makes the light all but additive.
_BLACKS = (0.4, 0.05, 1.5, 20)


@dataclass(frozen=True, eq=False)
class Lighting:
    blacks: Doubles
    """The value of each channel that light does not change."""
    coefficients: Doubles
    """Of the logarithm of the light, in Legendre polynomials along each axis."""
    gain: float = 1
    """How much more alike far places of one phase are without this light."""
    share: float = 0
    """How much of the difference between large parts of the frame it explains."""
    detail: float = 0
    """The spread that is left without it and without noise, as a share of the range."""

    @classmethod
    @serial_blas()
    def of(cls, raster: Raster) -> Self:
        degree, ndim = 4 if len(raster.shape) <= 2 else 2, len(raster.shape)
        powers = np.array([p for p in itertools.product(range(degree + 1), repeat=ndim) if sum(p) <= degree])
        places, windows = _pairs(raster)
        values = [each.mean(axis=-1) for each in windows]
        coefficients = np.zeros((degree + 1,) * ndim)
        low, high = np.quantile(values[-1], [0.002, 0.998]) if min(map(len, values)) >= 100 else (0, 0)
        if low == high:
            return cls(np.zeros(raster.n_channels), coefficients)
        black, weights = _BLACKS[0], np.zeros(len(powers) - 1)
        for at, own in zip(places, values, strict=True):
            terms, shades = _terms(at, raster.shape, powers[1:]), (np.clip(own, low, high) - low) / (high - low)
            slopes = terms[:, 0] - terms[:, 1]
            # Light of the same effect on a middling value is weaker, the further away black is.
            fits = {b: _refit(slopes, shades, b, weights * (0.5 + black) / (0.5 + b), 2) for b in _BLACKS}
            black = min(fits, key=lambda each: fits[each][1])
            weights, scatter = _refit(slopes, shades, black, fits[black][0], 4)
        light = np.exp(terms @ weights)
        coefficients[tuple(powers.T)] = [-np.log(light.mean()), *weights]
        even = (shades + black) * (light.mean() / light)
        noise = np.mean((windows[-1] / (high - low)).var(axis=-1) * (light.mean() / light) ** 2) / 8
        return cls(
            _by_channel(low - black * (high - low), raster),
            coefficients,
            gain=_scatter(np.diff(shades)) / scatter,
            share=1 - _coarse_variance(at, even, raster.shape) / _coarse_variance(at, shades, raster.shape),
            detail=math.sqrt(max(even.var() - noise, 0)),
        )

    def remove(self, raster: Raster) -> Raster:
        bases = [_basis(np.arange(n), n, len(self.coefficients) - 1) for n in raster.shape]

        def even(strip: Window, pixels: NDArray[Any]) -> Doubles:
            light = self.coefficients
            for basis, side in zip(bases, strip, strict=True):
                light = np.tensordot(light, basis[side], (0, 1))
            return np.asarray((pixels - self.blacks) * np.exp(-light)[..., None] + self.blacks)

        return raster.mapped(even)


def flattened(raster: Raster) -> Raster:
    lighting = Lighting.of(raster)
    return lighting.remove(raster) if lighting.gain > 1 else raster


def _pairs(raster: Raster) -> tuple[list[NDArray[np.intp]], list[Doubles]]:
    """For each distance: (pairs, 2, axes) places, and the brightness of the 3 × 3 pixels at each."""
    rng, shape = np.random.default_rng(0), np.array(raster.shape)
    around = np.array(list(itertools.product(*[(0,)] * (len(shape) - 2), *[(-1, 0, 1)] * min(len(shape), 2))))
    places = np.empty((len(_DISTANCES), _PAIRS, 2, len(shape)), np.intp)
    for at, distance in zip(places, _DISTANCES, strict=True):
        first = rng.random((_PAIRS, len(shape)))
        second = 1 - np.abs(1 - np.abs(first + distance * rng.uniform(-1, 1, first.shape)))
        at[:] = np.stack([first, second], axis=1) * (shape - 1e-6)
    values = _brightness(raster, np.clip(places[..., None, :] + around, 0, shape - 1))
    kept = [np.isfinite(each).all(axis=(1, 2)) for each in values]
    return [places[i][own] for i, own in enumerate(kept)], [values[i][own] for i, own in enumerate(kept)]


def _brightness(raster: Raster, places: NDArray[np.intp]) -> Doubles:
    """NaN where a pixel is excluded."""
    values, channels = np.empty(places.shape[:-1]), np.s_[:: math.ceil(raster.n_channels / 8)]
    for block in raster.blocks():
        inside = np.all(
            [(s.start <= places[..., i]) & (places[..., i] < s.stop) for i, s in enumerate(block)], axis=0
        )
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


def _refit(
    slopes: Doubles, values: Doubles, black: float, weights: Doubles, rounds: int
) -> tuple[Doubles, float]:
    """Reweighted least squares. Also returns the scatter that is left, in the units of `values`."""
    units = values.mean(axis=1) + black
    slopes, steps = slopes * units[:, None], -np.diff(np.log(values + black))[:, 0] * units
    for _ in range(rounds):
        misfits = steps - slopes @ weights
        trusted = slopes.T / (1 + (misfits / (6 * _scatter(misfits))) ** 2) ** 2
        normal = trusted @ slopes
        weights = np.linalg.solve(
            normal + (1e-4 * np.trace(normal) / len(normal) + 1e-12) * np.eye(len(normal)), trusted @ steps
        )
    return weights, _scatter(steps - slopes @ weights)


def _coarse_variance(places: NDArray[np.intp], values: Doubles, shape: Shape) -> float:
    """Between the quarters of the frame along each axis."""
    parts = (places * 4 // shape @ 4 ** np.arange(len(shape))).ravel()
    means = np.bincount(parts, values.ravel()) / np.maximum(np.bincount(parts), 1)
    return float(means[parts].var() + 1e-12)


def _scatter(misfits: Doubles) -> float:
    """The mean of the smallest sixth, which are pairs within a phase."""
    count = misfits.size // 6
    return float(np.partition(np.abs(misfits.ravel()), count)[:count].mean() + 3e-4)
