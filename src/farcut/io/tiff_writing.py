"""Write labels as TIFF, with a pixel size that OME's readers, ImageJ and plain readers all understand."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from farcut.arrays import Labels
from farcut.arrays.windowed import Array, Windowed, layer
from farcut.images.image import Image
from farcut.images.units import micrometres
from farcut.io.drafts import replacing
from farcut.io.palette import LABEL_COLOURS, Colours

_PLAIN_TIFF_BYTES = 2**32 - 2**27
_TILE = 512


def write_tiff(path: Path, values: Array, palette: Colours | None, like: Image | None) -> None:
    is_streamed, is_volume = isinstance(values, Windowed), values.ndim == 3
    sizes = _ome_sizes(like)
    is_for_imagej = is_volume and bool(_sizes(like))  # of one page, it reads the plain tags
    tifffile.imwrite(
        path,
        _tiles_of(values) if isinstance(values, Windowed) else values,
        shape=values.shape,
        dtype=values.dtype,
        tile=(_TILE, _TILE) if is_streamed else None,  # ImageJ opens no tiles
        bigtiff=values.size * values.dtype.itemsize > _PLAIN_TIFF_BYTES,
        buffersize=2**25,
        ome=bool(sizes) and not is_for_imagej,
        description="to come" if is_for_imagej else None,
        metadata={"axes": "ZYX"[-values.ndim :], **sizes},
        **_page_options(palette, like),
    )
    if like and is_for_imagej:
        _describe_stack(path, values.shape, values.dtype, "ZYX", like)


@contextmanager
def stack_writer(
    path: Path, like: Image, length: int, rate: float | None
) -> Iterator[Callable[[Labels], None]]:
    """Give the function that adds a frame's classes as a page. There may be at most `length` of them."""
    options, count = _page_options(LABEL_COLOURS, like), 0
    is_big = length * math.prod(like.shape) > _PLAIN_TIFF_BYTES

    def add(labels: Labels) -> None:
        nonlocal count
        file.write(labels, description=None if count else "to come", metadata=None if count else {}, **options)
        count += 1

    with replacing(path) as draft:
        with tifffile.TiffWriter(draft, bigtiff=is_big, ome=False) as file:
            yield add
        _describe_stack(draft, (count, *like.shape), np.dtype(np.uint8), "TYX", like, rate)


def _describe_stack(
    path: Path, shape: tuple[int, ...], dtype: np.dtype[Any], axes: str, like: Image, rate: float | None = None
) -> None:
    """Fill in the first page's two descriptions. OME's comes first and ImageJ's last, as Micro-Manager's do."""
    sizes, ome, (pages, rows, columns) = _sizes(like), _ome_sizes(like), shape
    imagej: dict[str, Any] = {"images": pages, "frames" if "T" in axes else "slices": pages}
    imagej |= {"unit": "um" if like.unit else "pixel"} | ({"spacing": sizes["Z"]} if "Z" in sizes else {})
    if rate:
        ome["TimeIncrement"] = imagej["finterval"] = 1 / rate
    xml = tifffile.OmeXml()
    xml.addimage(dtype, shape, (pages, 1, 1, rows, columns, 1), axes=axes, **ome)
    with tifffile.TiffFile(path, mode="r+") as file:
        first, second = (tag for tag in file.pages.first.tags if tag.name == "ImageDescription")
        first.overwrite(xml.tostring(declaration=True).encode())
        second.overwrite("ImageJ=1.11a\n" + "".join(f"{name}={value}\n" for name, value in imagej.items()))


def _sizes(like: Image | None) -> dict[str, float]:
    """A pixel's size along each axis: in µm, or as ratios if the image has no unit."""
    if not like or not like.spacing:
        return {}
    sizes = [micrometres(size, like.unit) if like.unit else size for size in like.spacing]
    return dict(zip("XYZ", sizes[::-1], strict=False))


def _ome_sizes(like: Image | None) -> dict[str, Any]:
    return {f"PhysicalSize{axis}": size for axis, size in _sizes(like).items()} if like and like.unit else {}


def _page_options(palette: Colours | None, like: Image | None) -> dict[str, Any]:
    sizes, has_unit = _sizes(like), bool(_ome_sizes(like))
    length = 10_000 if has_unit else 1
    return {
        "maxworkers": os.cpu_count(),
        "photometric": "minisblack" if palette is None else "palette",
        "colormap": None if palette is None else palette.T * np.uint16(257),
        "compression": "zlib",
        "compressionargs": {"level": 2},
        "resolution": (length / sizes["X"], length / sizes["Y"]) if sizes else None,
        "resolutionunit": "CENTIMETER" if has_unit else "NONE",
    }


def _tiles_of(values: Windowed) -> Iterator[NDArray[Any]]:
    for z in range(math.prod(values.shape[:-2])):
        plane = layer(values, z) if values.ndim == 3 else values
        for top in range(0, plane.shape[0], _TILE):
            yield from np.hsplit(plane[slice(top, top + _TILE),], range(_TILE, plane.shape[1], _TILE))
