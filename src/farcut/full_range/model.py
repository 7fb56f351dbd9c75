"""The fitted full-range method."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from farcut.full_range.convergence import Convergence, summary
from farcut.full_range.davidson import Doubles
from farcut.full_range.embedding import Embedder, Embedding
from farcut.full_range.settings import FullRange
from farcut.full_range.vocabulary import Vocabulary
from farcut.image import ChannelAxis, Image, Raster
from farcut.kmeans import Floats, nearest
from farcut.model import Model
from farcut.threads import parallel_map
from farcut.tiling import Labels, Window, grow, shape_of, strips, tiles, whole, within

STRIP_VALUES = 2**19
"""How many values of the embedding are held at once."""
_TILE_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class FullRangeModel(Model):
    """Dictionaries, a table and a gap per eigenvector, and the class centres.

    Attributes
    ----------
    method
        The settings that were used.
    eigenvalues
        The λ of W u = λ D u, descending from 1.
    convergence
        How the solver ended.
    """

    method: FullRange
    eigenvalues: Doubles
    convergence: Convergence
    vocabulary: Vocabulary = field(repr=False)
    embedder: Embedder = field(repr=False)
    centres: Floats = field(repr=False)

    def __str__(self) -> str:
        return summary(self.n_classes, self.eigenvalues, self.convergence)

    def embed(
        self,
        image: ArrayLike | Image,
        *,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
    ) -> Floats:
        """The eigenvectors at every pixel, along a last axis, the constant first. Excluded pixels get NaN."""
        raster = self._accept(image, mask, channel_axis, spacing)
        vectors = np.ones((len(self.eigenvalues), *raster.shape), np.float32)
        for tile in self._tiles(raster):
            embedding, inner = self._embed_tile(raster, tile)
            vectors[(np.s_[1:], *tile)] = embedding[inner]
        vectors[:, ~raster.valid()] = np.nan
        return np.moveaxis(vectors, 0, -1)

    def _tiles(self, raster: Raster) -> list[Window]:
        n_vectors, n_maps, _ = self.embedder.tables.shape
        halo, cell = self.embedder.halo(raster.spacing), self.embedder.cell(raster.spacing)
        pixels = _TILE_VALUES // max(n_vectors + n_maps, 8)
        return tiles(whole(raster.shape), pixels, least=[max(2 * side, 1) for side in halo], step=cell)

    def _embed_tile(self, raster: Raster, tile: Window) -> tuple[Embedding, Window]:
        around = grow(tile, self.embedder.halo(raster.spacing), raster.shape)
        return self.embedder.blur(self.vocabulary.assign(raster, around), raster.spacing), within(tile, around)

    def _label_tile(self, raster: Raster, tile: Window) -> Labels:
        embedding, inner = self._embed_tile(raster, tile)
        labels = np.empty(shape_of(tile), np.uint8)

        def fill(strip: Window) -> None:
            valid = embedding.words[0][strip] > 0
            points = embedding[strip].reshape(self.centres.shape[1], valid.size)
            labels[within(strip, inner)] = (nearest(points, self.centres).reshape(valid.shape) + 1) * valid

        parallel_map(fill, strips(inner, STRIP_VALUES // len(self.eigenvalues)))
        return labels
