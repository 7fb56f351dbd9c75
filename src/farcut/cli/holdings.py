"""What a results folder holds, as one run sees it: which results are of its inputs, and what it may replace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from farcut.cli.outputs import Outputs, Protected
from farcut.cli.record import Record, Result, Run
from farcut.errors import FarcutError, some_of
from farcut.io.drafts import digest
from farcut.io.names import is_zarr, location


class Holdings:
    """Inputs go by their numbers in the run. `refresh` it whenever another run may have been at work."""

    def __init__(self, outputs: Outputs, inputs: Sequence[Path], run: Run) -> None:
        self._outputs, self._folder, self._run = outputs, outputs.folder, run
        self.protected, self.record = Protected(run.paths), Record()
        self.places = [(str(place), _relative(place, self._folder)) for place in map(location, inputs)]
        """The whole path of each input, and its path from the folder."""
        self._by_path = {path: index for index, pair in enumerate(self.places) for path in pair}

    def refresh(self) -> None:
        self.record = Record.read(self._outputs.record)

    def input_of(self, result: Result) -> int | None:
        """The input whose new result would replace this one, if there is any."""
        if self._outputs.file:
            return 0
        if self.record.runs[result.run].settings.get("series") != self._run.settings.get("series"):
            return None
        return self._by_path.get(result.input, self._by_path.get(result.input_from_here))

    def earlier(self) -> dict[int, Result]:
        """The recorded result of each input that has one."""
        return {index: each for each in self.record.results if (index := self.input_of(each)) is not None}

    def done(self) -> dict[int, Result]:
        """The results that an incomplete attempt at this very run has put in place."""
        key = self._run.key
        if key not in self.record.runs or self.record.runs[key].complete:
            return {}
        return {
            index: result
            for index, result in self.earlier().items()
            if result.run == key and all((self._folder / (result.stem + end)).exists() for end in result.files)
        }

    def staying(self, redone: Iterable[int]) -> list[Result]:
        """The recorded results that stay once those inputs have new ones."""
        indices = set(redone)
        return [result for result in self.record.results if self.input_of(result) not in indices]

    def stale(self, redone: Iterable[int]) -> set[str]:
        """The recorded files that go once those inputs have new results. What this run reads stays."""
        kept = {name for result in self.staying(redone) for name in result.checksums}
        gone = self.record.checksums.keys() - kept
        return {name for name in gone if self._folder / name not in self.protected}

    def stems(self, wanted: Mapping[int, str]) -> dict[int, str]:
        """The stem of each input's files. One that has had a result keeps its stem."""
        had = {index: result.stem for index, result in self.earlier().items() if index in wanted}
        new = {index: stem for index, stem in wanted.items() if index not in had}
        return self._outputs.stems(had | new, self.staying(wanted))

    def replaceable(self, names: Iterable[str], overwrite: bool) -> dict[str, str]:
        """The SHA-256 of the record and of each of those files that is there. Stop if one may not go."""
        record_name, listed = self._outputs.record.name, self.record.checksums
        paths = list(filter(os.path.lexists, (self._folder / name for name in sorted({*names, record_name}))))
        for path in paths:
            if path.exists() and not path.is_file() and not is_zarr(path):
                raise FarcutError(f"{path} is in the way, and is not a file: move it, or give another -o")
        found = {path.name: digest(path) for path in paths}
        if self.record.is_intact:
            listed[record_name] = found.get(record_name, "")
        foreign = [
            f"{path} ({'changed since farcut wrote it' if path.name in listed else 'not a result on record'})"
            for path in paths
            if found[path.name] != listed.get(path.name)
        ]
        if foreign and not overwrite:
            raise FarcutError(f"{some_of(foreign, 50)} would be lost: give another -o, or --overwrite")
        return found


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # they are on different drives
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    return str(path)
