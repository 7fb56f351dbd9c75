"""From a file to an Image."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.errors import FarcutError, check_integer
from farcut.image import Image, Mask
from farcut.io.bitmaps import BITMAPS, read_bitmap
from farcut.io.stored import Stored, check_level, chosen_bands
from farcut.io.tiff import read_tiff


def read(
    path: str | os.PathLike[str], *, axes: str | None = None, level: int = 0, bands: Sequence[int] | None = None
) -> Image:
    """Read a PNG, JPEG, TIFF, GeoTIFF, GIF or BMP file, upright and at its full depth.

    Palettes and CMYK become RGB. Transparent and nodata pixels are left out of the mask.

    Parameters
    ----------
    path
        The format is told by the content, not by the name.
    axes
        For a TIFF that does not say what its axes are: letters from Z, Y, X and C, such as "ZYX".
    level
        Of a pyramid. 0 is the full resolution.
    bands
        The channels to keep, in this order. They count from 1.
    """
    check_integer("level", level, 0)
    bands = None if bands is None else list(bands)
    if bands is not None and not 0 < len(bands) == len(set(bands)):
        raise FarcutError(f"bands must be one or more different numbers, not {bands}")
    with naming(path):
        stored = decode(Path(path), axes, level, bands)
        samples, numbers, mask = _interpret(stored, bands)
    samples, is_grey = stored.upright(samples), samples.shape[-1] == 1
    return Image(
        samples[..., 0] if is_grey else samples,
        None if is_grey else -1,
        None if mask is None else stored.upright(mask[..., None])[..., 0],
        stored.upright_axes(stored.spacing),
        stored.unit,
        stored.georeference,
        numbers,
        stored.upright_axes(stored.full_shape),
        os.fspath(path),
    )


def _interpret(
    stored: Stored, wanted: Sequence[int] | None
) -> tuple[NDArray[Any], tuple[int, ...], Mask | None]:
    """The wanted channels, their numbers, and the pixels that have a value in all of them."""
    samples, palette, masks = stored.samples, stored.palette, [] if stored.mask is None else [stored.mask]
    if palette is not None:
        samples = palette.take(samples[..., 0], axis=0, mode="clip")
    if stored.alpha is not None:
        masks.append(samples[..., stored.alpha] != 0)
        samples = np.delete(samples, stored.alpha, axis=-1)
    if palette is not None and not np.ptp(palette[:, :3], axis=1).any():
        samples = samples[..., :1]
    bands = stored.bands or chosen_bands(wanted, samples.shape[-1])
    if wanted and not stored.bands:
        samples = samples[..., np.subtract(bands, 1)]
    if stored.nodata is not None:
        nodata = int(stored.nodata) if abs(stored.nodata) < 2**32 and stored.nodata % 1 == 0 else stored.nodata
        with np.errstate(over="ignore"):  # a float would widen whole numbers, which is slow
            planes = np.moveaxis(samples if palette is None else stored.samples, -1, 0)
            masks.append(reduce(np.logical_and, (plane != nodata for plane in planes)))
    return samples, bands, reduce(np.logical_and, masks) if masks else None


def read_mask(path: str | os.PathLike[str], *, axes: str | None = None) -> Mask:
    """True where a picture is neither black nor transparent."""
    try:
        image = read(path)
    except FarcutError:  # a stack with no named axes; `axes` are the image's, and it may have channels
        image = read(path, axes=axes and re.sub("[CS]", "", axes.upper()))
    is_lossy = Path(path).suffix.lower() in (".jpg", ".jpeg")  # its black is noisy beside an edge
    lit = image.pixels > image.pixels.max() // 2 if is_lossy else np.nan_to_num(image.pixels) != 0
    lit = lit if image.channel_axis is None else lit.any(axis=-1)
    return np.asarray(lit if image.mask is None else lit & image.mask)


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one of our errors that names it."""
    try:
        yield
    except FarcutError as error:
        raise FarcutError(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # decoders raise all kinds on damaged files
        reason = getattr(error, "strerror", None) or f"it is damaged or unsupported ({error})"
        raise FarcutError(f"{path}: {reason}") from error


def decode(path: Path, axes: str | None, level: int = 0, bands: Sequence[int] | None = None) -> Stored:
    with path.open("rb") as file:
        magic = file.read(2)
    if magic in (b"II", b"MM"):
        return read_tiff(path, axes, level, bands)
    if magic in BITMAPS:
        stored = read_bitmap(path, BITMAPS[magic])
        check_level(level, [stored.samples.shape[:2]])
        return stored
    raise FarcutError("it is not a PNG, JPEG, TIFF, GIF or BMP image" if magic else "the file is empty")
