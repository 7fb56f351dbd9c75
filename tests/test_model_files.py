"""Models on disk, and what damaged files do to our parsers."""

import copy
import dataclasses
import importlib
import json
import pickle
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import farcut
from farcut import FarcutError
from farcut.io import model_file
from farcut.stages.smoothing import Vote
from farcut.stages.stage import Stage
from models.record import CASES as RECORDED
from scenes import micrograph, paint, phases, shapes, weave

FIXTURES = Path(__file__).with_name("models")
TRUTH = shapes()
SHADED = (paint(TRUTH, 6) * np.linspace(0.25, 1, 96)[:, None, None]).astype(np.uint8)
CASES = {
    "scene": (SHADED, None, {"flatten": False}),
    "texture": (weave(TRUTH), 3, {}),
    "flat": (paint(TRUTH, 0), 3, {}),
    "lighting": (micrograph(phases(0), 0), 3, {"flatten": True, "match_brightness": True}),
    "full-range": (paint(TRUTH), 3, {"method": farcut.FullRange(features=["patches", "sift"], n_words=20)}),
    "patch-pixels": (paint(TRUTH), 3, {"method": farcut.FullRange(n_words=20, similarity="patch-pixels")}),
    "wgks": (paint(TRUTH), None, {"method": "wgks"}),
}


@cache
def fitted(name):
    image, k, options = CASES[name]
    return farcut.fit(image, k, **options)


def everything(model, image):
    return [model.predict(image), model.predict(image, regions=True), model.confidence(image)]


@pytest.mark.parametrize("name", CASES)
def test_a_model_comes_back_whole(tmp_path, name):
    model = fitted(name) if name == "scene" else fitted(name).with_classes({"é=": [1, 3]})
    model.save(tmp_path / "a")
    loaded = farcut.load(tmp_path / "a")
    np.testing.assert_equal(everything(loaded, CASES[name][0]), everything(model, CASES[name][0]))
    assert (str(loaded), loaded.method, loaded.seed, loaded.version) == (
        str(model),
        model.method,
        0,
        model.version,
    )
    assert str(pickle.loads(pickle.dumps(loaded))) == str(model)
    loaded.save(tmp_path / "b")
    farcut.load(tmp_path / "b").save(tmp_path / "c")
    assert (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()


@pytest.mark.filterwarnings("ignore::farcut.FarcutWarning")
@pytest.mark.parametrize("seed", range(24))
def test_any_model_comes_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 25, rng.integers(1, 4))
    image = rng.integers(0, rng.choice([1, 2, 200]), (*shape, rng.integers(1, 7))).astype(
        rng.choice(["u1", "i2", "f4"])
    )
    options = {"channel_axis": -1, "spacing": rng.uniform(1, 3, len(shape))}
    method, k = ["auto", "paper-large", "wgks"][seed % 3], rng.integers(1, 5)
    model = farcut.fit(image, k, method=method, rng=rng if seed % 2 else np.int64(seed), **options)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(
        farcut.load(tmp_path / "m").predict(image, **options), model.predict(image, **options)
    )


def test_a_new_process_gives_identical_labels(run):
    fitted("scene").save("m")
    subprocess.run([sys.executable, "-m", "farcut", "predict", "m", "x.png", "-o", "y.png"], check=True)
    np.testing.assert_array_equal(farcut.read_labels("y.png"), fitted("scene").predict(paint(TRUTH)))


@pytest.mark.parametrize("name", CASES)
def test_the_first_files_still_give_their_labels(name):
    """The files were written by the release of their format, and must never be made anew."""
    model = farcut.load(FIXTURES / f"1/{name}.farcut")
    with np.load(FIXTURES / f"1/{name}.npz") as then:
        assert np.mean(model.predict(then["image"]) != then["classes"]) <= 0.001
        assert farcut.metrics.error(model.predict(then["image"], regions=True), then["regions"]) <= 0.01


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("version", range(1, model_file.FORMAT + 1))
def test_masks_volumes_tiles_and_merged_classes_are_as_they_were_recorded(version, name):
    model = farcut.load(FIXTURES / f"{version}/{name}.farcut")
    with np.load(FIXTURES / f"{version}/{name}.npz") as then:
        about, image = json.loads(str(then["about"])), np.tile(then["image"], then["repeats"])
        call, step = about.pop("call") | {"mask": then.get("mask")}, 1 if "regions" in then else 13
        now = {"text": str(model), "quality": model.quality, "names": [*model.names], "options": model.options}
        assert now == about and model.seed == 3
        assert np.mean(model.predict(image, **call) != then["classes"]) <= 0.001
        confidence = model.confidence(image, **call)[::step, ::step]
        assert np.mean(np.abs(confidence - then["confidence"] / 255) > 0.05) <= 0.005
        if "regions" in then:
            assert farcut.metrics.error(model.predict(image, regions=True, **call), then["regions"]) <= 0.01


def refuse_ours(seed=None, default_rng=np.random.default_rng):
    """SciPy's eigensolver makes a generator even when it is given a start and draws nothing."""
    assert "scipy" in sys._getframe(1).f_code.co_filename
    return default_rng(seed)


def is_numbers(value):
    return type(value) in (int, float) or (type(value) is tuple and value and all(map(is_numbers, value)))


def changed(value):
    return tuple(map(changed, value)) if type(value) is tuple else value * 2 + type(value)(1)


def test_no_constant_of_a_fit_and_no_random_number_changes_a_stored_model(monkeypatch):
    def results():
        for path in sorted(FIXTURES.glob("*/*.farcut")):
            with np.load(path.with_suffix(".npz")) as then:
                call = json.loads(str(then["about"]))["call"] if "about" in then else {}
                model, image = farcut.load(path), then["image"]
            with monkeypatch.context() as patch:
                patch.setattr(np.random, "Generator", type("Refused", (), {"__init__": None}))
                patch.setattr(np.random, "default_rng", refuse_ours)
                yield (
                    [model.predict(image, regions=each, **call) for each in (False, True)],
                    model.confidence(image, **call),
                )

    before, fit_before = list(results()), farcut.fit(SHADED, 3).classifier
    importlib.import_module("farcut.api")
    constants = [
        (module, name, value)
        for module in [each for name, each in sys.modules.items() if name.startswith("farcut.methods")]
        for name, value in vars(module).items()
        if name.isupper() and is_numbers(value)
    ]
    # A stage's defaults are constants of a fit too.
    defaults = [
        (kind, field.name, field.default) for kind in kinds_of(Stage) for field in dataclasses.fields(kind)
    ]
    defaults = [each for each in defaults if is_numbers(each[2])]
    assert len(constants) > 50 and len(defaults) > 40
    for owner, name, value in constants + defaults:
        monkeypatch.setattr(owner, name, changed(value))
    for kind in kinds_of(Stage):
        init = kind.__init__
        monkeypatch.setattr(
            init, "__defaults__", tuple(changed(v) if is_numbers(v) else v for v in init.__defaults__ or ())
        )
        monkeypatch.setattr(
            init,
            "__kwdefaults__",
            {n: changed(v) if is_numbers(v) else v for n, v in (init.__kwdefaults__ or {}).items()},
        )
    np.testing.assert_equal(list(results()), before)
    assert Vote(1) != dataclasses.replace(fit_before.smooth, scale=1)


def kinds_of(base):
    return [each for kind in base.__subclasses__() for each in (kind, *kinds_of(kind))]


def test_a_stage_of_a_later_release_is_named(tmp_path):
    fitted("scene").save(tmp_path / "m")
    rewritten(
        tmp_path / "m", tmp_path / "n", lambda record, _: record["model"]["prepare"].append({"stage": "new"})
    )
    with pytest.raises(FarcutError, match=r"'new'.* upgrade"):
        farcut.load(tmp_path / "n")


def test_merging_and_naming():
    model, image = fitted("flat"), CASES["flat"][0]
    assert model.with_classes(["a", "b", "c"]).names == ("a", "b", "c")
    np.testing.assert_array_equal(model.with_classes({"c": 3, "a": 1}).predict(image), TRUTH)
    merged = model.with_classes({"ends": [3, 1]})
    assert (merged.n_classes, merged.names, model.n_classes) == (2, ("ends", "class 2"), 3)
    np.testing.assert_array_equal(merged.predict(image), 1 + (TRUTH == 2))
    rest = merged.with_classes(exclude=2)
    assert rest.names == ("ends",)
    np.testing.assert_array_equal(rest.predict(image), TRUTH != 2)
    np.testing.assert_array_equal(rest.confidence(image) > 0, TRUTH != 2)


@pytest.mark.parametrize(
    ("groups", "exclude", "message"),
    [
        ({"a": 4}, (), "1 to 3, not 4"),
        ({"a": [1, 2], "b": 2}, (), "twice"),
        ({"a": 1}, 1, "twice"),
        ({"a": []}, (), "no class"),
        ({"a\nb": 1}, (), "one line"),
        ({1: "a"}, (), "one line"),
        (["a", "b"], (), "3 classes"),
        ({}, [1, 2, 3], "no class"),
    ],
)
def test_bad_groups(groups, exclude, message):
    with pytest.raises(FarcutError, match=message):
        fitted("flat").with_classes(groups, exclude=exclude)


def test_an_image_in_other_units_is_refused():
    image = CASES["flat"][0]
    np.testing.assert_array_equal(fitted("flat").predict(image.astype(float)), TRUTH)
    with pytest.raises(FarcutError, match=r"uint8 .* 210, .* float64 .* 0\.82"):
        fitted("flat").predict(image / 255)
    with pytest.raises(FarcutError, match="uint16"):
        farcut.fit([image, image * np.uint16(16)], 3)


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        change(record := json.loads(members["model.json"]), members)
        for name, content in (members | {"model.json": json.dumps(record)}).items():
            new.writestr(name, content)
    return target


def test_a_newer_or_cut_file_says_so(tmp_path):
    source = FIXTURES / "1/flat.farcut"
    with pytest.raises(FarcutError, match=r"format 99.* upgrade"):
        farcut.load(rewritten(source, tmp_path / "m", lambda record, _: record.update(format=99)))
    (tmp_path / "m").write_bytes(source.read_bytes()[:-30])
    with pytest.raises(FarcutError, match="cut short"):
        farcut.load(tmp_path / "m")


def scrambled(content, rng):
    start = rng.integers(len(content))
    stop, junk = (
        start + rng.choice([0, 1, 1, 8, len(content)]),
        rng.choice([*b"0123456789 -\n", 0, 255], rng.integers(4)),
    )
    return content[:start] + bytes(junk.tolist()) + content[stop:]


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_fuzzed_model_is_refused_or_works(tmp_path, name, is_migrated):
    rng, source, refused = np.random.default_rng(0), FIXTURES / f"1/{name}.farcut", 0
    if is_migrated:
        farcut.load(source).save(source := tmp_path / "migrated")

    def change(record, members):
        everywhere = list(places(record))
        (node, key), (other, its_key) = (everywhere[i] for i in rng.integers(len(everywhere), size=2))
        odd = [None, -1, 0, 2, 7, 10**9, 0.5, np.nan, "inf", "", True, [], {}, copy.deepcopy(other[its_key])]
        match rng.integers(6):
            case 0:
                del node[key]
            case 1:
                member = rng.choice(list(members))
                members[member] = scrambled(members[member] or b"0", rng)
            case 2 if isinstance(node[key], list):
                node[key] = node[key][::-1]
            case _:
                node[key] = odd[rng.integers(len(odd))]

    for turn in range(200):
        if turn % 4:
            rewritten(source, tmp_path / "m", change)
        else:
            (tmp_path / "m").write_bytes(scrambled(source.read_bytes(), rng))
        try:
            model = farcut.load(tmp_path / "m")
            assert str(model).startswith("classes")
            assert everything(model, CASES[name][0][:24, :32])[0].max() <= model.n_classes
        except FarcutError:
            refused += 1
    assert 100 < refused < 200


def test_a_fuzzed_seg_file_is_refused_or_whole(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    whole = b"format ascii cr\nwidth 4\nheight 2\ndata\n0 0 0 3\n0 1 0 1\n1 1 2 3\n"
    for _ in range(1000):
        (tmp_path / "x.seg").write_bytes(scrambled(whole, rng))
        try:
            assert farcut.read_labels(tmp_path / "x.seg").shape == (2, 4)
        except FarcutError:
            refused += 1
    assert 300 < refused < 1000


def test_settings_may_be_numpy_numbers(tmp_path):
    image = paint(TRUTH)
    farcut.fit(image, 3, method=farcut.FullRange(patch_size=np.int64(3), sigma=np.float32(2))).save(
        tmp_path / "m"
    )
    plain = farcut.segment(image, 3, method=farcut.FullRange(patch_size=3, sigma=2))
    assert farcut.metrics.error(farcut.load(tmp_path / "m").predict(image), plain) <= 0.001
