"""The hidden folder in which a run's results are made, and wait until they take their places."""

import glob
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from farcut.cli.journal import Journal
from farcut.cli.record import Result, write_json
from farcut.errors import FarcutError
from farcut.io.drafts import digest, remove

_SHARED = 0o666  # so that other users of the folder can take a lock too


class Staging:
    """One run's folder of drafts. It holds a subfolder for each input, and a receipt once that is complete."""

    def __init__(self, folder: Path, prefix: str, key: str, is_shared: bool) -> None:
        """Runs with one `prefix` write the same files. If `is_shared`, several may do so at once."""
        self.path, self._is_shared = folder / f"{prefix}-{key}", is_shared
        self._pattern = f"{glob.escape(prefix)}-{'[0-9a-f]' * len(key)}"
        self._folder_lock = folder / f"{prefix}.lock"
        self._own_lock = _lock_of(self.path)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep other runs from changing the folder, after finishing any change that one was stopped in."""
        with _locked(self._folder_lock) if self._is_shared and self.path.parent.exists() else nullcontext():
            for each in self._all():
                Journal.finish(each)
            yield

    def resume(self) -> dict[int, Result]:
        """The complete results that an earlier attempt left here, by their input. Call it while `alone`."""
        if self.path.exists():
            self._claim()
        return {index: result for index, result in _receipts(self.path).items() if self._holds(index, result)}

    def draft(self, index: int) -> Path:
        """Make an empty folder for the files of one input."""
        if not self._own_lock.is_locked:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.alone():
                self._claim()
        self.discard(index)
        (folder := self.path / str(index)).mkdir()
        return folder

    def keep(self, index: int, result: Result) -> None:
        write_json(written := self.path / "receipt", vars(result))
        written.replace(self.path / f"{index}.json")

    def discard(self, index: int) -> None:
        remove(self.path / f"{index}.json")
        remove(self.path / str(index))

    def commit(self, journal: Journal) -> None:
        journal.commit(self.path)

    def close(self, redone: set[str]) -> None:
        """Clear away what no run needs, also after runs that were killed. `redone` are inputs that are done."""
        try:
            with self.alone():
                self._own_lock.release(force=True)
                for each in self._all():
                    with suppress(Timeout, PermissionError):  # a run that goes on, or another user's
                        _clear(each, redone)
        finally:
            self._own_lock.release(force=True)

    def _holds(self, index: int, result: Result) -> bool:
        folder = self.path / str(index)
        return all(digest(folder / (result.stem + end)) == own for end, own in result.files.items())

    def _claim(self) -> None:
        """Make the folder of drafts, and hold it until `close`."""
        self.path.mkdir(exist_ok=True)
        try:
            self._own_lock.acquire()
        except Timeout:
            raise FarcutError(f"the same command is already writing to {self.path.parent}") from None

    def _all(self) -> list[Path]:
        return list(self.path.parent.glob(self._pattern))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with FileLock(path, mode=_SHARED):
        try:
            yield
        finally:
            with suppress(OSError):  # whoever waits for it sees that it has gone, and makes another
                path.unlink()


def _lock_of(staging: Path) -> FileLock:
    return FileLock(staging / "lock", timeout=0, mode=_SHARED)


def _receipts(staging: Path) -> dict[int, Result]:
    found = {}
    for path in staging.glob("[0-9]*.json"):
        with suppress(ValueError, TypeError):
            found[int(path.stem)] = Result(**json.loads(path.read_bytes()))
    return dict(sorted(found.items()))


def _clear(staging: Path, redone: set[str]) -> None:
    """Remove its unfinished drafts, and all of it unless it holds results that its run may yet want."""
    with _lock_of(staging):
        waiting = _receipts(staging)
        for each in staging.iterdir():
            is_waiting = each.name.isdecimal() and int(each.name) in waiting
            if each.suffix == ".part" or (each.is_dir() and not is_waiting):
                remove(each)
    if not waiting or any(result.input in redone for result in waiting.values()):
        remove(staging)
