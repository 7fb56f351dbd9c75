"""Files that are streamed give what they give when read whole. Here every file counts as large."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
import zarr

import farcut
from farcut.arrays import tiling
from farcut.arrays.windowed import Windowed
from farcut.io import chunks
from farcut.regions import passes
from farcut.stages import classifier
from scenes import hole, micrograph, paint, phases, shapes, weave

TRUTH = shapes(150, 203)
RGB = paint(TRUTH)
GREY = RGB[..., 1]
VOLUME = np.stack([np.roll(GREY[:40, 80:130], z, axis=0) for z in range(20)])
PLACE = {"crs": "EPSG:32615", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 2e6)}


@pytest.fixture
def streaming(monkeypatch):
    """Call it to stream from then on, in small tiles."""

    def streaming():
        monkeypatch.setattr(chunks, "LARGE_PIXELS", 0)
        monkeypatch.setattr(classifier, "_TILE_PIXELS", 2**12)
        monkeypatch.setattr(passes, "_STRIP", 2**12)

    return streaming


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def geotiff(array, **options):
    def write(path):
        with rasterio.open(
            path, "w", "GTiff", 203, 150, len(array), dtype=array.dtype, **PLACE, **options
        ) as file:
            file.write(array)

    return write


def plain_zarr(array, **options):
    return lambda path: zarr.create_array(path, data=array, **options)


def ome_zarr(array, version, sizes=(1, 1, 2, 0.5, 0.5)):
    def write(path):
        group, datasets = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3), []
        for step in 1, 2:
            group.create_array(f"s{step}", data=array[..., ::step, ::step], chunks=(1, 1, 8, 32, 32))
            scale = {"type": "scale", "scale": [*sizes[:3], sizes[3] * step, sizes[4] * step]}
            datasets.append({"path": f"s{step}", "coordinateTransformations": [scale]})
        axes = [{"name": name, **({"unit": "micrometer"} if name in "zyx" else {})} for name in "tczyx"]
        attributes = {"multiscales": [{"axes": axes, "datasets": datasets}], "version": version}
        group.attrs.update(attributes if version == "0.4" else {"ome": attributes})

    return write


PLANES = RGB.transpose(2, 0, 1)
FILES = {
    "tiled": tiff(RGB, tile=(32, 48), compression="zlib", predictor=True),
    "JPEG tiles": tiff(RGB, tile=(64, 64), compression="jpeg"),
    "BigTIFF strips": tiff(
        GREY * np.uint16(200), rowsperstrip=7, compression="lzw", bigtiff=True, byteorder=">"
    ),
    "contiguous": tiff(RGB.astype(">f4"), photometric="rgb"),
    "planar": tiff(PLANES, tile=(32, 32), photometric="rgb", planarconfig="separate"),
    "pages": tiff(PLANES, tile=(32, 32), ome=True, photometric="minisblack", metadata={"axes": "CYX"}),
    "1-bit": tiff(GREY > 99, tile=(32, 32)),
    "palette": tiff(GREY, tile=(32, 32), colormap=np.arange(768, dtype=np.uint16).reshape(3, 256) * 80),
    "alpha": tiff(np.dstack([RGB, hole(TRUTH.shape) * np.uint8(255)]), tile=(32, 32)),
    "ImageJ stack": tiff(VOLUME, imagej=True, metadata={"axes": "ZYX"}),
    "stack": tiff(VOLUME, compression="zlib", metadata={"axes": "ZYX"}),
    "3-D tiles": tiff(VOLUME, tile=(16, 16, 16), volumetric=True, metadata={"axes": "ZYX"}),
    "GeoTIFF": geotiff(np.where(hole(TRUTH.shape), PLANES, np.int16(-9999)), nodata=-9999, tiled=True),
    "GeoTIFF with alpha": geotiff(np.vstack([PLANES, hole(TRUTH.shape)[None] * np.uint8(255)])),
    "Zarr": plain_zarr(RGB, chunks=(40, 50, 1)),
    "named Zarr": plain_zarr(
        PLANES, chunks=(1, 16, 16), shards=(1, 64, 64), dimension_names=["band", "y", "x"]
    ),
    "OME-Zarr 0.4": ome_zarr(PLANES[None, :, None], "0.4"),
    "OME-Zarr 0.5": ome_zarr(VOLUME[None, None], "0.5"),
}


@pytest.mark.parametrize("kind", FILES)
def test_any_window_is_that_of_the_whole_image(tmp_path, streaming, kind):
    FILES[kind](path := tmp_path / "x")
    whole, rng = farcut.read(path), np.random.default_rng(0)
    streaming()
    lazy = farcut.read(path, stream=True)
    assert isinstance(lazy.pixels, Windowed)
    assert (str(lazy), lazy.mask is None) == (str(whole), whole.mask is None)
    for step in 1, 1, 1, 2, 7:
        window = tuple(slice(*np.sort(rng.choice(n + 1, 2, replace=False)).tolist(), step) for n in whole.shape)
        np.testing.assert_array_equal(lazy.pixels[window], whole.pixels[window])
        assert whole.mask is None or np.array_equal(lazy.mask[window], whole.mask[window])


def test_zarr_reads_as_it_was_written(tmp_path):
    FILES["OME-Zarr 0.4"](tmp_path / "a")
    FILES["OME-Zarr 0.5"](tmp_path / "b")
    FILES["named Zarr"](tmp_path / "c")
    plain_zarr(VOLUME)(tmp_path / "d")
    small, volume = farcut.read(tmp_path / "a", level=1), farcut.read(tmp_path / "b")
    np.testing.assert_array_equal(small.pixels, RGB[::2, ::2])
    np.testing.assert_array_equal(volume.pixels, VOLUME)
    np.testing.assert_array_equal(farcut.read(tmp_path / "c").pixels, RGB)
    assert (small.spacing, small.full_shape, volume.spacing, volume.unit) == (
        (1, 1),
        (150, 203),
        (2, 0.5, 0.5),
        "µm",
    )
    with pytest.raises(farcut.FarcutError, match="--axes"):
        farcut.read(tmp_path / "d")
    np.testing.assert_array_equal(farcut.read(tmp_path / "d", axes="ZYX").pixels, VOLUME)


SHADED = (paint(TRUTH, 6) * np.linspace(0.25, 1, 150)[:, None, None]).astype(np.uint8)


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (FILES["tiled"], "-k 3 --confidence --geojson --banner 9 --mask mask.png --spacing 2um"),
        (FILES["tiled"], "-k 2..3 --method wgks --regions"),
        (FILES["pages"], "-k 3 --method paper-large --min-size 20 --mask-glass"),
        (tiff(weave(TRUTH), tile=(32, 32)), "-k 3 --regions"),
        (tiff(SHADED, tile=(32, 32)), "--regions --no-flatten --geojson"),
        (tiff(micrograph(phases(0), 0), tile=(32, 32)), "-k 3 --match-brightness"),
        (FILES["GeoTIFF"], "-k 3 --bands 3,1 --regions --geojson"),
        (FILES["stack"], "-k 2 --regions"),
        (FILES["stack"], "-k 2 --slices --confidence --banner 3"),
        (FILES["OME-Zarr 0.4"], "-k 3 --level 1 --mask mask.png --confidence"),
        (FILES["OME-Zarr 0.5"], "-k 2"),
    ],
)
def test_the_command_gives_the_same_results(run, table, streaming, write, options):
    write(Path("x"))
    PIL.Image.fromarray(hole(TRUTH.shape)).save("mask.png")
    assert run(f"segment x {options} -o whole")[::2] == (0, [])
    streaming()
    assert run(f"segment x {options} -o streamed")[::2] == (0, [])
    assert {path.stem for path in Path("whole").iterdir()} == {path.stem for path in Path("streamed").iterdir()}
    for path in Path("streamed").iterdir():
        (other,) = Path("whole").glob(f"{path.stem}.*")
        if path.suffix == ".csv":
            assert table(path) == table(other)
        elif path.suffix == ".geojson":
            assert json.loads(path.read_text()) == json.loads(other.read_text())
        elif path.suffix not in (".svg", ".json", ".farcut"):
            ours, theirs = farcut.read(path), farcut.read(other)
            np.testing.assert_allclose(ours.pixels, theirs.pixels.astype(int), atol="confidence" in path.name)
            assert (ours.spacing, ours.georeference) == (theirs.spacing, theirs.georeference)


def test_no_window_is_more_than_a_part_of_the_image(run, streaming, monkeypatch):
    truth, sizes, read = shapes(3000, 4000), [], Windowed.__getitem__
    tifffile.imwrite("big.tif", np.uint8([0, 10, 100, 250])[truth], tile=(256, 256))
    streaming()
    monkeypatch.setattr(classifier, "_TILE_PIXELS", 2**20)
    monkeypatch.setattr(passes, "_STRIP", 2**20)
    monkeypatch.setattr(tiling.blocks, "__defaults__", (1, 2**21))
    monkeypatch.setattr(Windowed, "__getitem__", lambda *call: sizes.append((part := read(*call)).size) or part)
    assert run("segment big.tif -k 3 --regions")[::2] == (0, [])
    assert max(sizes) <= 2**23 < truth.size
    with tifffile.TiffFile("farcut-out/big_labels.tif") as file:
        assert file.pages.first.is_tiled
        np.testing.assert_array_equal(file.asarray(), truth)
    assert farcut.read("farcut-out/big_overlay.jpg").shape == (1500, 2000)


def test_a_damaged_tile_names_its_file_and_the_rest_finish(run, streaming):
    FILES["tiled"]("bad.tif")
    with tifffile.TiffFile("bad.tif") as file, Path("bad.tif").open("r+b") as raw:
        raw.seek(file.pages.first.dataoffsets[7])
        raw.write(bytes(50))
    streaming()
    code, _, (error,) = run("segment bad.tif x.png -k 3")
    assert (code, "bad.tif" in error) == (1, True)
    assert Path("farcut-out/x_labels.png").exists()


def test_zarr_labels_are_a_pyramid_and_replace_only_their_own_kind(run):
    labels = shapes(2100, 300)
    for _ in range(2):
        farcut.write_labels("y.zarr", labels, farcut.Image(labels, spacing=(30, 20), unit="m"))
    assert sorted(path.name for path in Path().iterdir()) == ["x.png", "y.zarr"]
    np.testing.assert_array_equal(farcut.read("y.zarr", level=1).pixels, labels[::2, ::2])
    assert farcut.read("y.zarr").spacing == pytest.approx((30e6, 20e6))
    assert json.loads(run("evaluate y.zarr y.zarr --json")[1])["error"] == 0
    FILES["Zarr"]("theirs.zarr")
    for line, message in {"x.png -o theirs.zarr": "would be lost", "y.zarr/1 -o y.zarr": "is an input"}.items():
        code, _, (error,) = run(f"segment {line}")
        assert (code, message in error) == (1, True)
    np.testing.assert_array_equal(farcut.read("theirs.zarr").pixels, RGB)


def test_python_streams_as_the_command_does(run, streaming):
    FILES["tiled"]("x.tif")
    expected = farcut.segment(farcut.read("x.tif"), 3)
    streaming()
    image = farcut.read("x.tif", stream=True)
    labels = farcut.segment(image, 3)
    assert isinstance(image.pixels, Windowed) and isinstance(labels, Windowed)
    farcut.write_labels("y.tif", labels, image)
    np.testing.assert_array_equal(farcut.read_labels("y.tif"), expected)
    assert farcut.measure(image, labels) == farcut.measure(farcut.read("x.tif"), expected)
    assert farcut.split(labels).areas.tolist() == farcut.split(expected).areas.tolist()


@pytest.mark.parametrize("kept", ["in memory", "in a file", "on Dask"])
def test_python_labels_slice_by_slice_as_the_command_does(run, streaming, kept):
    tifffile.imwrite("v.tif", VOLUME, metadata={"axes": "ZYX"})
    assert run("segment v.tif -k 2 --slices --flatten --confidence -o out")[0] == 0
    streaming()
    volume = {"in a file": farcut.read("v.tif", stream=True), "on Dask": da.from_array(VOLUME, 16)}.get(
        kept, VOLUME
    )
    options = {"channel_axis": None, "slices": True}
    model, expected = farcut.fit(volume, 2, flatten=True, **options), farcut.read_labels("out/v_labels.tif")
    labels = model.predict(volume, **options)
    assert type(labels) is {"in a file": Windowed, "on Dask": da.Array}.get(kept, np.ndarray)
    np.testing.assert_array_equal(labels, expected)
    np.testing.assert_array_equal(
        farcut.segment(volume, 2, flatten=True, **options), [*map(model.predict, VOLUME)]
    )
    confidence = tifffile.imread("out/v_confidence.tif") / 255
    np.testing.assert_allclose(model.confidence(volume, **options), confidence, atol=0.01)
    np.testing.assert_array_equal(model.regions(volume, **options).labels, farcut.split(expected).labels)
