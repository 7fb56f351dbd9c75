"""Which pages of a TIFF make up the image that is wanted, and whether they are all there."""

import math
import struct

import tifffile

from farcut.arrays.tiling import Shape
from farcut.errors import FarcutError
from farcut.io.calibration import ome_elements
from farcut.io.series import HOW_TO_CHOOSE, Series, chosen_series, left_out, listed
from farcut.io.stored import Selection
from farcut.io.tiff_chunks import ends_past_file

_MISSING = "it is cut short, or a file that belongs to it is missing"


class Pages:
    """The chosen series of an open file. If none is chosen, others of its size follow it along an axis."""

    def __init__(self, file: tifffile.TiffFile, selection: Selection) -> None:
        self._file, self._selection = file, selection
        self._found = [
            Series(number, each.name, _without_channels(each), each.keyframe.is_reduced)
            for number, each in enumerate(file.series)
        ]
        chosen = chosen_series(self._found, selection.series)
        self._taken = [chosen] if selection.series is not None else self._like(chosen)
        self.parts = [file.series[each.number] for each in self._taken]
        self.axes = "I" * (len(self.parts) > 1) + self.parts[0].axes

    @property
    def series(self) -> str | None:
        """What is read and what is not, if the file holds more."""
        return left_out(self._found, self._taken) if len(self._found) > len(self._taken) else None

    def check(self) -> None:
        """Refuse what tifffile would fill with zeros or leave out, with no more than a line in its log."""
        file = self._file
        file.filehandle.seek(file.pages.next_page_offset or 0)
        (following,) = struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize))
        if following >= file.filehandle.size:
            raise FarcutError("it is cut short")
        if self.parts[0].kind not in ("ome", "mmstack") and (shortfall := _shortfall(file)):
            raise FarcutError(f"{shortfall}: {_MISSING}")
        if len(self.parts) > 1 and len(self._selection.axes or "") < len(self.axes):
            raise FarcutError(
                f"it holds the series {listed(self._taken)}: choose one with {HOW_TO_CHOOSE}, "
                "or take them as one stack with --axes, as in ZYX or CYX"
            )

    def warnings(self) -> tuple[str, ...]:
        """What the file holds that is not read, but for a scanner's usual label and thumbnail."""
        file, others = self._file, [each for each in self._found if each not in self._taken]
        said = []
        if self._selection.series is None and any(file.is_ome or not each.is_accessory for each in others):
            said.append(f"{self.series}: choose with {HOW_TO_CHOOSE}")
        if shortfall := _shortfall(file):
            said.append(f"{shortfall}: the files of its other series are missing")
        if ome_elements(file, "BinaryOnly"):
            said.append("it is one file of an OME set that another describes, and only its own planes are read")
        used = sum(len(level) for each in file.series for level in each.levels)
        if self.parts[0].kind in ("ome", "imagej") and used < len(file.pages):
            said.append(f"its metadata describe {used} of its {len(file.pages)} pages, and no more are read")
        return tuple(said)

    def _like(self, chosen: Series) -> list[Series]:
        def form(series: Series) -> object:
            own = self._file.series[series.number]
            return own.shape, own.dtype, series.is_accessory

        return [each for each in self._found if form(each) == form(chosen)]


def check_stored(part: tifffile.TiffPageSeries) -> None:
    """Refuse a level of a series of which a page is absent, or was announced and never written."""
    pages = [page for page in part.pages if page is not None]
    is_written = all(any(page.databytecounts) for page in pages)
    if len(pages) < len(part.pages) or not is_written or ends_past_file(pages[-1]):
        raise FarcutError(_MISSING)


def _without_channels(series: tifffile.TiffPageSeries) -> Shape:
    return tuple(size for axis, size in zip(series.axes, series.shape, strict=True) if axis not in "CS")


def _shortfall(file: tifffile.TiffFile) -> str | None:
    """Say so if the OME or ImageJ metadata declare more planes than the file's series hold."""
    if file.is_ome:
        stacks = [[each.get(f"Size{axis}", 1) for axis in "ZCT"] for each in ome_elements(file, "Pixels")]
    else:
        stacks = [[(file.imagej_metadata or {}).get(axis, 1) for axis in ("slices", "channels", "frames")]]
    declared = sum(math.prod(map(int, sizes)) for sizes in stacks)
    held = sum(map(_planes, file.series))
    return f"it declares {declared} planes but holds {held}" if declared > held else None


def _planes(series: tifffile.TiffPageSeries) -> int:
    page = series.keyframe
    if series.kind == "imagej" and page.compression != tifffile.COMPRESSION.NONE:  # its shape is only declared
        return len(series.parent.pages if series.parent else series) * page.samplesperpixel
    return series.size // max(page.imagelength * page.imagewidth, 1)
