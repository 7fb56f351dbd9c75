"""The manual's examples run, and its reference is whole. Those that name a GPU run on CPU tensors."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from distributed import LocalCluster

import farcut
from farcut.io.movies import movie_writer
from scenes import moving_disc, paint

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def found(pattern, pages=PAGES):
    texts = {name: re.sub(r"(?<=[ \"])cuda\b", "torch:cpu", PAGES[name]) for name in sorted(pages)}
    return [pytest.param(own, id=name) for name, text in texts.items() if (own := re.findall(pattern, text))]


@pytest.mark.parametrize("blocks", found(r"(?s)```python\n(.*?)```"))
def test_the_python_runs(blocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), names := {})
    assert names["model"].n_classes > 1


@pytest.fixture
def files(run):
    frames = paint(moving_disc(4, 9), 40)
    for folder in "frames", "slides":
        Path(folder).mkdir()
        for number, frame in enumerate(frames):
            PIL.Image.fromarray(frame).save(f"{folder}/{number}.png")
    for name in "slide.png", "photo.jpg":
        PIL.Image.fromarray(frames[0]).save(name)
    tifffile.imwrite("slide.ome.tif", frames[0])
    farcut.write_labels("scan.ome.zarr", frames[0, ..., 0])
    farcut.fit(frames[0, ..., 0], 3).save("phases.farcut")
    with movie_writer(Path("clip.mp4"), 25, None) as add:
        for frame in frames:
            add(frame, None)
    assert run("segment slide.png -k 2 -o results")[0] == 0
    for folder, name in (".", "truth"), ("truths", "slide"):
        Path(folder).mkdir(exist_ok=True)
        farcut.write_labels(f"{folder}/{name}.png", np.uint8(moving_disc(1, 0)[0]))


# test_jobs.py runs those of jobs.md, and checks their results too.
@pytest.mark.parametrize(
    "lines",
    found(
        r"(?m)^(?:\.venv/bin/)?farcut ((?:demo|segment|fit|predict|classes|evaluate)\b.*)",
        PAGES.keys() - {"jobs.md"},
    ),
)
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")  # within Dask
def test_the_commands_run(lines, run, files):
    for line in lines:
        if "--scheduler" not in line:
            assert run(line)[0] == 0, line
            continue
        with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
            assert run(re.sub(r"tcp:\S+", cluster.scheduler_address, line))[0] == 0, line


def test_the_reference_has_every_public_name():
    assert sorted(re.findall(r"::: farcut\.(\w+)", PAGES["python.md"])) == sorted(farcut.__all__)
