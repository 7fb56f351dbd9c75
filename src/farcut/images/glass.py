"""Tell tissue from the empty glass of a bright-field slide."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.arrays import Mask
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Window, grow, strips, within
from farcut.arrays.windowed import Array
from farcut.images.accepting import as_raster
from farcut.images.image import ChannelAxis, Image
from farcut.images.raster import Raster
from farcut.images.tile_plan import TilePlan

_CLEAR = 0.9  # of the glass's own brightness, in every channel
_SIDE = 5


def tissue_mask(image: ArrayLike | Image, *, channel_axis: ChannelAxis = "auto") -> Array:
    """Find the tissue on a slide. Glass is the brightest colour, if that is near white.

    Returns
    -------
    mask
        False on glass, and where a scanner left black.

    Examples
    --------
    >>> slide = np.full((40, 40, 3), 240, np.uint8)
    >>> slide[:, :10] = 200, 120, 180
    >>> float(tissue_mask(slide).mean())
    0.25
    """
    raster = as_raster(image, None, channel_axis)
    some = raster.some_values(2**16)
    values = some.astype(np.result_type(some, np.float32)) if len(some) else np.zeros((1, raster.n_channels))
    darkest = values.min(axis=1)
    # The median of all that is bright, as a scanner may pad with a white that is purer than the glass.
    glass = np.median(values[darkest >= 0.85 * np.quantile(darkest, 0.99, method="lower")], axis=0)
    if glass.min() < 0.88 * glass.max() or (raster.pixels.dtype == np.uint8 and glass.min() < 180):
        glass[:] = np.inf
    ndim = len(raster.shape)
    return TilePlan(2**22, (_SIDE // 2,) * ndim, (1,) * ndim).run(partial(_tissue, glass), bool, raster)


def _tissue(glass: NDArray[np.float32], raster: Raster, tile: Window) -> Mask:
    from scipy import ndimage  # it is slow to import, and seldom needed

    def judge(strip: Window) -> Mask:
        part = raster[around := grow(strip, _SIDE // 2, raster.shape)]
        planes = np.moveaxis(part.pixels, -1, 0)
        stained = np.any([plane < _CLEAR * level for plane, level in zip(planes, glass, strict=True)], axis=0)
        tissue = stained & np.any([plane != 0 for plane in planes], axis=0)
        mostly = ndimage.uniform_filter(tissue * np.uint8(255), _SIDE) > 127
        return np.asarray((mostly & part.valid())[within(strip, around)])

    return np.concatenate(parallel_map(judge, strips(tile, 2**20)))
