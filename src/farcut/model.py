"""What every fitted method is: a small, immutable record that labels any tile by itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from farcut.errors import FarcutError, check_number
from farcut.image import ChannelAxis, Image, Raster, as_raster
from farcut.regions.splitting import Regions, split
from farcut.tiling import Labels, Window

Progress = Callable[[int, int], object]


def check_regions(regions: bool, min_size: float | None) -> None:
    if min_size is not None:
        check_number("min_size", min_size, 0, np.inf)
        if not regions:
            raise FarcutError("min_size is the size of the smallest region: ask for regions too")


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """The result of `farcut.fit`.

    Attributes
    ----------
    n_classes
        How many classes it tells apart.
    n_channels
        How many channels an image must have.
    spacing
        That of the first fitted image, in pixels of its finest axis. It applies to images that bring none.
    """

    n_classes: int
    n_channels: int
    spacing: tuple[float, ...]

    def predict(
        self,
        image: ArrayLike | Image,
        *,
        regions: bool = False,
        min_size: float | None = None,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
        progress: Progress | None = None,
    ) -> Labels:
        """Label an image, tile by tile, with the classes 1..k. Excluded pixels get 0.

        The options are those of `farcut.segment`.
        """
        check_regions(regions, min_size)
        raster = self._accept(image, mask, channel_axis, spacing)
        classes = self.label(raster, progress)
        return self.split(classes, min_size).labels if regions else classes

    def split(self, classes: Labels, min_size: float | None = None) -> Regions:
        """`farcut.split` with the method's own default for `min_size`."""
        default = self.default_min_size(int(np.count_nonzero(classes)))
        return split(classes, min_size=default if min_size is None else min_size)

    def default_min_size(self, pixels: int) -> float:
        """The size of the smallest region in an image of `pixels` valid pixels."""
        return 1

    def label(self, raster: Raster, progress: Progress | None = None) -> Labels:
        """`predict` for an image that is already checked."""
        labels = np.empty(raster.shape, np.uint8)
        grid = self._tiles(raster)
        for done, tile in enumerate(grid, 1):
            labels[tile] = self._label_tile(raster, tile)
            if progress:
                progress(done, len(grid))
        return labels

    def _accept(
        self,
        image: ArrayLike | Image,
        mask: ArrayLike | None,
        channel_axis: ChannelAxis,
        spacing: Sequence[float] | None,
    ) -> Raster:
        raster = as_raster(image, mask, channel_axis, spacing)
        if raster.n_channels != self.n_channels:
            raise FarcutError(
                f"the model takes {self.n_channels} channels, but the image has {raster.n_channels}"
            )
        if len(raster.shape) != len(self.spacing):
            raise FarcutError(
                f"the model takes {len(self.spacing)}-D images, but this one is {len(raster.shape)}-D"
            )
        if spacing is None and not (isinstance(image, Image) and image.spacing):
            return Raster(raster.pixels, raster.mask, self.spacing)
        return raster

    @abstractmethod
    def _tiles(self, raster: Raster) -> list[Window]: ...

    @abstractmethod
    def _label_tile(self, raster: Raster, tile: Window) -> Labels: ...
