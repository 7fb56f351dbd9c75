"""The names of results. None takes the place of an input, or of another input's result."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from farcut.cli.record import RECORD, Result
from farcut.errors import FarcutError
from farcut.io.names import INPUT_SUFFIXES, VIDEO_SUFFIXES
from farcut.io.writing import check_label_name

_FORMATS = ".png", ".tif", ".zarr"
SHEET = "_sheet.jpg"
ENDINGS = {
    "overlay": "_overlay.jpg",
    "overlay video": "_overlay.mp4",
    "mean": "_mean.png",
    "legend": "_legend.svg",
    "regions": "_regions.csv",
    "geojson": ".geojson",
}
"""The ending of each kind of result that has one format. Labels and confidence have several."""


@dataclass(frozen=True)
class Outputs:
    """What -o asks for. The name of each file is an input's stem and an ending, such as _labels.png."""

    folder: Path
    file: Path | None = None
    """The one file that is wanted, if -o is no folder."""
    tags: tuple[str, ...] = ("",)
    """What tells the endings of each k apart."""

    @classmethod
    def of(cls, out: Path, n_inputs: int, ks: Sequence[int | None]) -> Self:
        suffix = out.suffix.lower()
        if suffix != ".zarr" and (suffix not in INPUT_SUFFIXES or out.is_dir()):
            return cls(out, None, tuple(f"_k{k}" for k in ks) if len(ks) > 1 else ("",))
        if (count := n_inputs * len(ks)) > 1:
            raise FarcutError(f"{out} is one file, but there are {count} results: give -o a folder")
        if suffix not in VIDEO_SUFFIXES:
            check_label_name(out)
        elif suffix != ".mp4":
            raise FarcutError(f"{out}: an overlay video is written as .mp4")
        return cls(out.parent, out)

    @property
    def hidden_prefix(self) -> str:
        """How the names of its lock and its drafts begin."""
        return f".{self.file.name}.farcut" if self.file else ".farcut"

    @property
    def record(self) -> Path:
        return self.folder / (f"{self.hidden_prefix}.json" if self.file else RECORD)

    @property
    def tables(self) -> list[str]:
        return [] if self.file else [table_name(tag) for tag in self.tags]

    @property
    def possible_endings(self) -> list[str]:
        """The endings that any input could get, with any options."""
        if self.file:
            return [self.file.suffix, f"_confidence{self.file.suffix}", ENDINGS["geojson"]]
        maps = [f"_{kind}{suffix}" for kind in ("labels", "confidence") for suffix in _FORMATS]
        return [SHEET, *(tag + ending for tag in self.tags for ending in (*maps, *ENDINGS.values()))]

    def stems(self, wanted: Mapping[int, str], others: Iterable[Result]) -> dict[int, str]:
        """The wanted stems, with -2, -3 and so on where a name would be that of another result's file."""
        if self.file:
            return dict.fromkeys(wanted, self.file.stem)
        taken = {_folded(name) for result in others for name in (result.stem, *result.checksums)}
        own, stems, endings = set(map(_folded, wanted.values())), {}, ["", *self.possible_endings]
        for index, first in wanted.items():
            stem, number = first, 1
            while not taken.isdisjoint(names := [_folded(stem + ending) for ending in endings]) or (
                number > 1 and _folded(stem) in own
            ):
                number += 1
                stem = f"{first}-{number}"
            taken.update(names)
            stems[index] = stem
        return stems


def table_name(tag: str) -> str:
    return f"classes{tag}.csv"


class Protected:
    """The files that a run reads, and the folders that they lie in, under whatever name."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        paths = {path for each in inputs for path in (each, *each.resolve().parents)}
        self._identities = set(map(_identity, paths)) - {None}

    def __contains__(self, path: Path) -> bool:
        return _identity(path) in self._identities

    def check(self, targets: Iterable[Path]) -> None:
        for target in filter(self.__contains__, targets):
            raise FarcutError(f"{target} is an input, and would be overwritten: give another -o")


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be made. It is made only once there is a result."""
    nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise FarcutError(f"cannot make files in {folder}: {nearest} is not a folder that can be written to")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _folded(name: str) -> str:
    """Fold a name as the file systems do that ignore case, and how an accent is composed."""
    return unicodedata.normalize("NFC", name).casefold()
