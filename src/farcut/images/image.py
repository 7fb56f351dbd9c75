"""An image as users give it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from farcut.arrays.tiling import Shape
from farcut.arrays.windowed import Array, layer
from farcut.errors import check_choice
from farcut.images.units import METRES

ChannelAxis = int | Literal["auto"] | None


def dimensions(shape: Shape) -> str:
    """Write a shape as people do, with the width first."""
    return "×".join(map(str, shape[::-1]))


@dataclass(frozen=True)
class Georeference:
    """Where an image lies, in rasterio's types: a CRS with an affine transform or control points, or RPCs."""

    crs: Any
    transform: Any
    gcps: tuple[Any, ...] = ()
    rpcs: Any = None


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels with what their file says about them, as `farcut.read` returns them.

    Attributes
    ----------
    pixels
        The values, in the file's own type and units.
    channel_axis
        -1, or None for a grey image or volume.
    mask
        True where pixels count, or None if all do.
    spacing
        The size of a pixel along each spatial axis, or None if the file gives none.
    unit
        The unit of `spacing`: "µm", "m", or None if it gives only ratios.
    georeference
        The `crs` and `transform` of a GeoTIFF.
    bands
        The number that each channel has in the file, from 1.
    full_shape
        The spatial shape at full resolution, if these pixels are a level of a pyramid.
    name
        The file's path.
    time
        The seconds from a video's first frame to this one, if they are known.
    origin
        Where the centre of the first pixel lies, in the units of `spacing`, if an OME-Zarr says so.
    band_scales, band_offsets
        If the file gives them, a channel's value stands for ``value * scale + offset``.
    series
        If the file holds several images, a sentence that says which is read and which are not.
    """

    pixels: Array
    channel_axis: Literal[-1] | None = None
    mask: Array | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    georeference: Georeference | None = None
    bands: tuple[int, ...] | None = None
    full_shape: Shape | None = None
    name: str | None = None
    time: float | None = None
    origin: tuple[float, ...] | None = None
    band_scales: tuple[float, ...] | None = None
    band_offsets: tuple[float, ...] | None = None
    series: str | None = None

    def __post_init__(self) -> None:
        if self.unit is not None:
            check_choice("unit", self.unit, tuple(METRES))

    @property
    def shape(self) -> Shape:
        """The spatial shape, which leaves out the channels."""
        return tuple(self.pixels.shape[: self.channel_axis])

    @property
    def pixel_area(self) -> float | None:
        """The area of a pixel in `unit` squared, or the volume of a voxel, if that is known."""
        return math.prod(self.spacing) if self.spacing and self.unit else None

    def slices(self) -> list["Image"]:
        """The 2-D images of a volume."""
        flat = replace(
            self,
            spacing=self.spacing and self.spacing[1:],
            full_shape=self.full_shape and self.full_shape[1:],
            origin=self.origin and self.origin[1:],
        )
        depth = self.shape[0]
        return [replace(flat, pixels=layer(self.pixels, z), mask=layer(self.mask, z)) for z in range(depth)]

    def __str__(self) -> str:
        count = self.pixels.shape[-1] if self.channel_axis else 1
        parts = [dimensions(self.shape), f"{count} channel{'s' * (count > 1)}", self.pixels.dtype.name]
        if self.spacing and self.unit:
            sizes = [f"{size:.4g}" for size in self.spacing[::-1]]
            parts.append(f"{'×'.join(sizes if len(set(sizes)) > 1 else sizes[:1])} {self.unit}/px")
        if self.georeference:
            code = self.georeference.crs and self.georeference.crs.to_epsg()
            parts.append(f"EPSG:{code}" if code else "georeferenced")
        return ", ".join(parts) + (f"; {self.series}" if self.series else "")
