"""The fitted WGKS."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from farcut.image import Raster
from farcut.kmeans import Floats
from farcut.model import Model
from farcut.threads import parallel_map
from farcut.tiling import Labels, Window, shape_of, tiles, whole, within
from farcut.wgks.features import Features, along
from farcut.wgks.kernel_kmeans import LEVELS, classify, to_levels
from farcut.wgks.settings import WGKS

_TILE = 2**22
_BLOCK_VALUES = 2**20
_LEAST_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class WGKSModel(Model):
    """A table of costs for each class and feature.

    Attributes
    ----------
    method
        The settings that were used.
    weights
        The weight of each feature, by name.
    sigma
        The σ that was chosen.
    scores
        F_RC for each σ that was tried.
    """

    method: WGKS
    weights: Mapping[str, float]
    sigma: float
    scores: Mapping[float, float]
    features: Features = field(repr=False)
    costs: Floats = field(repr=False)

    def __str__(self) -> str:
        weights = ", ".join(f"{name} {weight:.3f}" for name, weight in self.weights.items())
        scores = ", ".join(f"{sigma:g}: {score:.5f}" for sigma, score in self.scores.items())
        return f"classes: {self.n_classes}\nweights: {weights}\nsigma: {self.sigma:g}\nF_RC by sigma: {scores}"

    def default_min_size(self, pixels: int) -> float:
        """Nothing in WGKS smooths, so its classes are speckled at every scale of the image."""
        return _LEAST_SHARE * pixels

    def _tiles(self, raster: Raster) -> list[Window]:
        return tiles(whole(raster.shape), _TILE)

    def _label_tile(self, raster: Raster, tile: Window) -> Labels:
        labels = np.empty(shape_of(tile), np.uint8)

        def fill(block: Window) -> None:
            labels[within(block, tile)] = self._label_block(raster, block)

        parallel_map(fill, tiles(tile, _BLOCK_VALUES // max(len(self.weights), 32)))
        return labels

    def _label_block(self, raster: Raster, block: Window) -> Labels:
        shape, first = shape_of(block), len(self.features.rows)
        words = np.empty((len(self.weights), *shape), np.uint16)
        words[:first] = to_levels(self.features.of_values(raster.pixels[block])).reshape(first, *shape)
        costs = np.pad(self.costs, [(0, 0), (0, 0), (0, max(max(shape) - len(LEVELS), 0))])
        # A level of position may span many pixels, so each row and column is a word with its own cost.
        for feature, axis in enumerate(self.features.axes, first):
            words[feature] = np.indices(shape, np.uint16, sparse=True)[axis]
            places = along(block[axis].start + np.arange(shape[axis]), raster.shape[axis])
            costs[:, feature, : shape[axis]] = [
                np.interp(places, LEVELS, row) for row in self.costs[:, feature]
            ]
        return (classify(words.reshape(len(words), -1), costs).reshape(shape) + 1) * raster[block].valid()
