"""How much of an image each class takes, and what it looks like."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Window, blocks, strips, whole
from farcut.arrays.windowed import Array, is_dask
from farcut.errors import FarcutError
from farcut.images.accepting import as_raster
from farcut.images.image import ChannelAxis, Image
from farcut.kernels.labels import add_by_label
from farcut.regions.splitting import Regions, as_labels

Row = dict[str, Any]

_STRIP_VALUES = 2**18


def measure(
    image: ArrayLike | Image,
    labels: ArrayLike | Regions,
    names: Sequence[str] = (),
    *,
    channel_axis: ChannelAxis = "auto",
) -> list[Row]:
    """Measure each class, as in classes.csv, or each region of a `Regions`.

    Parameters
    ----------
    names
        The names of the classes 1..k, such as a Model's `names`. Absent classes then get a row too.

    Returns
    -------
    rows
        Dictionaries of image, class, name, pixels, fraction (of the pixels with a label), area and its
        unit (a volume in 3-D), and mean_1 and so on for each channel, in the image's own units,
        with its `band_scales` and `band_offsets` applied.
        What is unknown is None. ``pandas.DataFrame(rows)`` takes them as they are.

    Examples
    --------
    >>> (dark, bright) = measure([[10, 20, 90, 0]], [[1, 1, 2, 0]], ["pore", "metal"])
    >>> dark["name"], dark["pixels"], round(dark["fraction"], 2), dark["mean_1"]
    ('pore', 2, 0.67, 15.0)
    """
    raster = as_raster(image, None, channel_axis)
    about = image if isinstance(image, Image) else Image(raster.pixels)
    numbers = labels.labels if isinstance(labels, Regions) else as_labels(labels)
    if numbers.shape != raster.shape:
        raise FarcutError(f"the labels have shape {numbers.shape}, but the image has shape {raster.shape}")
    if (largest := int(numbers.max())) > max(raster.size, 2**16):
        raise FarcutError(f"labels count from 1, and {largest} is more than the image has pixels")
    classes: Sequence[int] = range(max(largest, len(names)) + 1)
    if isinstance(labels, Regions):
        table: Any = labels.classes
        classes = (table.compute() if is_dask(table) else table).tolist()
    sums = sums_by_label(raster.pixels, numbers, len(classes))
    if about.band_scales or about.band_offsets:
        sums[:, :-1] = sums[:, :-1] * (about.band_scales or 1) + sums[:, -1:] * (about.band_offsets or 0)
    total, bands = sums[1:, -1].sum(), about.bands or range(1, raster.n_channels + 1)
    unit = f"{about.unit}^{numbers.ndim}".replace("µ", "u") if about.pixel_area else None
    return [
        {
            "image": about.name,
            **({"region": number} if isinstance(labels, Regions) else {}),
            "class": classes[number],
            "name": name_of(classes[number], names),
            "pixels": int(count),
            "fraction": count / float(total or 1),
            "area": count * about.pixel_area if about.pixel_area else None,
            "unit": unit,
            **{f"mean_{band}": x / count if count else None for band, x in zip(bands, own, strict=True)},
        }
        for number, (*own, count) in enumerate(sums[1:].tolist(), 1)
    ]


def name_of(number: int, names: Sequence[str]) -> str:
    return "".join(names[number - 1 : number]) or f"class {number}"


def sums_by_label(pixels: Array, labels: Array, size: int) -> NDArray[np.float64]:
    """Sum each channel, and then count the pixels, for each label under `size`."""
    width = pixels.shape[-1]
    grid = blocks(labels.shape, width, 2**23)
    share = math.ceil(len(grid) / 8)

    def add_up(some: list[Window]) -> NDArray[np.float64]:
        sums = np.zeros((size, width + 1))
        for values, own in ((pixels[block], np.asarray(labels[block])) for block in some):
            for strip in strips(whole(own.shape), _STRIP_VALUES // width):
                planes = np.moveaxis(values[strip], -1, 0).astype(np.float64, order="C").reshape(width, -1)
                add_by_label(own[strip].astype(np.int64).ravel(), planes, sums)
        return sums

    with np.errstate(all="ignore"):  # excluded pixels may hold anything
        return np.asarray(sum(parallel_map(add_up, [grid[i : i + share] for i in range(0, len(grid), share)])))
