"""Bring a run's results into their folder, which stays consistent however the run ends.

New results appear as they are ready, unless the folder holds earlier ones of the same inputs. Those stay until
all can be replaced at once.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from farcut.cli.holdings import Holdings
from farcut.cli.journal import Journal
from farcut.cli.outputs import Outputs, check_folder
from farcut.cli.record import Record, Result, Run
from farcut.cli.staging import Staging
from farcut.errors import some_of
from farcut.io.drafts import digest
from farcut.io.names import location, stem_of
from farcut.io.tables import table_lines, write_joined
from farcut.model.model import Model
from farcut.model.reports import load
from farcut.regions.measuring import Row

_WORK_PER_PUBLICATION = 20  # so that rewriting ever longer tables takes at most a twentieth of a run


@dataclass
class Draft:
    """The result of one input, while it is made."""

    folder: Path
    stem: str
    endings: list[str] = field(default_factory=list)
    models: Sequence[Model] = ()
    rows: dict[str, list[Row]] = field(default_factory=dict)
    """The rows of each table, by its name."""

    def path(self, ending: str) -> Path:
        """Where to write one of its files. The labels are asked for first."""
        self.endings.append(ending)
        return self.folder / (self.stem + ending)


class Destination:
    """Enter it, `check` it, and for each input that is not `done`, fill a `draft` and `add` that."""

    def __init__(self, outputs: Outputs, inputs: Sequence[Path], run: Run, overwrite: bool) -> None:
        self._outputs, self._inputs, self._run, self._overwrite = outputs, inputs, run, overwrite
        self._holdings = Holdings(outputs, inputs, run)
        self._staging = Staging(outputs.folder, outputs.hidden_prefix, run.key, is_shared=not outputs.file)
        self.done: set[int] = set()
        self._waiting: dict[int, Result] = {}
        self._stems: dict[int, str] = {}
        self._earlier: set[int] = set()
        self._saved: dict[Model, tuple[str, dict[str, str]]] = {}
        self._next_publication = 0.0

    def __enter__(self) -> Self:
        check_folder(self._outputs.folder)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure and self._waiting:
                self._publish()
        finally:
            self._staging.close(set() if failure else {self._holdings.places[index][0] for index in self.done})
        if not failure and self.done and not self._outputs.file:
            self._summarise()

    def check(self, endings_of: Callable[[int], Iterable[str]]) -> None:
        """Stop if anything is in the way, and find what an earlier attempt at this run has done.

        `endings_of` an input's number gives those of the files that it will get. That may open the input, so it
        is asked only if one of the possible names is taken.
        """
        outputs, holdings = self._outputs, self._holdings
        with self._staging.alone():
            holdings.refresh()
            self._waiting, in_place = self._staging.resume(), holdings.done()
            self.done, self._earlier = {*self._waiting, *in_place}, set(holdings.earlier())
            wanted = {index: stem_of(path) for index, path in enumerate(self._inputs) if index not in in_place}
            self._stems, names, listed = holdings.stems(wanted), [*outputs.tables], holdings.record.checksums
            holdings.protected.check([outputs.record, *(outputs.folder / name for name in names)])
            for index, stem in self._stems.items():
                possible = [outputs.folder / (stem + ending) for ending in outputs.possible_endings]
                holdings.protected.check(possible)
                if any(path.name not in listed and os.path.lexists(path) for path in possible):
                    names += [stem + ending for ending in endings_of(index)]
            holdings.replaceable([*names, *holdings.stale(self._stems)], self._overwrite)
        if self.done:
            print(f"carrying on: {len(self.done)} of {len(self._inputs)} inputs are done")
        if len(self._inputs) > 1 and not self._earlier <= self.done:
            print(f"the earlier results in {outputs.folder} stay until all the new ones are ready")

    def earlier_models(self) -> list[Model]:
        """Load the Models of an input that is done, if any, so that a run carries on with the same classes."""
        results = [*self._waiting.values(), *self._holdings.done().values()]
        found = {
            name: folder / name
            for name, about in (results[0].models if results else {}).items()
            for folder in (self._staging.path, self._outputs.folder)
            if digest(folder / name) == about["sha256"]
        }
        return [load(path) for path in found.values()] if len(found) == len(self._outputs.tags) else []

    def draft(self, index: int) -> Draft:
        return Draft(self._staging.draft(index), self._stems[index])

    def add(self, index: int, draft: Draft) -> None:
        """Take a finished draft, and publish all that wait if it is time."""
        holdings, name, rows = self._holdings, str(self._inputs[index]), draft.rows
        place, from_here = holdings.places[index]
        namesakes = (each for each in holdings.record.results if each.name == name and each.input != place)
        if any(holdings.input_of(each) != index for each in namesakes):
            # The same relative path was given before, in another directory.
            name, rows = place, _renamed(rows, lambda image: str(location(Path(image))))
        if (series := self._run.settings.get("series")) is not None:
            rows = _renamed(rows, lambda image: f"{image} (series {series})")
        self._saved = {model: self._saved.get(model) or self._save(model) for model in draft.models}
        self._waiting[index] = Result(
            place,
            from_here,
            name,
            self._run.key,
            draft.stem,
            files={ending: digest(draft.folder / (draft.stem + ending)) for ending in draft.endings},
            models=dict(self._saved.values()),
            tables={table: table_lines(own) for table, own in rows.items()},
        )
        self._staging.keep(index, self._waiting[index])
        self.done.add(index)
        if self._earlier <= self.done and time.monotonic() >= self._next_publication:
            self._publish()

    def _save(self, model: Model) -> tuple[str, dict[str, str]]:
        model.save(path := self._staging.path / "model")
        checksum = digest(path)
        path.replace(path.with_name(name := f"model-{checksum[:8]}.farcut"))
        return name, {"sha256": checksum, "description": "; ".join(str(model).splitlines())}

    def _publish(self) -> None:
        """Put the waiting results in the place of earlier ones, with the tables and the record."""
        holdings = self._holdings
        with self._staging.alone():
            began = time.monotonic()
            holdings.refresh()
            stems = holdings.stems({index: result.stem for index, result in self._waiting.items()})
            ready = [replace(result, stem=stems[index]) for index, result in self._waiting.items()]
            record = self._drafted_record([*holdings.staying(stems), *ready])
            models = {name for result in ready for name in result.models}
            added = {name: name for name in models if (self._staging.path / name).exists()}
            for index, result in self._waiting.items():
                added |= {stems[index] + end: f"{index}/{result.stem}{end}" for end in result.files}
            added |= {name: name for name in (*record.tables, self._outputs.record.name)}
            found = holdings.replaceable([*added, *(holdings.stale(stems) - models)], self._overwrite)
            # Labels are replaced in one step. Whatever describes the old ones must be gone by then.
            labels = {result.stem + next(iter(result.files)) for result in ready}
            kept = labels | models if labels & found.keys() or found.keys() - added.keys() else added.keys()
            self._staging.commit(Journal(found, [name for name in found if name not in kept], added))
        for index, result in zip(self._waiting, ready, strict=True):
            self._staging.discard(index)
            first, *others = result.files
            print(f"wrote {self._outputs.folder / (result.stem + first)}", *(f"*{e}" for e in others), sep=", ")
        holdings.record, self._waiting = record, {}
        self._next_publication = time.monotonic() + _WORK_PER_PUBLICATION * (time.monotonic() - began)

    def _drafted_record(self, results: list[Result]) -> Record:
        """Write drafts of the tables and the record of `results`."""
        own = {self._run.key: replace(self._run, complete=len(self.done) == len(self._inputs))}
        runs = self._holdings.record.runs | own
        record = Record({result.run: runs[result.run] for result in results}, results)
        for table in dict.fromkeys(table for result in results for table in result.tables):
            parts = [result.tables[table] for result in results if table in result.tables]
            write_joined(path := self._staging.path / table, parts)
            record.tables[table] = digest(path)
        record.write(self._staging.path / self._outputs.record.name)
        return record

    def _summarise(self) -> None:
        folder, results = self._outputs.folder, self._holdings.record.results
        print(f"wrote {', '.join(str(folder / name) for name in self._outputs.tables)}, {self._outputs.record}")
        models = {name for result in results if result.run == self._run.key for name in result.models}
        others = [each.name for each in results if each.run != self._run.key and models.isdisjoint(each.models)]
        if others:
            print(f"{folder} also holds results of other runs, whose classes may differ: {some_of(others, 3)}")


@contextmanager
def one_file(path: Path, run: Run, overwrite: bool) -> Iterator[Callable[[], Path]]:
    """Check that `path` may be written, and give the function that says where to write its draft."""
    drafts = []

    def draft_path() -> Path:
        drafts.append(destination.draft(0))
        return drafts[0].path(path.suffix)

    with Destination(Outputs(path.parent, path), [path], run, overwrite) as destination:
        destination.check(lambda _: [path.suffix])
        yield draft_path
        for draft in drafts:
            destination.add(0, draft)


def _renamed(tables: dict[str, list[Row]], rename: Callable[[str], str]) -> dict[str, list[Row]]:
    return {name: [row | {"image": rename(row["image"])} for row in rows] for name, rows in tables.items()}
