"""Pictures for people: overlays, their legends, and mean colours."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
from numpy.typing import NDArray

from farcut.arrays.kinds import Labels
from farcut.arrays.tiling import grow, overview, strips, whole
from farcut.arrays.windowed import Array, Windowed, layer
from farcut.images.raster import Raster
from farcut.io.chunks import LARGE_PIXELS
from farcut.io.drafts import replacing
from farcut.io.palette import LABEL_COLOURS, Colours
from farcut.io.writing import write_jpeg, write_values
from farcut.kernels.labels import tint
from farcut.regions.measuring import Row, sums_by_label

_STRIP = 2**19
_JPEG_SIDE = 65_500
_LINE = 24  # of the legend, in pixels


def write_overlay(path: Path, raster: Raster, labels: Labels, classes: Labels) -> None:
    """Of a volume, the middle slice."""
    raster, (labels, classes) = viewable(raster, labels, classes)
    write_jpeg(path, overlay(raster, labels, classes))


def overlay(
    raster: Raster, labels: Labels, classes: Labels, shown: tuple[float, float] | None = None
) -> Colours:
    """The image in the tint of each class, with the borders of the labels."""
    picture = displayable(raster, shown)
    for strip in strips(whole(labels.shape), _STRIP):
        own, (rows, _) = labels[strip], grow(strip, 1, labels.shape)
        edges, below = np.zeros(own.shape, bool), labels[strip[0].start + 1 : rows.stop]
        np.not_equal(own[: len(below)], below, out=edges[: len(below)])
        edges[:, :-1] |= own[:, :-1] != own[:, 1:]
        tint(classes[strip].ravel(), edges.view(np.uint8).ravel(), LABEL_COLOURS, picture[strip].reshape(-1, 3))
    return picture


def write_means(path: Path, raster: Raster, labels: Labels) -> None:
    """Each label in its mean colour, and 0 in black. Of a volume, the middle slice."""
    raster, (labels,) = viewable(raster, labels)
    sums = sums_by_label(raster.pixels[..., :3], labels, int(labels.max()) + 1)
    means = np.empty((len(sums), 3), np.uint8)
    _stretch(sums[:, :-1] / np.maximum(sums[:, -1:], 1), *shown_range(raster), means)
    means[0] = 0
    if len(means) <= 256:
        write_values(path, labels.astype(np.uint8, copy=False), means)
    else:
        write_values(path, means.take(labels, axis=0), None)


def write_legend(path: Path, rows: Sequence[Row]) -> None:
    """As SVG, in which a name in any script stays text."""
    texts = [f"{row['class']}: {row['name']}, {row['fraction']:.1%}" for row in rows]
    size = {"width": str(48 + 12 * max(map(len, texts))), "height": str(_LINE * len(rows) + 8)}
    legend = Element(
        "svg", size | {"font-family": "sans-serif", "font-size": "16"}, xmlns="http://www.w3.org/2000/svg"
    )
    SubElement(legend, "rect", size, fill="white")
    for line, (row, text) in enumerate(zip(rows, texts, strict=True)):
        colour = f"#{LABEL_COLOURS[row['class']].tobytes().hex()}"
        SubElement(
            legend, "rect", x="8", y=str(_LINE * line + 7), width="24", height="18", fill=colour, stroke="black"
        )
        SubElement(legend, "text", x="40", y=str(_LINE * line + 22)).text = text
    with replacing(path) as draft:
        ElementTree(legend).write(draft, "utf-8")


def viewable(raster: Raster, *maps: Array) -> tuple[Raster, Sequence[Labels]]:
    """In memory: the middle slice of a volume, and every so many pixels of an image that is very large."""
    if len(raster.shape) == 3:
        pixels, mask, *layers = (
            layer(each, raster.shape[0] // 2) for each in (raster.pixels, raster.mask, *maps)
        )
        return viewable(Raster(pixels, mask, raster.spacing[1:]), *layers)
    is_huge = isinstance(raster.pixels, Windowed) or raster.size > LARGE_PIXELS
    step = overview(raster.shape, raster.n_channels)[0].step if is_huge else 1
    view = (slice(None, None, max(step, math.ceil(max(raster.shape) / _JPEG_SIDE))),) * 2
    return raster[view], [labels[view] for labels in maps]


def displayable(raster: Raster, shown: tuple[float, float] | None = None) -> Colours:
    """A new 8-bit RGB picture of the first three channels. Other types than 8-bit are stretched."""
    if raster.pixels.dtype == np.uint8 and raster.n_channels >= 3:
        return np.array(raster.pixels[..., :3], order="C")
    picture, (low, high) = np.empty((*raster.shape, 3), np.uint8), shown or shown_range(raster)
    for strip in strips(whole(raster.shape), _STRIP // 8):
        _stretch(raster.pixels[strip], low, high, picture[strip])
    return picture


def shown_range(raster: Raster) -> tuple[float, float]:
    if raster.pixels.dtype == np.uint8:
        return 0, 255
    values = raster.some_values(100_000)[:, :3].astype(float)
    low, high = np.quantile(values, [0.005, 0.995]) if len(values) else (0, 255)
    return low, high


def _stretch(pixels: NDArray[Any], low: float, high: float, picture: Colours) -> None:
    exact = np.result_type(pixels.dtype, np.float32).type
    with np.errstate(all="ignore"):  # excluded pixels may hold anything
        for channel in range(3):
            if channel < pixels.shape[-1]:
                shown = (pixels[..., channel] - exact(low)) * exact(255 / (high - low or 1)) + exact(0.5)
                plane = np.clip(shown, 0, 255, out=shown).astype(np.uint8)
            picture[..., channel] = plane
