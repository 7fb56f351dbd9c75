"""From the ways in which files store colour to grey or RGB."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_ENTRIES = 32
_LARGEST_STEP, _LARGEST_BEND = 16, 2  # of 255 levels, from one entry to the next


def is_display_table(palette: NDArray[Any]) -> bool:
    """Whether a palette only tints measured values for display, as "Green" or "Fire" does.

    Such a look-up table runs smoothly, or in even bands, through colour space. Single entries may stand out,
    to mark saturation or annotations. The palette of a colour picture jumps from each entry to the next.
    """
    colours = palette[:, :3].astype(int)
    changes = np.flatnonzero(np.diff(colours, axis=0).any(axis=1))
    if len(changes) < 4 or changes[-1] < _LEAST_ENTRIES:
        return False
    colours = colours[: changes[-1] + 3]  # the rest is padding
    is_straight = np.abs(np.diff(colours, 2, axis=0)).max(axis=1) <= _LARGEST_BEND
    unmarked = np.median([colours[:-2], colours[1:-1], colours[2:]], axis=0)
    steps = np.abs(np.diff(unmarked, axis=0)).max(axis=1)
    is_smooth = (steps[1:-1] <= _LARGEST_STEP) | (steps[:-2] + steps[2:] == 0)
    return bool(is_straight.mean() > 0.5 and is_smooth.all() and np.count_nonzero(steps) >= 4)


def from_white_is_zero(samples: NDArray[Any], top: int) -> NDArray[Any]:
    """Invert grey values, of which `top` is the largest that the file can hold."""
    if samples.dtype == bool:
        return ~samples
    return top - samples if samples.dtype.kind == "u" else -samples


def from_cmyk(samples: NDArray[Any], top: int) -> NDArray[Any]:
    """Convert the first four samples from CMYK to RGB."""
    light = top - samples[..., :4]
    return _with_extras(light[..., :3] * (light[..., 3:] / np.float32(top)), samples[..., 4:], top)


def from_ycbcr(
    samples: NDArray[Any], top: int, luma: Sequence[float], references: Sequence[float]
) -> NDArray[Any]:
    """Convert the first three samples from YCbCr to RGB, as section 21 of TIFF 6.0 defines it.

    `luma` holds the weights of red, green and blue, and `references` each sample's codes for black and white.
    """
    black, white = np.array(references, np.float32).reshape(3, 2).T
    spans = np.array([top, top // 2, top // 2], np.float32)
    y, cb, cr = np.moveaxis((samples[..., :3] - black) * (spans / (white - black)), -1, 0)
    red, blue = y + cr * (2 - 2 * luma[0]), y + cb * (2 - 2 * luma[2])
    green = (y - luma[0] * red - luma[2] * blue) / luma[1]
    return _with_extras(np.stack([red, green, blue], axis=-1), samples[..., 3:], top)


def from_cielab(samples: NDArray[Any], top: int) -> NDArray[Any]:
    """Convert the first three samples from CIE L*a*b*, whose a* and b* are signed, to sRGB."""
    from skimage.color import lab2xyz, xyz2rgb

    chroma = samples[..., 1:3].astype(f"i{samples.itemsize}") * np.float32(256 / (top + 1))
    lab = np.concatenate([samples[..., :1] * np.float32(100 / top), chroma], axis=-1)
    # A darker yellow than this does not exist, and would get a warning.
    lab[..., 2] = np.minimum(lab[..., 2], (lab[..., 0] + 16) * 1.72)
    return _with_extras(xyz2rgb(lab2xyz(lab)) * top, samples[..., 3:], top)


def _with_extras(rgb: NDArray[np.floating], extras: NDArray[Any], top: int) -> NDArray[Any]:
    return np.concatenate([np.clip(np.rint(rgb), 0, top).astype(extras.dtype), extras], axis=-1)
