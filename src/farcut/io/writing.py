"""Labels and pictures to files. A file appears under its name whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

from farcut.errors import FarcutError
from farcut.image import Raster
from farcut.io.pictures import Colours, displayable, draw_boundaries, label_colours, mean_colours, middle_slice
from farcut.kmeans import Floats
from farcut.threads import parallel_map
from farcut.tiling import Labels

_JPEG_SIDE = 65_500


def check_label_name(path: Path, ndim: int = 2, largest: int = 0) -> None:
    """Refuse a name whose format would change the labels."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".tif", ".tiff"):
        raise FarcutError(f"{path}: labels need a lossless format: end the name in .png or .tif")
    if suffix == ".png" and (ndim != 2 or largest > 65_535):
        raise FarcutError(
            f"{path}: PNG cannot hold {'a volume' if ndim != 2 else f'{largest} labels'}: use .tif"
        )


def write_labels(path: Path, labels: Labels) -> None:
    """Write the true integers. Up to 255 labels also get a palette, so that any viewer shows them."""
    largest = int(labels.max())
    check_label_name(path, labels.ndim, largest)
    labels = labels.astype(np.min_scalar_type(largest), copy=False)
    palette = label_colours() if largest < 256 else None
    if path.suffix.lower() == ".png":
        _write_png(path, labels, palette)
    else:
        _write_tiff(path, labels, palette)


def write_pictures(overlay_path: Path, mean_path: Path, raster: Raster, labels: Labels) -> None:
    """Write the boundaries over the image, and each label in its mean colour. Of a volume, the middle slice."""
    raster, labels = middle_slice(raster, labels)
    picture = displayable(raster)
    means = mean_colours(picture, labels)

    def write_overlay() -> None:
        step = 1 + (max(labels.shape) - 1) // _JPEG_SIDE
        shown = np.ascontiguousarray(picture[::step, ::step])
        draw_boundaries(shown, labels[::step, ::step])
        write_jpeg(overlay_path, shown)

    def write_means() -> None:
        if len(means) <= 256:
            _write_png(mean_path, labels.astype(np.uint8, copy=False), means)
        else:
            _write_png(mean_path, means.take(labels, axis=0), None)

    parallel_map(lambda write: write(), [write_overlay, write_means])


def write_confidence(path: Path, confidence: Floats) -> None:
    """Write 8-bit grey, in which 255 stands for 1."""
    grey = (confidence * 255 + 0.5).astype(np.uint8)
    if path.suffix.lower() == ".png":
        _write_png(path, grey, None)
    else:
        _write_tiff(path, grey, None)


def write_jpeg(path: Path, picture: Colours) -> None:
    with replacing(path) as draft:
        PIL.Image.fromarray(picture).save(draft, "JPEG", quality=90, subsampling=0)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path` that takes its place once it is complete."""
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise FarcutError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def _write_tiff(path: Path, values: Labels, palette: Colours | None) -> None:
    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            values,
            photometric="minisblack" if palette is None else "palette",
            colormap=None if palette is None else palette.T * np.uint16(257),
            compression="zlib",
            metadata={"axes": "ZYX"[-values.ndim :]},
        )


def _write_png(path: Path, values: Labels, palette: Colours | None) -> None:
    picture = PIL.Image.fromarray(values)
    if palette is not None:
        picture.putpalette(palette.tobytes())
    with replacing(path) as draft:
        picture.save(draft, "PNG", compress_level=2)
