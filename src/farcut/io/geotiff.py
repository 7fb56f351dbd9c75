"""GeoTIFF, through rasterio."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.errors import FarcutError
from farcut.image import Georeference
from farcut.io.stored import Stored, check_declared_size, check_level, chosen_bands, is_alpha

_TILE = 256


@contextmanager
def rasterio_for(purpose: str) -> Iterator[Any]:
    try:
        import rasterio.features
        import rasterio.warp
    except ModuleNotFoundError:
        raise FarcutError(f'{purpose} needs rasterio: install farcut with its "geo" extra') from None
    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        yield rasterio


def read_geotiff(path: Path, level: int, bands: Sequence[int] | None) -> Stored:
    """Only the chosen bands are decoded. Levels are the file's overviews."""
    with rasterio_for("GeoTIFF") as rasterio:
        # A whole path, since rasterio would take some names for addresses or archives.
        with rasterio.open(path.resolve(), driver="GTiff") as full:
            check_level(level, [(-(-full.height // f), -(-full.width // f)) for f in (1, *full.overviews(1))])
            full_shape, kinds = full.shape, [kind.name for kind in full.colorinterp]
        with rasterio.open(
            path.resolve(), driver="GTiff", num_threads="all_cpus", overview_level=level - 1 if level else None
        ) as file:
            count = file.count if bands is None else len(bands)
            check_declared_size((*file.shape, count), count)
            alpha = file.read(file.count) if kinds[-1] == "alpha" else None
            mask = alpha != 0 if alpha is not None and is_alpha(alpha) else None
            bands = chosen_bands(bands, file.count - (mask is not None))
            if [flag.name for flag in file.mask_flag_enums[0]] == ["per_dataset"]:
                mask = (file.read_masks(1) != 0) & (True if mask is None else mask)
            palette = [colour[:3] for colour in file.colormap(1).values()] if kinds == ["palette"] else None
            gcps, gcps_crs = file.gcps
            place = Georeference(file.crs or gcps_crs, file.transform, tuple(gcps))
            spacing = _metres(place)
            return Stored(
                np.moveaxis(file.read(list(bands)), 0, -1),
                palette=None if palette is None else np.array(palette, np.uint8),
                mask=mask,
                nodata=file.nodata,
                bands=None if palette else bands,
                spacing=spacing,
                unit=(spacing and "m") or None,
                full_shape=full_shape,
                georeference=place,
            )


def write_geotiff(
    path: Path, values: NDArray[Any], palette: NDArray[np.uint8] | None, place: Georeference, nodata: int | None
) -> None:
    where = {"gcps": list(place.gcps)} if place.gcps else {"transform": place.transform}
    layout = {"tiled": True, "blockxsize": _TILE, "blockysize": _TILE, "compress": "deflate", "zlevel": 2}
    height, width = values.shape
    # In memory first, since GDAL only logs a full disk when it closes a file.
    with rasterio_for("GeoTIFF") as rasterio, rasterio.MemoryFile() as memory:
        with memory.open(
            "GTiff",
            width,
            height,
            1,
            place.crs,
            dtype=values.dtype,
            nodata=nodata,
            bigtiff="if_safer",
            **where,
            **layout,
        ) as file:
            if palette is not None:
                file.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
            file.write(values, 1)
        path.write_bytes(memory.getbuffer())


def _metres(place: Georeference) -> tuple[float, float] | None:
    """A pixel's sides. Degrees give none, and nor does Mercator, whose metres are true only at the equator."""
    crs, transform = place.crs, place.transform
    if place.gcps or not crs or not crs.is_projected or transform.is_identity or not transform.determinant:
        return None
    if crs.to_dict().get("proj") in ("merc", "webmerc", "eqc"):
        return None
    across, factor = math.hypot(transform.a, transform.d), crs.linear_units_factor[1]
    return abs(transform.determinant) / across * factor, across * factor
