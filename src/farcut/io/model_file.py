"""Stages as a ZIP of one JSON record and its arrays' raw bytes. Nothing in it is ever run.

In the record, a stage is an object with its tag under "stage" and then its fields. A record of an earlier
format is migrated to the present one before any stage is built.
"""

import dataclasses
import json
import math
import types
import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from farcut.errors import FarcutError
from farcut.io.drafts import replacing
from farcut.io.format_1 import migrated
from farcut.limits import MAX_CHANNELS, MAX_MODEL_BYTES
from farcut.stages.stage import Stage, require

FORMAT = 2

_RECORD = "model.json"


def write_record(path: Path, fields: Mapping[str, object]) -> None:
    arrays: list[bytes] = []
    record = json.dumps({"format": FORMAT, "model": _encoded(fields, arrays)}, allow_nan=False).encode()
    _check_size(len(record) + sum(map(len, arrays)))
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in [(_RECORD, record), *((f"arrays/{i}", raw) for i, raw in enumerate(arrays))]:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_record(path: Path, hints: Mapping[str, object]) -> dict[str, Any]:
    """Read the fields that `hints` name, each built as its annotation says, and checked."""
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file) or _RECORD not in (archive := zipfile.ZipFile(file)).namelist():
            raise FarcutError("it is not a farcut model, or it is cut short")
        _check_size(sum(entry.file_size for entry in archive.infolist()))
        version = json.loads(text := archive.read(_RECORD))["format"]
        require(type(version) is int and version >= 1, "its format")
        if version > FORMAT:
            raise FarcutError(f"it has format {version}, and this farcut reads up to {FORMAT}: upgrade farcut")
        record = json.loads(text, object_hook=partial(_with_array, archive, set(archive.namelist())))["model"]
    n_channels, ndim = record["n_channels"], len(record["spacing"])
    require(1 <= n_channels <= MAX_CHANNELS and 1 <= ndim <= 32, "its size")
    return _fields(migrated(record) if version == 1 else record, hints, (n_channels, ndim))


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise FarcutError(f"the model takes {size:,} bytes, and the limit is {MAX_MODEL_BYTES:,}")


def _encoded(value: object, arrays: list[bytes]) -> object:
    match value:
        case Stage():
            return _encoded({"stage": value.tag, **value.__getstate__()}, arrays)
        case np.ndarray():
            little = value.astype(value.dtype.newbyteorder("<"))
            arrays.append(little.tobytes())
            return {"array": len(arrays) - 1, "dtype": little.dtype.str, "shape": value.shape}
        case Mapping():
            return {name: _encoded(item, arrays) for name, item in value.items()}
        case tuple() | list():
            return [_encoded(item, arrays) for item in value]
        case np.generic():
            return _encoded(value.item(), arrays)
        case float() if value.is_integer():  # so that a loaded Model is saved as the same bytes
            return int(value)
    return "inf" if value == math.inf else value


def _with_array(archive: zipfile.ZipFile, unread: set[str], entry: dict[str, Any]) -> object:
    """Replace an entry by any array that it names. Each is read once, so a small file takes little memory."""
    if entry.keys() != {"array", "dtype", "shape"}:
        return entry
    unread.remove(name := f"arrays/{entry['array']}")
    array = np.frombuffer(archive.read(name), entry["dtype"]).reshape(entry["shape"])
    require(np.isfinite(array).all(), name)
    return array


def _fields(record: Mapping[str, Any], hints: Mapping[str, object], form: tuple[int, int]) -> dict[str, Any]:
    require(record.keys() - {"stage"} == hints.keys(), f"the fields of {record.get('stage', 'the record')!r}")
    return {name: _built(record[name], hint, name, form) for name, hint in hints.items()}


def _built(value: Any, hint: Any, name: str, form: tuple[int, int]) -> Any:
    """Build what the annotation `hint` names, and nothing else. `form` is the channels and axes of an image."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        require(parts[1].low <= (number := _built(value, parts[0], name, form)) <= parts[1].high, name)
        return number
    if origin in (Union, types.UnionType):
        tag = value.get("stage") if isinstance(value, dict) else None
        kind = next((part for part in parts if getattr(part, "tag", "") == tag), parts[0])
        return None if value is None and type(None) in parts else _built(value, kind, name, form)
    if isinstance(value, np.ndarray):
        dtype = np.dtype((get_args(parts[-1]) or parts)[0])  # NumPy versions differ in how deep the type lies
        require(value.dtype == dtype.newbyteorder("<"), name)
        return value.astype(dtype, order="C")
    if origin is tuple:
        require(isinstance(value, list), name)
        return tuple(_built(item, parts[0], name, form) for item in value)
    if origin is Mapping:
        return {key: x if parts[1] is Any else _built(x, parts[1], name, form) for key, x in value.items()}
    if hasattr(hint, "tag"):
        if (tag := value["stage"]) != hint.tag:
            raise FarcutError(f"it has a stage {tag!r} that this farcut does not know: upgrade farcut")
        hints = get_type_hints(hint, include_extras=True)
        stage = hint(**_fields(value, {f.name: hints[f.name] for f in dataclasses.fields(hint)}, form))
        stage.check(*form)
        return stage
    require(type(value) is hint or (hint is float and type(value) is int), name)
    require(hint is not float or math.isfinite(value), name)
    return hint(value)
