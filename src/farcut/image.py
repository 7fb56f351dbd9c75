"""An image as users give it, and the one checked form in which the mathematics sees it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.errors import FarcutError, check_choice, check_integer
from farcut.limits import MAX_CHANNELS, MAX_PIXELS
from farcut.threads import parallel_map, serial_blas
from farcut.tiling import Shape, Window, blocks, overview, strips, thinning, whole, within
from farcut.units import METRES
from farcut.windowed import Array, Windowed, derived, in_all, is_dask, layer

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

    pixels: Array
    channel_axis: Literal[-1] | None = None
    mask: Array | None = None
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
        return tuple(self.pixels.shape[: self.channel_axis])

    @property
    def pixel_area(self) -> float | None:
        """In `unit`, squared or for a volume cubed."""
        return math.prod(self.spacing) if self.spacing and self.unit else None

    def slices(self) -> list["Image"]:
        """The 2-D images of a volume."""
        flat = replace(
            self, spacing=self.spacing and self.spacing[1:], full_shape=self.full_shape and self.full_shape[1:]
        )
        return [
            replace(flat, pixels=layer(self.pixels, z), mask=layer(self.mask, z)) for z in range(self.shape[0])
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
    """A view of the user's array with one last axis of channels. Nothing writes to it.

    The array may not be in memory. A window of it always is.
    """

    pixels: Array
    mask: Array
    """Or None."""
    spacing: tuple[float, ...]
    """In pixels of the finest axis."""

    @property
    def shape(self) -> Shape:
        return tuple(self.pixels.shape[:-1])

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

        def convert(window: Window, pixels: NDArray[Any]) -> NDArray[Any]:
            result = np.empty_like(pixels)

            def fill(strip: Window) -> None:
                rows = range(window[0].start, window[0].stop, window[0].step or 1)[strip[0]]
                with np.errstate(all="ignore"):  # excluded pixels may hold anything
                    values = function((slice(rows.start, rows.stop, rows.step), *window[1:]), pixels[strip])
                    if kind.kind in "iu":
                        np.clip(np.rint(values, out=values), np.iinfo(kind).min, np.iinfo(kind).max, out=values)
                    result[strip] = values

            with serial_blas():
                parallel_map(fill, strips(whole(pixels.shape[:-1]), 2**18 // pixels.shape[-1]))
            return result

        is_lazy = isinstance(self.pixels, Windowed)
        return replace(
            self, pixels=self.pixels.mapped(convert) if is_lazy else convert(whole(self.shape), self.pixels)
        )

    def thinned(self, pixels: int) -> "Raster":
        """At most about that many pixels, evenly spread. All such views of a file cost one pass together."""
        small = self[overview(self.shape, self.n_channels)]
        return small[thinning(small.shape, pixels)]

    def some_values(self, count: int) -> NDArray[Any]:
        """The valid ones of about that many evenly spread pixels, one per row."""
        glance = self.thinned(count)
        return np.asarray(glance.pixels[glance.valid()])

    def blocks(self) -> list[Window]:
        return blocks(self.shape, self.n_channels)

    def excerpt(self, window: Window) -> "Excerpt":
        part = self[window]
        return Excerpt(part.pixels, part.mask, self.spacing, window, self.shape)

    def has_valid(self) -> bool:
        return bool(len(self.some_values(2**16)) or any(self[b].valid().any() for b in self.blocks()))

    def copy(self) -> "Raster":
        return replace(self, pixels=self.pixels.copy(), mask=None if self.mask is None else self.mask.copy())

    def valid(self) -> Mask:
        """True where a pixel is in the mask and finite in every channel."""
        valid = np.ones(self.shape, bool) if self.mask is None else self.mask.copy()
        if self.pixels.dtype.kind == "f" and not (finite := np.isfinite(self.pixels)).all():
            valid &= finite.all(axis=-1)
        return valid


@dataclass(frozen=True, eq=False)
class Excerpt(Raster):
    """It holds only the window `held` of an image, and is indexed as the whole image is."""

    held: Window
    whole_shape: Shape

    @property
    def shape(self) -> Shape:
        return self.whole_shape

    def __getitem__(self, window: Window) -> Raster:
        assert all(a.start >= b.start and a.stop <= b.stop for a, b in zip(window, self.held, strict=True))
        return super().__getitem__(within(window, self.held))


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
    values = _numbers(image)
    pixels = derived(lambda part: _channels_last(part, channel_axis), values)
    if (hidden := _hidden(image, values)) is not None:
        masks.append(~_channels_last(hidden, channel_axis).any(axis=-1))
    if channel_axis == "auto" and _has_alpha(pixels):
        masks.append(pixels[..., 3] != 0)
        pixels = pixels[..., :3]
    check_channels(pixels.shape[-1])
    check_pixels(shape := pixels.shape[:-1])
    mask, spacing = _intersection(masks, shape), _relative_spacing(spacing, len(shape))
    if is_dask(pixels):
        from farcut.on_dask import OnDask

        return Raster(OnDask(pixels, len(shape)), None if mask is None else OnDask(mask, len(shape)), spacing)
    return Raster(pixels, mask if mask is None or isinstance(pixels, Windowed) else np.asarray(mask), spacing)


def check_pixels(shape: Shape) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise FarcutError(f"the image has {math.prod(shape):,} pixels, and the limit is {MAX_PIXELS:,}")


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise FarcutError(f"the image has {count} channels, and the limit is {MAX_CHANNELS}")


def _array(given: Any) -> Array:
    """What is not in memory stays so, also inside an xarray."""
    inner = given.data if hasattr(given, "dims") else given
    if is_dask(inner) and np.isnan(inner.shape).any():
        raise FarcutError("the Dask array's shape is unknown: call its compute_chunk_sizes() first")
    return inner if is_dask(inner) or isinstance(inner, Windowed) else np.asarray(given)


def _hidden(image: object, values: Array) -> Array:
    """What a masked array hides."""
    if is_dask(values) and isinstance(values._meta, np.ma.MaskedArray):
        return values.map_blocks(np.ma.getmaskarray, meta=np.empty((0,) * values.ndim, bool))
    return np.ma.getmaskarray(image) if isinstance(image, np.ma.MaskedArray) else None


def _numbers(image: ArrayLike) -> Array:
    pixels = _array(image)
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
    fourth = np.asarray(pixels[::step, ::step, 3])
    shown = fourth[np.isfinite(fourth) & (fourth != 0)]
    return bool(shown.size and shown.max().item() in (1, 255, 65535) and np.mean(shown == shown.max()) > 0.9)


def _intersection(masks: list[ArrayLike], shape: Shape) -> Array:
    counted = []
    for mask in map(_array, masks):
        if mask.shape != shape:
            raise FarcutError(f"the mask has shape {mask.shape}, but the image has shape {shape}")
        if mask.dtype.kind not in "biuf":
            raise FarcutError(f"a mask must hold booleans, not {mask.dtype}")
        counted.append(
            mask if mask.dtype == bool else derived(lambda part: (part != 0) & ~np.isnan(part), mask)
        )
    return in_all(counted)


def _relative_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    steps = np.ones(ndim) if spacing is None else np.asarray(spacing)
    if steps.shape != (ndim,) or steps.dtype.kind not in "iuf" or not (np.isfinite(steps) & (steps > 0)).all():
        raise FarcutError(f"spacing must be {ndim} positive numbers, one per spatial axis, not {spacing!r}")
    return tuple((steps / steps.min()).tolist())
