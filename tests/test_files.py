"""Files read as the plain picture would, and labels come back as they were written."""

import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile

import farcut
from farcut import write_labels
from farcut.io.drafts import replacing
from scenes import hole, paint, shapes

RGB = paint(shapes(48, 64))
GREY = RGB[..., 1]
CMYK = np.dstack([255 - RGB, np.zeros_like(GREY)])
RAMP = np.arange(256, dtype=np.uint16)


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (RGB, {"compression": "lzw", "tile": (16, 16)}, RGB),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
        (RGB.transpose(2, 0, 1), {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}}, RGB),
        (CMYK, {"photometric": "separated"}, RGB),
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (GREY > 99, {"photometric": "miniswhite"}, GREY <= 99),
        (255 - GREY, {"colormap": np.tile(257 * RAMP[::-1], (3, 1))}, GREY),
        (GREY * np.uint16(200), {"byteorder": ">"}, GREY * np.uint16(200)),
    ],
)
def test_tiff_forms(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "é x.TIF", stored, **options)
    np.testing.assert_array_equal(farcut.read(tmp_path / "é x.TIF").pixels, expected)


def test_16_bit_colour_png_keeps_its_depth(tmp_path):
    halves = np.minimum(shapes(), 2)
    pixels = np.repeat(3900 + 200 * halves[..., None], 3, axis=2).astype(np.uint16)
    (tmp_path / "x.png").write_bytes(imagecodecs.png_encode(pixels))
    image = farcut.read(tmp_path / "x.png")
    np.testing.assert_array_equal(image.pixels, pixels)
    np.testing.assert_array_equal(farcut.segment(image, 2), halves)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_upright(tmp_path, orientation, suffix):
    exif, path = PIL.Image.Exif(), tmp_path / f"x{suffix}"
    exif[274] = orientation
    PIL.Image.fromarray(RGB).save(path, exif=exif)
    with PIL.Image.open(path) as picture:
        np.testing.assert_array_equal(farcut.read(path).pixels, PIL.ImageOps.exif_transpose(picture))


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "x.png"), ("P", "x.gif"), ("CMYK", "x.jpg"), ("RGB", "x.bmp")]
)
def test_bitmap_forms(tmp_path, mode, name):
    flat = paint(shapes(), noise=0)
    picture = PIL.Image.fromarray(flat).convert(mode, palette=PIL.Image.Palette.ADAPTIVE)
    picture.save(tmp_path / name, quality=100)
    np.testing.assert_allclose(farcut.read(tmp_path / name).pixels, flat.astype(int), atol=2)


def test_transparency_and_nodata_are_masks(tmp_path):
    mask = hole(GREY.shape)
    rgba, bands = np.dstack([RGB, mask * np.uint8(200)]), RGB.astype(np.int16)
    bands[~mask, 1] = -9999
    PIL.Image.fromarray(rgba).save(tmp_path / "alpha.png")
    PIL.Image.fromarray(np.maximum(GREY, 1) * mask).save(tmp_path / "key.png", transparency=0)
    tifffile.imwrite(tmp_path / "alpha.tif", rgba, extrasamples=["unassalpha"])
    tifffile.imwrite(tmp_path / "nodata.tif", bands, photometric="rgb", extratags=[(42113, "s", 0, "-9999")])
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(farcut.read(path).mask, mask)


def test_metadata_decides_the_axes(tmp_path):
    stack, path = np.stack([GREY] * 3), tmp_path / "x.tif"
    tifffile.imwrite(path, stack, photometric="minisblack")
    with pytest.raises(farcut.FarcutError, match="--axes"):
        farcut.read(path)
    assert farcut.read(path, axes="CYX").pixels.shape == (48, 64, 3)
    tifffile.imwrite(
        path, stack, imagej=True, resolution=(4, 2), metadata={"axes": "ZYX", "spacing": 3, "unit": "um"}
    )
    image = farcut.read(path)
    assert (image.pixels.shape, image.channel_axis, image.spacing) == ((3, 48, 64), None, (3, 0.5, 0.25))
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5, "PhysicalSizeZ": 3}
    tifffile.imwrite(path, stack, ome=True, photometric="minisblack", metadata={"axes": "ZYX", **sizes})
    assert farcut.read(path).spacing == (3, 0.5, 0.25)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("kept", [0, 1, 20, 700])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    PIL.Image.fromarray(RGB).save(path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(farcut.FarcutError, match=f"cut{suffix}: "):
        farcut.read(path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".bmp"])
def test_pillows_size_limit_neither_applies_nor_changes(tmp_path, monkeypatch, suffix):
    PIL.Image.fromarray(RGB).save(path := tmp_path / f"x{suffix}")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 100)
    assert farcut.read(path).pixels.shape == RGB.shape
    assert PIL.Image.MAX_IMAGE_PIXELS == 100


def test_a_huge_header_is_refused(tmp_path):
    png = bytearray(imagecodecs.png_encode(GREY.copy()))
    png[16:24] = struct.pack(">II", 100_000, 100_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "x.png").write_bytes(png)
    with pytest.raises(farcut.FarcutError, match=r"100000×100000.* limit"):
        farcut.read(tmp_path / "x.png")


@pytest.mark.parametrize(
    ("largest", "suffix"), [(5, ".png"), (300, ".png"), (5, ".tif"), (300, ".tif"), (70_000, ".tif")]
)
def test_labels_keep_their_integers(tmp_path, largest, suffix):
    labels = np.linspace(0, largest, 600).astype(np.uint32).reshape(20, 30)
    write_labels(path := tmp_path / f"x{suffix}", labels)
    with PIL.Image.open(path) as picture:
        np.testing.assert_array_equal(picture, labels)
        assert (picture.mode == "P") == (largest < 256)


def test_labels_never_wrap(tmp_path):
    with pytest.raises(farcut.FarcutError, match="70000 labels"):
        write_labels(tmp_path / "x.png", np.full((2, 2), 70_000, np.uint32))


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "x.png").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_png_suite_reads_as_pillow_shows_it(data):
    for path in (data / "formats/pngsuite").glob("*.png"):
        image = farcut.read(path)
        if image.pixels.dtype == np.uint8 and "0g0" not in path.name:
            with PIL.Image.open(path) as picture:
                rgba = np.asarray(picture.convert("RGBA"))
            assert (np.atleast_3d(image.pixels) == rgba[..., :3]).all(), path
            assert ((True if image.mask is None else image.mask) == (rgba[..., 3] > 0)).all(), path
