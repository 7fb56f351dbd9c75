"""Put a finished file in another's place. A file appears under its name whole, or not at all."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path

from farcut.errors import FarcutError

_GDAL_CACHES = ".ovr", ".aux.xml", ".ovr.aux.xml"
_AT_CWD, _EXCHANGE = -100, 2  # Linux's AT_FDCWD and RENAME_EXCHANGE


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give the name of a draft beside `path`, which takes its place once it is complete."""
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        yield draft
        put_in_place(draft, path)
    except OSError as error:
        raise FarcutError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        remove(draft)


def put_in_place(draft: Path, path: Path) -> None:
    """Move a file or a Zarr to `path`. An earlier Zarr may be left under the draft's name."""
    remove_caches(path)
    if not (draft.is_dir() and path.exists()):
        draft.replace(path)
    elif not _exchange(draft, path):
        # The name is in plain sight, since a kill between the two steps leaves the earlier Zarr under it.
        earlier = path.with_name(f"{path.stem}.earlier-{os.urandom(2).hex()}{path.suffix}")
        try:
            path.rename(earlier)
            draft.replace(path)
        finally:
            if earlier.exists():
                earlier.rename(draft if path.exists() else path)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)  # after a failure, zarr may still be writing into it
    else:
        path.unlink(missing_ok=True)


def remove_caches(path: Path) -> None:
    """Remove the overviews and statistics that GDAL keeps beside an image, and would show for the next one."""
    for ending in _GDAL_CACHES:
        if os.path.isfile(cache := f"{path}{ending}"):  # noqa: PTH113  (the name may be too long to ask about)
            Path(cache).unlink()


def digest(path: Path, without: str = "") -> str:
    """The SHA-256 of a file, or of the names and contents of a folder's files but the one named `without`.

    What a file manager leaves in a folder does not count. What is not there has an empty digest.
    """
    if not path.exists():
        return ""
    if not path.is_dir():
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    total = sha256()
    for name in sorted(each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file()):
        if name != without and Path(name).name not in (".DS_Store", "Thumbs.db"):
            total.update(os.fsencode(f"{name}\0{digest(path / name)}"))
    return total.hexdigest()


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, and say whether the system could."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return rename is not None and rename(_AT_CWD, bytes(first), _AT_CWD, bytes(second), _EXCHANGE) == 0
