"""Regions as polygons with holes, traced by rasterio."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from farcut.arrays import Mask
from farcut.arrays.windowed import Array, derived
from farcut.errors import FarcutError, about, needing, warn
from farcut.images.image import Georeference, Image
from farcut.io.drafts import replacing
from farcut.io.geotiff import rasterio_for, write_geotiff
from farcut.io.palette import LABEL_COLOURS
from farcut.regions.measuring import name_of
from farcut.regions.splitting import Regions, split

_BATCH = 1000  # polygons that are projected at once


def write_geojson(
    path: str | os.PathLike[str],
    labels: ArrayLike | Regions,
    like: Image | None = None,
    names: Sequence[str] = (),
    *,
    min_size: float = 0,
) -> None:
    """Write each region of at least `min_size` pixels as a polygon along the edges of its pixels.

    Coordinates are pixels of `like` at full resolution, from its top left corner, and the properties are
    those of a QuPath annotation. A georeferenced image gives longitude and latitude instead, and a
    region that crosses 180° is cut in two there.
    """
    regions = labels if isinstance(labels, Regions) else split(np.asarray(labels))
    like = like or Image(regions.labels)
    check_outlines(like)
    if like.shape != regions.labels.shape:
        raise FarcutError(f"labels of shape {regions.labels.shape} are not those of {like}")
    kept = regions.areas >= max(min_size, 1)
    with rasterio_for("GeoJSON") as rasterio, replacing(Path(path)) as draft, draft.open("w") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for i, (geometry, number) in enumerate(_outlines(rasterio, regions.labels, kept, like)):
            properties = _properties(regions, number, like, names)
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write("," * (i > 0) + "\n" + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")


def check_outlines(image: Image) -> None:
    """Refuse an image that has no outlines, and name the extra if it is missing."""
    with rasterio_for("GeoJSON"), needing("GeoJSON on a map", "geo"):
        if (ndim := len(image.shape)) != 2:
            raise FarcutError(f"GeoJSON holds the outlines of a 2-D image, and this one is {ndim}-D")
        if image.georeference:
            import farcut.io.lonlat  # noqa: F401


def _outlines(rasterio: Any, labels: Array, kept: Mask, like: Image) -> Iterator[tuple[Any, int]]:
    """The geometry and the number of each region that is kept."""
    place = like.georeference
    if not place or not place.crs or place.gcps or place.transform.is_identity:
        steps = np.divide(like.full_shape or like.shape, like.shape)[::-1].tolist()
        yield from _traced(rasterio, labels, kept, rasterio.Affine.scale(*steps))
        return
    from farcut.io.lonlat import projection_of

    if not (project := projection_of(place, like.shape)):
        reason = "its CRS has no longitude and latitude, so the GeoJSON is in the CRS's own coordinates"
        warn(about(like.name or "the image", reason))
        yield from _traced(rasterio, labels, kept, place.transform)
        return
    traced = _traced(rasterio, labels, kept, rasterio.Affine.identity())
    while batch := list(islice(traced, _BATCH)):
        polygons, numbers = zip(*batch, strict=True)
        yield from (pair for pair in zip(project(polygons), numbers, strict=True) if pair[0])


def _traced(rasterio: Any, labels: Array, kept: Mask, transform: Any) -> Iterator[tuple[Any, int]]:
    """Trace the polygons through a file, which GDAL reads a row at a time."""
    with tempfile.TemporaryDirectory() as folder:
        numbers = derived(lambda part: part.astype(np.int32), labels) if labels.dtype.itemsize > 2 else labels
        write_geotiff(path := Path(folder, "regions.tif"), numbers, None, Georeference(None, transform), None)
        with rasterio.open(path) as file:
            polygons = rasterio.features.shapes(rasterio.band(file, 1), connectivity=4, transform=transform)
            yield from ((polygon, int(number)) for polygon, number in polygons if kept[int(number)])


def _properties(regions: Regions, number: int, like: Image, names: Sequence[str]) -> dict[str, Any]:
    own, pixels = int(regions.classes[number]), int(regions.areas[number])
    area = {f"Area {like.unit}^2": pixels * like.pixel_area} if like.pixel_area else {}
    return {
        "objectType": "annotation",
        "classification": {"name": name_of(own, names), "color": LABEL_COLOURS[(own - 1) % 255 + 1].tolist()},
        "measurements": {"Class": own, "Region": number, **area},
    }
