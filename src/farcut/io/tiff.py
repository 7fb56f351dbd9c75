"""TIFF in its many forms, through tifffile."""

import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from farcut.errors import FarcutError
from farcut.image import Mask
from farcut.io.calibration import pixel_size
from farcut.io.geotiff import read_geotiff
from farcut.io.stored import Stored, check_declared_size, check_level, is_alpha
from farcut.tiling import Shape
from farcut.units import METRES

_GEO_TAGS = ("GeoKeyDirectoryTag", "ModelTiepointTag", "ModelTransformationTag")


def read_tiff(path: Path, axes: str | None, level: int, bands: Sequence[int] | None) -> Stored:
    """The first image of the file. Others of its size follow it along an axis that has no name."""
    with tifffile.TiffFile(path) as file:
        if any(tag in file.pages.first.tags for tag in _GEO_TAGS):
            return read_geotiff(path, level, bands)
        _check_whole(file)
        first = file.series[0]
        alike = [each for each in file.series if (each.shape, each.dtype) == (first.shape, first.dtype)]
        extra = (len(alike),) * (len(alike) > 1)
        axes = _checked_axes(axes or "I" * len(extra) + first.axes, extra + first.shape)
        sizes = [dict(zip(axes, extra + each.shape, strict=True)) for each in first.levels]
        shapes = [tuple(size[axis] for axis in "ZYX" if axis in size) for size in sizes]
        check_level(level, shapes)
        check_declared_size(tuple(sizes[level].values()), math.prod(sizes[level].get(axis, 1) for axis in "CS"))
        arrays = [_decoded(each.levels[level], file.filehandle.size) for each in alike]
        samples = _slices_rows_columns_samples(np.stack(arrays) if extra else arrays[0], axes)
        page, (spacing, unit) = first.keyframe, pixel_size(file, samples.ndim - 1)
        orientation, nodata = page.tags.valueof("Orientation", 1), page.tags.valueof("GDAL_NODATA")
        palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE and samples.shape[-1] == 1 else None
        mask = _above_banner(file, shapes[level])
    samples, extras = _as_light(samples, page), page.extrasamples
    alphas = [i - len(extras) for i, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED]
    return Stored(
        samples,
        palette=None if palette is None else (palette.T >> 8 * (palette.max() > 255)).astype(np.uint8),
        alpha=samples.shape[-1] + alphas[0] if alphas and is_alpha(samples[..., alphas[0]]) else None,
        mask=mask,
        nodata=None if nodata is None else float(nodata.replace(",", ".")),
        orientation=int(orientation),
        spacing=spacing and tuple((np.multiply(spacing, shapes[0]) / shapes[level]).tolist())
        if level
        else spacing,
        unit=unit,
        full_shape=shapes[0],
    )


def write_tiff(
    path: Path,
    values: NDArray[Any],
    palette: NDArray[np.uint8] | None,
    spacing: Sequence[float] | None,
    unit: str | None,
) -> None:
    """A calibration is written twice: as OME, and in the tags that simpler readers know."""
    metadata: dict[str, Any] = {"axes": "ZYX"[-values.ndim :]}
    sizes = [size * METRES[unit] / METRES["µm"] for size in spacing] if spacing and unit else []
    metadata |= {f"PhysicalSize{axis}": size for axis, size in zip(metadata["axes"], sizes, strict=False)}
    tifffile.imwrite(
        path,
        values,
        photometric="minisblack" if palette is None else "palette",
        colormap=None if palette is None else palette.T * np.uint16(257),
        compression="zlib",
        compressionargs={"level": 2},
        resolution=(1e4 / sizes[-1], 1e4 / sizes[-2]) if sizes else None,
        resolutionunit="CENTIMETER" if sizes else None,
        ome=bool(sizes),
        metadata=metadata,
    )


def _checked_axes(axes: str, shape: Shape) -> str:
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


def _check_whole(file: tifffile.TiffFile) -> None:
    """tifffile would stop quietly at the last page that is there."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    (following,) = struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize))
    if following >= file.filehandle.size:
        raise FarcutError("it is cut short")


def _decoded(series: tifffile.TiffPageSeries, file_size: int) -> NDArray[Any]:
    """tifffile would fill what is missing with zeros."""
    last = series.pages[-1] if all(page is not None for page in series.pages) else None
    if last is None or (
        last.parent is series.parent and max(np.add(last.dataoffsets, last.databytecounts)) > file_size
    ):
        raise FarcutError("it is cut short, or a file that belongs to it is missing")
    return series.asarray()


def _slices_rows_columns_samples(array: NDArray[Any], axes: str) -> NDArray[Any]:
    array = array.transpose([axes.index(axis) for axis in "ZYXCS" if axis in axes])
    return array.reshape(*array.shape[: 2 + ("Z" in axes)], -1)


def _as_light(samples: NDArray[Any], page: tifffile.TiffPage) -> NDArray[Any]:
    """From amounts of ink."""
    top = 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return ~samples if samples.dtype == bool else top - samples if samples.dtype.kind == "u" else -samples
    if page.photometric == PHOTOMETRIC.SEPARATED:
        light = top - samples[..., :4]
        rgb = np.rint(light[..., :3] * (light[..., 3:] / np.float32(top))).astype(samples.dtype)
        return np.concatenate([rgb, samples[..., 4:]], axis=-1)
    return samples


def _above_banner(file: tifffile.TiffFile, shape: Shape) -> Mask | None:
    """FEI microscopes say how many rows they scanned. The rest are their banner."""
    scan = (file.fei_metadata or {}).get("Image", {})
    if scan.get("ResolutionX") != shape[-1] or not 0 < scan.get("ResolutionY", 0) < shape[-2]:
        return None
    return np.broadcast_to(np.arange(shape[-2])[:, None] < scan["ResolutionY"], shape)
