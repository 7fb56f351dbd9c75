"""Encode: describe a pixel by numbers from 0 to 1, its colour in several spaces and its position, as WGKS does.

Each number falls between two of a few levels, and a table over those levels is interpolated there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Labels, Words
from farcut.arrays.devices import is_bytes_on_cpu
from farcut.arrays.tiling import Window, shape_of, whole
from farcut.images.raster import Block, Raster
from farcut.kernels.features import colour_spaces
from farcut.kernels.lanes import FEW
from farcut.kernels.levels import argmin_cost, root
from farcut.stages.scaling import Scaling
from farcut.stages.stage import Between, Stage
from farcut.stages.values import Values

COLOUR_PLANES = "R", "G", "B", "r", "g", "b", "H", "S", "V", "Y", "Cb", "Cr"


@dataclass(frozen=True, eq=False)
class Levels(Stage):
    """A number x lies at the level `top` √x. A relative error calls for such fine levels near 0."""

    tag = "levels"
    scaling: Scaling
    planes: tuple[int, ...]
    """Which of the scaled channels are features, or for a colour image, which of `COLOUR_PLANES`."""
    axes: tuple[int, ...]
    """The spatial axes along which position is a feature."""
    hue_turn: Annotated[float, Between(-1, 1)] | None
    """What is added to the hue so that it wraps opposite the image's mean hue, or None without colour."""
    top: Annotated[int, Between(1, 4096)] = 190

    def table_shape(self, ndim: int) -> tuple[int, int]:
        """The number of features, and that of levels. One level lies beyond 1."""
        return len(self.planes) + len(self.axes), self.top + 2

    def of_values(self, pixels: NDArray[Any]) -> Floats:
        """The features of (..., channels) pixels but for position, as (features, pixels)."""
        planes = self.scaling.unit(pixels).reshape(len(self.scaling.channels), -1)
        if self.hue_turn is not None:
            planes = colour_planes(planes, self.hue_turn)
        return planes if len(planes) == len(self.planes) else planes[np.array(self.planes, np.intp)]

    def to_levels(self, features: Floats, out: Floats | None = None) -> Floats:
        out = np.empty(features.shape, np.float32) if out is None else out
        root(features.ravel(), self.top, out.ravel())
        return out

    def assign(self, raster: Raster, window: Window) -> Floats:
        """The levels of the pixels in `window`, with a row for each feature."""
        shape, first = shape_of(window), len(self.planes)
        levels = np.empty((first + len(self.axes), *shape), np.float32, like=raster.like)
        self.to_levels(self.of_values(raster[window].pixels), levels[:first])
        for feature, axis in enumerate(self.axes, first):
            along = position(np.arange(window[axis].start, window[axis].stop), raster.shape[axis])
            levels[feature] = self.to_levels(along).reshape(-1, *[1] * (len(shape) - 1 - axis))
        return levels.reshape(len(levels), -1)

    def looking_up(self, tables: Floats) -> Callable[[Raster], Values]:
        """The function that gives an image's sums of (features, levels, values) `tables`."""
        return partial(_LevelValues, self, cost_lines(-tables), tables.shape[2], np.zeros(2**24, np.uint8))

    def check(self, n_channels: int, ndim: int) -> None:
        count = len(self.scaling.channels)
        self.require(self.hue_turn is None or count == 3, "hue")
        known = range(count if self.hue_turn is None else len(COLOUR_PLANES))
        self.require([*self.planes] == sorted({*self.planes} & {*known}), "planes")
        self.require({*self.axes} <= {*range(ndim)} and self.planes + self.axes, "axes")


@dataclass(frozen=True, eq=False)
class _LevelValues(Values):
    encoder: Levels
    lines: Floats
    count: int
    by_colour: NDArray[np.uint8]
    """This holds 1 + the winner of each 8-bit colour that has been met, since a video repeats its colours."""
    raster: Raster

    def __getitem__(self, window: Window) -> Floats:
        _, costs = lowest_costs(self.encoder.assign(self.raster, window), self.lines, self.count)
        return -costs.reshape(self.count, *shape_of(window))

    def highest(self, window: Window) -> Labels:
        pixels = self.raster[window].pixels
        if self.encoder.axes or not is_bytes_on_cpu(pixels) or pixels.shape[-1] > 3:
            return self._highest(self.raster, window)
        rows = pixels.reshape(-1, pixels.shape[-1])
        colours = reduce(lambda high, low: high << 8 | low, rows.T[1:], rows[:, 0].astype(np.intp))
        known = self.by_colour.take(colours)
        if len(new := np.flatnonzero(known == 0)):
            unseen = Block(rows.take(new, axis=0), None, (1,))
            self.by_colour[colours[new]] = known[new] = self._highest(unseen, whole(unseen.shape)) + 1
        return (known - np.uint8(1)).reshape(shape_of(window))

    def _highest(self, raster: Raster, window: Window) -> Labels:
        return lowest_costs(self.encoder.assign(raster, window), self.lines)[0].reshape(shape_of(window))


def position(indices: NDArray[np.integer], length: int) -> Floats:
    """The feature of position on an axis of `length` pixels."""
    return ((indices + 0.5) / length).astype(np.float32)


def colour_planes(rgb: Floats, hue_turn: float) -> Floats:
    planes = np.empty((len(COLOUR_PLANES), rgb.shape[1]), np.float32, like=rgb)
    planes[:3] = rgb
    colour_spaces(rgb, hue_turn, planes[3:])
    return planes


def cost_lines(costs: Floats) -> Floats:
    """Pair (features, levels, classes) costs with their rises to the next level, for `argmin_cost`."""
    table = np.full((*costs.shape[:2], -(-costs.shape[2] // FEW) * FEW), 1e9, np.float32)
    table[..., : costs.shape[2]] = costs
    return np.stack([table[:, :-1], np.diff(table, axis=1)], axis=2)


def lowest_costs(levels: Floats, lines: Floats, count: int = 0) -> tuple[Words, Floats]:
    """The cheapest class for each column of (features, pixels) levels, and the costs of the first `count`."""
    members = np.empty(levels.shape[1], np.uint16, like=levels)
    argmin_cost(levels, lines, members, costs := np.empty((count, len(members)), np.float32, like=levels))
    return members, costs
