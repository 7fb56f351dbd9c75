"""The one rule by which classes get their numbers, and the warning when there are too few."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from farcut.errors import warn
from farcut.images.raster import Raster

_LUMA = (0.299, 0.587, 0.114)
_TIE = 0.02


def class_order(
    members: NDArray[np.unsignedinteger], planes: NDArray[np.float32], positions: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Order the clusters that have members from dark to bright.

    Clusters within 2% of the range of each other, whose order chance would decide, go by where
    their pixels lie on average, from the top left.

    Parameters
    ----------
    members
        The cluster of each sampled pixel.
    planes
        Those pixels, scaled, with one row per channel.
    positions
        Their coordinates, with one row per pixel.
    """
    clusters, index, counts = np.unique(members, return_inverse=True, return_counts=True)
    # Unequal weights keep pure colours, and mirror-image places, from tying.
    weights = _LUMA if len(planes) == 3 else np.arange(len(planes), 0, -1)
    brightness = np.bincount(index, np.average(planes, axis=0, weights=weights)) / counts
    place = np.bincount(index, positions @ np.pi ** -np.arange(positions.shape[1])) / counts
    order = np.argsort(brightness, kind="stable")
    tier = np.cumsum(np.diff(brightness[order], prepend=-np.inf) > _TIE)
    return clusters[order[np.lexsort((place[order], tier))]].astype(np.intp)


def warn_if_fewer(found: int, asked: int, rasters: Iterable[Raster]) -> None:
    """Warn of fewer classes than were asked for. The images are the cause only if they have no more values."""
    if found >= asked:
        return
    values: set[bytes] = set()
    for rows in (raster.some_values(2**16) for raster in rasters):
        if len(values := values | {row.tobytes() for row in rows}) > found:
            break
    reason = f"the image holds only {found}" if len(values) <= found else f"only {found} could be told apart"
    warn(f"{asked} classes were asked for, but {reason}", stacklevel=3)
