"""GeoTIFF, through rasterio."""

import io
import math
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import numpy as np
import tifffile

from farcut.arrays.tiling import Window, blocks
from farcut.arrays.windowed import Array, derived
from farcut.errors import FarcutError, needing
from farcut.images.image import Georeference
from farcut.io.chunks import arranged_lazily, coalesced, from_chunks, is_large
from farcut.io.palette import Colours
from farcut.io.series import Series, chosen_series
from farcut.io.stored import Selection, Stored, check_declared_size, check_level, chosen_bands, is_alpha
from farcut.io.tiff_chunks import ends_past_file

_TILE = 256
_UNTRUE_TO_SCALE = re.compile(
    r'PROJECTION\["(Mercator|Popular|Equirectangular|Equidistant_Cyl|Miller|Geostationary|Orthographic|Vertical)'
)


@contextmanager
def rasterio_for(purpose: str) -> Iterator[Any]:
    with needing(purpose, "geo"):
        import rasterio.features
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.Env(GDAL_CACHEMAX=2**27),
    ):
        yield rasterio


def read_geotiff(path: Path, selection: Selection, citations: tifffile.TiffTag | None) -> Stored:
    """Decode only the chosen bands. Levels are the file's overviews. `citations` name its CRS."""
    level, bands = selection.level, selection.bands
    with rasterio_for("GeoTIFF") as rasterio:
        open_file = _opener(rasterio, path, citations)
        with open_file() as full:
            check_level(level, [(-(-full.height // f), -(-full.width // f)) for f in (1, *full.overviews(1))])
            full_shape, kinds = full.shape, [kind.name for kind in full.colorinterp]
            scales, offsets = full.scales, full.offsets
            found = [Series(number, "", full_shape) for number in range(len(full.subdatasets) or 1)]
        if chosen_series(found, selection.series).number:
            raise FarcutError("only the first image of a GeoTIFF can be read")
        open_level = partial(open_file, overview_level=level - 1 if level else None)
        with open_level(threaded=True) as file:
            count = file.count if bands is None else len(bands)
            stream = selection.stream and is_large(file.shape, count, file.dtypes[0])
            check_declared_size(file.shape, count, stream)
            fetch = partial(_fetch, file, open_level if stream else None)
            has_alpha = kinds[-1] == "alpha" and file.count not in (bands or ())
            masks = _alpha(fetch, file.count) if has_alpha else []
            bands = chosen_bands(bands, file.count - len(masks))
            if [flag.name for flag in file.mask_flag_enums[0]] == ["per_dataset"]:
                masks.append(fetch("read_masks", [1]))
            mask = derived(lambda *planes: np.all(planes, axis=(0, -1)), *masks) if masks else None
            palette = [colour[:3] for colour in file.colormap(1).values()] if kinds == ["palette"] else None
            gcps, gcps_crs = file.gcps
            place = Georeference(file.crs or gcps_crs, file.transform, tuple(gcps), file.rpcs)
            spacing, is_scaled = _metres(place), any(offsets) or set(scales) != {1}
            return Stored(
                fetch("read", list(bands)),
                palette=None if palette is None else np.array(palette, np.uint8),
                mask=mask,
                nodata=file.nodata,
                bands=None if palette else bands,
                spacing=spacing,
                unit=(spacing and "m") or None,
                full_shape=full_shape,
                georeference=place,
                band_scales=scales if is_scaled else None,
                band_offsets=offsets if is_scaled else None,
                warnings=(f"only the first of its {len(found)} images is read",) * (len(found) > 1),
            )


def write_geotiff(
    path: Path, values: Array, palette: Colours | None, place: Georeference, nodata: int | None
) -> None:
    if not _is_utf_8(path.resolve()):
        with tempfile.TemporaryDirectory() as folder:
            write_geotiff(plain := Path(folder, "labels.tif"), values, palette, place, nodata)
            shutil.move(plain, path)
        return
    where = {"gcps": list(place.gcps)} if place.gcps else {"transform": place.transform}
    layout = {"tiled": True, "blockxsize": _TILE, "blockysize": _TILE, "compress": "deflate", "zlevel": 2}
    options = {"dtype": values.dtype, "nodata": nodata, "bigtiff": "if_safer", **where, **layout}
    with (
        rasterio_for("GeoTIFF") as rasterio,
        rasterio.open(path.resolve(), "w", "GTiff", *values.shape[::-1], 1, place.crs, **options) as file,
    ):
        if place.rpcs:
            file.rpcs = place.rpcs
        if palette is not None:
            file.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
        for block in blocks(values.shape):
            file.write(values[block], 1, window=_ends(block))
    if not _is_whole(path):  # GDAL only logs a disk that fills up as it closes a file
        raise OSError("the disk may be full")


def _opener(rasterio: Any, path: Path, citations: tifffile.TiffTag | None) -> Callable[..., Any]:
    """Give the function that opens the file. rasterio takes only UTF-8 for the names of a file and its CRS."""
    path = path.resolve()  # or rasterio would take some names for addresses or archives
    text = range(citations.valueoffset, citations.valueoffset + citations.count) if citations else range(0)
    with path.open("rb") as file:
        file.seek(text.start)
        is_plain = _is_utf_8(path) and _is_utf_8(file.read(len(text)))

    def open_bytes(name: str, mode: str = "rb") -> io.FileIO:
        own = Path(os.fsdecode(unquote_to_bytes(name)))
        return _AsciiWithin(own, text if own == path else range(0))

    def open_file(threaded: bool = False, **options: Any) -> Any:
        if not is_plain:
            return rasterio.open(quote_from_bytes(bytes(path)), driver="GTiff", opener=open_bytes, **options)
        return rasterio.open(path, driver="GTiff", num_threads="all_cpus" if threaded else 1, **options)

    return open_file


class _AsciiWithin(io.FileIO):
    """A file in which the bytes at the places `text` that are not ASCII read as question marks."""

    def __init__(self, path: Path, text: range) -> None:
        super().__init__(path)
        self._text = text

    def read(self, size: int | None = -1) -> bytes:
        start, content = self.tell(), bytearray(super().read(size))
        own = slice(max(self._text.start - start, 0), max(self._text.stop - start, 0))
        content[own] = re.sub(rb"[\x80-\xff]", b"?", content[own])
        return bytes(content)


def _is_utf_8(text: Path | bytes) -> bool:
    return bytes(text).decode(errors="ignore").encode() == bytes(text)


def _alpha(fetch: Callable[[str, list[int]], Array], count: int) -> list[Array]:
    """The last band, if it is alpha as it is marked."""
    with_colours = fetch("read", [*range(1, min(count, 4)), count])
    return [derived(lambda part: part[..., -1:], with_colours)] if is_alpha(with_colours, -1) else []


def _is_whole(path: Path) -> bool:
    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            return all(page.databytecounts) and not ends_past_file(page)
    except (ValueError, IndexError):
        return False


def _fetch(file: Any, reopen: Callable[[], Any] | None, method: str, bands: list[int]) -> Array:
    """Read (rows, columns, bands): now, or with `reopen` a window at a time. Threads cannot share a file."""
    if not reopen:
        return np.moveaxis(np.asarray(getattr(file, method)(bands)), 0, -1)

    def decode(window: Window) -> Any:
        with reopen() as own:
            return getattr(own, method)(bands, window=_ends(window[1:]))

    shape, dtype = (len(bands), *file.shape), file.dtypes[0] if method == "read" else np.uint8
    chunks = coalesced((len(bands), *file.block_shapes[0]), shape)
    return arranged_lazily(from_chunks(shape, dtype, chunks, decode), "CYX", shape, dtype)


def _ends(window: Window) -> tuple[tuple[int, int], ...]:
    return tuple((side.start, side.stop) for side in window)


def _metres(place: Georeference) -> tuple[float, float] | None:
    """A pixel's sides. Degrees give none, and nor do projections that are far from true to scale."""
    crs, transform = place.crs, place.transform
    if place.gcps or not crs or not crs.is_projected or transform.is_identity or not transform.determinant:
        return None
    if _UNTRUE_TO_SCALE.search(crs.to_wkt()):
        return None
    across, factor = math.hypot(transform.a, transform.d), crs.linear_units_factor[1]
    return abs(transform.determinant) / across * factor, across * factor
