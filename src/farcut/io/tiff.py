"""Read TIFF in its many forms, through tifffile."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from farcut.arrays import Mask
from farcut.arrays.tiling import Shape
from farcut.arrays.windowed import Array, derived
from farcut.io import colours
from farcut.io.calibration import decimal, frame_rate, pixel_size, value_scale
from farcut.io.chunks import arranged, arranged_lazily, checked_axes, extent, is_large
from farcut.io.geotiff import read_geotiff
from farcut.io.stored import Selection, Stored, check_declared_size, check_level, is_alpha
from farcut.io.tiff_chunks import window_reader
from farcut.io.tiff_series import Pages, check_stored

_GEO_TAGS = ("GeoKeyDirectoryTag", "ModelTiepointTag", "ModelTransformationTag", "RPCCoefficientTag")
_JPEGS = COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY
_LUMA = 0.299, 0.587, 0.114


def read_tiff(path: Path, selection: Selection) -> Stored:
    with _open(path) as file:
        if any(tag in file.pages.first.tags for tag in _GEO_TAGS):
            return read_geotiff(path, selection, file.pages.first.tags.get("GeoAsciiParamsTag"))
        (pages := Pages(file, selection)).check()
        first, level, given = pages.parts[0], selection.level, selection.axes or pages.axes
        extra, in_time = (len(pages.parts),) * (len(pages.parts) > 1), "T" in given.upper()
        axes = checked_axes(given, extra + first.shape)
        shapes = [extent(axes, extra + each.shape)[0] for each in first.levels]
        check_level(level, shapes)
        parts, page = [each.levels[level] for each in pages.parts], first.keyframe
        orientation, nodata = page.tags.valueof("Orientation", 1), page.tags.valueof("GDAL_NODATA")
        samples = _samples(parts, axes, extra + parts[0].shape, selection.stream and orientation == 1)
        spacing, unit = pixel_size(file, first, samples.ndim - 1 - in_time)
        spacing = spacing and (*spacing[:in_time], *spacing)
        if spacing and level:
            spacing = tuple((np.multiply(spacing, shapes[0]) / shapes[level]).tolist())
        palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE and samples.shape[-1] == 1 else None
        scale, offset = value_scale(file) or (None, None)
        return Stored(
            samples,
            palette=None if palette is None else (palette.T >> 8 * (palette.max() > 255)).astype(np.uint8),
            alpha=_alpha(samples, page),
            mask=_above_banner(file, shapes[level]),
            nodata=None if nodata is None else decimal(nodata),
            orientation=int(orientation),
            spacing=spacing,
            unit=unit,
            full_shape=shapes[0],
            in_time=in_time,
            rate=frame_rate(file, first) if in_time else None,
            band_scales=None if scale is None else (scale,) * samples.shape[-1],
            band_offsets=None if offset is None else (offset,) * samples.shape[-1],
            series=pages.series,
            warnings=pages.warnings(),
        )


def tiff_axes(path: Path, selection: Selection) -> str:
    with _open(path) as file:
        return Pages(file, selection).axes


def _open(path: Path) -> tifffile.TiffFile:
    """Open a TIFF, also a plain one named .ndpi, in which tifffile would expect offsets of 8 bytes."""
    with path.open("rb") as file:
        is_plain = int.from_bytes(file.read(12)[4:], "little") > path.stat().st_size
    is_misnamed = is_plain and path.suffix.lower() == ".ndpi"
    return tifffile.TiffFile(path, is_ndpi=False) if is_misnamed else tifffile.TiffFile(path)


def _samples(parts: list[tifffile.TiffPageSeries], axes: str, shape: Shape, stream: bool) -> Array:
    """The samples in grey or RGB, or as the indices of a palette."""
    page, dtype = parts[0].keyframe, parts[0].dtype
    is_subsampled = page.is_subsampled and page.compression not in _JPEGS and not _is_jpeg_2000(page)
    stream &= shape[-page.ndim :] == page.shape and is_large(*extent(axes, shape), dtype) and not is_subsampled
    check_declared_size(*extent(axes, shape), stream)
    for part in parts:
        check_stored(part)
    if is_subsampled:
        return arranged(_through_libtiff(parts).reshape(shape), axes)
    if stream:
        samples = arranged_lazily(window_reader(parts, shape), axes, shape, dtype)
    else:
        samples = arranged(np.stack([p.asarray() for p in parts]) if parts[1:] else parts[0].asarray(), axes)
    return derived(convert, samples) if (convert := _conversion(page)) else samples


def _through_libtiff(parts: list[tifffile.TiffPageSeries]) -> NDArray[Any]:
    """Decode the pages to RGB. tifffile decodes subsampled chroma only within JPEG."""
    content = Path(parts[0].keyframe.parent.filehandle.path).read_bytes()
    pages: list[Any] = [page for part in parts for page in part.pages]
    rgb = np.stack([imagecodecs.tiff_decode(content, page.index, asrgb=True)[..., :3] for page in pages])
    return rgb if parts[0].keyframe.planarconfig == PLANARCONFIG.CONTIG else np.moveaxis(rgb, -1, 1)


def _conversion(page: tifffile.TiffPage) -> Callable[[NDArray[Any]], NDArray[Any]] | None:
    """What turns the decoded samples into grey or RGB, if they are not that."""
    top = 2**page.bitspersample - 1
    if _decodes_to_ycbcr(page):
        middle = top // 2 + 1
        luma = _ratios(page, "YCbCrCoefficients") or _LUMA
        references = _ratios(page, "ReferenceBlackWhite") or (0, top, middle, top, middle, top)
        return partial(colours.from_ycbcr, top=top, luma=luma, references=references)
    by_kind: dict[int, Any] = {
        PHOTOMETRIC.MINISWHITE: colours.from_white_is_zero,
        PHOTOMETRIC.SEPARATED: colours.from_cmyk,
        PHOTOMETRIC.CIELAB: colours.from_cielab if page.samplesperpixel >= 3 else None,
    }
    return partial(convert, top=top) if (convert := by_kind.get(page.photometric)) else None


def _decodes_to_ycbcr(page: tifffile.TiffPage) -> bool:
    """Aperio's 33003 is YCbCr whatever its tags say. JPEG and JPEG 2000 may come converted."""
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR or page.compression == COMPRESSION.APERIO_JP2000_YCBC
    if not is_ycbcr or page.samplesperpixel < 3:
        return False
    if page.compression in _JPEGS:
        return page.planarconfig != PLANARCONFIG.CONTIG or bool(page.extrasamples)
    if not _is_jpeg_2000(page):
        return True
    # OpenJPEG converts where the codestream's second component is subsampled, or a JP2 box says sYCC.
    page.parent.filehandle.seek(max(page.dataoffsets))
    head = page.parent.filehandle.read(256)
    start = head.find(b"\xff\x4f\xff\x51")
    return head[start + 46 : start + 47] == b"\x01" and b"colr\x01\0\0\0\0\0\x12" not in head


def _is_jpeg_2000(page: tifffile.TiffPage) -> bool:
    return page.compression in (33003, 33004, 33005, COMPRESSION.JPEG2000)


def _ratios(page: tifffile.TiffPage, tag: str) -> list[float]:
    pairs = page.tags.valueof(tag, ())
    return [above / below for above, below in zip(pairs[::2], pairs[1::2], strict=True)]


def _alpha(samples: Array, page: tifffile.TiffPage) -> int | None:
    """Which sample is alpha, if any is."""
    extras = enumerate(page.extrasamples, samples.shape[-1] - len(page.extrasamples))
    marked = [index for index, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED]
    is_deliberate = not ("tifffile" in page.software or page.is_shaped or page.is_ome or page.is_gdal)
    return marked[0] if marked and is_alpha(samples, marked[0], is_deliberate) else None


def _above_banner(file: tifffile.TiffFile, shape: Shape) -> Mask | None:
    """FEI microscopes say how many rows they scanned. The rest are their banner."""
    scan = (file.fei_metadata or {}).get("Image", {})
    if scan.get("ResolutionX") != shape[-1] or not 0 < scan.get("ResolutionY", 0) < shape[-2]:
        return None
    return np.broadcast_to(np.arange(shape[-2])[:, None] < scan["ResolutionY"], shape)
