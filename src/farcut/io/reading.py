"""From a file to an Image."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from farcut.errors import FarcutError
from farcut.image import Image, Mask
from farcut.io.bitmaps import BITMAPS, read_bitmap
from farcut.io.stored import Stored
from farcut.io.tiff import read_tiff


def read(path: str | os.PathLike[str], *, axes: str | None = None) -> Image:
    """Read a PNG, JPEG, TIFF, GIF or BMP file, upright and at its full depth.

    Palettes and CMYK become RGB. Transparent and nodata pixels are left out of the mask.

    Parameters
    ----------
    path
        The format is told by the content, not by the name.
    axes
        For a TIFF that does not say what its axes are: letters from Z, Y, X and C, such as "ZYX".
    """
    with naming(path):
        stored = decode(Path(path), axes)
        samples, masks = stored.upright(), []
        if stored.nodata is not None:
            with np.errstate(over="ignore"):
                masks.append((samples != stored.nodata).all(axis=-1))
        if stored.palette is not None:
            samples = stored.palette.take(samples[..., 0], axis=0, mode="clip")
        if stored.alpha is not None:
            masks.append(samples[..., stored.alpha] != 0)
            samples = np.delete(samples, stored.alpha, axis=-1)
    is_grey = samples.shape[-1] == 1 or (
        stored.palette is not None and not np.ptp(stored.palette[:, :3], axis=1).any()
    )
    spacing = stored.spacing
    if spacing and 5 <= stored.orientation <= 8:
        spacing = (*spacing[:-2], spacing[-1], spacing[-2])
    mask = np.logical_and.reduce(masks) if masks else None
    return Image(samples[..., 0], None, mask, spacing) if is_grey else Image(samples, -1, mask, spacing)


def read_mask(path: str | os.PathLike[str], *, axes: str | None = None) -> Mask:
    """True where a picture is neither black nor transparent."""
    image = read(path, axes=axes)
    lit = np.nan_to_num(image.pixels) != 0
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


def decode(path: Path, axes: str | None) -> Stored:
    with path.open("rb") as file:
        magic = file.read(2)
    if magic in (b"II", b"MM"):
        return read_tiff(path, axes)
    if magic in BITMAPS:
        return read_bitmap(path, BITMAPS[magic])
    raise FarcutError("it is not a PNG, JPEG, TIFF, GIF or BMP image" if magic else "the file is empty")
