"""What the command replaces, and what a results folder holds after loops, reruns and kills."""

import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr

import farcut
from farcut.cli import destination, results, segmenting
from farcut.io import drafts
from scenes import paint, shapes

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def save(name, width=128):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    PIL.Image.fromarray(paint(shapes(96, width))).save(name)


def snapshot(folder="."):
    """The content of every file below a folder."""
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def record(folder):
    return json.loads(Path(folder, "farcut.json").read_text("utf-8"))


@pytest.fixture
def refused(run, monkeypatch):
    """Run a command that must name some files, compute nothing and change nothing."""

    def refused(line, *named):
        before = snapshot()
        with monkeypatch.context() as patch:
            patch.setattr(segmenting, "Fitter", None)
            patch.setattr(results.Results, "label", None)
            code, _, (error,) = run(line)
        assert code == 1 and all(name in error for name in named), error
        assert snapshot() == before
        return error

    return refused


@pytest.fixture
def agrees(table):
    """Check that each row of a folder's table counts the pixels of the labels beside it."""

    def agrees(folder):
        stems = {result["name"]: result["stem"] for result in record(folder)["results"]}
        rows = table(f"{folder}/classes.csv")
        assert len(list(Path(folder).glob("*_labels.*"))) == len(stems) == len({row["image"] for row in rows})
        for row in rows:
            (path,) = Path(folder).glob(f"{stems[row['image']]}_labels.*")
            assert np.sum(farcut.read_labels(path) == int(row["class"])) == int(row["pixels"])
        return rows

    return agrees


def test_a_users_files_stop_the_run_until_it_may_overwrite(run, refused, agrees):
    save("a/slide.png")
    theirs = "slide_labels.png", "slide.geojson", "classes.csv", "farcut.json"
    for name in (*theirs, "slide_regions.csv", "slide_labels.tif"):
        Path("a", name).write_text("mine")
    error = refused("segment a -k 3 --geojson -o a", *theirs, "--overwrite")
    assert "regions" not in error and ".tif" not in error
    assert run("segment a -k 3 --geojson -o a --overwrite")[::2] == (0, [])
    assert Path("a/slide_regions.csv").read_text() == Path("a/slide_labels.tif").read_text() == "mine"
    Path("a/slide_labels.tif").unlink()
    assert len(agrees("a")) == 3


@pytest.mark.parametrize("name", ["x_labels.png", "x.geojson", "classes.csv", "farcut.json"])
def test_a_result_that_was_edited_is_not_replaced_or_removed(run, refused, agrees, name):
    save("y.png")
    assert run("segment x.png y.png -k 3 --geojson -o out")[0] == run("fit x.png -k 2 -o m")[0] == 0
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b'"seed": 0', b'"seed": 1') + b" ")
    refused("segment x.png -k 2 -o out", name)
    refused("predict m x.png -o out", name)
    assert run("segment x.png -k 2 -o out --overwrite")[0] == 0
    assert [row["image"] for row in agrees("out")] == ["y.png"] * 3 + ["x.png"] * 2


def test_an_edit_during_the_run_is_kept_too(run, monkeypatch):
    assert run("segment x.png -k 2 -o out")[0] == 0
    label = results.Results.label

    def edit_meanwhile(*arguments):
        Path("out/x_labels.png").write_text("corrected")
        label(*arguments)

    monkeypatch.setattr(results.Results, "label", edit_meanwhile)
    code, _, (error,) = run("segment x.png -k 3 -o out")
    assert (code, "x_labels.png" in error, Path("out/x_labels.png").read_text()) == (1, True, "corrected")
    code, out, _ = run("segment x.png -k 3 -o out --overwrite")
    assert (code, "carrying on" in out, farcut.read_labels("out/x_labels.png").max()) == (0, True, 3)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("segment -k 2 -o y.png x.png", "y.png"),
        ("segment x.png -k 2 --confidence -o y.tif", "y_confidence.tif"),
        ("segment x.png -k 2 --geojson -o y.tif", "y.geojson"),
        ("fit x.png -k 2 -o notes.txt", "notes.txt"),
        ("classes m a=1 -o thesis.tex", "thesis.tex"),
        ("demo -o .", "mosaic.png"),
    ],
)
def test_a_single_file_is_guarded_as_a_folder_is(run, refused, line, name):
    assert run("fit x.png -k 2 -o m")[0] == 0
    save("other.png", 50)
    shutil.copy("other.png", name)
    refused(line, name)
    assert run(f"{line} --overwrite")[0] == run(line)[0] == 0
    with Path(name).open("ab") as file:
        file.write(b" ")
    refused(line, name, "changed")


def test_overwrite_spares_inputs_and_folders(run, refused):
    save("x_mean.png")
    Path("out/x_labels.png").mkdir(parents=True)
    refused("segment x.png -o x.png --overwrite", "is an input")
    refused("segment . -o . --overwrite", "x_mean.png is an input")
    refused("segment x.png -o out --overwrite", "x_labels.png", "not a file")


def test_a_zarr_is_replaced_only_as_it_was_written(run, refused):
    theirs = zarr.open_group("theirs.zarr", mode="w", zarr_format=2, attributes={"farcut": "tried it"})
    theirs.create_array("raw", data=np.arange(5))
    assert run("segment x.png -k 2 -o ours.zarr")[0] == run("segment x.png -k 3 -o ours.zarr")[0] == 0
    for name in "added", "noted", "painted":
        farcut.write_labels(f"{name}.zarr", shapes())
    for name in "ours", "added":
        zarr.open_group(f"{name}.zarr").create_array("mine", data=np.arange(5))
    zarr.open_group("noted.zarr").attrs["note"] = "checked"
    zarr.open_group("painted.zarr")["0"][0, 0] = 9
    for name in "theirs", "ours", "added", "noted", "painted":
        refused(f"segment x.png -o {name}.zarr", f"{name}.zarr")
        before = snapshot()
        with pytest.raises(farcut.FarcutError, match="would be lost"):
            farcut.write_labels(f"{name}.zarr", shapes())
        assert snapshot() == before
    farcut.write_labels("added.zarr", shapes(), overwrite=True)
    assert run("segment x.png -k 3 -o ours.zarr --overwrite")[0] == 0
    assert list(zarr.open_group("added.zarr")) == list(zarr.open_group("ours.zarr")) == ["0"]


@pytest.mark.parametrize("step", range(2))
def test_an_interrupt_where_folders_cannot_be_swapped_keeps_a_zarr(tmp_path, monkeypatch, step):
    farcut.write_labels(path := tmp_path / "labels.zarr", np.full((4, 4), 1))
    name = ["rename", "replace"][step]
    move = getattr(Path, name)

    def move_and_stop(source, target):
        move(source, target)
        if path in (source, target):
            monkeypatch.setattr(Path, name, move)
            raise KeyboardInterrupt

    monkeypatch.setattr(drafts, "_exchange", lambda *_: False)
    monkeypatch.setattr(Path, name, move_and_stop)
    with pytest.raises(KeyboardInterrupt):
        farcut.write_labels(path, np.full((4, 4), 2))
    assert (farcut.read_labels(path) == 1 + step).all() and list(tmp_path.iterdir()) == [path]


def test_a_loop_keeps_every_result(run, agrees, monkeypatch):
    for width, name in enumerate(["d1/x.png", "d2/x.png", "d3/x.png", "d1/X.tif", "d1/x-2.png"], 90):
        save(name, width)
    for name in "d1/x.png", "d2/x.png", "d1/X.tif", "d1/x-2.png", "d1/../d2/x.png":
        assert run(f"segment {name} -k 3 -o out")[::2] == (0, [])
    assert [row["image"] for row in agrees("out")[::3]] == [
        "d1/x.png",
        "d1/X.tif",
        "d1/x-2.png",
        "d1/../d2/x.png",
    ]
    assert farcut.read_labels("out/x-2_labels.png").shape == (96, 91)
    for folder in "d1", "../d3":
        monkeypatch.chdir(folder)
        assert "other runs" in run("segment x.png -k 2 -o ../out")[1]
    assert [row["image"] for row in agrees("../out")[-4::2]] == ["x.png", str(Path("x.png").resolve())]


def test_the_results_of_one_k_are_not_those_of_an_image_with_such_a_name(run):
    save("x_k2.png", 90)
    assert run("segment x.png -k 2..3 -o out")[0] == run("segment x_k2.png -k 2 -o out")[0] == 0
    assert farcut.read_labels("out/x_k2_labels.png").shape == (96, 128)
    assert farcut.read_labels("out/x_k2-2_labels.png").shape == (96, 90)


def test_a_project_can_be_moved(run, agrees):
    save("here/x.png")
    assert run("segment here/x.png -k 2 -o here/out")[0] == 0
    shutil.copytree("here", "there", copy_function=shutil.copy)
    assert run("segment there/x.png -k 3 -o there/out")[0] == 0
    assert len(agrees("there/out")) == 3


def test_runs_at_the_same_time_keep_each_others_results(run, agrees):
    assert run("fit x.png -k 3 -o m")[0] == 0
    for number in range(4):
        save(f"d{number}/x.png", 90 + number)
    lines = [[sys.executable, "-m", "farcut", "predict", "m", f"d{n}/x.png", "-o", "out"] for n in range(4)]
    assert [job.wait() for job in [subprocess.Popen(line) for line in lines]] == [0] * 4
    assert len(agrees("out")) == 12 and len(list(Path("out").glob("*.farcut"))) == 1
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize("earlier", ["-k 3 --regions --geojson --confidence --spacing 1um", "-k 2..3"])
def test_a_rerun_leaves_nothing_stale(run, agrees, earlier):
    assert run(f"segment x.png {earlier} -o out")[0] == 0
    for path in list(Path("out").glob("*_labels.*")):
        for ending in ".ovr", ".aux.xml":
            Path(f"{path}{ending}").write_text("GDAL's")
    assert run("segment x.png -k 2 -o out")[0] == run("segment x.png -k 2 -o fresh")[0] == 0
    assert names("out") == names("fresh") and len(agrees("out")) == 2


def test_a_single_file_leaves_nothing_stale(run):
    assert run("segment x.png -k 2 --confidence --geojson -o one/y.tif")[0] == 0
    Path("one/y.tif.ovr").touch()
    assert run("segment x.png -k 3 -o one/y.tif")[0] == 0
    assert names("one") == [".y.tif.farcut.json", "y.tif"]


def test_an_input_that_fails_keeps_its_earlier_result(run, agrees):
    save("y.png")
    assert run("segment x.png y.png -k 2 -o out")[0] == 0
    Path("y.png").write_text("broken")
    code, out, _ = run("segment x.png y.png -k 3 -o out")
    assert code == 1 and out.endswith("whose classes may differ: y.png\n")
    assert [row["image"] for row in agrees("out")] == ["y.png"] * 2 + ["x.png"] * 3


def test_the_folder_says_how_it_was_made(run):
    assert run("segment x.png -k 3 --seed 7 --bands 3,1 -o out")[0] == 0
    (made,), (result,) = record("out")["runs"].values(), record("out")["results"]
    assert made["command"] == "farcut segment x.png -k 3 --seed 7 --bands 3,1 -o out"
    assert (made["settings"]["seed"], made["settings"]["method"], made["complete"]) == (7, "Auto", True)
    assert [(each["path"], each["bytes"]) for each in made["inputs"]] == [
        (str(Path("x.png").resolve()), Path("x.png").stat().st_size)
    ]
    (model,) = result["models"]
    assert made["version"] == farcut.load(f"out/{model}").version
    assert run(f"predict out/{model} x.png -o again")[0] == run(f"predict out/{model} x.png -o out")[0] == 0
    assert Path("again/x_labels.png").read_bytes() == Path("out/x_labels.png").read_bytes()
    assert names("again") == names("out")


def test_a_record_cannot_reach_outside_its_folder(run):
    assert run("segment x.png -k 2 -o out")[0] == 0
    shutil.copy("out/x_mean.png", "mine_mean.png")
    Path("out/farcut.json").write_text(
        Path("out/farcut.json").read_text().replace('"stem": "x"', '"stem": "../mine"')
    )
    assert run("segment x.png -k 3 -o out --overwrite")[0] == 0
    assert Path("mine_mean.png").exists()


@pytest.mark.parametrize("is_rerun", [False, True])
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_the_same_command_carries_on_after_an_interrupt(run, agrees, monkeypatch, request, is_rerun, sign):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    for number in range(4):
        save(f"in/s{number}.png", 90 + number)
    assert run("segment in -k 3 -o clean")[0] == 0
    assert not is_rerun or run("segment in -k 2 --regions -o out")[0] == 0
    before, labelled, write = snapshot("out"), [], results.Results.write

    def write_and_stop(self, draft, image, *more):
        write(self, draft, image, *more)
        labelled.append(image.shape[1] - 90)
        if labelled == [0, 1, 2]:
            signal.raise_signal(sign)

    monkeypatch.setattr(results.Results, "write", write_and_stop)
    monkeypatch.setattr(destination, "_WORK_PER_PUBLICATION", 0)
    assert run("segment in -k 3 -o out")[0] == 130
    assert len(agrees("out")) == (8 if is_rerun else 6) and before.items() <= snapshot("out").items()
    assert [made["complete"] for made in record("out")["runs"].values()] == [is_rerun]
    monkeypatch.setattr(segmenting, "Fitter", None)
    assert run("segment in -k 3 -o out")[0] == 0 and labelled == [0, 1, 2, 2, 3]
    assert {**snapshot("out"), Path("farcut.json"): 0} == {**snapshot("clean"), Path("farcut.json"): 0}


def test_a_changed_input_or_setting_is_not_carried_on_with(run, agrees):
    Path("bad.png").touch()
    for width, k in (90, 2), (90, 3), (91, 3):
        if width == 91 or k == 2:
            save("x.png", width)
        code, out, _ = run(f"segment x.png bad.png -k {k} -o out")
        assert code == 1 and "carrying on" not in out and len(agrees("out")) == k
    assert "carrying on: 1 of 2" in run("segment x.png bad.png -k 3 -o out")[1]


KILLER = """
import itertools, os, sys
from farcut.cli import main, segmenting

def kill_at(step, steps=itertools.count()):
    def hook(event, arguments):
        is_ours = event == "os.rename" and not str(arguments[0]).endswith((".part", ".partial"))
        if is_ours and next(steps) == step:
            os._exit(9)
    sys.addaudithook(hook)

for line in sys.stdin:
    step, *sys.argv[1:] = line.split()
    if not os.fork():
        kill_at(int(step))
        sys.stdout = open(os.devnull, "w")
        main()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@needs_fork
def test_a_kill_at_any_step_loses_nothing_and_mixes_nothing(run, agrees):
    zarr.create_array("z.zarr", data=paint(shapes()))
    assert run("fit x.png -k 3 -o m")[0] == run("segment x.png z.zarr -k 2 --confidence -o old")[0] == 0
    assert run("predict m x.png z.zarr -o clean")[0] == 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    warmed = "import farcut, zarr; farcut.load('m').predict(farcut.read('x.png'))\n"
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", warmed + KILLER], **pipes) as killer:
        for step in count():
            shutil.copytree("old", out := f"out{step}")
            print(step, f"predict m x.png z.zarr -o {out}", file=killer.stdin, flush=True)
            if (code := killer.stdout.readline()) == "0\n":
                break
            assert code == "9\n"
            ks = {farcut.read_labels(f"{out}/{name}").max() for name in ("x_labels.png", "z_labels.zarr")}
            if Path(out, "classes.csv").exists() and Path(out, "farcut.json").exists():
                assert len(ks) == 1 and agrees(out)
            assert ks == {2} or not list(Path(out).glob("*_confidence.*"))
            assert run(f"predict m x.png z.zarr -o {out}")[::2] == (0, [])
            assert names(out) == names("clean") and len(agrees(out)) == 6
    assert step > 20


def test_what_a_folder_holds_is_used_or_named(run, table):
    used = ["b.png", "b_sheet.png", "cell.png", "cell_mean.png", "s2.ndpi", "s10.qptiff"]
    skipped = ["c.czi", "s2_labels.png", "s2_mean.png", "mask.png"]
    Path("in/deeper").mkdir(parents=True)
    for name in used + skipped:
        tifffile.imwrite(f"in/{name}", paint(shapes()))
    code, out, errors = run("segment in -k 3 --mask in/mask.png -o out")
    assert (code, errors) == (0, [])
    assert [Path(row["image"]).name for row in table("out/classes.csv")[::3]] == used
    said = [name for line in out.splitlines() if "skipped" in line for name in line.split(": ")[-1].split(", ")]
    assert sorted(said) == sorted([*skipped, "deeper"])
