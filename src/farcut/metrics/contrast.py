"""F_RC, which needs no truth: how much segments differ from their neighbours, less how much they vary."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.arrays.tiling import whole
from farcut.errors import FarcutError
from farcut.images.accepting import as_raster
from farcut.images.image import ChannelAxis, Image
from farcut.images.raster import NOTHING_VALID
from farcut.metrics.agreement import ranks
from farcut.regions.graph import Borders, Nodes, borders_of


def f_rc(
    image: ArrayLike | Image,
    labels: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
) -> float:
    """Compute (D_inter − D_intra) / 2 for m segments of nᵢ pixels out of N, each D being (1/m) Σ (nᵢ/N) dᵢ.

    For D_inter, dᵢ is the mean distance from a segment's mean colour to those of the segments that
    it touches. For D_intra it is the standard deviation of its pixels. Both are root mean squares
    over the channels, as shares of the range of the image's values.

    Returns
    -------
    f_rc
        Higher is better. It is the score by which `farcut.WGKS` picks σ, and that cites the paper.

    Examples
    --------
    >>> f_rc([[10, 10, 90, 90]], [[1, 1, 2, 2]])
    0.25
    """
    raster, labels = as_raster(image, mask, channel_axis), np.asarray(labels)
    raster = raster[whole(raster.shape)]
    if labels.shape != raster.shape:
        raise FarcutError(f"the labels have shape {labels.shape}, but the image has shape {raster.shape}")
    if not (valid := raster.valid()).any():
        raise FarcutError(NOTHING_VALID)
    nodes = np.full(labels.shape, -1, np.int32)
    nodes[valid] = members = ranks(labels[valid]).astype(np.int32)
    planes = raster.pixels[valid].T
    span = float(planes.max()) - float(planes.min())
    return contrast(planes, members, borders_of(nodes, int(members.max()) + 1)) / (span or 1)


def contrast(planes: NDArray[np.number], members: Nodes, borders: Borders) -> float:
    """Compute F_RC from pixels with one row per channel, the segment of each, and which segments touch."""
    count = borders.shape[0]
    sizes = np.bincount(members, minlength=count)
    means = np.array([np.bincount(members, plane, count) for plane in planes]) / np.maximum(sizes, 1)
    deviations = (plane - mean[members] for plane, mean in zip(planes, means, strict=True))
    squares = sum(np.bincount(members, each**2, count) for each in deviations)
    intra = np.sqrt(squares / np.maximum(sizes, 1) / len(planes))
    distances = np.sqrt(np.mean((means[:, borders.row] - means[:, borders.col]) ** 2, axis=0))
    ends = np.r_[borders.row, borders.col]
    inter = np.bincount(ends, np.tile(distances, 2), count) / np.maximum(np.bincount(ends, minlength=count), 1)
    return float(np.average(inter - intra, weights=sizes) / np.count_nonzero(sizes) / 2)
