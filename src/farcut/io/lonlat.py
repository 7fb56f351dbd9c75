"""Carry outlines from an image's pixels to longitude and latitude, in the form that RFC 7946 asks for."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from farcut.arrays import Doubles
from farcut.arrays.tiling import Shape
from farcut.images.image import Georeference

# In longitude and latitude, an edge this long bends by centimetres, and by far less than a pixel.
_STRAIGHT_METRES, _STRAIGHT_PIXELS = 1000, 32
_EARTH_RADIUS = 6_371_000
_PROBES = 1024  # along each side of an image that reaches beyond the globe
_WORLD = shapely.box(-180, -90, 180, 90)


def projection_of(place: Georeference, shape: Shape) -> "Projection | None":
    """The way to longitude and latitude, or None if there is none, as for a site's grid or another planet."""
    crs = pyproj.CRS.from_wkt(place.crs.to_wkt())
    try:
        return Projection(crs, place.transform, shape)
    except pyproj.exceptions.ProjError:
        return None


class Projection:
    """Call it with GeoJSON polygons in pixels, to get their geometries on the globe."""

    def __init__(self, crs: pyproj.CRS, transform: Any, shape: Shape) -> None:
        self._transformer = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
        self._matrix = np.reshape(transform[:6], (2, 3))
        unit = crs.axis_info[0].unit_conversion_factor * (_EARTH_RADIUS if crs.is_geographic else 1)
        pixel = np.abs(self._matrix[:, :2]).max() * unit
        self._step = int(np.clip(_STRAIGHT_METRES / pixel, 1, _STRAIGHT_PIXELS))
        self._footprint = self._on_globe(shape)

    def __call__(self, polygons: Sequence[Any]) -> list[Any]:
        """Give a Polygon or a MultiPolygon for each, or None for one that lies off the globe."""
        shapes = np.array([shapely.geometry.shape(polygon) for polygon in polygons])
        if self._footprint is not None:
            cut = ~shapely.covers(self._footprint, shapes)
            shapes[cut] = [_polygons(each) for each in shapely.intersection(shapes[cut], self._footprint)]
        shapes = shapely.transform(shapely.segmentize(shapes, self._step), self._lonlat)
        west, _, east, _ = shapely.bounds(shapes).T
        wraps = (east - west > 180) | (west < -180) | (east > 180)
        shapes[wraps] = [_cut_at_antimeridian(each) for each in shapes[wraps]]
        broken = ~shapely.is_valid(shapes)  # as where a pixel is a sliver at the horizon
        shapes[broken] = [_repaired(each) for each in shapes[broken]]
        return [None if each.is_empty else each.__geo_interface__ for each in shapely.orient_polygons(shapes)]

    def _lonlat(self, pixels: NDArray[Any]) -> Doubles:
        """Take (..., 2) columns and rows to longitudes and latitudes, which are infinite off the globe."""
        x, y = np.moveaxis(pixels @ self._matrix[:, :2].T + self._matrix[:, 2], -1, 0)
        longitudes, latitudes = self._transformer.transform(x, y)
        # A global grid of cell centres reaches half a cell past the poles.
        return np.stack([longitudes, np.clip(latitudes, -90, 90)], axis=-1)

    def _on_globe(self, shape: Shape) -> Any:
        """The part of the image that shows the globe, or None if all of it does."""
        for count in 32, _PROBES:
            rows, columns = (np.unique(np.linspace(0, n, count + 1).round()) for n in shape)
            corners = self._lonlat(np.stack(np.meshgrid(columns, rows), axis=-1))
            seen = np.isfinite(corners[..., 0])
            if seen.all():
                return None
        cells = np.pad(seen[1:, 1:] & seen[1:, :-1] & seen[:-1, 1:] & seen[:-1, :-1], ((0, 0), (1, 1)))
        row, ends = np.nonzero(np.diff(cells, axis=1))
        runs = shapely.box(columns[ends[::2]], rows[row[::2]], columns[ends[1::2]], rows[row[::2] + 1])
        shapely.prepare(footprint := shapely.union_all(runs))
        return footprint


def _cut_at_antimeridian(shape: Any) -> Any:
    parts = [
        shapely.difference(_enclosed(part.exterior), shapely.union_all(list(map(_enclosed, part.interiors))))
        for part in shapely.get_parts(shape)
    ]
    return _polygons(shapely.union_all(parts))


def _enclosed(ring: Any) -> Any:
    """What a ring encloses, between longitudes −180 and 180. One that circles the globe holds its pole."""
    longitudes, latitudes = shapely.get_coordinates(ring).T
    turns = np.round((np.unwrap(longitudes, period=360) - longitudes) / 360)
    points = np.column_stack([longitudes + 360 * turns, latitudes])
    if turns[-1]:
        pole, nearest = math.copysign(90, latitudes.mean()), np.abs(latitudes[:-1]).argmax()
        # From its point nearest to the pole, the way there crosses no other part of the ring.
        onward = np.vstack([points[nearest:-1], points[: nearest + 1] + np.array([360 * turns[-1], 0])])
        points = np.vstack([onward, [onward[-1, 0], pole], [onward[0, 0], pole]])
    shifts = range(math.floor((points[:, 0].min() + 180) / 360), math.ceil((points[:, 0].max() + 180) / 360))
    copies = [_repaired(shapely.Polygon(points - [360 * shift, 0])) for shift in shifts]
    pieces = shapely.set_precision([_polygons(each) for each in shapely.intersection(copies, _WORLD)], 1e-10)
    return shapely.union_all(pieces)


def _repaired(shape: Any) -> Any:
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)


def _polygons(shape: Any) -> Any:
    """The parts of a shape that have an area."""
    parts = [part for part in shapely.get_parts(shape) if isinstance(part, shapely.Polygon)]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
