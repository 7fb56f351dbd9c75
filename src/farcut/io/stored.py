"""What a file holds, before palettes, transparency and orientation are applied."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays.tiling import Shape, overview, thinning
from farcut.arrays.windowed import Array, Windowed
from farcut.errors import FarcutError, check_integer
from farcut.images.accepting import check_channels, check_pixels, is_binary_map
from farcut.images.image import Georeference, dimensions
from farcut.io.series import Series, chosen_series
from farcut.limits import MAX_FILE_VALUES


@dataclass(frozen=True)
class Selection:
    """What is wanted of a file. The fields are the options of `farcut.read`."""

    axes: str | None = None
    level: int = 0
    bands: Sequence[int] | None = None
    series: int | str | None = None
    stream: bool = False


@dataclass(frozen=True, eq=False)
class Stored:
    """The fields that an `Image` has too mean the same there."""

    samples: Array
    """The values, as (rows, columns, samples) or a volume of such slices."""
    palette: NDArray[Any] | None = None
    """The samples that each index stands for."""
    alpha: int | None = None
    """Which sample is alpha."""
    mask: Array | None = None
    nodata: float | None = None
    bands: tuple[int, ...] | None = None
    """The numbers of the samples, if they have been chosen already."""
    orientation: int = 1
    """The orientation's number in EXIF and TIFF."""
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    full_shape: Shape | None = None
    georeference: Georeference | None = None
    in_time: bool = False
    """Whether the slices are frames."""
    rate: float | None = None
    origin: tuple[float, ...] | None = None
    band_scales: tuple[float, ...] | None = None
    band_offsets: tuple[float, ...] | None = None
    series: str | None = None
    warnings: tuple[str, ...] = ()

    def upright(self, array: Array) -> Array:
        """Turn an array upright that is laid out as the samples are."""
        if self.orientation == 1 or isinstance(array, Windowed):  # only an upright file is streamed
            return array
        flips = {2: (-2,), 3: (-3, -2), 4: (-3,), 6: (-2,), 7: (-3, -2), 8: (-3,)}
        return np.flip(array.swapaxes(-3, -2) if self._is_turned else array, flips.get(self.orientation, ()))

    def upright_axes(self, sizes: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return (*sizes[:-2], sizes[-1], sizes[-2]) if sizes and self._is_turned else sizes

    @property
    def _is_turned(self) -> bool:
        return 5 <= self.orientation <= 8


def check_declared_size(shape: Shape, n_channels: int = 1, streamed: bool = False) -> None:
    if not streamed and math.prod(shape) * n_channels > MAX_FILE_VALUES:
        raise FarcutError(
            f"it declares {'×'.join(map(str, (*shape, n_channels)))} values, "
            f"and the limit is {MAX_FILE_VALUES:,}: choose a smaller level of a pyramid, "
            "or give the command an upright TIFF or a Zarr, which it streams"
        )
    check_channels(n_channels)
    check_pixels(shape)


def check_level(level: int, shapes: Sequence[Shape]) -> None:
    if level >= len(shapes):
        levels = ", ".join(f"{i} ({dimensions(shape)})" for i, shape in enumerate(shapes))
        raise FarcutError(f"it has no level {level}, only {levels}")


def check_single(selection: Selection, shape: Shape) -> None:
    """Refuse any other level or series than 0 of a file that holds one image."""
    check_level(selection.level, [shape])
    chosen_series([Series(0, "", shape)], selection.series)


def chosen_bands(bands: Sequence[int] | None, count: int) -> tuple[int, ...]:
    for band in bands or ():
        check_integer("a band of this file", band, 1, count)
    return tuple(map(int, bands or range(1, count + 1)))


def is_alpha(samples: Array, index: int, is_deliberate: bool = False) -> bool:
    """Whether a sample that a TIFF marks as alpha is so. Real alpha is mostly 0 or one other value.

    tifffile and GDAL mark any fourth band, infrared or a binary map too. The mark of an editor is deliberate.
    """
    glance = samples[overview(samples.shape[:-1], samples.shape[-1])]
    shown = glance[..., index][glance[..., index] != 0]
    if shown.size and np.mean(shown == shown.max()) <= 0.5:
        return False
    return is_deliberate or not is_binary_map(glance[thinning(glance.shape[:-1], 2**16)], index)
