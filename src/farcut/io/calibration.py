"""The size of a pixel, the rate of frames and the scale of values, from wherever a TIFF states them."""

import math
import re
from typing import Any
from xml.etree import ElementTree

import tifffile

from farcut.images.units import METRES, calibration, frames_a_second, micrometres

Series = tifffile.TiffPageSeries
Sizes = tuple[list[float], str | None]

_MICROMETRES = {2: 25_400, 3: 10_000, 4: 1000, 5: 1}  # by ResolutionUnit
_FINEST_PRINT = 20  # µm
_ZEISS_SCREEN = 1024  # pixels across
_OTHER_KIND = LookupError, TypeError, ValueError, ZeroDivisionError


def pixel_size(
    file: tifffile.TiffFile, series: Series, ndim: int
) -> tuple[tuple[float, ...] | None, str | None]:
    """The spacing of the full-resolution image and its unit, if every axis has one."""
    instruments = (_imagej, _fei, _zeiss, _aperio) if series is file.series[0] else ()
    for source in _ome, *instruments, _resolution:
        try:
            sizes, unit = source(file, series)
            sizes = [float(size) for size in sizes[-ndim:]]
        except _OTHER_KIND:
            continue
        if len(sizes) == ndim and all(0 < size < math.inf for size in sizes):
            return calibration(sizes, unit)
    return None, None


def frame_rate(file: tifffile.TiffFile, series: Series) -> float | None:
    try:
        if file.is_ome:
            pixels = _ome_pixels(file, series)
            return frames_a_second(decimal(pixels["TimeIncrement"]), pixels.get("TimeIncrementUnit", "s"))
        imagej = _imagej_metadata(file)
        return frames_a_second(float(imagej["finterval"]), imagej.get("tunit", "s"))
    except _OTHER_KIND:
        return None


def value_scale(file: tifffile.TiffFile) -> tuple[float, float] | None:
    """The scale and the offset of ImageJ's straight-line calibration, which a signed 16-bit image has too."""
    imagej = _imagej_metadata(file)
    if imagej.get("cf") != 0 or not all(isinstance(imagej.get(name), int | float) for name in ("c0", "c1")):
        return None
    is_shifted = file.pages.first.dtype == "int16"  # ImageJ adds 32768 as it reads these
    return imagej["c1"], imagej["c0"] + imagej["c1"] * 32768 * is_shifted


def ome_elements(file: tifffile.TiffFile, name: str) -> list[ElementTree.Element]:
    try:
        return ElementTree.fromstring(file.ome_metadata or "").findall(f".//{{*}}{name}")
    except ElementTree.ParseError:
        return []


def _ome_pixels(file: tifffile.TiffFile, series: Series) -> dict[str, str]:
    """Find a series' Pixels element, by name if tifffile has passed over an image whose files are missing."""
    images = ome_elements(file, "Image")
    if len(images) > len(file.series):
        image = [each for each in images if each.get("Name", "") == series.name][0]  # noqa: RUF015
    else:
        image = images[[each is series for each in file.series].index(True)]
    return image.findall("{*}Pixels")[0].attrib


def _imagej_metadata(file: tifffile.TiffFile) -> dict[str, Any]:
    """ImageJ writes letters such as Å as Java's escapes."""

    def unescaped(text: str) -> str:
        return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda escape: chr(int(escape[1], 16)), text)

    items = (file.imagej_metadata or {}).items()
    return {name: unescaped(value) if isinstance(value, str) else value for name, value in items}


def decimal(text: object) -> float:
    """Parse a number, also with the decimal comma that instruments write in some locales."""
    return float(str(text).replace(",", "."))


def _ome(file: tifffile.TiffFile, series: Series) -> Sizes:
    pixels = _ome_pixels(file, series)
    steps = [(pixels.get(f"PhysicalSize{a}", 0), pixels.get(f"PhysicalSize{a}Unit", "µm")) for a in "ZYX"]
    return [micrometres(decimal(size), unit) if unit in METRES else 0 for size, unit in steps], "µm"


def _imagej(file: tifffile.TiffFile, series: Series) -> Sizes:
    metadata, page = _imagej_metadata(file), series.keyframe
    unit, (across, down) = metadata["unit"], page.resolution
    # This is the one case in which ImageJ heeds the ResolutionUnit tag.
    length = 10_000 if unit == "um" and page.resolutionunit == tifffile.RESUNIT.CENTIMETER else 1
    sizes = [abs(metadata.get("spacing", 1)), length / down, length / across]
    if unit in ("inch", "pixel", "pixels"):  # ImageJ copies the first from a print's dots per inch
        return sizes if len(set(sizes[1:])) > 1 or "spacing" in metadata else [], None
    own = [METRES.get(metadata.get(f"{axis}unit", unit), 1) / METRES.get(unit, 1) for axis in "zyx"]
    return [size * ratio for size, ratio in zip(sizes, own, strict=True)], unit


def _fei(file: tifffile.TiffFile, _: Series) -> Sizes:
    scan = (file.fei_metadata or {})["Scan"]
    return [decimal(scan[side]) * 1e6 for side in ("PixelHeight", "PixelWidth")], "µm"


def _zeiss(file: tifffile.TiffFile, series: Series) -> Sizes:
    """Older files give only the size of a pixel on the microscope's screen, whatever their own width."""
    metadata = file.sem_metadata or {}
    _, *words = metadata.get("ap_image_pixel_size") or metadata["ap_pixel_size"]
    size, unit = " ".join(map(str, words)).split()
    ratio = 1 if "ap_image_pixel_size" in metadata else _ZEISS_SCREEN / series.keyframe.imagewidth
    return 2 * [decimal(size) * ratio], unit


def _aperio(_: tifffile.TiffFile, series: Series) -> Sizes:
    found = re.findall(r"(?s)^Aperio.*\|\s*MPP\s*=\s*([-+\d.,eE]+)", series.keyframe.description)
    return 2 * [decimal(found[0])], "µm"


def _resolution(_: tifffile.TiffFile, series: Series) -> Sizes:
    """These tags usually describe a print or a screen. They count only if they are finer than any."""
    page = series.keyframe
    sizes = [_MICROMETRES[page.resolutionunit] / dots for dots in page.resolution[::-1]]
    return sizes if max(sizes) < _FINEST_PRINT else [], "µm"
