"""Change several files of a folder as one. The change is written down first, so another run can finish it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from farcut.cli.record import is_plain_name, write_json
from farcut.errors import FarcutError
from farcut.io.drafts import digest, put_in_place, remove, remove_caches

JOURNAL = "journal.json"


@dataclass(frozen=True)
class Journal:
    """One change. It is kept in a hidden folder of drafts, within the folder that it changes."""

    found: dict[str, str]
    """The SHA-256 of each file that may go. One that has changed since then stays."""
    removed: list[str]
    added: dict[str, str]
    """The draft that gets each name."""

    def commit(self, drafts: Path) -> None:
        remove(trash := drafts / "trash")
        trash.mkdir()
        write_json(written := trash / JOURNAL, vars(self))
        written.replace(drafts / JOURNAL)
        self._apply(drafts)

    @classmethod
    def finish(cls, drafts: Path) -> None:
        """Finish the change that a run was stopped in, if there is one."""
        if (drafts / JOURNAL).exists():
            cls._read(drafts / JOURNAL)._apply(drafts)

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            journal = cls(**json.loads(path.read_bytes()))
            parts = [part for draft in journal.added.values() for part in draft.split("/")]
            if all(map(is_plain_name, [*journal.removed, *journal.added, *parts])):
                return journal
        except (ValueError, TypeError, AttributeError):
            pass
        raise FarcutError(f"{path} is damaged: delete it, and run the command again")

    def _apply(self, drafts: Path) -> None:
        """Make the change, in steps that can each be taken twice."""
        folder = drafts.parent
        for name in self.removed:
            if not os.path.lexists(trash := drafts / "trash" / name) and self._may_go(folder / name):
                remove_caches(folder / name)
                (folder / name).rename(trash)
        for name, draft in self.added.items():
            target = folder / name
            if (drafts / draft).exists() and (not os.path.lexists(target) or self._may_go(target)):
                put_in_place(drafts / draft, target)
        (drafts / JOURNAL).unlink()

    def _may_go(self, path: Path) -> bool:
        return os.path.lexists(path) and digest(path) == self.found.get(path.name)
