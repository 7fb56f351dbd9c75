"""The features of a sample of cells, and first clusterings of them."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import scipy.linalg

from farcut.arrays import Doubles, Floats, Words
from farcut.kernels.words import nearest
from farcut.methods.auto.cell_sample import CellSample
from farcut.methods.kmeans import kmeans

_SHRINKAGE = 0.02
_CHANCE_CELLS = 600  # with so many independent cells, texture's separations come out twice too large (fitted)
_RING_HOLE = 0.56  # (1.5 / 2)², which gives the difference of Gaussians of those widths no weight at its centre


class CellFeatures:
    """One family's features at one scale, with a row for each cell.

    The columns are the factors of each dictionary, then the principal components of the first: plain colour.
    """

    def __init__(
        self, family: str, sample: CellSample, factors: Mapping[str, Floats], components: Floats
    ) -> None:
        self.family, self.sample, self.is_texture = family, sample, family == "texture"
        self.cells, self.scale, self.weights = sample.cells, sample.scale, sample.weights[:, None]
        self.tables = [*enumerate(factors[name] for name in sample.names), (0, components)]
        """Each block of columns, as the word map that it is looked up by and its table."""
        self.colour_columns = np.s_[-components.shape[1] :]
        self.scored_columns = np.s_[factors[sample.names[0]].shape[1] :]
        """All but the factors of the first dictionary, which can make a sharp step of any smooth shading."""
        self.cover = self.cells.cover.reshape(-1, 1)
        sums = np.concatenate([self.cells.pool(table[None], layer) for layer, table in self.tables], axis=-1)
        means = self.rows(sums) / np.maximum(self.cover, 1e-12)
        self.mean = sample.weights @ means
        self.values: Floats = np.subtract(means, self.mean)
        self.smooth = self.blurred(self.scale)
        self.weighted = self.smooth * self.weights
        self.covariance = (self.weighted.T @ self.smooth).astype(np.float64)
        self.overfit = 1 + _CHANCE_CELLS * float(sample.weights @ sample.weights) if self.is_texture else 1
        """By about this factor, so many features exaggerate how far any two sets of few cells lie apart."""

    def rows(self, field: Floats) -> Floats:
        return field.reshape(len(self.weights), -1)

    def field(self, rows: Floats) -> Floats:
        return (rows * self.cover).reshape(*self.cells.shape, -1)

    def blurred(self, sigma: float) -> Floats:
        return self.rows(self.cells.blur(self.field(self.values), sigma))

    def by_word(self, weights: Floats, offsets: Floats) -> Floats:
        """A linear function of the features, as (maps, words, values) tables to add up over a pixel's words."""
        tables = np.zeros((len(self.cells.words), len(self.tables[0][1]), len(offsets)), np.float32)
        tables[0], at = offsets - self.mean @ weights, 0
        for layer, table in self.tables:
            tables[layer] += table @ weights[at : (at := at + table.shape[1])]
        return tables

    def clusters(self, k: int, n_axes: int, rng: np.random.Generator) -> Words:
        """Cluster the cells by k-means: on colour, or for texture on the spectral embedding's leading axes."""
        if self.is_texture:
            leading = self._spectral[:n_axes]
            points = leading / (np.linalg.norm(leading, axis=0) + np.float32(1e-9))
        else:
            points = np.ascontiguousarray(self.smooth.T[self.colour_columns])
        return nearest(points, kmeans(points[:, self.weights[:, 0] > 0], k, rng, max_iterations=20))

    def nearest_colours(self, centres: Floats) -> Words:
        colours = self.smooth[:, self.colour_columns] + self.mean[self.colour_columns]
        return nearest(np.ascontiguousarray(colours.T), centres)

    @cached_property
    def ring(self) -> Floats:
        """The features in a ring around each cell. What clusters only nearby, as a check does, is not in it."""
        wide, narrow = self.blurred(2 * self.scale), self.blurred(1.5 * self.scale)
        return np.asarray((wide - _RING_HOLE * narrow) / (1 - _RING_HOLE))

    @cached_property
    def _spectral(self) -> Floats:
        """The mixtures of features that are most alike in a cell and in its ring."""
        together = self.weighted.T @ self.ring
        values, vectors = scipy.linalg.eigh((together + together.T) / 2, shrunk(self.covariance))
        return np.asarray((vectors * np.maximum(values, 1e-3)).T[::-1].astype(np.float32) @ self.smooth.T)


def shrunk(covariance: Doubles) -> Doubles:
    """Shrink a covariance towards the identity, so that it can be inverted."""
    ridge = _SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-6
    return np.asarray(covariance + ridge * np.eye(len(covariance)))
