"""The GPU's code against the default path: on CPU tensors always, and on a GPU where there is one."""

import sys
from functools import cache, wraps
from pathlib import Path

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import skimage.data
import torch  # without it these tests fail, and do not skip

import farcut
from farcut import FarcutError, FullRange
from farcut.arrays import tensors
from farcut.cli.demo import mosaic
from farcut.images import tile_plan
from farcut.kernels import on_torch
from farcut.settings import METHODS
from scenes import hole, paint, phases, shapes

MOST_DIFFERENT = 0.001
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["torch:cpu", pytest.param("cuda", marks=NO_GPU)])
def device(request):
    # A tensor that is made without naming its device would be on the wrong one. Here it breaks the sums.
    with torch.device("meta"):
        yield request.param


@cache
def photograph():
    return skimage.data.coffee()[30:331, 100:457]


@cache
def fitted(method):
    return farcut.fit(photograph(), 5, method=method)


def check(model, image, device, **options):
    labels, ours = model.predict(image, **options), model.predict(image, device=device, **options)
    assert (type(ours), ours.dtype) == (np.ndarray, labels.dtype) and labels.max() > 1
    assert np.mean(ours != labels) <= MOST_DIFFERENT
    assert np.array_equal(ours == 0, labels == 0)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_the_same_labels_and_confidence(method, masked, device):
    model, mask = fitted(method), hole(photograph().shape[:2]) if masked else None
    check(model, photograph(), device, mask=mask)
    sure, ours = (model.confidence(photograph(), mask=mask, device=each) for each in ("cpu", device))
    assert ours.dtype == np.float32 and np.mean(np.abs(ours - sure) > 0.02) <= 2 * MOST_DIFFERENT


def bands():
    return (paint(phases(0)) @ np.random.default_rng(0).random((3, 8)) * 80).astype(np.uint16)


@pytest.mark.parametrize(
    ("image", "k", "method", "options"),
    [
        (mosaic()[0][100:421, 90:407], 3, "auto", {}),
        (paint(shapes(), noise=0), 3, "auto", {}),
        (paint(shapes(), noise=0), 3, "paper-large", {}),
        (paint(phases(0)), 20, "wgks", {}),
        (paint(phases(0)), 12, "auto", {}),
        (paint(phases(0)), 3, farcut.WGKS(features=["H", "V", "row"]), {}),
        (paint(phases(0)), 3, farcut.WGKS(features="position"), {}),
        (paint(shapes()), 3, FullRange(similarity="patch-pixels", n_words=20), {}),
        (paint(shapes()), 3, FullRange(features="intensities", sigma=0.4, n_words=20), {}),
        (paint(shapes())[40, :, 0], 2, "paper-large", {"channel_axis": None}),
        *[(bands(), 3, method, {"channel_axis": -1}) for method in ("auto", "paper-large", "wgks")],
        *[
            (paint(phases(1, (13, 50, 61), 3))[..., 1], 3, method, {"channel_axis": None, "spacing": (z, 1, 1)})
            for method, z in [("auto", 1), ("auto", 4), ("paper-large", 2), ("wgks", 1)]
        ],
    ],
)
@pytest.mark.filterwarnings("ignore:.*classes were asked for")
def test_other_images_and_settings(image, k, method, options, device):
    check(farcut.fit(image, k, method=method, **options), image, device, **options)


@pytest.mark.parametrize("method", ["auto", "paper-large", "wgks"])
def test_any_number_type_and_layout(method, device):
    image = photograph()[:150, :201]
    holed = np.where(hole(image.shape), image, np.nan)
    holed[70, 70] = np.inf
    types = "i2", ">u2", "i4", "u4", "u8", "f2", ">f4", np.longdouble
    read_only = np.broadcast_to(image, image.shape)
    for each in [*map(image.astype, types), holed, image[::-1, ::-2], np.asfortranarray(image), read_only]:
        check(fitted(method), each, device)


@pytest.mark.parametrize("method", ["auto", "paper-large", "wgks"])
def test_tiny_images_and_one_class(method, device):
    for image in photograph()[:1, :1], photograph()[:1], photograph()[:, :2]:
        assert np.array_equal(fitted(method).predict(image, device=device), fitted(method).predict(image))
    assert (farcut.segment(photograph()[:60, :70], 1, method=method, device=device) == 1).all()
    assert not fitted(method).predict(np.full((9, 9, 3), np.nan), device=device).any()


def test_merged_classes_regions_and_stored_models(device):
    check(fitted("auto").with_classes({"dark": [1, 2]}), photograph(), device)
    left_out = fitted("wgks").with_classes(exclude=2)
    assert np.mean(left_out.predict(photograph(), device=device) != left_out.predict(photograph())) < 1e-3
    scene = farcut.load(Path(__file__).with_name("models") / "1/scene.farcut")
    regions = [scene.predict(photograph(), regions=True, device=each) for each in ("cpu", device)]
    assert farcut.metrics.error(*regions) < 0.01


@pytest.mark.parametrize("method", ["auto", "paper-large", "wgks"])
def test_only_a_tile_is_on_the_device_at_a_time(method, device, monkeypatch):
    image, sizes, made = np.tile(photograph(), (3, 3, 1)), [], tensors.Tensor.__init__
    monkeypatch.setattr(tile_plan, "_DEVICE_VALUES", 2**17)
    monkeypatch.setattr(on_torch, "_VALUES", 2**16)
    monkeypatch.setattr(
        tensors.Tensor, "__init__", lambda own, held: sizes.append(held.shape) or made(own, held)
    )
    check(fitted(method), image, device)
    pixels = [np.prod(shape[:2]) for shape in sizes if len(shape) == 3 and shape[2] == 3 < shape[0]]
    assert 0 < max(pixels) < image[..., 0].size / 4


def test_every_twin_is_used_and_no_compiled_one(device, monkeypatch):
    models = [*map(fitted, METHODS)]
    used, run = set(), tensors.Tensor.run_primitive
    monkeypatch.setattr(tensors.Tensor, "run_primitive", lambda *call: used.add(call[1]) or run(*call))
    for model in models:
        model.predict(photograph()[:64, :64], device=device)
    own = {name for name, f in vars(on_torch).items() if getattr(f, "__module__", "") == on_torch.__name__}
    assert used == {name for name in own if not name.startswith("_")} - {"product"}


def test_dask_chunks_and_frames_go_to_the_device(device):
    model = fitted("paper-large")
    lazy = model.predict(da.from_array(photograph(), (150, 200, 3)), device=device)
    assert np.mean(lazy.compute() != model.predict(photograph())) <= MOST_DIFFERENT
    check(model, farcut.Video([photograph()[:, x : x + 200] for x in range(4)]), device, smooth=3)


def test_a_program_that_lowers_the_precision_gets_the_same_labels(device, request):
    labels = fitted("paper-large").predict(photograph())
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("medium")
    with torch.autocast(device.removeprefix("torch:")):
        assert np.mean(fitted("paper-large").predict(photograph(), device=device) != labels) <= MOST_DIFFERENT


def test_a_model_keeps_its_device_but_its_file_does_not(device, tmp_path):
    model = farcut.fit(photograph(), 5, method="wgks", device=device)
    assert model.device == model.with_classes(exclude=1).device == device and model.on("cpu").device == "cpu"
    model.save(tmp_path / "a")
    fitted("wgks").save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "cuda:", "cuda:01", "mps", "", 0])
def test_a_device_that_is_not_there_is_an_error(name):
    image, model = photograph(), fitted("wgks")
    for call in farcut.segment, farcut.fit, model.predict, model.confidence, model.regions, model.stream:
        with pytest.raises(FarcutError, match="the device"):
            call(image, device=name)


def test_errors_name_the_cause(monkeypatch):
    with pytest.raises(FarcutError, match="only on the CPU"):
        farcut.segment(photograph(), 2, method=FullRange(exact=True), device="torch:cpu")

    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(on_torch, "argmin_cost", full)
    with pytest.raises(FarcutError, match="too little free memory"):
        fitted("wgks").predict(photograph(), device="torch:cpu")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(FarcutError, match="cuda is not there"):
        farcut.segment(photograph(), 2, device=torch.device("cuda"))
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(FarcutError, match='"gpu" extra'):
        farcut.segment(photograph(), 2, device="cuda")


def test_the_command(run, monkeypatch):
    code, out, errors = run("segment x.png -k 3 --device cuda:99")
    assert code == 1 and not out and "not there" in errors[0] and not Path("farcut-out").exists()
    run("fit x.png -k 3 -o m")
    run("predict m x.png -o cpu.png")
    calls, highest = [], on_torch.argmax
    monkeypatch.setattr(on_torch, "argmax", wraps(highest)(lambda *own: calls.append(1) or highest(*own)))
    for line in "segment x.png -k 3", "predict m x.png":
        calls.clear()
        assert run(f"{line} --device torch:cpu -o torch.png")[0] == 0 and calls
        assert np.mean(np.array(PIL.Image.open("cpu.png")) != np.array(PIL.Image.open("torch.png"))) < 1e-3
