"""Tell transparency from a fourth band of data, where nothing reliable says which it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOSTLY = 0.75  # of the pixels
_BLANK = 0.9  # of the hidden pixels have one colour


def is_binary_map(pixels: NDArray[Any], index: int) -> bool:
    """Whether a channel of (..., channels) pixels marks things, such as nuclei or clouds, and is not alpha.

    As alpha it would either leave nothing visible, with 1 for opaque beside larger integers, or it would
    hide most of a picture. What real alpha hides of that size is blank.
    """
    rows = pixels.reshape(-1, pixels.shape[-1])
    marks, colours = rows[:, index], np.delete(rows, index, axis=1)
    if ((marks != 0) & (marks != marks.max())).any():
        return False
    if pixels.dtype.kind in "iu" and marks.max() == 1 < colours.max():
        return True
    hidden = np.nan_to_num(colours[marks == 0])
    if len(hidden) <= _MOSTLY * len(rows):
        return False
    usual = np.sort(hidden, axis=0)[len(hidden) // 2]
    return bool(np.mean((hidden == usual).all(axis=1)) < _BLANK)
