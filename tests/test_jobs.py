"""The jobs in docs/jobs.md, by the commands that it shows, on generated files."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio.warp
import shapely
import tifffile

import farcut
from scenes import micrograph, paint, phases, shapes

DOCS = (Path(__file__).parents[1] / "docs/jobs.md").read_text("utf-8")


@pytest.fixture
def job(run):
    """Run the commands under a heading. Returns what `run` does, for each."""

    def job(heading):
        section = DOCS.split(f"## {heading}\n")[1].split("\n## ")[0]
        return [run(line) for line in re.findall(r"^farcut (.*)$", section, re.MULTILINE)]

    return job


def test_phase_fractions(job, table):
    truths = {}
    for folder, seeds in {"week1": range(39), "week2": range(50, 53)}.items():
        Path(folder).mkdir()
        for seed in seeds:
            # Next week's samples lack the darkest phase.
            truth = truths[f"{folder}/s{seed:02}.tif"] = np.maximum(phases(seed), 1 + (folder == "week2"))
            banner = np.random.default_rng(seed).choice(np.uint16([0, 65535]), (64, truth.shape[1]))
            calibration = {"imagej": True, "resolution": (20, 20), "metadata": {"unit": "um"}}
            tifffile.imwrite(
                f"{folder}/s{seed:02}.tif", np.vstack([micrograph(truth, seed, 0.2), banner]), **calibration
            )
    Path("week1/broken.tif").write_bytes(Path("week1/s00.tif").read_bytes()[:9000])

    fit, name, this_week, next_week = job("Phase fractions")
    assert [each[0] for each in (fit, name, this_week, next_week)] == [1, 0, 1, 0]
    assert all(len(err) == 1 and "broken.tif" in err[0] for _, _, err in (fit, this_week))
    assert "256×256, 1 channel, uint16, 0.05 µm/px" in fit[1]
    rows = table("results1/classes.csv") + table("results2/classes.csv")
    assert len(rows) == 3 * len(truths)
    for row in rows:
        own = truths[row["image"]] == int(row["class"])
        assert row["name"] == ["pore", "matrix", "carbide"][int(row["class"]) - 1]
        assert float(row["fraction"]) == pytest.approx(own.mean(), abs=0.01)
        assert (float(row["area"]), row["unit"]) == (pytest.approx(int(row["pixels"]) * 0.05**2), "um^2")
    labels = farcut.read_labels("results2/s50_labels.tif")
    assert np.mean(labels[:192] != truths["week2/s50.tif"]) < 0.02
    assert not labels[192:].any()
    assert farcut.read("results2/s50_labels.tif").spacing == (0.05, 0.05)
    assert Path("results2/s50_overlay.jpg").exists()
    assert "2: matrix, " in "".join(ElementTree.parse("results2/s50_legend.svg").getroot().itertext())


def test_histology(job, table):
    rows, columns = np.indices((768, 1024))
    distance = np.hypot(rows - 384, columns - 400)
    truth = np.select([distance < 60, distance < 140, distance < 200, distance < 330], [0, 1, 2, 3])
    truth[370:382, 640:652] = 1  # a speck in the stroma
    truth[40:60, 900:920] = 3  # dust on the glass
    stains = np.array([[243, 241, 244], [70, 40, 120], [140, 70, 160], [235, 160, 190]])
    slide = np.clip(stains[truth] + np.random.default_rng(0).normal(0, 4, (*truth.shape, 3)), 0, 255).astype(
        np.uint8
    )
    Path("slides").mkdir()
    with tifffile.TiffWriter("slides/a.ome.tif") as file:
        file.write(slide, subifds=2, tile=(256, 256), metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5})
        for step in 2, 4:
            file.write(slide[step // 2 :: step, step // 2 :: step], subfiletype=1, tile=(128, 128))

    results = job("Histology")
    assert [(code, err) for code, _, err in results] == [(0, [])] * len(results)
    assert "256×192, 3 channels, uint8, 2 µm/px" in results[-1][1]
    features = json.loads(Path("results/a.geojson").read_text())["features"]
    found = {f["properties"]["classification"]["name"]: f for f in features}
    assert (len(features), set(found)) == (2, {"tumour", "stroma"})
    for row, (inner, outer) in zip(table("results/classes.csv"), [(60, 200), (200, 330)], strict=True):
        feature, centre = found[row["name"]], shapely.Point(400, 384)
        polygon, ring = shapely.geometry.shape(feature["geometry"]), centre.buffer(outer) - centre.buffer(inner)
        assert polygon.is_valid
        assert len(polygon.interiors) == 1
        assert polygon.symmetric_difference(ring).area < 0.03 * ring.area
        assert feature["properties"]["objectType"] == "annotation"
        assert feature["properties"]["measurements"]["Area µm^2"] == polygon.area * 0.25
        assert float(row["area"]) == pytest.approx(polygon.area * 0.25, rel=0.005)


def test_land_cover(job, table):
    rng, transform = np.random.default_rng(0), rasterio.Affine(30, 0, 462405, 0, -30, 1741815)
    spectra, truths = np.sort(rng.integers(200, 5000, (3, 8)), axis=0), {"1999": phases(0, (300, 320), 12)}
    truths["2002"] = np.where(np.arange(320) < 100, 3, truths["1999"])
    for year, truth in truths.items():
        bands = np.moveaxis(spectra[truth - 1] + rng.normal(0, 120, (*truth.shape, 8)), -1, 0).astype(np.int16)
        bands[7] = 4000 * (np.arange(300)[:, None] % 100 < 50)  # a band of flags
        bands[2, :20, :50] = bands[7, -30:] = -9999
        truth[:20, :50] = 0
        with rasterio.open(
            f"{year}.tif", "w", "GTiff", 320, 300, 8, "EPSG:32615", transform, "int16", -9999
        ) as file:
            file.write(bands)

    ((code, out, err),) = job("Land cover")
    assert (code, err) == (0, [])
    assert "7 channels, int16, 30 m/px, EPSG:32615" in out
    rows = table("cover/classes.csv")
    for year, truth in truths.items():
        with rasterio.open(f"cover/{year}_labels.tif") as file:
            assert (file.crs.to_epsg(), file.transform, file.nodata) == (32615, transform, 0)
            assert file.block_shapes == [(256, 256)]
            assert len({file.colormap(1)[number] for number in range(4)}) == 4
            labels = file.read(1)
        np.testing.assert_array_equal(labels == 0, truth == 0)
        assert np.mean(labels != truth) < 0.005
        own = [row for row in rows if row["image"] == f"{year}.tif"]
        assert [(float(r["area"]), r["unit"]) for r in own] == [
            (900 * np.sum(labels == c), "m^2") for c in (1, 2, 3)
        ]
        np.testing.assert_allclose([float(row["mean_7"]) for row in own], spectra[:, 6], atol=15)
        assert "mean_8" not in own[0]


def test_volumes(job, table):
    truth = np.stack([np.roll(shapes(64, 80), z, axis=1) for z in range(8)])
    sizes = {"PhysicalSizeZ": 0.3, "PhysicalSizeY": 0.1, "PhysicalSizeX": 0.1}
    tifffile.imwrite(
        "stack.ome.tif",
        paint(truth, 15)[..., 1] + (truth == 2) * np.uint8(60),
        metadata={"axes": "ZYX", **sizes},
    )
    volume = farcut.read("stack.ome.tif")

    assert [(code, err) for code, _, err in job("Volumes")] == [(0, [])] * 2
    by_slice = farcut.fit(volume.slices(), 3)
    expected = {"volume": farcut.segment(volume, 3), "slices": [by_slice.predict(s) for s in volume.slices()]}
    for folder, labels in expected.items():
        np.testing.assert_array_equal(farcut.read_labels(f"{folder}/stack_labels.tif"), labels)
        assert np.mean(labels != truth) < 0.02
        assert farcut.read(f"{folder}/stack_labels.tif").spacing == (0.3, 0.1, 0.1)
        first = table(f"{folder}/classes.csv")[0]
        assert (float(first["area"]), first["unit"]) == (pytest.approx(int(first["pixels"]) * 0.003), "um^3")
