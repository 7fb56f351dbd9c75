"""The labels of a video, as an OME-TIFF that grows by a page for each frame."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tifffile

from farcut.arrays.kinds import Labels
from farcut.images.image import Image
from farcut.io.palette import LABEL_COLOURS
from farcut.io.tiff import PLAIN_TIFF_BYTES, page_options, physical_sizes
from farcut.io.writing import replacing


@contextmanager
def stack_writer(
    path: Path, like: Image, length: int, rate: float | None
) -> Iterator[Callable[[Labels], None]]:
    """It gives the function that adds a frame's classes. There may be at most `length` of them."""
    sizes, count = physical_sizes(like.spacing, like.unit), 0
    options = page_options(LABEL_COLOURS, sizes)
    is_big = length * math.prod(like.shape) > PLAIN_TIFF_BYTES
    with replacing(path) as draft, tifffile.TiffWriter(draft, bigtiff=is_big, ome=False) as file:

        def add(labels: Labels) -> None:
            nonlocal count
            file.write(labels, description=None if count else "to come", metadata=None, **options)
            count += 1

        yield add
        timing: dict[str, Any] = {"TimeIncrement": 1 / rate} if rate else {}
        about, (rows, columns) = tifffile.OmeXml(), like.shape
        about.addimage(
            "uint8", (count, rows, columns), (count, 1, 1, rows, columns, 1), axes="TYX", **sizes, **timing
        )
        file.overwrite_description(about.tostring(declaration=True))
