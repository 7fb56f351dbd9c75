"""Tables, outlines, colours and lighting."""

import itertools
import json

import numpy as np
import pytest
import rasterio.features
import shapely
import skimage.color
import skimage.data
from scipy import ndimage

import farcut
from farcut.images.accepting import as_raster
from farcut.io.palette import LABEL_COLOURS
from farcut.methods.lighting import even_lighting
from scenes import hole, micrograph, paint, phases, shapes


@pytest.mark.parametrize("seed", range(8))
def test_the_table_is_what_scipy_measures(seed):
    rng = np.random.default_rng(seed)
    shape, dtype = [(700, 500), (5, 30, 40)][seed % 2], ["u1", ">i2", "f2", "f8"][seed // 2]
    labels, pixels = rng.choice([0, 1, 2, 4], shape), rng.uniform(0, 250, (*shape, 1 + seed)).astype(dtype)
    pixels[labels == 0] = np.nan if "f" in dtype else 0
    rows = farcut.measure(farcut.Image(pixels, -1, None, (0.5,) * len(shape), "µm"), labels, list("abcde"))
    assert [(row["class"], row["name"]) for row in rows] == list(enumerate("abcde", 1))
    for number, row in enumerate(rows, 1):
        own = labels == number
        assert (row["pixels"], row["area"]) == (own.sum(), own.sum() / 2 ** len(shape))
        assert row["fraction"] == pytest.approx(own.sum() / np.count_nonzero(labels))
        mean = pytest.approx(ndimage.mean(pixels[..., -1].astype(float), labels, number)) if own.any() else None
        assert row[f"mean_{1 + seed}"] == mean


def test_python_gives_the_commands_table(run, table):
    assert run("segment x.png -k 3 -o out")[0] == 0
    image = farcut.read("x.png")
    farcut.write_table("ours.csv", farcut.measure(image, farcut.segment(image, 3)))
    assert table("ours.csv") == table("out/classes.csv")
    assert {(row["area"], row["unit"]) for row in table("ours.csv")} == {("", "")}


@pytest.mark.parametrize("seed", range(6))
def test_outlines_are_valid_and_give_the_labels_back(tmp_path, seed):
    classes = phases(seed, (40, 50), 0.5 + seed / 2) * hole((40, 50))
    farcut.write_geojson(tmp_path / "x.geojson", classes, farcut.Image(classes, full_shape=(80, 150)))
    features = json.loads((tmp_path / "x.geojson").read_text())["features"]
    assert all(shapely.geometry.shape(feature["geometry"]).is_valid for feature in features)
    drawn = rasterio.features.rasterize(
        [(f["geometry"], f["properties"]["measurements"]["Class"]) for f in features], (80, 150)
    )
    np.testing.assert_array_equal(drawn, np.kron(classes, np.ones((2, 3))))


def test_outlines_on_a_map_are_longitude_and_latitude(tmp_path):
    place = farcut.Georeference(rasterio.CRS.from_epsg(32631), rasterio.Affine(10, 0, 500_000, 0, -10, 20))
    farcut.write_geojson(
        tmp_path / "x.geojson", np.ones((2, 2), int), farcut.Image(np.ones((2, 2)), georeference=place)
    )
    (feature,) = json.loads((tmp_path / "x.geojson").read_text())["features"]
    assert shapely.geometry.shape(feature["geometry"]).bounds == pytest.approx(
        (3, 0, 3.00018, 0.00018), abs=2e-6
    )


# Machado, Oliveira and Fernandes (2009), at full severity.
EYES = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("eye", EYES)
def test_sixteen_classes_differ_to_any_eye(eye):
    seen = skimage.color.rgb2lab(
        np.clip((LABEL_COLOURS[:17] / 255) ** 2.2 @ np.transpose(EYES[eye]), 0, 1) ** (1 / 2.2)
    )
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 15
    assert len(np.unique(LABEL_COLOURS, axis=0)) == 256


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("additive", [False, True])
def test_light_is_removed_and_phases_of_any_size_stay(seed, size, additive):
    truth, mask = phases(seed, (300, 400), size), hole((300, 400))
    even = micrograph(truth, seed, 0).astype(float)
    uneven = even + np.linspace(-7e3, 7e3, 400) if additive else micrograph(truth, seed)
    left = ndimage.gaussian_filter(even_lighting(2)(as_raster(uneven, mask)).pixels[..., 0] - even, 3)
    assert np.std(left[mask]) < 0.12 * np.std((uneven - even)[mask])
    assert (
        even_lighting(2).estimate(as_raster(even)).gain
        < 1.2
        < 2
        < even_lighting(2).estimate(as_raster(uneven)).gain
    )


def test_auto_evens_the_light_only_where_it_hides_classes():
    truth = phases(0)
    image, ramp = (
        micrograph(truth, 0),
        np.random.default_rng(0).normal(np.linspace(0, 100, 256), 2, truth.shape),
    )
    assert np.mean(farcut.segment(image, 3, flatten=False) != truth) > 0.1
    assert np.mean(farcut.segment(image, 3) != truth) < 0.02
    assert np.mean(farcut.segment(image) != truth) < 0.02
    assert np.mean(farcut.segment(image, 3, method="paper-large", flatten=True) != truth) < 0.1
    assert not any(farcut.fit(each, 3).flatten for each in (ramp, paint(shapes()), skimage.data.coffee()))


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3, 2), (4, 20, 20)])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16])
def test_any_image_can_be_flattened(shape, dtype):
    image = np.random.default_rng(0).integers(0, 5, shape).astype(dtype)
    assert farcut.segment(image, 1, flatten=True, channel_axis=None).all()
    assert (
        farcut.fit(image, 1, match_brightness=True, channel_axis=None).predict(image, channel_axis=None).all()
    )


def test_light_is_removed_from_bands_of_any_range():
    truth = phases(1)
    even, uneven = (micrograph(truth, 1, s)[..., None] * [1, 0.01, 0] + [0, 0, 7] for s in (0, 0.2))
    result = even_lighting(2)(as_raster(uneven)).pixels
    assert (np.abs(result - even).mean(axis=(0, 1)) <= 0.15 * np.abs(uneven - even).mean(axis=(0, 1))).all()


def test_matching_brightness_keeps_the_shares_of_the_phases():
    rng, truths = np.random.default_rng(0), [phases(seed) for seed in range(6)]
    truths[2][:130], truths[3][:, :170], truths[4][:100] = 1, 3, 2
    images = [micrograph(t, 0, 0) * rng.uniform(0.75, 1.3) + rng.uniform(-6e3, 6e3) for t in truths]
    plain, matched = (farcut.fit(images[:3], 3, match_brightness=match) for match in (False, True))
    assert max(np.mean(plain.predict(i) != t) for i, t in zip(images, truths, strict=True)) > 0.2
    assert max(np.mean(matched.predict(i) != t) for i, t in zip(images, truths, strict=True)) < 0.01


def test_a_slide_with_no_glass_is_all_tissue():
    assert farcut.tissue_mask(paint(np.full((50, 50), 2))).all()
