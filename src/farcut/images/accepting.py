"""Check an image and its options, once, on the way in."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.arrays import Mask
from farcut.arrays.tiling import Shape
from farcut.arrays.windowed import Array, Windowed, derived, in_all, is_dask
from farcut.errors import FarcutError, check_integer
from farcut.images.image import ChannelAxis, Image
from farcut.images.raster import Raster
from farcut.limits import MAX_CHANNELS, MAX_PIXELS

_MOSTLY = 0.75  # of the pixels
_BLANK = 0.9  # of the hidden pixels have one colour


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
    if channel_axis == "auto" and not isinstance(pixels, Windowed) and _has_alpha(pixels):
        masks.append(pixels[..., 3] != 0)
        pixels = pixels[..., :3]
    check_channels(pixels.shape[-1])
    check_pixels(shape := pixels.shape[:-1])
    mask, spacing = _intersection(masks, shape), _relative_spacing(spacing, len(shape))
    if is_dask(pixels):
        from farcut.arrays.on_dask import OnDask

        return Raster(OnDask(pixels, len(shape)), None if mask is None else OnDask(mask, len(shape)), spacing)
    return Raster(pixels, mask if mask is None or isinstance(pixels, Windowed) else np.asarray(mask), spacing)


def check_pixels(shape: Shape) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise FarcutError(f"the image has {math.prod(shape):,} pixels, and the limit is {MAX_PIXELS:,}")


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise FarcutError(f"the image has {count} channels, and the limit is {MAX_CHANNELS}")


def _array(given: Any) -> Array:
    """The array that was given. What is not in memory stays so, also inside an xarray."""
    inner = given.data if hasattr(given, "dims") else given
    if is_dask(inner) and np.isnan(inner.shape).any():
        raise FarcutError("the Dask array's shape is unknown: call its compute_chunk_sizes() first")
    return inner if is_dask(inner) or isinstance(inner, Windowed) else np.asarray(given)


def _hidden(image: object, values: Any) -> Mask | None:
    """True where a masked array, NumPy's or Dask's, hides a value."""
    if is_dask(values) and isinstance(values._meta, np.ma.MaskedArray):
        return cast(Mask, values.map_blocks(np.ma.getmaskarray, meta=np.empty((0,) * values.ndim, bool)))
    return np.ma.getmaskarray(image) if isinstance(image, np.ma.MaskedArray) else None


def _numbers(image: ArrayLike) -> Array:
    pixels = _array(image)
    if pixels.dtype.kind not in "biuf":
        given = f"{type(image).__name__} of {pixels.dtype}"
        raise FarcutError(f"an image must be an array of real numbers, not {given}; farcut.read opens a file")
    if not pixels.size:
        raise FarcutError(f"the image is empty: its shape is {pixels.shape}")
    return pixels


def _channels_last(pixels: NDArray[Any], channel_axis: ChannelAxis) -> NDArray[Any]:
    if channel_axis == "auto":
        if pixels.ndim != 2 and (pixels.ndim != 3 or pixels.shape[-1] > 4):
            raise FarcutError(
                f"cannot tell which axis of shape {pixels.shape} holds channels: "
                "give channel_axis, or channel_axis=None for a grey volume, or frames as a farcut.Video"
            )
        channel_axis = None if pixels.ndim == 2 else -1
    if pixels.ndim < (1 if channel_axis is None else 2):
        raise FarcutError(f"shape {pixels.shape} with channel_axis={channel_axis} leaves no spatial axis")
    if channel_axis is None:
        return pixels[..., np.newaxis]
    check_integer("channel_axis", channel_axis, -pixels.ndim, pixels.ndim - 1)
    return np.moveaxis(pixels, channel_axis, -1)


def _has_alpha(pixels: NDArray[Any]) -> bool:
    """Whether a fourth channel is alpha: nearly all that is not 0 is exactly opaque, as no measured band is."""
    if pixels.shape[-1] != 4 or pixels.dtype.kind == "b":
        return False
    step = 1 + max(pixels.shape) // 512
    glance = np.asarray(pixels[::step, ::step])
    fourth = glance[..., 3]
    shown = fourth[np.isfinite(fourth) & (fourth != 0)]
    is_opaque = shown.size and shown.max().item() in (1, 255, 65535) and np.mean(shown == shown.max()) > 0.9
    return bool(is_opaque) and not is_binary_map(glance, 3)


def _intersection(masks: list[ArrayLike], shape: Shape) -> Array | None:
    counted = []
    for mask in map(_array, masks):
        if mask.shape != shape:
            raise FarcutError(f"the mask has shape {mask.shape}, but the image has shape {shape}")
        if mask.dtype.kind not in "biuf":
            raise FarcutError(f"a mask must hold booleans, not {mask.dtype}")
        counted.append(mask if mask.dtype == bool else derived(lambda x: (x != 0) & ~np.isnan(x), mask))
    return in_all(counted)


def _relative_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    steps = np.ones(ndim) if spacing is None else np.asarray(spacing)
    if steps.shape != (ndim,) or steps.dtype.kind not in "iuf" or not (np.isfinite(steps) & (steps > 0)).all():
        raise FarcutError(f"spacing must be {ndim} positive numbers, one per spatial axis, not {spacing!r}")
    return tuple((steps / steps.min()).tolist())


def is_binary_map(pixels: NDArray[Any], index: int) -> bool:
    """Whether a channel of (..., channels) pixels marks things, such as nuclei or clouds, and is not alpha.

    As alpha it would either leave nothing visible, with 1 for opaque beside larger integers, or it would
    hide most of a picture. What real alpha hides of that size is blank.
    """
    rows = pixels.reshape(-1, pixels.shape[-1])
    marks, colours = rows[:, index], np.delete(rows, index, axis=1)
    if ((marks != 0) & (marks != marks.max())).any():
        return False
    if pixels.dtype.kind in "iu" and marks.max() == 1 < colours.max():
        return True
    hidden = np.nan_to_num(colours[marks == 0])
    if len(hidden) <= _MOSTLY * len(rows):
        return False
    usual = np.sort(hidden, axis=0)[len(hidden) // 2]
    return bool(np.mean((hidden == usual).all(axis=1)) < _BLANK)
