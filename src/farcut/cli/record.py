"""farcut.json: how each result in a folder was made, and the checksum of every file that farcut wrote there."""

import json
import os
import shlex
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from farcut.io.names import is_zarr, location

RECORD = "farcut.json"


@dataclass(frozen=True)
class Run:
    """One call of the command."""

    version: str
    command: str
    directory: str
    settings: dict[str, Any]
    inputs: list[dict[str, Any]]
    """Every file that is read, masks and the model too, with its size and the time of its last change."""
    started: str
    complete: bool = False
    """Whether every input has its result. Until then the same command carries on."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], inputs: Iterable[Path]) -> Self:
        return cls(
            version("farcut"),
            shlex.join(["farcut", *sys.argv[1:]]),
            str(Path.cwd()),
            json.loads(json.dumps(settings, default=str)),
            [_described(path) for path in inputs],
            datetime.now(UTC).isoformat(timespec="seconds"),
        )

    @property
    def paths(self) -> list[Path]:
        return [Path(each["path"]) for each in self.inputs]

    @cached_property
    def key(self) -> str:
        """A name that two runs share if they give the same results."""
        return _checksum([self.version, self.settings, self.inputs])[:12]


@dataclass(frozen=True)
class Result:
    """All that a run made of one input."""

    input: str
    input_from_here: str
    """By this path the input is still known after it has been moved together with the folder."""
    name: str
    """What the tables call the input."""
    run: str
    stem: str
    files: dict[str, str]
    """The SHA-256 of each file, by what follows the stem in its name. The labels come first."""
    models: dict[str, dict[str, str]]
    """The SHA-256 and a description of each model file, by its name."""
    tables: dict[str, list[str]]
    """Its part of each table, as lines of CSV under a header."""

    @property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each of its files and models, by name."""
        own = {self.stem + ending: checksum for ending, checksum in self.files.items()}
        return own | {name: model["sha256"] for name, model in self.models.items()}


@dataclass
class Record:
    runs: dict[str, Run] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each table that all results share."""
    is_intact: bool = True
    """False if its file is someone else's, or has been edited."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            runs = {key: Run(**run) for key, run in content["runs"].items()}
            results = [Result(**result) for result in content["results"]]
            record = cls(runs, results, dict(content["tables"]), content.pop("sha256") == _checksum(content))
            names = [*record.checksums, *(table for result in results for table in result.tables)]
            is_sound = all(map(is_plain_name, names)) and all(result.run in runs for result in results)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (IsADirectoryError, ValueError, LookupError, TypeError, AttributeError):
            is_sound = False
        return record if is_sound else cls(is_intact=False)

    def write(self, path: Path) -> None:
        content = {
            "runs": {key: asdict(run) for key, run in self.runs.items()},
            "results": [vars(result) for result in self.results],
            "tables": self.tables,
        }
        write_json(path, content | {"sha256": _checksum(content)})

    @property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of every file that it lists, by name."""
        return {name: own for result in self.results for name, own in result.checksums.items()} | self.tables


def settings_of(*groups: Any) -> dict[str, Any]:
    """The fields of the dataclasses `groups`, without those that change no result."""
    settings = {name: value for group in groups for name, value in asdict(group).items()}
    return {name: value for name, value in settings.items() if name not in ("out", "overwrite", "scheduler")}


def write_json(path: Path, content: object) -> None:
    """The bytes of a file's name that are not UTF-8 become JSON's own escapes."""
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8", "backslashreplace")


def is_plain_name(name: str) -> bool:
    """Whether a name stays within its folder."""
    return name not in ("", "..") and Path(name).name == name


def _described(path: Path) -> dict[str, Any]:
    files = [each.stat() for each in (path.rglob("*") if is_zarr(path) else [path]) if os.path.isfile(each)]  # noqa: PTH113
    latest = max((file.st_mtime for file in files), default=None)
    return {
        "path": str(location(path)),
        "bytes": sum(file.st_size for file in files),
        "modified": latest and datetime.fromtimestamp(latest, UTC).isoformat(),
    }


def _checksum(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
