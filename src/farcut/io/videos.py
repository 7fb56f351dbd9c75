"""From a video file, a stack or a folder of frames to a Video."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from farcut.arrays.lazy import Lazy
from farcut.errors import FarcutError, needing
from farcut.images.image import Image
from farcut.images.video import Video
from farcut.io.bitmaps import is_animated
from farcut.io.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_in, is_folder, is_zarr
from farcut.io.ome_zarr import zarr_axes
from farcut.io.reading import decode, interpreted, naming, read
from farcut.io.stored import Selection
from farcut.io.tiff import tiff_axes

Name = str | os.PathLike[str]


def read_video(
    source: Name | Iterable[Name],
    *,
    rate: float | None = None,
    axes: str | None = None,
    level: int = 0,
    bands: Sequence[int] | None = None,
    series: int | str | None = None,
) -> Video:
    """Open a video, whose frames are read as they are needed.

    Parameters
    ----------
    source
        A video file, which needs the "video" extra; a TIFF or Zarr stack; a list of image files; or a folder
        of them, in which frame2 comes before frame10.
    rate
        Frames a second, in place of the file's own times.
    axes, level, bands, series
        These are as in `farcut.read`, with T for time.

    Returns
    -------
    video
        Its frames are what `farcut.read` returns, with their `time`.
    """
    selection = Selection(axes, level, bands, series, stream=True)
    if isinstance(source, str | os.PathLike) and is_folder(Path(source)):
        source = files_in(Path(source), IMAGE_SUFFIXES)
    if not isinstance(source, str | os.PathLike):
        read_frame = partial(read, axes=axes, level=level, bands=bands, series=series)
        return _timed(Lazy(list(source), read_frame), rate)
    if not (own := _axes_of(path := Path(source), selection)) and not is_zarr(path):
        with needing(f"{source}: a video file", "video"):
            from farcut.io.movies import Movie
        return Movie(path, rate, selection)
    axes = axes or (None if is_zarr(path) else re.sub("[IQ]", "T", own))
    stored = decode(path, replace(selection, axes=axes))
    with naming(source):
        if stored.samples.ndim < 4:
            raise FarcutError("it holds one image, not a video")
        return _timed(interpreted(stored, source, bands).slices(), stored.rate if rate is None else rate)


def is_video(path: Path, selection: Selection, any_stack: bool) -> bool:
    """Tell by a file's name, its axes or its frames. With `any_stack`, every stack of images is a video."""
    if path.suffix.lower() in VIDEO_SUFFIXES or (any_stack and is_zarr(path)):
        return True
    if own := _axes_of(path, selection):
        return bool(re.search("[TZIQ]" if any_stack else "T", (selection.axes or own).upper()))
    with suppress(FarcutError), naming(path):
        return is_animated(path)
    return False


def _axes_of(path: Path, selection: Selection) -> str:
    """The axes of a sound TIFF or Zarr, or none. What is wrong with a file is said when it is read."""
    with suppress(FarcutError), naming(path):
        return zarr_axes(path, selection) if is_zarr(path) else tiff_axes(path, selection)
    return ""


def _timed(images: Sequence[Image], rate: float | None) -> Video:
    def frame(index: int) -> Image:
        image = images[index]
        mask = None if image.mask is None else np.asarray(image.mask)
        return replace(image, pixels=np.asarray(image.pixels), mask=mask, time=index / rate if rate else None)

    return Video(Lazy(range(len(images)), frame), rate)
