"""Segmentations from files: label images, and the Berkeley data set's .mat and .seg."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from farcut.errors import FarcutError
from farcut.io.reading import decode, naming
from farcut.io.stored import Selection, check_declared_size

LABEL_SUFFIXES = (".png", ".tif", ".tiff", ".gtif", ".gif", ".bmp", ".zarr", ".mat", ".seg")


def read_labels(
    path: str | os.PathLike[str], *, axes: str | None = None, series: int | str | None = None
) -> NDArray[Any] | list[NDArray[Any]]:
    """Read a label image, or a Berkeley .mat or .seg file. `axes` and `series` are as in `farcut.read`.

    Returns
    -------
    labels
        An array: of a palette image its indices, and of a colour image one label for each colour. A .mat
        file that holds several segmentations gives a list of them. `farcut.metrics` takes either.
    """
    found = read_segmentations(Path(path), Selection(axes, series=series))
    return found if len(found) > 1 else found[0]


def read_segmentations(path: Path, selection: Selection) -> list[NDArray[Any]]:
    if (suffix := path.suffix.lower()) in (".jpg", ".jpeg"):
        raise FarcutError(f"{path}: JPEG changes values, so it cannot hold labels: use PNG or TIFF")
    stored = None if suffix in (".mat", ".seg") else decode(path, selection)
    with naming(path):
        if stored:
            return [_one_label_per_colour(np.asarray(stored.upright(stored.samples)))]
        return _read_mat(path) if suffix == ".mat" else [_read_seg(path)]


def _one_label_per_colour(samples: NDArray[Any]) -> NDArray[Any]:
    if (samples[..., :3] == samples[..., :1]).all() or samples.shape[-1] == 2:  # grey, perhaps with alpha
        return samples[..., 0]
    if samples.dtype.kind != "u" or samples.itemsize > 2 or samples.shape[-1] > 4:
        raise FarcutError(f"{samples.shape[-1]} channels of {samples.dtype} are neither labels nor colours")
    return np.asarray(samples[..., :3] @ 2 ** (8 * samples.itemsize * np.arange(3)))


def _read_mat(path: Path) -> list[NDArray[Any]]:
    contents = scipy.io.loadmat(str(path), appendmat=False)
    variables = {name: value for name, value in contents.items() if not name.startswith("__")}
    if len(variables) != 1 and "groundTruth" not in variables:
        names = ", ".join(variables) or "none"
        raise FarcutError(f"it must hold groundTruth or one variable, and it holds {names}")
    if not (found := _arrays_in(variables.get("groundTruth", next(iter(variables.values()))))):
        raise FarcutError("it holds no segmentation")
    return found


def _arrays_in(value: NDArray[Any]) -> list[NDArray[Any]]:
    if value.dtype.names:
        value = value["Segmentation"]
    return [array for cell in value.flat for array in _arrays_in(cell)] if value.dtype == object else [value]


def _read_seg(path: Path) -> NDArray[Any]:
    """Read a header of names and values, "data", and a line per run: segment, row, first and last column."""
    lines = [line.partition("#")[0].split() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    if ["data"] not in lines:
        raise FarcutError("it is not a .seg file: no line says data")
    start = lines.index(["data"]) + 1
    header = {words[0]: words[1] for words in lines[:start] if len(words) > 1}
    if not all(header.get(name, "").isdecimal() for name in ("height", "width")):
        raise FarcutError("its header must give width and height as whole numbers")
    height, width = int(header["height"]), int(header["width"])
    check_declared_size((height, width))
    for number, words in enumerate(lines[start:], start + 1):
        if words and (len(words) != 4 or not all(word.isdecimal() for word in words)):
            raise FarcutError(f"line {number} must be four whole numbers, not {' '.join(words)[:40]!r}")
    runs = np.array([words for words in lines[start:] if words], np.int64).reshape(-1, 4)
    segments, rows, firsts, lasts = runs[np.lexsort((runs[:, 2], runs[:, 1]))].T
    starts, stops = np.r_[rows * width + firsts, height * width], np.r_[0, rows * width + lasts + 1]
    if not len(runs) or (starts != stops).any() or ((firsts > lasts) | (lasts >= width)).any():
        raise FarcutError(f"its runs do not cover the {width}×{height} pixels exactly once")
    return np.repeat(segments, lasts + 1 - firsts).reshape(height, width)
