"""What a file holds, before palettes, transparency and orientation are applied."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.errors import FarcutError
from farcut.limits import MAX_FILE_VALUES


@dataclass(frozen=True, eq=False)
class Stored:
    samples: NDArray[Any]
    """(rows, columns, samples), or a volume of such slices."""
    palette: NDArray[Any] | None = None
    """The samples that each index stands for."""
    alpha: int | None = None
    """Which sample is alpha."""
    nodata: float | None = None
    orientation: int = 1
    """As in EXIF and TIFF."""
    spacing: tuple[float, ...] | None = None

    def upright(self) -> NDArray[Any]:
        samples = self.samples.swapaxes(-3, -2) if 5 <= self.orientation <= 8 else self.samples
        flips = {2: (-2,), 3: (-3, -2), 4: (-3,), 6: (-2,), 7: (-3, -2), 8: (-3,)}
        return np.flip(samples, flips.get(self.orientation, ()))


def check_declared_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_FILE_VALUES:
        raise FarcutError(
            f"it declares {'×'.join(map(str, shape))} values, and the limit is {MAX_FILE_VALUES:,}: "
            "cut it into parts, and give them all to one command"
        )
