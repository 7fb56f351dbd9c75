"""The arrays that users bring, and the right result for each."""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import threadpoolctl

import farcut
from farcut import FarcutError, FarcutWarning
from farcut.metrics import error
from scenes import hole, paint, shapes, weave

TRUTH = shapes()
IMAGE = paint(TRUTH)
METHODS = ["auto", "paper-large", "paper-texture", "paper-natural"]


def read_only(image):
    view = image.view()
    view.flags.writeable = False
    return view


def with_hot_pixel(image):
    hot = image.astype(np.uint16)
    hot[40, 50] = 65535
    return hot


FORMS = {
    "float 0-1": lambda x: x / 255,
    "float32 0-255": lambda x: x.astype(np.float32),
    "12-bit": lambda x: x.astype(np.uint16) * 16,
    "int16": lambda x: x.astype(np.int16) * 250 - 32000,
    "float16": lambda x: (x / 255).astype(np.float16),
    "big-endian": lambda x: x.astype(">u2"),
    "large offset": lambda x: x + 1e12,
    "tiny": lambda x: x * 1e-20,
    "Fortran order": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "read-only": read_only,
    "hot pixel": with_hot_pixel,
    "opaque alpha": lambda x: np.dstack([x, np.full(x.shape[:2], 255, np.uint8)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_values_changes_nothing(form):
    photo = skimage.data.coffee()[::2, ::2]
    image = FORMS[form](photo)
    before = image.copy()
    changed = np.mean(farcut.segment(image, 4) != farcut.segment(photo, 4))
    assert changed <= ({"float16": 0.05, "hot pixel": 0.01}.get(form, 0.001))
    np.testing.assert_array_equal(image, before)


def test_every_informative_band_counts():
    bands = np.random.default_rng(0).normal(0, 0.15, (*TRUTH.shape, 20))
    bands[..., 3] += TRUTH == 1
    bands[..., 11] += TRUTH == 2
    bands[..., 7] = 5
    bands *= 10.0 ** np.linspace(-4, 6, 20)
    assert error(farcut.segment(bands, 3, channel_axis=-1), TRUTH) < 0.02


def test_channels_may_come_first():
    np.testing.assert_array_equal(
        farcut.segment(IMAGE.transpose(2, 0, 1), 3, channel_axis=0), farcut.segment(IMAGE, 3)
    )


@pytest.mark.parametrize("method", [*METHODS, farcut.FullRange(exact=True)], ids=[*METHODS, "exact"])
def test_what_a_hole_holds_does_not_matter(method):
    truth = shapes(192, 256) if method == "paper-texture" else TRUTH
    image, mask = (weave if method == "paper-texture" else paint)(truth).astype(float), hole(truth.shape)
    results = []
    for filling in (0, np.nan, np.inf, 1e30):
        image[~mask] = filling
        results.append(farcut.segment(image, 3, method=method, mask=mask))
    assert all(np.array_equal(labels, results[0]) for labels in results)
    np.testing.assert_array_equal(results[0] > 0, mask)
    assert error(results[0], truth, mask=mask) < 0.04


def test_every_way_to_exclude_pixels_is_a_mask():
    mask = hole(TRUTH.shape)
    expected = farcut.segment(IMAGE, 3, mask=mask)
    in_one_band = ~mask[..., None] & np.array([False, True, False])
    for image in (
        np.where(in_one_band, np.nan, IMAGE),
        np.where(in_one_band, -np.inf, IMAGE),
        np.ma.masked_array(IMAGE, in_one_band),
        np.dstack([IMAGE, mask * np.uint8(255)]),
        farcut.Image(IMAGE, -1, mask),
    ):
        np.testing.assert_array_equal(farcut.segment(image, 3), expected)


def test_infrared_is_data():
    image = np.dstack([paint(np.ones_like(TRUTH)), IMAGE[..., 1]])
    results = [farcut.segment(image, 3, rng=seed) for seed in range(5)]
    assert np.min(results) == 1
    assert np.median([error(labels, TRUTH) for labels in results]) < 0.03


@pytest.mark.parametrize("exact", [False, True])
def test_islands_a_lone_pixel_and_nothing(exact):
    method, mask = farcut.FullRange(exact=exact), np.zeros(TRUTH.shape, bool)
    with pytest.raises(FarcutError, match="no valid pixel"):
        farcut.segment(IMAGE, 2, mask=mask, method=method)
    mask[50, 3] = True
    with pytest.warns(FarcutWarning):
        np.testing.assert_array_equal(farcut.segment(IMAGE, 2, mask=mask, method=method), mask)
    mask[:20, :20] = mask[-20:, :20] = mask[:20, -20:] = True
    np.testing.assert_array_equal(farcut.segment(IMAGE, 2, mask=mask, method=method), TRUTH * mask)


def test_a_lone_pixel_in_an_image_larger_than_the_sample():
    mask, method = np.zeros(TRUTH.shape, bool), farcut.FullRange(sample_pixels=4096)
    with pytest.raises(FarcutError, match="no valid pixel"):
        farcut.segment(IMAGE, 1, mask=mask, method=method)
    mask[50, 4] = True
    np.testing.assert_array_equal(farcut.segment(IMAGE, 1, mask=mask, method=method), mask)


ODD = {
    "constant": np.full((20, 30), 7),
    "checkerboard": np.indices((20, 30)).sum(axis=0) % 2,
    "1×1": np.ones((1, 1)),
    "1×N": np.random.default_rng(0).random((1, 300)),
    "N×1": np.random.default_rng(0).random((300, 1)),
    "2×3": np.arange(6).reshape(2, 3),
    "noise": np.random.default_rng(0).random((20, 30, 3)),
}


@pytest.mark.filterwarnings("ignore::farcut.FarcutWarning")
@pytest.mark.parametrize("method", [*METHODS, farcut.FullRange(exact=True)], ids=[*METHODS, "exact"])
@pytest.mark.parametrize("name", ODD)
def test_odd_images(name, method):
    image = ODD[name]
    for k in range(1, 17) if method == "auto" else (1, 2, 16):
        labels = farcut.segment(image, k, method=method)
        assert labels.shape == image.shape[:2]
        assert labels.dtype.kind == "u"
        assert labels.max() <= min(k, len(np.unique(image)))
        np.testing.assert_array_equal(np.unique(labels), np.arange(labels.max()) + 1)


@pytest.mark.parametrize("method", [*METHODS, farcut.FullRange(exact=True)], ids=[*METHODS, "exact"])
def test_flat_colours_are_never_split(method):
    with pytest.warns(FarcutWarning, match="5 classes .* only 3"):
        np.testing.assert_array_equal(farcut.segment(paint(TRUTH, noise=0), 5, method=method), TRUTH)


def test_textures_drawn_in_two_values_are_still_textures():
    truth = np.minimum(shapes(200, 200), 2)
    assert error(farcut.segment(weave(truth, noise=0) > 128, 2), truth) < 0.05


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("noise", [0, 12])
def test_a_small_odd_patch_gets_its_class(seed, noise):
    truth = shapes(1000, 1200)
    row, column = np.random.default_rng(seed).integers(900, size=2)
    truth[row : row + 60, column : column + 60] = 4
    # A sample of a thirtieth of the image, as the default is of 125 MP.
    labels = farcut.segment(paint(truth, noise), 4, method=farcut.FullRange(sample_pixels=40_000), rng=seed)
    assert np.mean(labels[truth == 4] == 4) > 0.9
    assert np.mean(labels != truth) < 0.005


@pytest.mark.parametrize("render", [paint, weave])
def test_class_numbers_do_not_depend_on_the_seed(render):
    first, *others = (farcut.segment(render(shapes(192, 256)), 3, rng=seed) for seed in range(6))
    assert all(np.mean(labels != first) < 0.05 for labels in others)


def digest():
    image = skimage.data.coffee()
    results = [
        farcut.segment(image, 6, method=m)
        for m in ("auto", "paper-texture", farcut.FullRange(sample_pixels=2**16))
    ]
    return hashlib.sha256(np.array(results).tobytes()).hexdigest()


def run_python(code, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True, timeout=300
    ).stdout


def test_labels_are_the_same_however_they_are_computed():
    pools = threadpoolctl.threadpool_info()
    expected = digest()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: digest(), range(4))) == {expected}
    assert threadpoolctl.threadpool_info() == pools
    for n in "12":
        code = "from test_arrays import digest; print(digest())"
        assert run_python(code, NUMBA_NUM_THREADS=n, OPENBLAS_NUM_THREADS=n).strip() == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_the_same_labels():
    code = (
        "import multiprocessing; from test_arrays import digest\n"
        "print(digest(), multiprocessing.get_context('fork').Pool(1).apply(digest))"
    )
    parent, child = run_python(code).split()
    assert parent == child


def test_it_runs_with_no_folder_for_compiled_code(tmp_path):
    code = (
        "import numba.core.caching as c; c.CacheImpl._locator_classes = []\n"
        "import farcut, scenes; print(farcut.segment(scenes.paint(scenes.shapes()), 3).max())"
    )
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["3"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("jointly", [False, True])
@pytest.mark.parametrize("render", [paint, weave])
def test_classes_keep_their_numbers_across_frames(render, jointly):
    truth = shapes(192, 256)
    frames = [
        render(each, seed=i) for i, each in enumerate([truth, np.minimum(truth, 2), np.full_like(truth, 3)])
    ]
    errors, strays = [], []
    for seed in range(3):
        abc, ab, c = map(farcut.fit(frames if jointly else frames[0], 3, rng=seed).predict, frames)
        errors.append(error(abc, truth))
        strays.append(max(np.mean(ab == abc[96, 128]), np.mean(c != abc[96, 128])))
    assert np.mean(errors) < 0.03
    assert np.mean(strays) < 0.005


def test_a_list_may_have_a_mask_for_each_image():
    masks = [TRUTH != 3, TRUTH[:50] == 1]
    model = farcut.fit([IMAGE, IMAGE[:50]], 2, mask=masks)
    assert np.mean(model.predict(IMAGE, mask=masks[0]) != TRUTH * masks[0]) < 0.005


def test_distances_follow_spacing():
    """Thin layers are one texture if they are close together, and two classes if they are far apart."""
    rng = np.random.default_rng(0)
    layers = np.broadcast_to((np.arange(24) % 2)[:, None, None], (24, 32, 32))
    volume = layers + 0.5 * (np.arange(32) >= 16) + rng.normal(0, 0.05, layers.shape)
    options = {"method": farcut.FullRange(features="intensities", n_words=20), "channel_axis": None}
    assert error(farcut.segment(volume, 2, spacing=(50, 1, 1), **options), layers) == 0
    assert error(farcut.segment(volume, 2, **options), layers) > 0.4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: farcut.fit(IMAGE, 3).predict(IMAGE[..., 0]), "3 channels.* 1"),
        (lambda: farcut.fit(IMAGE, 3).predict(IMAGE[None], channel_axis=-1), "2-D.* 3-D"),
        (lambda: farcut.fit([IMAGE, IMAGE[..., 0]], 3), "1 channels.* 3 channels"),
        (lambda: farcut.fit([IMAGE] * 3, 3, mask=[TRUTH > 1] * 2), "3 images.* 2 masks"),
        (lambda: farcut.fit([], 3), "empty"),
        (lambda: farcut.segment(IMAGE, 0), "255, not 0"),
        (lambda: farcut.segment(IMAGE, 256), "255, not 256"),
        (lambda: farcut.segment(IMAGE, 2.5), "whole number"),
        (lambda: farcut.segment(IMAGE, 3, mask=np.ones((5, 6), bool)), r"\(5, 6\).* \(96, 128\)"),
        (lambda: farcut.segment(np.ones((9, 9, 9)), 3), "channel_axis"),
        (lambda: farcut.segment(IMAGE, 3, channel_axis=3), "channel_axis"),
        (lambda: farcut.segment(IMAGE, 3, spacing=(1, 0)), "spacing"),
        (lambda: farcut.segment(IMAGE, 3, spacing=(1, 1, 1)), "spacing must be 2"),
        (lambda: farcut.segment(IMAGE, 3, method="best"), "paper-large.* 'best'"),
        (lambda: farcut.segment(IMAGE, 3, rng=-1), "seed"),
        (lambda: farcut.segment(IMAGE, 3, method="paper-texture", channel_axis=None), "SIFT"),
        (lambda: farcut.segment(IMAGE, 3, method=farcut.FullRange(patch_size=51)), "7803 values.* 4096"),
        (lambda: farcut.segment(np.ones((2, 2, 2000)), 3, channel_axis=-1), "2000 channels.* 1024"),
        (lambda: farcut.segment("photo.jpg", 3), "farcut.read"),
        (lambda: farcut.segment(IMAGE + 1j, 3), "real numbers"),
        (lambda: farcut.FullRange(patch_size=4), "odd"),
        (lambda: farcut.FullRange(sigma=float("nan")), "sigma"),
        (lambda: farcut.FullRange(features=[]), "features"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FarcutError, match=message):
        call()
