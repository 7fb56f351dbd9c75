"""Measurements as CSV."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from farcut.io.drafts import replacing
from farcut.regions.measuring import Row

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_table(path: str | os.PathLike[str], rows: Sequence[Row]) -> None:
    """Write the rows of `farcut.measure`. Text that a spreadsheet would run gets a ' in front."""
    _write(Path(path), _formatted(rows))


def table_lines(rows: Sequence[Row]) -> list[str]:
    """The lines that `write_table` would write."""
    return _formatted(rows).split("\r\n")[:-1]


def write_joined(path: Path, tables: Iterable[list[str]]) -> None:
    """Write one table with the rows and the columns of several, each given as `table_lines`."""
    _write(path, _as_csv([row for lines in tables for row in csv.DictReader(f"{line}\r\n" for line in lines)]))


def _formatted(rows: Sequence[Row]) -> str:
    return _as_csv([{column: _cell(value) for column, value in row.items()} for row in rows])


def _as_csv(rows: Sequence[Row]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), dict.fromkeys(column for row in rows for column in row))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _write(path: Path, text: str) -> None:
    # Excel needs the mark to read UTF-8, and some other programs take it for part of the first name.
    with replacing(path) as draft:
        draft.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig", "backslashreplace"))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.12g}"
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA) else value
