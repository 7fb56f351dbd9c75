"""Pixel sizes, pyramids and georeferencing: carried over, and never invented."""

import sys

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio import Affine
from rasterio.control import GroundControlPoint

import farcut
from scenes import hole, paint, shapes

TRUTH = shapes(48, 64)
RGB = paint(TRUTH)
GREY = RGB[..., 1]
FEI = "[Scan]\r\nPixelWidth=2.5e-007\r\nPixelHeight=2.5e-007\r\n[Image]\r\nResolutionX=64\r\nResolutionY=40\r\n"
ZEISS = "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 250.0 nm\r\n"


def imagej(unit, dots, tag):
    description = f"ImageJ=1.53t\nunit={unit}\n"
    return {"description": description, "metadata": None, "resolution": (dots, dots), "resolutionunit": tag}


def geotiff(path, bands, crs="EPSG:32615", transform=Affine(30, 0, 1000, 0, -30, 9000), **options):  # noqa: B008
    with rasterio.open(path, "w", "GTiff", 64, 48, len(bands), crs, transform, bands.dtype, **options) as file:
        file.write(bands)
    return path


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "micron"}}, 0.25),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, 0.25),
        ({"imagej": True, "resolution": (0.004, 0.004), "metadata": {"unit": "nm"}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}}, 0.25),
        ({"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}, 0.25),
        ({"description": "Aperio Image Library\n64x48|AppMag = 40|MPP = 0.25", "metadata": None}, 0.25),
        ({"extratags": [(34682, "s", 0, FEI)]}, 0.25),
        ({"extratags": [(34118, "s", 0, ZEISS)]}, 0.25),
        ({"description": "Aperio Image Library\n64x48|MPP = 0,25|Left = 1", "metadata": None}, 0.25),
        ({"extratags": [(34682, "s", 0, FEI.replace("2.5", "2,5"))]}, 0.25),
        ({"extratags": [(34118, "s", 0, ZEISS.replace("250.0", "250,0"))]}, 0.25),
        ({"extratags": [(34118, "s", 0, "0\r\nAP_PIXEL_SIZE\r\nPixel Size = 15.625 nm\r\n")]}, 0.25),
        (imagej("um", 40_000, "centimeter"), 0.25),
        (imagej("um", 4, "inch"), 0.25),
        (imagej("mm", 4000, "centimeter"), 0.25),
        (imagej("\\u03BCm", 4, "none"), 0.25),
        (imagej("\\u00C5", 0.0004, "none"), 0.25),
        (imagej("\\u212b", 0.0004, "none"), 0.25),
        ({}, None),
        ({"ome": True}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (37.8, 37.8), "resolutionunit": "centimeter"}, None),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "metadata": {"unit": "pixel"}}, None),
    ],
)
def test_pixel_sizes(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "x.tif", GREY, **options)
    image = farcut.read(tmp_path / "x.tif")
    assert (image.spacing, image.unit) == ((pytest.approx((size, size)), "µm") if size else (None, None))


def test_a_banner_that_the_file_declares_is_masked(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", GREY, extratags=[(34682, "s", 0, FEI)])
    assert farcut.read(tmp_path / "x.tif").mask.all(axis=1).tolist() == [True] * 40 + [False] * 8


@pytest.mark.parametrize(
    ("crs", "transform", "area"),
    [
        ("EPSG:32615", Affine(30, 0, 1000, 0, -20, 9000), 600),
        ("EPSG:32615", Affine(8, 6, 0, 6, -8, 0), 100),
        ("EPSG:2263", Affine(10, 0, 1000, 0, -10, 9000), 100 * 0.3048006096**2),
        ("EPSG:4326", Affine(0.01, 0, 10, 0, -0.01, 50), None),
        ("EPSG:3857", Affine(30, 0, 1000, 0, -30, 9e6), None),
        ("EPSG:4087", Affine(30, 0, 1000, 0, -30, 9e6), None),
        (None, Affine(30, 0, 1000, 0, -30, 9000), None),
    ],
)
def test_georeferencing_carries_over(tmp_path, crs, transform, area):
    image = farcut.read(geotiff(tmp_path / "é [x]!.gtif", GREY[None], crs, transform))
    assert image.pixel_area == (area and pytest.approx(area))
    farcut.write_labels(tmp_path / "y.tif", TRUTH, image)
    with rasterio.open(tmp_path / "y.tif") as file:
        assert (file.crs, file.transform) == (crs, transform)
        np.testing.assert_array_equal(file.read(1), TRUTH)


def test_control_points_carry_over(tmp_path):
    points = [GroundControlPoint(row, column, 10 + column, 50 - row) for row in (0, 9) for column in (0, 9)]
    image = farcut.read(geotiff(tmp_path / "x.tif", GREY[None], "EPSG:4326", None, gcps=points))
    farcut.write_labels(tmp_path / "y.tif", TRUTH, image)
    with rasterio.open(tmp_path / "y.tif") as file:
        assert ([(p.x, p.y) for p in file.gcps[0]], file.gcps[1]) == ([(p.x, p.y) for p in points], "EPSG:4326")


def test_overviews_are_levels_and_internal_masks_count(tmp_path):
    path = geotiff(tmp_path / "x.tif", RGB.transpose(2, 0, 1))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as file:
        file.write_mask(hole(TRUTH.shape))
        file.build_overviews([2])
    np.testing.assert_array_equal(farcut.read(path).mask, hole(TRUTH.shape))
    image = farcut.read(path, level=1, bands=[3, 1])
    assert (image.pixels.shape, image.spacing, image.bands) == ((24, 32, 2), (60, 60), (3, 1))
    with pytest.raises(farcut.FarcutError, match=r"only 0 \(64×48\), 1 \(32×24\)"):
        farcut.read(path, level=2)


def test_infrared_that_is_marked_as_alpha_is_data(tmp_path):
    bands = np.dstack([RGB, RGB[::-1, ::-1, 0]])
    tifffile.imwrite(tmp_path / "plain.tif", bands)
    for path in tmp_path / "plain.tif", geotiff(tmp_path / "geo.tif", bands.transpose(2, 0, 1)):
        np.testing.assert_array_equal(farcut.read(path).pixels, bands)
        assert farcut.read(path).mask is None


def test_slices_that_were_appended_one_by_one_are_not_dropped(tmp_path):
    for z in range(3):
        tifffile.imwrite(tmp_path / "x.tif", GREY + np.uint8(z), append=True)
    with pytest.raises(farcut.FarcutError, match="--axes"):
        farcut.read(tmp_path / "x.tif")
    np.testing.assert_array_equal(farcut.read(tmp_path / "x.tif", axes="ZYX").pixels[2], GREY + np.uint8(2))


@pytest.mark.parametrize("kind", ["imagej", "ome", "geo"])
@pytest.mark.parametrize("kept", [0.3, 0.6])
def test_a_stack_that_is_cut_short_is_refused(tmp_path, kind, kept):
    stack, path = np.stack([GREY] * 5), tmp_path / "x.tif"
    if kind == "geo":
        geotiff(path, stack)
    else:
        tifffile.imwrite(path, stack, metadata={"axes": "ZYX"}, **{kind: True})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(farcut.FarcutError, match=r"x\.tif"):
        farcut.read(path)


@pytest.mark.parametrize("seed", range(24))
def test_any_labels_come_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 6, 2 + (seed % 4 == 3))
    labels = rng.integers(0, [2, 256, 257, 65_536, 2**32][rng.integers(5 - (seed % 4 == 0))], shape)
    spacing = tuple(rng.uniform(0.001, 50, len(shape)).round(4).tolist())
    place = farcut.Georeference(rasterio.CRS.from_epsg(32615), Affine.scale(spacing[1], -spacing[0]))
    like = farcut.Image(labels, None, None, spacing, "µm", place if seed % 4 == 1 else None)
    farcut.write_labels(path := tmp_path / ("x.tif" if seed % 4 else "x.png"), labels, like)
    np.testing.assert_array_equal(farcut.read_labels(path), labels)
    assert farcut.read(path).spacing == (pytest.approx(spacing) if seed % 4 else None)


def test_too_many_channels_are_refused_by_the_header(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", shape=(1025, 8, 8), dtype="u1", metadata={"axes": "CYX"})
    with pytest.raises(farcut.FarcutError, match="1025 channels, and the limit is 1024"):
        farcut.read(tmp_path / "x.tif")
    with pytest.raises(farcut.FarcutError, match="pixels, and the limit"):
        farcut.segment(np.broadcast_to(0, (10**6, 10**6)))


def test_a_missing_extra_is_named(run, monkeypatch):
    geotiff("geo.tif", GREY[None])
    monkeypatch.setitem(sys.modules, "rasterio.features", None)
    for line in "segment geo.tif", "segment x.png --geojson":
        code, _, (error,) = run(line)
        assert (code, '"geo" extra' in error) == (1, True)


def test_every_public_file_is_segmented_or_refused_with_its_cause(data, run):
    folders = [folder for folder in (data / "formats").iterdir() if folder.is_dir()]
    code, out, err = run(f"segment {' '.join(map(str, folders))} -k 2 --each --method wgks")
    errors = [line for line in err if "error" in line]
    assert (code, len(errors)) == (1, 2)
    assert any("all-nodata" in line and "no valid pixel" in line for line in errors)
    assert any("multipage" in line and "--axes" in line for line in errors)
    assert out.count("*_legend.svg") > 60


@pytest.mark.parametrize("limit", [100, 3000, 20_000])
@pytest.mark.parametrize("name", ["geo.tif", "plain.tif", "x.png"])
def test_a_full_disk_leaves_no_file(tmp_path, name, limit):
    resource = pytest.importorskip("resource")
    labels = np.random.default_rng(0).integers(9, size=(300, 300))
    place = farcut.Georeference(rasterio.CRS.from_epsg(32615), Affine.scale(30, -30))
    like = farcut.Image(labels, georeference=place if name == "geo.tif" else None)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(farcut.FarcutError, match="cannot write"):
            farcut.write_labels(tmp_path / name, labels, like)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir())
