"""Decide: from a pixel's values to its class, and to the margin by which that class leads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from farcut.arrays import Floats, Labels
from farcut.arrays.tiling import Window, shape_of
from farcut.kernels.words import nearest
from farcut.stages.stage import Between, Stage
from farcut.stages.values import Values


@dataclass(frozen=True)
class HighestScore(Stage):
    """Each value is the score of one class."""

    tag = "highest score"
    clear_lead: Annotated[float, Between(0.001, 1000)] = 1
    """The lead in score of a class that is in no doubt."""

    def __call__(self, values: Values, window: Window) -> Labels:
        """The index of each pixel's class."""
        return values.highest(window)

    def margin(self, numbers: Sequence[int], values: Floats) -> Floats:
        """How clearly the best class leads, from 0 to 1. Classes that share a number count as one."""
        best, second = _two_lowest(-values, numbers)
        return np.minimum((second - best) / self.clear_lead, 1)


@dataclass(frozen=True)
class NearestKernelMean(Stage):
    """Each value is 1 less the squared distance to a class's mean, in the feature space of a kernel."""

    tag = "nearest kernel mean"

    def __call__(self, values: Values, window: Window) -> Labels:
        return values.highest(window)

    def margin(self, numbers: Sequence[int], values: Floats) -> Floats:
        return _distance_margin(np.maximum(np.float32(1) - values, 0), numbers)


@dataclass(frozen=True, eq=False)
class NearestCentre(Stage):
    """The values are the coordinates of a point, and each class has a row of `centres`."""

    tag = "nearest centre"
    centres: Floats

    def __call__(self, values: Values, window: Window) -> Labels:
        points = values[window].reshape(self.centres.shape[1], np.prod(shape_of(window)))
        return nearest(points, self.centres).reshape(shape_of(window))

    def margin(self, numbers: Sequence[int], values: Floats) -> Floats:
        centres = self.centres.reshape(*self.centres.shape, *[1] * (values.ndim - 1))
        return _distance_margin(np.stack([np.square(values - own).sum(axis=0) for own in centres]), numbers)


def _distance_margin(squared_distances: Floats, numbers: Sequence[int]) -> Floats:
    best, second = _two_lowest(squared_distances, numbers)
    return np.float32(1) - best / (second + np.float32(1e-30))


def _two_lowest(costs: Floats, numbers: Sequence[int]) -> tuple[Floats, Floats]:
    """The cost of the best class and that of the next, from (fitted classes, ...) costs."""
    best = second = np.full(costs.shape[1:], np.inf, np.float32, like=costs)
    for number in set(numbers):
        own = costs[np.flatnonzero(np.equal(numbers, number))].min(axis=0)
        best, second = np.minimum(best, own), np.minimum(second, np.maximum(best, own))
    return best, second
