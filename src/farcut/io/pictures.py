"""Pictures for people: label colours, boundary overlays and mean colours."""

import colorsys

import numpy as np
from numpy.typing import NDArray

from farcut.image import Raster
from farcut.threads import parallel_map
from farcut.tiling import Labels, Window, strips, whole

Colours = NDArray[np.uint8]

_OKABE_ITO = bytes.fromhex("0072b2 e69f00 009e73 f0e442 cc79a7 56b4e9 d55e00 999999")
_BOUNDARY = (0, 255, 255)
_STRIP = 2**19


def label_colours() -> Colours:
    """A fixed colour for each of the labels 0..255: black, eight for colour-blind readers, then spread hues."""
    others = [colorsys.hsv_to_rgb(i * 0.618 % 1, 0.45 + i % 3 / 4, 0.95 - i % 4 / 7) for i in range(247)]
    return np.vstack([[0, 0, 0], np.reshape(list(_OKABE_ITO), (8, 3)), np.multiply(others, 255)]).astype(
        np.uint8
    )


def middle_slice(raster: Raster, labels: Labels) -> tuple[Raster, Labels]:
    """Of a volume. An image stays as it is."""
    if labels.ndim < 3:
        return raster, labels
    middle = len(labels) // 2
    mask = None if raster.mask is None else raster.mask[middle]
    return Raster(raster.pixels[middle], mask, raster.spacing[1:]), labels[middle]


def displayable(raster: Raster) -> Colours:
    """A new 8-bit RGB picture of the first three channels. Other types than 8-bit are stretched."""
    pixels = raster.pixels[..., [0, 1, 1] if raster.n_channels == 2 else slice(3)]
    picture = np.empty((*raster.shape, 3), np.uint8)
    if pixels.dtype == np.uint8:
        picture[:] = pixels
        return picture
    values = pixels[raster.valid()]
    low, high = (
        np.quantile(values[:: 1 + len(values) // 100_000].astype(float), [0.001, 0.999])
        if len(values)
        else (0, 1)
    )
    with np.errstate(all="ignore"):
        for strip in strips(whole(raster.shape), _STRIP):
            picture[strip] = np.nan_to_num(np.clip((pixels[strip] - low) * (255 / (high - low or 1)), 0, 255))
    return picture


def mean_colours(picture: Colours, labels: Labels) -> Colours:
    """The mean colour of each label, and black for 0."""
    size = int(labels.max()) + 1

    def add_up(strip: Window) -> NDArray[np.float64]:
        own = labels[strip].astype(np.intp).ravel()
        return np.array(
            [np.bincount(own, weights, size) for weights in (*picture[strip].reshape(-1, 3).T, None)]
        )

    *sums, counts = np.sum(parallel_map(add_up, strips(whole(labels.shape), max(_STRIP, 16 * size))), axis=0)
    means = np.rint(np.transpose(sums / np.maximum(counts, 1))).astype(np.uint8)
    means[0] = 0
    return np.asarray(means)


def draw_boundaries(picture: Colours, labels: Labels) -> None:
    """Colour the pixels whose right or lower neighbour has another label."""
    edges = np.zeros(labels.shape, bool)
    np.not_equal(labels[:-1], labels[1:], out=edges[:-1])
    edges[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    picture.reshape(-1, 3)[np.flatnonzero(edges)] = _BOUNDARY
