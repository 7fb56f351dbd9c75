"""How much a place in an image looks like anything that a Model was fitted to, from 1 down to 0."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats
from farcut.kernels.words import nearest
from farcut.limits import MAX_WORDS
from farcut.stages.cells import Pooled
from farcut.stages.scaling import Scaling
from farcut.stages.smoothing import Vote
from farcut.stages.stage import Between, Stage, up_to
from farcut.stages.values import CellValues, PerPixel


@dataclass(frozen=True, eq=False)
class KnownColours(Stage):
    """A palette of the fitted colours. Words cannot show a new colour, since it gets the nearest old one's."""

    tag = "known colours"
    scaling: Scaling
    palette: Floats
    tolerance: Annotated[float, Between(1e-6, 1e6)]
    """The distance from the palette at which a colour is half familiar."""

    def __call__(self, pixels: NDArray[Any]) -> Floats:
        planes = np.nan_to_num(self.scaling(pixels)) if pixels.dtype.kind == "f" else self.scaling(pixels)
        distances = palette_distances(planes.reshape(len(planes), -1), self.palette)
        return _fading(distances / np.float32(self.tolerance)).reshape(planes.shape[1:])

    def check(self, n_channels: int, ndim: int) -> None:
        self.require_shape("palette", up_to(MAX_WORDS), len(self.scaling.channels))


@dataclass(frozen=True, eq=False)
class KnownTextures(Stage):
    """The classes' features, whitened by the covariance of what their mixtures leave unexplained."""

    tag = "known textures"
    tables: Floats
    """The features of each word, as (maps, words, features)."""
    means: Floats
    tolerances: Floats
    """For each class, the squared residual at which a cell is half familiar."""

    def __call__(self, pooled: Pooled, scores: CellValues, vote: Vote) -> PerPixel:
        """The last values of `pooled` are those of `tables`."""
        cells, members, features = pooled.cells, scores.cell_winners, pooled.means[..., -self.tables.shape[2] :]
        expected = cells.one_hot(members, len(self.means)) @ self.means
        residuals = cells.blur(features - expected, vote.scale, vote.truncate)
        excess = np.vecdot(residuals, residuals) / np.asarray(self.tolerances, like=members).take(members)
        return CellValues(excess[None], cells.sides).reduced(lambda field: _fading(field[0]))


def palette_distances(planes: Floats, palette: Floats) -> Floats:
    """The distance from each column of `planes` to the nearest row of `palette`."""
    offsets = planes - np.asarray(palette.T, like=planes).take(nearest(planes, palette), axis=1)
    distances: Floats = np.sqrt(np.square(offsets).sum(axis=0))
    return distances


def _fading(excess: Floats) -> Floats:
    fading: Floats = np.float32(1) / (np.float32(1) + np.square(excess * excess))
    return fading
