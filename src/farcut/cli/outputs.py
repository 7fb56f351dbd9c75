"""Where results go. No result takes the place of an input, or of another result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from farcut.errors import FarcutError
from farcut.io.writing import check_label_name

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".gtif", ".jpg", ".jpeg", ".gif", ".bmp", ".webp")


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """The files of those kinds in a folder, by name, without the hidden ones."""
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith("."))


@dataclass(frozen=True)
class Destination:
    labels: Path
    pictures: tuple[Path, ...] = ()
    """The overlay and the mean colours, or nothing."""
    confidence: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.labels, *self.pictures, *filter(None, [self.confidence])]


@dataclass(frozen=True)
class Plan:
    """What is written for one input."""

    destinations: list[Destination]
    """One for each k."""
    sheet: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [*(path for each in self.destinations for path in each.paths), *filter(None, [self.sheet])]


def plan_outputs(
    ndims: dict[Path, int], ks: Sequence[int | None], out: Path, confidence: bool, protected: Sequence[Path]
) -> dict[Path, Plan]:
    """Choose and check every name, and make the folder, before any work is done."""

    def in_folder(stem: str, suffix: str) -> Destination:
        pictures = (out / f"{stem}_overlay.jpg", out / f"{stem}_mean.png")
        rating = out / f"{stem}_confidence{suffix}"
        return Destination(out / f"{stem}_labels{suffix}", pictures, rating if confidence else None)

    if out.suffix.lower() in IMAGE_SUFFIXES and not out.is_dir():
        if (count := len(ndims) * len(ks)) > 1:
            raise FarcutError(f"{out} is one file, but there are {count} results: give -o a folder")
        check_label_name(out, *ndims.values())
        rating = out.with_stem(f"{out.stem}_confidence") if confidence else None
        folder, plan = out.parent, dict.fromkeys(ndims, Plan([Destination(out, (), rating)]))
    else:
        folder, plan = out, {}
        for (source, ndim), stem in zip(ndims.items(), _distinct_stems(list(ndims)), strict=True):
            stems = [f"{stem}_k{k}" for k in ks] if len(ks) > 1 else [stem]
            sheet = out / f"{stem}_sheet.jpg" if len(ks) > 1 else None
            plan[source] = Plan([in_folder(each, ".png" if ndim == 2 else ".tif") for each in stems], sheet)
    taken = {_identity(path) for path in protected if path.exists()}
    for target in (path for each in plan.values() for path in each.paths):
        if target.exists() and _identity(target) in taken:
            raise FarcutError(f"{target} is an input, and would be overwritten: give another -o")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FarcutError(f"cannot make the folder {folder}: {error.strerror}") from error
    return plan


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _distinct_stems(paths: list[Path]) -> list[str]:
    """Each file's stem, with -2, -3 and so on where an earlier file has it. Some file systems ignore case."""
    own, used, stems = {path.stem.casefold() for path in paths}, set(), []
    for path in paths:
        stem, number = path.stem, 1
        while stem.casefold() in used or (number > 1 and stem.casefold() in own):
            number += 1
            stem = f"{path.stem}-{number}"
        used.add(stem.casefold())
        stems.append(stem)
    return stems
