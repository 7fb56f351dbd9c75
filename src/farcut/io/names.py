"""What the name of a file or a folder says about it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_TIFF_SUFFIXES = ".tif", ".tiff", ".gtif", ".btf", ".geotiff", ".tf2", ".tf8", ".svs", ".ndpi", ".qptiff"
_MPEG_SUFFIXES = ".mp4", ".m4v", ".mpg", ".mpeg", ".mts", ".m2ts", ".ts"
IMAGE_SUFFIXES = ".png", *_TIFF_SUFFIXES, ".apng", ".zarr", ".jpg", ".jpeg", ".gif", ".bmp", ".webp"
VIDEO_SUFFIXES = *_MPEG_SUFFIXES, ".mov", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".ogv"
INPUT_SUFFIXES = IMAGE_SUFFIXES + VIDEO_SUFFIXES


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """The files of those kinds in a folder."""
    return [path for path in contents(folder) if path.suffix.lower() in suffixes]


def contents(folder: Path) -> list[Path]:
    """All that is in a folder and not hidden, in natural order."""
    return in_order(path for path in folder.iterdir() if not path.name.startswith("."))


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort by name, with the numbers in it taken as numbers, so that s2 comes before s10."""
    return sorted(paths, key=lambda p: (re.sub("[0-9]+", lambda run: run[0].zfill(32), str(p).casefold()), p))


def location(path: Path) -> Path:
    """The whole path, by whichever folders it was reached. A link keeps its own name."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def stem_of(path: Path) -> str:
    return re.sub(r"(?i)\.ome$", "", (location(path) if path.name in ("", "..") else path).stem)


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)
