"""What a file holds, before palettes, transparency and orientation are applied."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.errors import FarcutError, check_integer
from farcut.image import Georeference, Mask, check_channels
from farcut.limits import MAX_FILE_VALUES
from farcut.tiling import Shape


@dataclass(frozen=True, eq=False)
class Stored:
    samples: NDArray[Any]
    """(rows, columns, samples), or a volume of such slices."""
    palette: NDArray[Any] | None = None
    """The samples that each index stands for."""
    alpha: int | None = None
    """Which sample is alpha."""
    mask: Mask | None = None
    nodata: float | None = None
    bands: tuple[int, ...] | None = None
    """The numbers of the samples, if they have been chosen already."""
    orientation: int = 1
    """As in EXIF and TIFF."""
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    full_shape: Shape | None = None
    georeference: Georeference | None = None

    def upright(self, array: NDArray[Any]) -> NDArray[Any]:
        """Of an array that is laid out as the samples are."""
        flips = {2: (-2,), 3: (-3, -2), 4: (-3,), 6: (-2,), 7: (-3, -2), 8: (-3,)}
        return np.flip(array.swapaxes(-3, -2) if self._is_turned else array, flips.get(self.orientation, ()))

    def upright_axes(self, sizes: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return (*sizes[:-2], sizes[-1], sizes[-2]) if sizes and self._is_turned else sizes

    @property
    def _is_turned(self) -> bool:
        return 5 <= self.orientation <= 8


def check_declared_size(shape: Shape, n_channels: int = 1) -> None:
    if math.prod(shape) > MAX_FILE_VALUES:
        raise FarcutError(
            f"it declares {'×'.join(map(str, shape))} values, and the limit is {MAX_FILE_VALUES:,}: "
            "choose a smaller --level of a pyramid, or cut it into parts and give them all to one command"
        )
    check_channels(n_channels)


def check_level(level: int, shapes: Sequence[Shape]) -> None:
    if level >= len(shapes):
        levels = ", ".join(f"{i} ({'×'.join(map(str, shape[::-1]))})" for i, shape in enumerate(shapes))
        raise FarcutError(f"it has no level {level}, only {levels}")


def chosen_bands(bands: Sequence[int] | None, count: int) -> tuple[int, ...]:
    for band in bands or ():
        check_integer("a band of this file", band, 1, count)
    return tuple(map(int, bands or range(1, count + 1)))


def is_alpha(plane: NDArray[Any]) -> bool:
    """TIFF writers mark any fourth band as alpha, infrared too. Real alpha is mostly 0 or one other value."""
    glance = plane[tuple(slice(None, None, 1 + n // 512) for n in plane.shape)]
    shown = glance[glance != 0]
    return not shown.size or bool(np.mean(shown == shown.max()) > 0.5)
