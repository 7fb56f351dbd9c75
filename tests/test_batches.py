"""Many files in one command."""

import gc
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

import farcut
from farcut.cli import inputs
from farcut.images.raster import Raster
from scenes import hole, paint, shapes

TRUTH = shapes()
IMAGE = paint(TRUTH)


def labels(path):
    return farcut.read_labels(path)


def test_each_fits_every_file_by_itself(run, table):
    other = paint(np.maximum(TRUTH, 2))[..., 1]
    PIL.Image.fromarray(other).save("y.png")
    assert run("segment x.png y.png -k 2 --each -o out")[0] == 0
    np.testing.assert_array_equal(labels("out/x_labels.png"), farcut.segment(IMAGE, 2))
    np.testing.assert_array_equal(labels("out/y_labels.png"), farcut.segment(other, 2))
    assert [bool(row["mean_3"]) for row in table("out/classes.csv")] == [True, True, False, False]


@pytest.mark.parametrize(("odd", "message"), [(IMAGE[..., 0], "1 channel"), (IMAGE * np.uint16(257), "uint16")])
def test_a_file_of_another_kind_is_named_and_the_rest_finish(run, table, odd, message):
    tifffile.imwrite("a.tif", odd)
    shutil.copy("x.png", "y.png")
    assert run("fit x.png -k 3 -o m")[0] == 0
    for command in "segment -k 3", "predict m":
        code, _, err = run(f"{command} a.tif x.png y.png -o out")
        assert (code, len(err)) == (1, 1)
        assert "a.tif" in err[0]
        assert ("3 channels" if "channel" in message else message) in err[0]
        assert {row["image"] for row in table("out/classes.csv")} == {"x.png", "y.png"}


def test_a_folder_can_take_its_own_results_twice(run, table):
    PIL.Image.fromarray(hole(TRUTH.shape)).save("mask.png")
    for name in "notes.txt", "._x.png":
        Path(name).write_text("no image")
    for _ in range(2):
        assert run("segment . -k 3 -o . --mask mask.png --confidence")[::2] == (0, [])
        assert {row["image"] for row in table("classes.csv")} == {"x.png"}


def test_results_with_one_stem_do_not_overwrite_each_other(run):
    names = ["a/x.png", "b/x.png", "a/X.tif", "a/x-2.png"]
    for width, name in enumerate(names, 90):
        Path(name).parent.mkdir(exist_ok=True)
        PIL.Image.fromarray(IMAGE[:, :width]).save(name)
    assert run("segment a b -k 3 -o out")[0] == 0
    assert sorted(labels(path).shape[1] for path in Path("out").glob("*_labels.png")) == [90, 91, 92, 93]


def test_classes_that_only_tell_files_apart_get_a_hint(run):
    for name, level in {"a": 60, "b": 160}.items():
        tifffile.imwrite(f"{name}.tif", IMAGE[..., 1] // 8 + np.uint8(level))
    code, _, (warning,) = run("segment a.tif b.tif -k 2")
    assert (code, "--match-brightness" in warning) == (0, True)
    assert run("segment a.tif b.tif -k 2 --match-brightness")[::2] == (0, [])
    np.testing.assert_array_equal(labels("farcut-out/a_labels.png"), labels("farcut-out/b_labels.png"))


def test_a_folder_of_masks(run):
    Path("masks").mkdir()
    PIL.Image.fromarray(hole(TRUTH.shape)).save("masks/x_mask.png")
    shutil.copy("x.png", "y.png")
    code, _, err = run("segment x.png y.png -k 3 --mask masks -o out")
    assert (code, len(err)) == (1, 1)
    assert "0 masks named y" in err[0]
    np.testing.assert_array_equal(labels("out/x_labels.png") > 0, hole(TRUTH.shape))


def test_a_mask_and_a_spacing_at_full_resolution_suit_any_level(run, table):
    with tifffile.TiffWriter("p.ome.tif") as file:
        file.write(IMAGE, subifds=1)
        file.write(IMAGE[::2, ::2], subfiletype=1)
    PIL.Image.fromarray(TRUTH != 1).save("mask.png")
    assert run("segment p.ome.tif -k 2 --level 1 --mask mask.png --banner 10 --spacing 500nm -o out")[0] == 0
    np.testing.assert_array_equal(
        labels("out/p_labels.tif") > 0, (TRUTH != 1)[1::2, 1::2] & (np.arange(48) < 43)[:, None]
    )
    assert all(row["area"] == row["pixels"] for row in table("out/classes.csv"))


def test_predict_reads_as_fit_did_and_misses_its_mask(run):
    PIL.Image.fromarray(hole(TRUTH.shape)).save("mask.png")
    assert run("fit x.png -k 3 --bands 3,1 --banner 6 --mask mask.png -o m")[0] == 0
    code, out, err = run("predict m x.png -o y.png")
    assert (code, len(err)) == (0, 1)
    assert "--mask mask.png" in err[0]
    assert "2 channels" in out
    assert farcut.metrics.error(labels("y.png"), TRUTH * (np.arange(96) < 90)[:, None]) < 0.005
    run("predict m x.png --banner 0 -o y.png")
    assert labels("y.png").all()


@pytest.mark.parametrize("name", ["=1+1.png", '-é ü,"x".PNG', "@細胞.png", os.fsdecode(b"+\xe9.png")])
@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_names_stay_text(run, table, name):
    Path("in").mkdir()
    shutil.copy("x.png", name)
    assert run("fit x.png -k 3 -o m")[0] == run("classes m '=<b>&=1' 腫瘍=2 -o n")[0] == 0
    assert run(f"predict n -o out -- '{name}'")[::2] == (0, [])
    rows = table("out/classes.csv")
    assert rows[0]["image"] == "'" + name.encode(errors="backslashreplace").decode()
    assert [row["name"] for row in rows] == ["'=<b>&", "腫瘍", "class 3"]
    assert "1: =&lt;b&gt;&amp;" in Path(f"out/{name[:-4]}_legend.svg").read_text("utf-8")


def test_many_regions_get_a_wider_file(run, table):
    rows, columns = np.indices((540, 540)) // 2
    PIL.Image.fromarray((rows + columns) % 2 == 1).save("check.png")
    assert run("segment check.png -k 2 --regions -o out")[0] == 0
    assert labels("out/check_labels.tif").max() == len(table("out/check_regions.csv")) == 72_900
    assert [row["fraction"] for row in table("out/classes.csv")] == ["0.5", "0.5"]


def test_only_one_image_is_held_at_a_time(run, monkeypatch):
    for number in range(6):
        PIL.Image.fromarray(paint(shapes(600, 701), seed=number)).save(f"{number}.tif")
    held, read = [], inputs.read
    gc.collect()

    def counting(*arguments, **options):
        images = [each for each in gc.get_objects() if type(each) in (farcut.Image, Raster)]
        held.append(len({each.pixels.ctypes.data for each in images if each.pixels.shape[:2] == (600, 701)}))
        return read(*arguments, **options)

    monkeypatch.setattr(inputs, "read", counting)
    assert run(f"segment {' '.join(f'{number}.tif' for number in range(6))} -k 3")[0] == 0
    assert len(held) >= 12
    assert not any(held)
