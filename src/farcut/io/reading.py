"""From a file to an Image."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Mask
from farcut.arrays.windowed import Array, Volume, Windowed, derived, in_all
from farcut.errors import FarcutError, about, check_integer, warn
from farcut.images.accepting import as_raster
from farcut.images.image import Image
from farcut.io.bitmaps import BITMAPS, read_bitmap
from farcut.io.colours import is_display_table
from farcut.io.names import VIDEO_SUFFIXES, is_zarr
from farcut.io.ome_zarr import read_zarr
from farcut.io.stored import Selection, Stored, check_single, chosen_bands
from farcut.io.tiff import read_tiff


def read(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    level: int = 0,
    bands: Sequence[int] | None = None,
    series: int | str | None = None,
    stream: bool = False,
) -> Image:
    """Read a PNG, JPEG, TIFF, GeoTIFF, Zarr, GIF or BMP image, upright and at its full depth.

    CMYK, YCbCr and the palette of a colour picture become RGB. A look-up table that only tints grey values
    is ignored. Transparent and nodata pixels are left out of the mask.

    Parameters
    ----------
    path
        The format is told by the content, not by the name.
    axes
        For a TIFF that does not say what its axes are: letters from Z, Y, X and C, such as "ZYX".
    level
        The level of a pyramid. 0 is the full resolution.
    bands
        The channels to keep, in this order. They count from 1. A band that is named is never taken for alpha.
    series
        The number, from 0, or the name of one of the images in a file that holds several.
    stream
        Leave the pixels of a large TIFF or Zarr in the file, as the command does. `fit`, `predict`, `measure`
        and `write_labels` then go through them a part at a time.

    Returns
    -------
    image
        The pixels, with what the file says about them.
    """
    selection = Selection(axes, level, None if bands is None else list(bands), series, stream)
    stored = decode(Path(path), selection)
    with naming(path):
        if stored.in_time:
            raise FarcutError("it is a series in time: give the command --frames, or use farcut.read_video")
        return interpreted(stored, path, selection.bands)


def interpreted(stored: Stored, path: str | os.PathLike[str], bands: Sequence[int] | None) -> Image:
    if bands is not None and not 0 < len(bands) == len(set(bands)):
        raise FarcutError(f"bands must be one or more different numbers, not {bands}")
    named = replace(stored, samples=_named(path, stored.samples), mask=_named(path, stored.mask))
    samples, numbers, mask = _interpret(named, bands)
    samples, is_grey = stored.upright(samples), samples.shape[-1] == 1
    if mask is not None:
        mask = derived(lambda part: np.asarray(stored.upright(part[..., None]))[..., 0], mask)
    scales, offsets = (
        tuple(each[band - 1] for band in numbers) if each and max(numbers) <= len(each) else None
        for each in (stored.band_scales, stored.band_offsets)
    )
    return Image(
        derived(lambda part: part[..., 0], samples) if is_grey else samples,
        None if is_grey else -1,
        mask,
        stored.upright_axes(stored.spacing),
        stored.unit,
        stored.georeference,
        numbers,
        stored.upright_axes(stored.full_shape),
        os.fspath(path),
        origin=stored.origin,
        band_scales=scales,
        band_offsets=offsets,
        series=stored.series,
    )


def _interpret(stored: Stored, wanted: Sequence[int] | None) -> tuple[Array, tuple[int, ...], Array | None]:
    """The wanted channels, their numbers, and the pixels that have a value in all of them."""
    samples, palette, masks = stored.samples, stored.palette, [] if stored.mask is None else [stored.mask]
    if palette is not None:
        samples = derived(lambda part: palette.take(part[..., 0], axis=0, mode="clip"), samples)
    if (alpha := stored.alpha) is not None and samples.shape[-1] not in (wanted or ()):
        masks.append(derived(lambda part: part[..., alpha] != 0, samples))
        samples = derived(lambda part: np.delete(part, alpha, axis=-1), samples)
    if palette is not None and not np.ptp(palette[:, :3], axis=1).any():
        samples = derived(lambda part: part[..., :1], samples)
    elif palette is not None and is_display_table(palette):
        samples = stored.samples
    bands = stored.bands or chosen_bands(wanted, samples.shape[-1])
    if wanted and not stored.bands:
        samples = derived(lambda part: part[..., np.subtract(bands, 1)], samples)
    if (nodata := stored.nodata) is not None:
        masks.append(derived(lambda x: _has_data(x, nodata), samples if palette is None else stored.samples))
    return samples, bands, in_all(masks)


def _has_data(samples: NDArray[Any], nodata: float) -> Mask:
    value = int(nodata) if abs(nodata) < 2**32 and nodata % 1 == 0 else nodata  # a float would widen integers
    with np.errstate(over="ignore"):
        return np.asarray(reduce(np.logical_and, (plane != value for plane in np.moveaxis(samples, -1, 0))))


def _named(path: str | os.PathLike[str], array: Volume) -> Volume:
    """The same array, whose errors name the file, since damage may show only as it is read."""
    if not isinstance(array, Windowed):
        return array
    return cast(Volume, Windowed(array.shape, array.dtype, array.rank, naming(path)(array.__getitem__)))


def read_mask(path: Path, *, axes: str | None = None) -> Array:
    """True where a picture, as a viewer shows it, is neither black nor transparent."""
    try:
        stored = decode(path, Selection(stream=True))
    except FarcutError:  # a stack with no named axes; `axes` are the image's, and it may have channels
        stored = decode(path, Selection(axes and re.sub("[CS]", "", axes.upper()), stream=True))
    if stored.in_time:
        raise FarcutError(f"{path}: a mask is one image or volume, and this is a series in time")
    if (palette := stored.palette) is not None:
        is_lit = palette[:, :3].any(axis=1, keepdims=True)
        stored = replace(stored, palette=np.hstack([is_lit.repeat(3, axis=1), palette[:, 3:]]))
    raster = as_raster(interpreted(stored, path, None))
    is_lossy = path.suffix.lower() in (".jpg", ".jpeg")  # its black is noisy beside an edge
    black = raster.pixels.max() // 2 if is_lossy else 0
    lit = derived(lambda part: ((part > black) | (part < 0)).any(axis=-1), raster.pixels)
    return lit if raster.mask is None else derived(np.logical_and, lit, raster.mask)


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one of our errors that names it."""
    try:
        yield
    except FarcutError as error:
        raise FarcutError(about(path, str(error))) from None
    except MemoryError:
        raise
    except Exception as error:  # decoders raise all kinds on damaged files
        reason = getattr(error, "strerror", None) or f"it is damaged or unsupported ({error})"
        raise FarcutError(f"{path}: {reason}") from error


def decode(path: Path, selection: Selection) -> Stored:
    """Read what the file holds. Anything in it that is passed over gets a warning."""
    with naming(path):
        stored = _by_format(path, selection)
    for reason in stored.warnings:
        warn(about(path, reason))
    return stored


def _by_format(path: Path, selection: Selection) -> Stored:
    check_integer("level", selection.level, 0)
    if is_zarr(path):
        return read_zarr(path, selection)
    with path.open("rb") as file:
        magic = file.read(2)
    if magic in (b"II", b"MM"):
        return read_tiff(path, selection)
    if magic in BITMAPS:
        stored = read_bitmap(path, BITMAPS[magic])
        check_single(selection, stored.samples.shape[:2])
        return stored
    if magic and path.suffix.lower() in VIDEO_SUFFIXES:
        raise FarcutError("it is a video, not an image: farcut.read_video opens it")
    raise FarcutError("it is not a PNG, JPEG, TIFF, GIF or BMP image" if magic else "the file is empty")
