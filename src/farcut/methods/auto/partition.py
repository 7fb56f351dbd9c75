"""Classes of cells: how they are refined and merged, and how good they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats, Words
from farcut.methods.auto.cell_features import CellFeatures, shrunk
from farcut.stages.smoothing import Vote
from farcut.stages.values import winners

# These were set on half of each benchmark set.
_UNMIXING_RIDGE = 10  # in variances: the shares of classes much closer than its root are evened
_PLAIN = 20  # classes so many standard deviations apart are kept, however small
_CLEAN = 14  # and beyond this, further is no better
_RIM_COST = 5  # in score, for a partition that is all border
_TEXTURE_COST = 0.4  # in score: with texture's many features, any split already looks further apart


@dataclass(frozen=True, eq=False)
class Partition:
    """Classes of cells. A cell's blurred features are modelled as the mixture of the class means around it."""

    features: CellFeatures
    members: Words
    areas: Doubles
    indicators: Floats
    """Each cell's weight in the column of its class, as (cells, classes)."""
    mixture: Floats
    """The share of each class around each cell, as (cells, classes)."""
    means: Floats
    within: Doubles
    """The covariance of what the mixtures leave unexplained."""

    @classmethod
    def of(cls, features: CellFeatures, members: NDArray[np.integer]) -> "Partition":
        """The partition that gives each cell its member. Classes with no cell are dropped."""
        areas = np.bincount(members, features.weights[:, 0]).astype(np.float64)
        members = np.maximum(np.cumsum(areas > 0) - 1, 0).astype(np.uint16)[members]
        areas = areas[areas > 0]
        chosen = np.eye(len(areas), dtype=np.float32).take(members, axis=0)
        indicators = chosen * features.weights
        mixture = features.rows(features.cells.blur(features.field(chosen), features.scale))
        means = (indicators.T @ features.values / areas[:, None]).astype(np.float32)
        explained = means.T @ (mixture.T @ features.weighted)
        modelled = means.T @ (mixture.T @ (mixture * features.weights)) @ means
        within = features.covariance - explained - explained.T + modelled
        return cls(features, members, areas, indicators, mixture, means, within)

    def __len__(self) -> int:
        return len(self.areas)

    def unmixer(self) -> tuple[Floats, Floats]:
        """Weights and offsets that take features to each class's share in them, by generalised least squares.

        Unlike the nearest mean, this never finds a third class along the border of two.
        """
        axes = np.linalg.solve(shrunk(self.within), self.means.T)
        inverse = np.linalg.inv(self.means @ axes + _UNMIXING_RIDGE * np.eye(len(self)))
        even = inverse.sum(axis=1)
        weights = axes @ (inverse - np.outer(even, even) / even.sum())
        return weights.astype(np.float32), (even / even.sum()).astype(np.float32)

    def contributions(self) -> Doubles:
        """Each dictionary's share in how far the classes lie apart."""
        parts = self.areas @ (self.means * np.linalg.solve(shrunk(self.within), self.means.T).T)
        layers = np.concatenate([np.full(table.shape[1], layer) for layer, table in self.features.tables])
        shares = np.maximum(np.bincount(layers, parts), 1e-12)
        return np.asarray(shares / shares.sum())

    def refined(self, times: int = 1, features: CellFeatures | None = None) -> "Partition":
        """Label the cells anew with these classes, perhaps at another scale of the same family."""
        partition, features = self, features or self.features
        for _ in range(times):
            weights, offsets = partition.unmixer()
            offsets += (features.mean - partition.features.mean) @ weights
            evidence = features.field(np.add(features.values @ weights, offsets))
            scores = Vote(features.scale).scores(features.cells, evidence)
            partition = Partition.of(features, winners(scores).ravel())
        return partition

    def merges(self, least: int) -> Iterator["Partition"]:
        """Yield this partition, then each that follows from merging the two classes that matter least apart."""
        partition = self
        yield partition
        while len(partition) > least:
            apart = partition.separations
            costs = apart * (1 + (apart / _PLAIN) ** 4) * partition._pair_areas
            i, j = np.unravel_index(costs.argmin(), costs.shape)
            merged = np.where(partition.members == i, j, partition.members)
            partition = Partition.of(self.features, merged).refined()
            yield partition

    @cached_property
    def separations(self) -> Doubles:
        """How many standard deviations lie between each two classes, along the axis that parts them best."""
        scored = self.features.scored_columns
        means = self.means[:, scored]
        axes = np.linalg.solve(shrunk(self.within[scored, scored]), means.T).astype(np.float32)
        gram = means @ axes
        errors = self.features.smooth[:, scored] @ axes - self.mixture @ gram
        errors -= np.take_along_axis(errors, self.members[:, None], axis=1)
        spread = np.sqrt(self.indicators.T @ errors**2 / self.areas[:, None])
        distances = np.maximum(np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram, 1e-12)
        apart = 2 * distances / (spread + spread.T + 1e-3 * np.sqrt(distances)) / self.features.overfit
        # A class that is nearly all rim is only the border between two others.
        apart /= 1 + (np.maximum.outer(self.rims, self.rims) / (0.3 if self.features.is_texture else 0.5)) ** 8
        np.fill_diagonal(apart, np.inf)
        return np.asarray(apart)

    @property
    def separation(self) -> float:
        return float(self.separations.min())

    @cached_property
    def rims(self) -> Doubles:
        """For each class, the share of other classes around its cells."""
        return np.asarray(1 - (self.indicators * self.mixture).sum(axis=0) / self.areas)

    @cached_property
    def explained(self) -> float:
        """The share of the variance of colour that the classes explain.

        Much of the variance of texture is chance, so only the part that a cell shares with its ring counts.
        """
        features, scored = self.features, self.features.scored_columns
        other = (features.ring if features.is_texture else features.smooth)[:, scored] * features.weights
        total = np.vdot(other, features.smooth[:, scored])
        share = np.vdot(self.mixture.T @ other, self.means[:, scored]) / (abs(total) + 1e-9)
        unexplained = self.within.diagonal()[scored].sum() / (abs(total) + 1e-9)
        return float(share if features.is_texture else 1 - unexplained)

    @cached_property
    def score(self) -> float:
        """This is high for classes that are far apart, of fair size and with short borders, at any scale."""
        clear = (self.separations * np.sqrt(len(self) * self._pair_areas)).min(axis=1)
        cost = _TEXTURE_COST if self.features.is_texture else 0
        return float(np.log(np.minimum(clear, _CLEAN)).mean() - _RIM_COST * self.areas @ self.rims - cost)

    @property
    def _pair_areas(self) -> Doubles:
        return np.asarray(2 / np.add.outer(1 / self.areas, 1 / self.areas))
