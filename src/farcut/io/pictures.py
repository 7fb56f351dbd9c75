"""Pictures for people: overlays, their legends, mean colours and contact sheets."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.typing import NDArray

from farcut.arrays import Labels
from farcut.arrays.tiling import grow, overview, strips, whole
from farcut.arrays.windowed import Array, Windowed, layer
from farcut.images.raster import Block, Raster
from farcut.io.chunks import LARGE_PIXELS
from farcut.io.drafts import replacing
from farcut.io.palette import LABEL_COLOURS, Colours
from farcut.io.writing import write_jpeg, write_values
from farcut.kernels.labels import tint
from farcut.regions.measuring import Row, sums_by_label

_STRIP = 2**19
_JPEG_SIDE = 65_500
_SIDE, _CAPTION, _GAP = 512, 30, 8  # of a contact sheet's panels, in pixels
_LINE = 24  # of the legend, in pixels


def write_overlay(path: Path, raster: Raster, labels: Array, classes: Array) -> None:
    view, (own_labels, own_classes) = viewable(raster, labels, classes)
    write_jpeg(path, overlay(view, own_labels, own_classes))


def overlay(
    raster: Raster, labels: Labels, classes: Labels, shown: tuple[float, float] | None = None
) -> Colours:
    """Tint the image by class, and draw the borders of the labels."""
    picture = displayable(raster, shown)
    for strip in strips(whole(labels.shape), _STRIP):
        own, (rows, _) = labels[strip], grow(strip, 1, labels.shape)
        edges, below = np.zeros(own.shape, bool), labels[strip[0].start + 1 : rows.stop]
        np.not_equal(own[: len(below)], below, out=edges[: len(below)])
        edges[:, :-1] |= own[:, :-1] != own[:, 1:]
        tint(classes[strip].ravel(), edges.view(np.uint8).ravel(), LABEL_COLOURS, picture[strip].reshape(-1, 3))
    return picture


def write_means(path: Path, whole_image: Raster, all_labels: Array) -> None:
    """Write each label in its mean colour, and 0 in black."""
    raster, (labels,) = viewable(whole_image, all_labels)
    sums = sums_by_label(raster.pixels[..., :3], labels, int(labels.max()) + 1)
    means = np.empty((len(sums), 3), np.uint8)
    _stretch(sums[:, :-1] / np.maximum(sums[:, -1:], 1), *shown_range(raster), means)
    means[0] = 0
    if len(means) <= 256:
        write_values(path, labels.astype(np.uint8, copy=False), means)
    else:
        write_values(path, means.take(labels, axis=0), None)


def write_legend(path: Path, rows: Sequence[Row]) -> None:
    """Write the legend as SVG, in which a name in any script stays text."""
    texts = [f"{row['class']}: {row['name']}, {row['fraction']:.1%}" for row in rows]
    size = {"width": str(48 + 12 * max(map(len, texts))), "height": str(_LINE * len(rows) + 8)}
    font = {"font-family": "sans-serif", "font-size": "16"}
    legend = Element("svg", size | font, xmlns="http://www.w3.org/2000/svg")
    SubElement(legend, "rect", size, fill="white")
    for line, (row, text) in enumerate(zip(rows, texts, strict=True)):
        colour, top = f"#{LABEL_COLOURS[row['class']].tobytes().hex()}", _LINE * line + 7
        SubElement(legend, "rect", x="8", y=str(top), width="24", height="18", fill=colour, stroke="black")
        SubElement(legend, "text", x="40", y=str(top + 15)).text = text
    with replacing(path) as draft:
        ElementTree(legend).write(draft, "utf-8")


def viewable(raster: Raster, *maps: Array) -> tuple[Block, Sequence[Labels]]:
    """What a picture shows: the middle slice of a volume, and every so many pixels of a very large image."""
    if len(raster.shape) == 3:
        middle = raster.shape[0] // 2
        return viewable(raster.slices()[middle], *(layer(each, middle) for each in maps))
    is_huge = isinstance(raster.pixels, Windowed) or raster.size > LARGE_PIXELS
    step = overview(raster.shape, raster.n_channels)[0].step if is_huge else 1
    view = (slice(None, None, max(step, math.ceil(max(raster.shape) / _JPEG_SIDE))),) * 2
    return raster[view], [labels[view] for labels in maps]


def displayable(raster: Raster, shown: tuple[float, float] | None = None) -> Colours:
    """A new 8-bit RGB picture of the first three channels. Other types than 8-bit are stretched."""
    if raster.pixels.dtype == np.uint8 and raster.n_channels >= 3:
        return np.asarray(raster.pixels)[..., :3].copy()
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


def panel(whole_image: Raster, all_labels: Array, caption: str) -> PIL.Image.Image:
    """Draw the image small, tinted by its labels where they are not 0."""
    raster, (labels,) = viewable(whole_image, all_labels)
    step = max(max(labels.shape) // _SIDE, 1)
    view = np.s_[::step, ::step]
    picture, shown = displayable(raster[view]), labels[view].astype(np.intp)
    tinted = picture.mean(axis=-1, keepdims=True) * 0.45 + LABEL_COLOURS[(shown - 1) % 255 + 1] * 0.55
    small = PIL.Image.fromarray(np.where(shown[..., None] > 0, tinted, picture).astype(np.uint8))
    small = small.resize([max(round(n * _SIDE / max(small.size)), 1) for n in small.size])
    card = PIL.Image.new("RGB", (_SIDE + _GAP, small.height + _CAPTION + _GAP), "white")
    card.paste(small, (_GAP // 2, _CAPTION))
    PIL.ImageDraw.Draw(card).text((_GAP // 2, 5), caption, "black", font_size=18)
    return card


def contact_sheet(panels: list[PIL.Image.Image]) -> Colours:
    columns, (width, height) = math.ceil(math.sqrt(len(panels))), panels[0].size
    sheet = PIL.Image.new("RGB", (columns * width, math.ceil(len(panels) / columns) * height), "white")
    for place, card in enumerate(panels):
        sheet.paste(card, (place % columns * width, place // columns * height))
    return np.asarray(sheet)
