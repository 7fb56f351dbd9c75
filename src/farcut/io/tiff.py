"""TIFF in its many forms, through tifffile."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from farcut.errors import FarcutError
from farcut.io.stored import Stored, check_declared_size

_MICROMETRES = {"Å": 1e-4, "pm": 1e-6, "nm": 1e-3, "µm": 1, "mm": 1e3, "cm": 1e4, "m": 1e6}


def read_tiff(path: Path, axes: str | None) -> Stored:
    """The first image of the file, at full resolution."""
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        page = series.keyframe
        check_declared_size(series.shape)
        axes = _checked_axes(axes or series.axes, series.shape)
        samples = _slices_rows_columns_samples(series.asarray(), axes)
        spacing = _spacing(file, samples.ndim - 1)
        orientation, nodata = page.tags.valueof("Orientation", 1), page.tags.valueof("GDAL_NODATA")
        palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
    top, extras = 2**page.bitspersample - 1, page.extrasamples
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = (
            ~samples if samples.dtype == bool else top - samples if samples.dtype.kind == "u" else -samples
        )
    if page.photometric == PHOTOMETRIC.SEPARATED:
        light = top - samples[..., :4]
        rgb = np.rint(light[..., :3] * (light[..., 3:] / np.float32(top))).astype(samples.dtype)
        samples = np.concatenate([rgb, samples[..., 4:]], axis=-1)
    alphas = [i - len(extras) for i, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED]
    return Stored(
        samples,
        palette=None if palette is None else (palette.T >> 8 * (palette.max() > 255)).astype(np.uint8),
        alpha=samples.shape[-1] + alphas[0] if alphas else None,
        nodata=None if nodata is None else float(nodata.replace(",", ".")),
        orientation=int(orientation),
        spacing=spacing,
    )


def _checked_axes(axes: str, shape: tuple[int, ...]) -> str:
    letters = axes.upper()
    if (
        len(letters) != len(shape)
        or len(set(letters)) != len(letters)
        or not set("YX") <= set(letters) <= set("ZYXCS")
    ):
        raise FarcutError(
            f"cannot use the axes {axes} of shape {shape}: name them with --axes (axes= in Python), "
            "from Z, Y, X and C for channels, as in ZYX or CYX"
        )
    return letters


def _slices_rows_columns_samples(array: NDArray[Any], axes: str) -> NDArray[Any]:
    array = array.transpose([axes.index(axis) for axis in "ZYXCS" if axis in axes])
    return array.reshape(*array.shape[: 2 + ("Z" in axes)], -1)


def _spacing(file: tifffile.TiffFile, ndim: int) -> tuple[float, ...] | None:
    """From OME or ImageJ metadata. Plain resolution tags describe a print, not the specimen."""
    sizes: list[float] = []
    if (
        file.ome_metadata
        and (pixels := ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")) is not None
    ):
        units = (_MICROMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 1) for axis in "ZYX")
        sizes = [
            float(pixels.get(f"PhysicalSize{axis}", 0)) * unit for axis, unit in zip("ZYX", units, strict=True)
        ]
    elif (metadata := file.imagej_metadata) and "unit" in metadata:
        across, down = file.pages.first.resolution
        sizes = [abs(float(metadata.get("spacing", 1))), 1 / down, 1 / across]
    return tuple(sizes[-ndim:]) if sizes and all(sizes[-ndim:]) else None
