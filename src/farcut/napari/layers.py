"""From napari's layers to farcut's images, and back."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels as LabelsLayer
from napari.utils import CyclicLabelColormap
from numpy.typing import NDArray

from farcut.arrays import Labels, Mask
from farcut.arrays.windowed import in_all, is_dask
from farcut.errors import FarcutError
from farcut.images.image import Image
from farcut.images.video import Video
from farcut.io.chunks import LARGE_PIXELS
from farcut.io.palette import LABEL_COLOURS


@dataclass(frozen=True, eq=False)
class Source:
    """What the layers held when the work was asked for."""

    layer: ImageLayer
    level: int
    """The finest level of a pyramid that is not too large for one layer."""
    pixels: NDArray[Any]
    scale: tuple[float, ...]
    mask: Mask | None
    by_slices: bool

    @classmethod
    def of(cls, layer: ImageLayer | None, mask: LabelsLayer | None, by_slices: bool) -> "Source":
        if layer is None:
            raise FarcutError("open an image first")
        shapes = [tuple(shape[: layer.ndim]) for shape in layer.level_shapes.tolist()]
        level = next((i for i, shape in enumerate(shapes) if math.prod(shape) <= LARGE_PIXELS), len(shapes) - 1)
        counted = None if mask is None else np.asarray(_at(mask, level)) != 0
        if counted is not None and counted.shape != shapes[level][-counted.ndim :]:
            raise FarcutError(f"the mask has shape {counted.shape}, but the image has shape {shapes[level]}")
        scale = tuple((layer.scale * np.divide(shapes[0], shapes[level])).tolist())
        return cls(layer, level, _at(layer, level), scale, counted, by_slices and layer.ndim > 2)

    def is_like(self, other: "Source") -> bool:
        same = self.pixels is other.pixels and (self.scale, self.by_slices) == (other.scale, other.by_slices)
        return same and np.array_equal(np.asarray(self.mask), np.asarray(other.mask))

    def image(self) -> Image | Video:
        """A mask on one slice holds for all. Slices are taken as the frames of a video."""
        pixels, is_rgb = self.pixels if is_dask(self.pixels) else np.asarray(self.pixels), self.layer.rgb
        masks = [] if self.mask is None else [np.broadcast_to(self.mask, pixels.shape[: len(self.scale)])]
        if is_rgb and pixels.shape[-1] == 4:
            pixels, masks = pixels[..., :3], [*masks, pixels[..., 3] != 0]
        image = Image(pixels, -1 if is_rgb else None, in_all(masks), tuple(map(abs, self.scale)))
        return Video(image.slices()) if self.by_slices else image

    def new_layer(self, labels: Labels) -> LabelsLayer:
        """Make a layer that lies where the image does, in the colours of the command's overlays."""
        own = {name: getattr(self.layer, name) for name in ("units", "rotate", "shear", "affine")}
        # A pixel of a coarser level has its centre in the middle of the finest pixels that it covers.
        shift = (np.divide(self.scale, self.layer.scale) - 1) / 2
        own["translate"] = self.layer.affine.inverse(self.layer.data_to_world(shift))
        colours = CyclicLabelColormap(np.column_stack([LABEL_COLOURS / 255, np.arange(256) > 0]))
        name = f"{self.layer.name} classes"
        return LabelsLayer(labels, name=name, scale=self.scale, colormap=colours, opacity=0.5, **own)


def _at(layer: ImageLayer | LabelsLayer, level: int) -> NDArray[Any]:
    return cast(NDArray[Any], layer.data[min(level, len(layer.data) - 1)] if layer.multiscale else layer.data)
