"""GeoJSON of an image on a map: in the right place, valid, and wound as RFC 7946 says."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely
from rasterio import Affine

import farcut
from scenes import phases
from test_calibration import GREY, geotiff

GOES = "+proj=geos +lon_0={} +h=35786023 +ellps=GRS80"
MAPS = {
    "110 km of UTM": ("EPSG:32633", Affine(1100, 0, 399_960, 0, -1100, 6_000_000)),
    "south up": ("EPSG:32633", Affine(30, 0, 399_960, 0, 30, 6_000_000)),
    "turned": ("EPSG:32633", Affine(800, 600, 399_960, 600, -800, 6_000_000)),
    "across 180°": ("EPSG:32660", Affine(1100, 0, 650_000, 0, -1100, 6_000_000)),
    "degrees past 180": ("EPSG:4326", Affine(0.2, 0, 170.1, 0, -0.2, -10)),
    "the whole world": ("EPSG:4326", Affine(3.6, 0, -180, 0, -1.8, 90)),
    "the world from 0°": ("EPSG:4326", Affine(3.6, 0, 0, 0, -1.8, 90)),
    "north pole": ("EPSG:3413", Affine(25_000, 0, -1_012_000, 0, -25_000, 1_260_000)),
    "south pole on a corner": ("EPSG:3031", Affine(25_000, 0, -1_250_000, 0, -25_000, 1_250_000)),
    "a full disc": (GOES.format(-75), Affine(110_000, 0, -5_500_000, 0, -110_000, 5_500_000)),
    "a full disc across 180°": (GOES.format(140), Affine(110_000, 0, -5_500_000, 0, -110_000, 5_500_000)),
}


def outlines(path):
    features = json.loads(Path(path).read_text())["features"]
    return [(shapely.geometry.shape(f["geometry"]), f["properties"]["measurements"]["Class"]) for f in features]


@pytest.mark.parametrize("size", [0.6, 3, 25])
@pytest.mark.parametrize("name", MAPS)
def test_each_pixel_lies_in_one_valid_polygon_of_its_class(tmp_path, name, size):
    (crs, transform), classes = MAPS[name], phases(0, (100, 100), size)
    place = farcut.Georeference(rasterio.CRS.from_user_input(crs), transform)
    farcut.write_geojson(tmp_path / "x.geojson", classes, farcut.Image(classes, georeference=place))
    shapes, numbers = zip(*outlines(tmp_path / "x.geojson"), strict=True)
    assert shapely.is_valid(shapes).all() and shapely.covers(shapely.box(-180, -90, 180, 90), shapes).all()
    for part in shapely.get_parts(shapes):
        assert part.exterior.is_ccw and not any(ring.is_ccw for ring in part.interiors)
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(100, size=(2, 3000))
    radii = np.hypot(rows - 49.5, columns - 49.5)
    rows, columns = (each[radii < (45 if "disc" in name else 99)] for each in (rows, columns))
    offsets = rng.uniform(0.1, 0.9, (2, len(rows)))
    points = rasterio.warp.transform(crs, "OGC:CRS84", *(transform @ (columns + offsets[0], rows + offsets[1])))
    longitudes, latitudes = np.array(points)
    clear = np.abs(latitudes) < 89.5  # a straight line in degrees is far from straight beside a pole
    points = shapely.points((longitudes[clear] + 180) % 360 - 180, latitudes[clear])
    found, polygons = shapely.STRtree(shapes).query(points, "within")
    assert found.tolist() == list(range(len(points)))
    np.testing.assert_array_equal(np.take(numbers, polygons), classes[rows, columns][clear])


def test_a_long_edge_follows_its_curve_within_a_tenth_of_a_pixel(tmp_path):
    crs, labels = rasterio.CRS.from_epsg(32633), np.ones((3, 10_980), int)
    place = farcut.Georeference(crs, Affine(10, 0, 399_960, 0, -10, 6_000_000))
    farcut.write_geojson(tmp_path / "x.geojson", labels, farcut.Image(labels, georeference=place))
    ((shape, _),) = outlines(tmp_path / "x.geojson")
    along = shapely.get_coordinates(
        shapely.line_interpolate_point(shape.exterior, np.linspace(0, 1, 999), normalized=True)
    )
    back = shapely.points(*rasterio.warp.transform("OGC:CRS84", crs, *along.T))
    assert shapely.distance(back, shapely.box(399_960, 5_999_970, 509_760, 6_000_000).exterior).max() < 1


@pytest.mark.parametrize("crs", ['LOCAL_CS["mine",UNIT["metre",1]]', "+proj=eqc +R=3396190"])
def test_a_map_that_is_not_of_the_earth_keeps_its_own_coordinates(run, crs):
    geotiff("site.tif", GREY[None], crs)
    code, _, (warning,) = run("segment site.tif -k 2 --geojson -o out")
    assert (code, "site.tif" in warning and "own coordinates" in warning) == (0, True)
    bounds = shapely.total_bounds([shape for shape, _ in outlines("out/site.geojson")])
    assert bounds.tolist() == [1000, 9000 - 48 * 30, 1000 + 64 * 30, 9000]


def test_a_weather_satellites_disc(run, data):
    assert run(f"segment {data / 'instruments/goes.tif'} -k 4 --geojson -o out")[::2] == (0, [])
    shapes = [shape for shape, _ in outlines("out/goes.geojson")]
    assert shapely.is_valid(shapes).all()
    assert shapely.total_bounds(shapes) == pytest.approx([-156, -81, 6, 81], abs=4)
