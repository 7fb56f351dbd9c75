"""An image as users give it, and the one checked form in which the mathematics sees it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.errors import FarcutError, check_choice, check_integer
from farcut.limits import MAX_CHANNELS, MAX_PIXELS
from farcut.threads import parallel_map
from farcut.tiling import Shape, Window, strips, whole
from farcut.units import METRES

ChannelAxis = int | Literal["auto"] | None
Mask = NDArray[np.bool_]

NOTHING_VALID = "no valid pixel: all are masked, transparent, nodata, NaN or infinite"


@dataclass(frozen=True)
class Georeference:
    """Where an image lies, in rasterio's types: a CRS, and an affine transform or ground control points."""

    crs: Any
    transform: Any
    gcps: tuple[Any, ...] = ()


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
        That of `spacing`: "µm", "m", or None if it gives only ratios.
    georeference
        The `crs` and `transform` of a GeoTIFF.
    bands
        The number that each channel has in the file, from 1.
    full_shape
        The spatial shape at full resolution, if these pixels are a level of a pyramid.
    name
        The file's path.
    """

    pixels: NDArray[Any]
    channel_axis: Literal[-1] | None = None
    mask: Mask | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    georeference: Georeference | None = None
    bands: tuple[int, ...] | None = None
    full_shape: Shape | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if self.unit is not None:
            check_choice("unit", self.unit, tuple(METRES))

    @property
    def shape(self) -> Shape:
        """Without the channels."""
        return self.pixels.shape[: self.channel_axis]

    @property
    def pixel_area(self) -> float | None:
        """In `unit`, squared or for a volume cubed."""
        return math.prod(self.spacing) if self.spacing and self.unit else None

    def slices(self) -> list["Image"]:
        """The 2-D images of a volume."""
        masks = [None] * len(self.pixels) if self.mask is None else self.mask
        flat = replace(
            self, spacing=self.spacing and self.spacing[1:], full_shape=self.full_shape and self.full_shape[1:]
        )
        return [
            replace(flat, pixels=pixels, mask=mask) for pixels, mask in zip(self.pixels, masks, strict=True)
        ]

    def __str__(self) -> str:
        count = self.pixels.shape[-1] if self.channel_axis else 1
        parts = [
            "×".join(map(str, self.shape[::-1])),
            f"{count} channel{'s' * (count > 1)}",
            self.pixels.dtype.name,
        ]
        if self.spacing and self.unit:
            sizes = [f"{size:.4g}" for size in self.spacing[::-1]]
            parts.append(f"{'×'.join(sizes if len(set(sizes)) > 1 else sizes[:1])} {self.unit}/px")
        if self.georeference:
            code = self.georeference.crs and self.georeference.crs.to_epsg()
            parts.append(f"EPSG:{code}" if code else "georeferenced")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class Raster:
    """A view of the user's array with one last axis of channels. Nothing writes to it."""

    pixels: NDArray[Any]
    mask: Mask | None
    spacing: tuple[float, ...]
    """In pixels of the finest axis."""

    @property
    def shape(self) -> Shape:
        return self.pixels.shape[:-1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def n_channels(self) -> int:
        return int(self.pixels.shape[-1])

    def __getitem__(self, window: Window) -> "Raster":
        return Raster(self.pixels[window], None if self.mask is None else self.mask[window], self.spacing)

    def mapped(self, function: Callable[[Window, NDArray[Any]], NDArray[np.floating]]) -> "Raster":
        """A copy of the same type, with `function` of each strip and its pixels. Booleans stay as they are."""
        if (kind := self.pixels.dtype).kind == "b":
            return self
        pixels = np.empty_like(self.pixels)

        def fill(strip: Window) -> None:
            with np.errstate(all="ignore"):  # excluded pixels may hold anything
                values = function(strip, self.pixels[strip])
                if kind.kind in "iu":
                    np.clip(np.rint(values, out=values), np.iinfo(kind).min, np.iinfo(kind).max, out=values)
                pixels[strip] = values

        parallel_map(fill, strips(whole(self.shape), 2**18 // self.n_channels))
        return replace(self, pixels=pixels)

    def thinned(self, pixels: int) -> "Raster":
        """A view of about that many pixels, evenly spread."""
        step = math.ceil((self.size / pixels) ** (1 / len(self.shape)))
        return self[(slice(None, None, step),) * len(self.shape)]

    def copy(self) -> "Raster":
        return replace(self, pixels=self.pixels.copy(), mask=None if self.mask is None else self.mask.copy())

    def valid(self) -> Mask:
        """True where a pixel is in the mask and finite in every channel."""
        valid = np.ones(self.shape, bool) if self.mask is None else self.mask.copy()
        if self.pixels.dtype.kind == "f" and not (finite := np.isfinite(self.pixels)).all():
            valid &= finite.all(axis=-1)
        return valid


def as_raster(
    image: ArrayLike | Image,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
) -> Raster:
    """Check an image and its options. Large arrays are viewed, not copied."""
    masks = [] if mask is None else [mask]
    if isinstance(image, Image):
        masks += [] if image.mask is None else [image.mask]
        channel_axis = image.channel_axis if channel_axis == "auto" else channel_axis
        spacing = image.spacing if spacing is None else spacing
        image = image.pixels
    pixels = _channels_last(_numbers(image), channel_axis)
    if isinstance(image, np.ma.MaskedArray):
        masks.append(~_channels_last(np.ma.getmaskarray(image), channel_axis).any(axis=-1))
    if channel_axis == "auto" and _has_alpha(pixels):
        masks.append(pixels[..., 3] != 0)
        pixels = pixels[..., :3]
    check_channels(pixels.shape[-1])
    if math.prod(shape := pixels.shape[:-1]) > MAX_PIXELS:
        raise FarcutError(f"the image has {math.prod(shape):,} pixels, and the limit is {MAX_PIXELS:,}")
    return Raster(pixels, _intersection(masks, shape), _relative_spacing(spacing, len(shape)))


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise FarcutError(f"the image has {count} channels, and the limit is {MAX_CHANNELS}")


def _numbers(image: ArrayLike) -> NDArray[Any]:
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "biuf":
        raise FarcutError(
            f"an image must be an array of real numbers, not {type(image).__name__} of {pixels.dtype}; "
            "farcut.read opens a file"
        )
    if not pixels.size:
        raise FarcutError(f"the image is empty: its shape is {pixels.shape}")
    return pixels


def _channels_last(pixels: NDArray[Any], channel_axis: ChannelAxis) -> NDArray[Any]:
    if channel_axis == "auto":
        if pixels.ndim != 2 and (pixels.ndim != 3 or pixels.shape[-1] > 4):
            raise FarcutError(
                f"cannot tell which axis of shape {pixels.shape} holds channels: "
                "give channel_axis, or channel_axis=None for a grey volume"
            )
        channel_axis = None if pixels.ndim == 2 else -1
    if pixels.ndim < (1 if channel_axis is None else 2):
        raise FarcutError(f"shape {pixels.shape} with channel_axis={channel_axis} leaves no spatial axis")
    if channel_axis is None:
        return pixels[..., np.newaxis]
    check_integer("channel_axis", channel_axis, -pixels.ndim, pixels.ndim - 1)
    return np.moveaxis(pixels, channel_axis, -1)


def _has_alpha(pixels: NDArray[Any]) -> bool:
    """A fourth channel is alpha if nearly all that is not 0 is exactly opaque, as no measured band is."""
    if pixels.shape[-1] != 4 or pixels.dtype.kind == "b":
        return False
    step = 1 + max(pixels.shape) // 512
    fourth = pixels[::step, ::step, 3]
    shown = fourth[np.isfinite(fourth) & (fourth != 0)]
    return bool(shown.size and shown.max().item() in (1, 255, 65535) and np.mean(shown == shown.max()) > 0.9)


def _intersection(masks: list[ArrayLike], shape: Shape) -> Mask | None:
    both: Mask | None = None
    for mask in map(np.asarray, masks):
        if mask.shape != shape:
            raise FarcutError(f"the mask has shape {mask.shape}, but the image has shape {shape}")
        if mask.dtype.kind not in "biuf":
            raise FarcutError(f"a mask must hold booleans, not {mask.dtype}")
        counted = mask if mask.dtype == bool else (mask != 0) & ~np.isnan(mask)
        both = counted if both is None else both & counted
    return both


def _relative_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    steps = np.ones(ndim) if spacing is None else np.asarray(spacing)
    if steps.shape != (ndim,) or steps.dtype.kind not in "iuf" or not (np.isfinite(steps) & (steps > 0)).all():
        raise FarcutError(f"spacing must be {ndim} positive numbers, one per spatial axis, not {spacing!r}")
    return tuple((steps / steps.min()).tolist())
