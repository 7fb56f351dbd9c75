"""Files as instruments and other programs write them are read whole and right, or the cause is named."""

import os
import sys
from pathlib import Path

import av
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import rasterio
import skimage.color
import skimage.data
import tifffile
import zarr
from rasterio.rpc import RPC

import farcut
from farcut import FarcutError, FarcutWarning
from farcut.io import chunks
from scenes import micrograph, moving_disc, paint, phases, shapes
from test_calibration import geotiff
from test_video_files import encode

TRUTH = shapes(48, 64)
RGB = paint(TRUTH)
GREY = RGB[..., 1]
YCBCR = np.asarray(PIL.Image.fromarray(RGB).convert("YCbCr"))
STACK = np.stack([GREY + np.uint8(z) for z in range(5)])
LEVELS = np.arange(256)
TABLES = {
    "green": np.outer(LEVELS, [0, 1, 0]),
    "hot": np.clip(3 * LEVELS[:, None] - [0, 255, 510], 0, 255),
    "inverted blue": 255 - np.outer(LEVELS, [1, 1, 0]),
    "sixteen bands": np.random.default_rng(0).integers(256, size=(16, 3)).repeat(16, axis=0),
    "grey with marks": np.where(LEVELS[:, None] % 9 == 8, [0, 255, 0], LEVELS[:, None]),
}


def test_instruments(data):
    read = {
        path.name: farcut.read(path)
        for path in (data / "instruments").iterdir()
        if path.suffix in (".tif", ".svs")
    }
    assert str(read["test_tiff_Zeiss_SEM_512pix.tif"]) == "512×384, 1 channel, uint8, 0.01165 µm/px"
    assert str(read["test_tiff_Zeiss_SEM_1k.tif"]) == "1024×768, 1 channel, uint8, 2.615 µm/px"
    np.testing.assert_array_equal(
        read["byij_green.tif"].pixels, tifffile.imread(data / "instruments/byij_green.tif")
    )
    assert read["small.svs"].pixels.shape == (16, 16, 3) and "Thumbnail" in str(read["small.svs"])
    assert read["cmu-1-small-region.svs"].spacing == (0.499, 0.499) and read["goes.tif"].spacing is None
    label = farcut.read(data / "instruments/cmu-1-small-region.svs", series="label")
    assert (label.shape, label.spacing) == ((463, 387), None)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".bmp"])
@pytest.mark.parametrize("name", TABLES)
def test_a_display_table_leaves_the_stored_values(tmp_path, name, suffix):
    picture = PIL.Image.fromarray(GREY)
    picture.putpalette(TABLES[name].astype(np.uint8).tobytes())
    picture.save(path := tmp_path / f"x{suffix}")
    np.testing.assert_array_equal(farcut.read(path).pixels, GREY)


@pytest.mark.parametrize("colours", [5, 64, 256, None])
@pytest.mark.parametrize("name", ["coffee", "immunohistochemistry", "retina"])
def test_the_palette_of_a_colour_picture_is_applied(tmp_path, name, colours):
    picture = PIL.Image.fromarray(getattr(skimage.data, name)()[::4, ::4])
    picture = picture.quantize(colours) if colours else picture.convert("P")
    for path in tmp_path / "x.png", tmp_path / "x.tif":
        picture.save(path)
        np.testing.assert_array_equal(farcut.read(path).pixels, picture.convert("RGB"))


def test_a_mask_is_black_where_a_viewer_shows_it_so(run):
    mask = PIL.Image.fromarray((TRUTH == 3) * np.uint8(255))
    mask.putpalette(TABLES["green"][::-1].astype(np.uint8).tobytes())
    mask.save("mask.png")
    PIL.Image.fromarray(RGB).save("x.png")
    assert run("segment x.png -k 2 --mask mask.png -o y.png")[0] == 0
    np.testing.assert_array_equal(farcut.read_labels("y.png") > 0, TRUTH != 3)


def studio_range():
    codes = np.rint(skimage.color.rgb2ycbcr(RGB)).astype(np.uint8)
    references = [number for code in (16, 235, 128, 240, 128, 240) for number in (code, 1)]
    return codes, {"photometric": "ycbcr", "subsampling": (1, 1), "extratags": [(532, 5, 6, references)]}


def cielab():
    lab = np.rint(skimage.color.rgb2lab(RGB) * [2.55, 1, 1]).astype(np.int16)
    return lab.astype(np.uint8), {"photometric": "cielab"}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (YCBCR, {"photometric": "ycbcr", "subsampling": (1, 1), "compression": "lzw"}),
        (YCBCR.transpose(2, 0, 1), {"photometric": "ycbcr", "subsampling": (1, 1), "planarconfig": "separate"}),
        (YCBCR, {"photometric": "rgb", "compression": 33003, "tile": (32, 32)}),
        (RGB, {"photometric": "rgb", "compression": 33005, "tile": (32, 32)}),
        studio_range(),
        cielab(),
    ],
)
def test_other_colour_spaces_become_rgb(tmp_path, monkeypatch, stored, options, stream):
    monkeypatch.setattr(chunks, "LARGE_PIXELS", 0)
    tifffile.imwrite(tmp_path / "x.tif", stored, **options)
    assert (
        np.abs(np.asarray(farcut.read(tmp_path / "x.tif", stream=stream).pixels) - RGB.astype(int)).mean() < 1.5
    )


def test_subsampled_chroma_becomes_rgb(tmp_path):
    rgb = RGB[::2, ::2].repeat(2, axis=0).repeat(2, axis=1)
    codes = YCBCR[::2, ::2][..., [0, 0, 0, 0, 1, 2]]  # each 2 × 2 block: four lumas, Cb and Cr
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "metadata": None}
    tifffile.imwrite(path := tmp_path / "x.tif", np.resize(codes, rgb.shape), **options)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
        file.pages.first.tags["StripByteCounts"].overwrite(codes.size)
    np.testing.assert_allclose(farcut.read(path).pixels, rgb.astype(int), atol=3)


def test_aperio_tiles_that_the_decoder_converts_are_not_converted_twice(tmp_path):
    tile = imagecodecs.jpeg2k_encode(
        YCBCR, codecformat="jp2", colorspace=imagecodecs.JPEG2K.CLRSPC.SYCC, mct=False
    )
    options = {"photometric": "rgb", "compression": 33003, "tile": RGB.shape[:2]}
    tifffile.imwrite(tmp_path / "x.svs", iter([tile]), shape=RGB.shape, dtype="u1", **options)
    np.testing.assert_allclose(farcut.read(tmp_path / "x.svs").pixels, RGB.astype(int), atol=3)


def write_series(path, *images):
    with tifffile.TiffWriter(path) as file:
        for size, (name, pixels) in enumerate(images, 1):
            file.write(pixels, metadata={"Name": name, "PhysicalSizeX": size, "PhysicalSizeY": size})


def test_each_series_can_be_chosen_and_none_is_dropped_unsaid(run, table):
    label = np.zeros((200, 100, 3), np.uint8)
    write_series("s.ome.tif", ("label image", label), ("left", RGB[:, :30]), ("right", RGB))
    with pytest.warns(FarcutWarning, match=r"2 \(right, 64×48\) is read, and not 0 \(label image.* 1 \(left"):
        np.testing.assert_array_equal(farcut.read("s.ome.tif").pixels, RGB)
    for series in 1, "1", "Left":
        image = farcut.read("s.ome.tif", series=series)
        assert (image.shape, image.spacing) == ((48, 30), (2, 2))
    with pytest.raises(FarcutError, match=r"no series 3, only 0 \(label"):
        farcut.read("s.ome.tif", series=3)
    code, _, (warning,) = run("fit s.ome.tif -k 2 -o m")
    assert (code, "--series" in warning) == (0, True)
    assert (
        run("fit s.ome.tif -k 2 --series left -o m")[::2] == run("predict m s.ome.tif -o out")[::2] == (0, [])
    )
    assert run("predict m s.ome.tif --series 2 -o out")[::2] == (0, [])
    assert [farcut.read_labels(f"out/{stem}_labels.tif").shape[1] for stem in ("s", "s-2")] == [30, 64]
    assert [row["image"] for row in table("out/classes.csv")[::2]] == [
        f"s.ome.tif (series {s})" for s in ("left", 2)
    ]
    assert "no series 1" in run("segment x.png --series 1")[2][0]


def test_series_of_one_size_must_be_chosen_or_stacked(tmp_path):
    write_series(path := tmp_path / "s.ome.tif", ("a", STACK[0]), ("b", STACK[1]), ("macro", STACK[2]))
    with pytest.raises(FarcutError, match=r"0 \(a, .* 1 \(b, .*--series.*--axes"):
        farcut.read(path)
    np.testing.assert_array_equal(farcut.read(path, series="b").pixels, STACK[1])
    with pytest.warns(FarcutWarning, match="macro"):
        np.testing.assert_array_equal(farcut.read(path, axes="ZYX").pixels, STACK[:2])


def ome_zarr(group, pixels, axes, *transformations, **more):
    group.create_array("0", data=pixels)
    datasets = [{"path": "0", "coordinateTransformations": transformations}]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": datasets, **more}]


SPACE = [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"]


def test_the_series_of_a_zarr(tmp_path):
    root = zarr.open_group(
        tmp_path / "s.zarr", mode="w", zarr_format=2, attributes={"bioformats2raw.layout": 3}
    )
    for number, name in enumerate(["label image", "tissue"]):
        ome_zarr(root.create_group(str(number)), STACK[number], SPACE, name=name)
    with pytest.warns(FarcutWarning, match="label image"):
        np.testing.assert_array_equal(farcut.read(tmp_path / "s.zarr").pixels, STACK[1])
    np.testing.assert_array_equal(farcut.read(tmp_path / "s.zarr", series=0).pixels, STACK[0])


def test_an_ome_zarr_keeps_its_place_and_its_time(run, table):
    steps = {"type": "scale", "scale": [250, 250]}, {"type": "translation", "translation": [1000, -500]}
    overall = [{"type": "scale", "scale": [2, 2]}, {"type": "translation", "translation": [100, 0]}]
    ome_zarr(zarr.open_group("a.zarr", zarr_format=2), GREY, SPACE, *steps, coordinateTransformations=overall)
    axes = [{"name": "t", "type": "time", "unit": "minute"}, *SPACE]
    ome_zarr(zarr.open_group("t.zarr", zarr_format=2), STACK, axes, {"type": "scale", "scale": [1.5, 250, 250]})
    assert run("segment a.zarr t.zarr -k 3 -o out")[::2] == (0, [])
    scale, shift = zarr.open("out/a_labels.zarr").attrs["multiscales"][0]["datasets"][0][
        "coordinateTransformations"
    ]
    assert (scale["scale"], shift["translation"]) == (pytest.approx([0.5, 0.5]), pytest.approx([2.1, -1]))
    assert [row["seconds"] for row in table("out/classes.csv")[3::3]] == ["0", "90", "180", "270", "360"]
    assert farcut.read_video("out/t_labels.tif").rate == pytest.approx(1 / 90)


@pytest.mark.parametrize("kind", ["tifffile", "planar", "geo", "array"])
@pytest.mark.parametrize(("on", "share"), [(255, 0.08), (1, 0.08), (1, 0.6)])
def test_a_binary_map_is_a_channel(tmp_path, kind, on, share):
    bands = np.dstack([RGB, (np.random.default_rng(0).random(GREY.shape) < share) * np.uint8(on)])
    if kind == "geo":
        geotiff(tmp_path / "x.tif", bands.transpose(2, 0, 1))
    else:
        stored = bands.transpose(2, 0, 1) if kind == "planar" else bands
        tifffile.imwrite(tmp_path / "x.tif", stored, photometric="rgb", planarconfig=1 + (kind == "planar"))
    image = bands if kind == "array" else farcut.read(tmp_path / "x.tif")
    model = farcut.fit(image, 2)
    assert model.n_channels == 4 and model.predict(image).all()


def test_real_alpha_is_a_mask_whose_share_is_printed(run):
    shown = np.zeros(GREY.shape, bool)
    shown[12:24, 24:40] = True
    cut_out = np.dstack([RGB, shown * np.uint8(255)])
    blanked = cut_out * shown[..., None]
    for name in "editor.png", "editor.tif":
        PIL.Image.fromarray(cut_out).save(name)
    tifffile.imwrite("blank.tif", blanked)
    geotiff("geo.tif", blanked.transpose(2, 0, 1))
    for name in "editor.png", "editor.tif", "blank.tif", "geo.tif":
        code, out, _ = run(f"segment {name} -k 2 -o y.tif")
        assert code == 0 and "3 channels" in out and "; 93.8% of the pixels are excluded" in out
        np.testing.assert_array_equal(farcut.read_labels("y.tif") > 0, shown)
        assert farcut.read(name, bands=[1, 2, 3, 4]).mask is None
    np.testing.assert_array_equal(farcut.segment(blanked, 2) > 0, shown)
    assert "excluded" not in run("segment x.png -k 2")[1]


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("held", [1, 5])
@pytest.mark.parametrize("kind", ["ome", "ome with no pages listed", "imagej"])
def test_a_stack_with_missing_planes_is_refused(tmp_path, kind, held, compression):
    about = tifffile.OmeXml()
    about.addimage("u1", (8, 48, 64), (8, 1, 1, 48, 64, 1), axes="ZYX")
    description = "ImageJ=1.53t\nimages=8\nslices=8\n" if kind == "imagej" else about.tostring()
    description = description.replace("<TiffData", "<Other") if "listed" in kind else description
    options = {"description": description, "metadata": None, "compression": compression}
    tifffile.imwrite(tmp_path / "x.tif", STACK[:held], photometric="minisblack", **options)
    with pytest.raises(FarcutError, match="missing"):
        farcut.read(tmp_path / "x.tif", axes="ZYX" if held > 1 and "listed" in kind else None)


def test_planes_that_were_never_written_or_never_described(tmp_path):
    tifffile.imwrite(path := tmp_path / "x.ome.tif", STACK, metadata={"axes": "ZYX"}, compression="zlib")
    description = tifffile.tiffcomment(path)
    tifffile.tiffcomment(path, description.replace('SizeZ="5"', 'SizeZ="3"'))
    with pytest.warns(FarcutWarning, match="3 of its 5 pages"):
        farcut.read(path)
    tifffile.tiffcomment(path, description)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[3].aspage().tags["StripByteCounts"].overwrite(0)
    with pytest.raises(FarcutError, match="missing"):
        farcut.read(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.avi", "mpeg4"),
        ("a.ts", "libx264"),
        ("a.m2ts", "mpeg2video"),
        ("a.mpg", "mpeg2video"),
        ("a.flv", "libx264"),
        ("a.wmv", "wmv2"),
        ("a.ogv", "libvpx"),
    ],
)
def test_a_video_that_is_cut_anywhere_is_refused(tmp_path, name, codec):
    content = encode(path := tmp_path / name, paint(moving_disc(30, 5), 20), codec).read_bytes()
    assert len(list(farcut.read_video(path))) == 30
    with av.open(str(path)) as container:
        starts = sorted({packet.pos for packet in container.demux(video=0) if packet.size and packet.pos})
    start, packet = starts[len(starts) // 2], 192 if "m2ts" in name else 188
    cuts = [len(content) // 2 + 1, (start // packet + 3) * packet]
    # A stream that declares no length and ends between two frames is a whole, shorter one.
    for cut in cuts if name[2:] in ("ts", "m2ts", "mpg") else [*cuts, start, start - 8]:
        path.write_bytes(content[:cut])
        with pytest.raises(FarcutError, match="cut short"):
            farcut.read_video(path)


@pytest.mark.parametrize("suffix", [".png", ".apng", ".gif"])
def test_an_animation_is_a_video(run, suffix):
    truth = moving_disc(6, 9)
    first, *rest = map(PIL.Image.fromarray, paint(truth, 0))
    first.save(f"a{suffix}", save_all=True, append_images=rest, duration=100)
    assert run(f"segment a{suffix} -k 3 -o out")[::2] == (0, [])
    np.testing.assert_array_equal(farcut.read_labels("out/a_labels.tif"), truth)
    with pytest.raises(FarcutError, match=r"animated.*read_video"):
        farcut.read(f"a{suffix}")
    os.truncate(f"a{suffix}", Path(f"a{suffix}").stat().st_size * 3 // 4)
    assert run(f"segment a{suffix} -k 3 -o cut")[0] == 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_shown_as_its_display_matrix_says(tmp_path, turns, mirrored):
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("png", 25, width=64, height=48, pix_fmt="rgb24")
        stream.set_display_rotation(90 * turns, hflip=mirrored)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(RGB, "rgb24")), *stream.encode()])
    (frame,) = farcut.read_video(tmp_path / "a.mov")
    np.testing.assert_array_equal(frame.pixels, np.rot90(RGB, turns)[:, :: -1 if mirrored else 1])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("streamed", [False, True])
def test_latin_1_in_the_name_of_a_geotiff_or_of_its_crs(run, monkeypatch, streamed):
    monkeypatch.setattr(chunks, "LARGE_PIXELS", 0 if streamed else 10**9)
    crs = rasterio.CRS.from_proj4("+proj=tmerc +lon_0=11.3 +ellps=bessel").to_wkt().replace("unknown", "Hxhe")
    content, name = Path(geotiff("plain.tif", GREY[None], crs)).read_bytes(), os.fsdecode(b"h\xf6he")
    Path(f"{name}.tif").write_bytes(content)
    Path("crs.tif").write_bytes(content.replace(b"Hxhe", b"H\xf6he"))
    assert run(f"segment plain.tif {name}.tif crs.tif -k 3 --geojson -o {name}")[::2] == (0, [])
    plain, *others = (farcut.read(f"{name}/{stem}_labels.tif") for stem in ("plain", name, "crs"))
    for other in others:
        np.testing.assert_array_equal(other.pixels, plain.pixels)
        assert other.georeference.transform == plain.georeference.transform and other.spacing == (30, 30)
    assert run(f"segment {name}.tif -k 2 -o {name}")[::2] == (0, [])


@pytest.mark.parametrize("method", ["auto", "paper-large", "wgks"])
@pytest.mark.parametrize(("dtype", "unit"), [("f4", 1e-42), ("f8", 1e-320)])
def test_subnormal_numbers_are_numbers(method, dtype, unit):
    image = (paint(shapes()) * unit).astype(dtype)
    assert np.mean(farcut.segment(image, 3, method=method) != shapes()) < 0.01
    assert np.mean(farcut.segment((micrograph(phases(0), 0) / 100 * unit).astype(dtype), 3) != phases(0)) < 0.02


def test_a_geotiffs_rpcs_scales_and_offsets_carry_over(run, table):
    terms = {f"{a}_{b}_coeff": [1.0, *np.arange(19) / 64] for a in ("line", "samp") for b in ("num", "den")}
    ranges = {f"{a}_{b}": 24.0 for a in ("height", "lat", "long", "line", "samp") for b in ("off", "scale")}
    with rasterio.open("s.tif", "w", "GTiff", 64, 48, 3, dtype="uint8", rpcs=RPC(**terms, **ranges)) as file:
        file.write(RGB.transpose(2, 0, 1))
        file.scales, file.offsets = (0.5, 1, 0.01), (0, 0, -3)
    assert run("segment s.tif -k 3 --bands 3,1 --geojson -o out")[::2] == (0, [])
    with rasterio.open("s.tif") as source, rasterio.open("out/s_labels.tif") as labels:
        assert labels.rpcs == source.rpcs and labels.scales == (1,)
        own = RGB[labels.read(1) == 2].mean(axis=0)
    row = table("out/classes.csv")[1]
    assert [float(row["mean_1"]), float(row["mean_3"])] == pytest.approx([own[0] / 2, own[2] / 100 - 3])


@pytest.mark.parametrize(("stored", "mean"), [(np.uint16(32778), 10), (np.int16(10), 10)])
def test_means_follow_imagejs_calibration(tmp_path, stored, mean):
    description = "ImageJ=1.53t\ncf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value\n"
    tifffile.imwrite(tmp_path / "x.tif", np.full((4, 4), stored), description=description, metadata=None)
    assert farcut.measure(farcut.read(tmp_path / "x.tif"), np.ones((4, 4), int))[0]["mean_1"] == mean


@pytest.mark.parametrize("largest", [3, 300, 70_000])
@pytest.mark.parametrize("unit", ["µm", None])
def test_imagej_and_ome_readers_find_the_step_between_slices(tmp_path, unit, largest):
    labels = np.linspace(0, largest, 3 * 48 * 64).astype(int).reshape(3, 48, 64)
    farcut.write_labels(
        path := tmp_path / "y.tif", labels, farcut.Image(labels, spacing=(2, 0.5, 0.25), unit=unit)
    )
    with tifffile.TiffFile(path) as file:
        assert (file.imagej_metadata["slices"], file.imagej_metadata["spacing"]) == (3, 2)
        assert ('PhysicalSizeZ="2' in file.ome_metadata) == bool(unit)
    assert (farcut.read(path).spacing, farcut.read(path).unit) == ((2, 0.5, 0.25), unit)
    assert (farcut.read_labels(path) == labels).all()
