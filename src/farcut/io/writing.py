"""Write labels and pictures in the format that a name asks for."""

import os
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

from farcut.arrays.windowed import Array, derived, is_dask
from farcut.errors import FarcutError
from farcut.images.image import Image
from farcut.io.drafts import replacing
from farcut.io.geotiff import write_geotiff
from farcut.io.names import is_zarr
from farcut.io.ome_zarr import is_as_written, write_zarr
from farcut.io.palette import LABEL_COLOURS, Colours
from farcut.io.tiff_writing import write_tiff
from farcut.regions.splitting import as_labels

PNG_LABELS = 65_535


def check_label_name(path: Path, ndim: int = 2, largest: int = 0) -> None:
    """Refuse a name whose format would change the labels."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".tif", ".tiff", ".gtif", ".zarr"):
        raise FarcutError(f"{path}: labels need a lossless format: end the name in .png, .tif or .zarr")
    if suffix == ".png" and (ndim != 2 or largest > PNG_LABELS):
        content = "a volume" if ndim != 2 else f"{largest} labels"
        raise FarcutError(f"{path}: PNG cannot hold {content}: use .tif")


def write_labels(
    path: str | os.PathLike[str], labels: Array, like: Image | None = None, *, overwrite: bool = False
) -> None:
    """Write the true integers as PNG, TIFF or Zarr. Up to 255 labels also get a palette, for any viewer.

    A TIFF or Zarr gets the pixel size of `like`, and a TIFF its georeferencing. A file of that name is
    replaced. A Zarr can hold much else, and is replaced only if it is as farcut wrote it, or with `overwrite`.
    """
    if Path(path).is_dir() and not (is_zarr(Path(path)) and (overwrite or is_as_written(Path(path)))):
        raise FarcutError(
            f"{path} is not as farcut wrote it, and what it holds would be lost: "
            "give another name, or overwrite=True for a Zarr"
        )
    labels = as_labels(labels)
    labels = np.asarray(labels) if is_dask(labels) else labels
    largest = int(labels.max())
    check_label_name(Path(path), labels.ndim, largest)
    if labels.ndim < 2 or (like and like.shape != labels.shape):
        raise FarcutError(f"labels of shape {labels.shape} are not those of {like or 'an image'}")
    narrow = derived(lambda part: part.astype(np.min_scalar_type(largest), copy=False), labels)
    write_values(Path(path), narrow, LABEL_COLOURS if largest < 256 else None, like, nodata=0)


def write_confidence(path: Path, confidence: Array, like: Image) -> None:
    """Write 8-bit grey, in which 255 stands for 1."""
    write_values(path, derived(lambda part: (part * 255 + 0.5).astype(np.uint8), confidence), None, like)


def write_values(
    path: Path, values: Array, palette: Colours | None, like: Image | None = None, nodata: int | None = None
) -> None:
    with replacing(path) as draft:
        if path.suffix.lower() == ".png":
            picture = PIL.Image.fromarray(np.asarray(values))
            if palette is not None:
                picture.putpalette(palette.tobytes())
            picture.save(draft, "PNG", compress_level=2)
        elif path.suffix.lower() == ".zarr":
            write_zarr(draft, values, palette, like, is_labels=nodata == 0)
        elif like and like.georeference:
            write_geotiff(draft, values, palette, like.georeference, nodata)
        else:
            write_tiff(draft, values, palette, like)


def write_jpeg(path: Path, picture: Colours) -> None:
    with replacing(path) as draft:
        draft.write_bytes(imagecodecs.jpeg8_encode(picture, 90, subsampling="444"))
