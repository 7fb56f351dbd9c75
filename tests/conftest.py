import csv
import logging
import shlex
import sys
import warnings
from pathlib import Path

import PIL.Image
import pytest

import farcut
from farcut.cli import main
from scenes import paint, shapes

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def data():
    """The public evaluation data, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("needs the evaluation data in ../shared/data")
    return DATA


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds x.png. Returns its exit code, output and error lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    PIL.Image.fromarray(paint(shapes())).save("x.png")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["farcut", *shlex.split(line)])
        with (
            warnings.catch_warnings(action="default", category=farcut.FarcutWarning),
            pytest.raises(SystemExit) as end,
        ):
            main()
        out, err = capsys.readouterr()
        return end.value.code or 0, out, err.splitlines()

    return run


@pytest.fixture
def table():
    """Read a CSV file as rows."""

    def table(path):
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return table
