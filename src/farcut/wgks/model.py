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
from farcut.wgks.kernel_kmeans import classify, to_levels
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
        levels = np.empty((len(self.weights), *shape), np.float32)
        levels[:first] = to_levels(self.features.of_values(raster.pixels[block])).reshape(first, *shape)
        for feature, axis in enumerate(self.features.axes, first):
            levels[feature] = to_levels(along(np.ogrid[block][axis], raster.shape[axis]))
        return (classify(levels.reshape(len(levels), -1), self.costs).reshape(shape) + 1) * raster[
            block
        ].valid()
