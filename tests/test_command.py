"""The command, as a user runs it."""

import contextlib
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

import farcut
from farcut.cli.demo import mosaic
from farcut.metrics import error
from scenes import COLOURS, hole, paint, shapes

IMAGE = paint(shapes())


def pixels(path, mode=None):
    with PIL.Image.open(path) as picture:
        return np.asarray(picture.convert(mode) if mode else picture)


def test_segment_writes_labels_and_pictures(run):
    code, out, err = run("segment x.png -k 3")
    assert (code, err) == (0, [])
    assert "128×96, 3 channels, uint8" in out
    assert "classes: 3\nfeatures: colour 1.00\nscale: " in out
    labels = pixels("farcut-out/x_labels.png")
    np.testing.assert_array_equal(labels, farcut.segment(IMAGE, 3))
    np.testing.assert_allclose(pixels("farcut-out/x_mean.png", "RGB"), COLOURS[labels - 1], atol=3)
    overlay, colours = pixels("farcut-out/x_overlay.jpg"), pixels("farcut-out/x_labels.png", "RGB")
    np.testing.assert_allclose(overlay[:10, 63].mean(axis=0), colours[0, 63], atol=15)
    tinted = 11 / 16 * IMAGE[:10, :50] + 5 / 16 * colours[0, 0]
    np.testing.assert_allclose(overlay[:10, :50].mean(axis=(0, 1)), tinted.mean(axis=(0, 1)), atol=2)


def test_options_reach_the_method(run):
    mask = hole((96, 128))
    PIL.Image.fromarray(mask).save("mask.png")
    flags = "--features patches,sift --words 20 --patch-size 5 --sift-bin 2 --sigma 2 --alpha 3 --exact"
    code, out, _ = run(f"segment x.png -k 4 -o one.tif --mask mask.png --seed 5 --method paper-large {flags}")
    assert code == 0
    assert "eigenvalues: 1.00000" in out
    method = farcut.FullRange(
        features=["patches", "sift"], n_words=20, patch_size=5, sift_bin=2, sigma=2, alpha=3, exact=True
    )
    np.testing.assert_array_equal(
        tifffile.imread("one.tif"), farcut.segment(IMAGE, 4, method=method, mask=mask, rng=5)
    )


def test_a_mask_may_be_a_jpeg(run):
    PIL.Image.fromarray((shapes() != 3) * np.uint8(255)).save("mask.jpg")
    assert run("segment x.png -k 2 --mask mask.jpg -o y.png")[0] == 0
    np.testing.assert_array_equal(pixels("y.png") > 0, shapes() != 3)


def test_a_range_of_k_gets_a_contact_sheet(run):
    code, out, _ = run("segment x.png -k 2..4 --scale 2")
    assert code == 0
    assert out.count("separation") == out.count("scale: 2 px") == 3
    for k in range(2, 5):
        np.testing.assert_array_equal(
            pixels(f"farcut-out/x_k{k}_labels.png"), farcut.segment(IMAGE, k, scale=2)
        )
    sheet = pixels("farcut-out/x_sheet.jpg")
    quarters = [part for half in np.vsplit(sheet, 2) for part in np.hsplit(half, 2)]
    assert all(np.abs(a - b.astype(int)).mean() > 2 for a, b in itertools.combinations(quarters, 2))


def test_confidence_on_request(run):
    assert run("segment x.png --confidence -o y.png")[0] == 0
    np.testing.assert_allclose(
        pixels("y_confidence.png") / 255, farcut.fit(IMAGE).confidence(IMAGE), atol=0.002
    )


def test_a_volume(run):
    volume = np.stack([IMAGE[..., 1] * np.uint16(100)] * 5)
    tifffile.imwrite("v.tif", volume)
    assert run("segment v.tif -k 3 --axes ZYX --spacing 4x5x50nm -o w.tif")[0] == 0
    assert farcut.read("w.tif").spacing == (0.05, 0.005, 0.004)
    assert run("segment v.tif -k 3 --axes ZYX")[0] == 0
    np.testing.assert_array_equal(
        tifffile.imread("farcut-out/v_labels.tif"), farcut.segment(volume, 3, channel_axis=None)
    )
    assert pixels("farcut-out/v_overlay.jpg").shape == IMAGE.shape


def test_a_batch_shares_classes_and_survives_a_broken_file(run):
    Path("a").mkdir()
    PIL.Image.fromarray(paint(np.full((50, 60), 3))).save("a/x.png")
    Path("broken.png").write_text("no image")
    code, _, err = run("segment x.png broken.png a/x.png -k 3 -o out")
    assert (code, len(err)) == (1, 1)
    assert "broken.png" in err[0]
    assert np.mean(pixels("out/x_labels.png") != shapes()) < 0.02
    assert (pixels("out/x-2_labels.png") == 3).all()


def test_a_warning_is_one_line(run):
    PIL.Image.fromarray(paint(shapes(), noise=0)).save("x.png")
    code, _, err = run("segment x.png -k 5")
    assert (code, err) == (0, ["farcut: warning: 5 classes were asked for, but the image holds only 3"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment missing.png -k 3", "missing.png: No such file"),
        ("segment x.png --level 1", "no level 1, only 0 (128×96)"),
        ("segment x.png --bands 2,4", "from 1 to 3, not 4"),
        ("segment x.png --bands red", "'red'"),
        ("segment x.png --banner 96", "no valid pixel"),
        ("segment x.png --spacing 1,5um", "decimal point"),
        ("segment x.png --spacing 2", "unit"),
        ("segment x.png --spacing 1x1x1um", "3 sizes"),
        ("segment x.png --min-area 5", "--spacing"),
        ("segment x.png --min-area 5 --min-size 5", "not both"),
        ("fit x.png -o x.png", "is an input"),
        ("fit x.png -o y.tif", "model.farcut"),
        ("fit x.png -k 2..4 -o m", "one k"),
        ("fit x.png -k 2 --method paper-large --exact -o m", "use segment"),
        ("predict x.png x.png", "not a farcut model"),
        ("predict m.farcut x.png", "No such file"),
        ("segment x.png --method paper-large", "-k"),
        ("segment x.png -k 5..2", "counts up"),
        ("segment x.png -k 0..2", "255, not 0"),
        ("segment x.png -k 2..3 -o y.png", "2 results"),
        ("segment x.png --scale 0", "scale"),
        ("segment x.png --method wgks --scale 3", "is for auto"),
        ("segment x.png -k 0", "255, not 0"),
        ("segment x.png -k three", "-k"),
        ("segment x.png -k 3 --method best", "paper-large"),
        ("segment x.png -k 3 --method paper-large --sigma -1", "sigma"),
        ("segment x.png -k 3 --colour", "--colour"),
        ("segment x.png -k 3 --mask missing.png", "missing.png"),
        ("segment x.png -k 3 -o y.jpg", "lossless"),
        ("segment x.png -k 3 -o ./x.png", "is an input"),
        ("segment x.png -k 3 -o x.png/out", "cannot make"),
        ("segment x.png y.png -k 3 --method paper-large --exact", "one input"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    code, _, err = run(line)
    assert code
    assert len(err) == 1
    assert message in err[0]
    assert list(Path().iterdir()) == [Path("x.png")]
    np.testing.assert_array_equal(pixels("x.png"), IMAGE)


def test_demo(run):
    code, out, _ = run("demo")
    assert code == 0
    assert str(Path("farcut-demo").resolve()) in out
    assert error(pixels("farcut-demo/mosaic_labels.png"), mosaic()[1]) < 0.08


def test_help_loads_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "farcut", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "segment" in result.stdout
    assert not {"numpy", "numba", "scipy"} & set(result.stderr.split())


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(run):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "farcut", "segment", "x.png", "-k", "3"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other side has closed
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"Labelling" in shown


def test_typer_fetches_the_arguments_so_that_it_expands_them_on_windows(run, monkeypatch):
    given = []
    monkeypatch.setattr("farcut.cli.commands.app", lambda arguments, **_: given.append(arguments))
    run("segment *.tif")
    run("")
    assert given == [None, ["--help"]]
