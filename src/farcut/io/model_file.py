"""A Model as a ZIP of one JSON record and its arrays' raw bytes. Nothing in it is ever run.

The record follows the fields of the classes in `KINDS`. A change to those, or to what they mean, needs a new
`FORMAT` and a migration of the older records.
"""

import dataclasses
import json
import math
import os
import types
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from farcut.errors import FarcutError
from farcut.images.brightness import Brightness
from farcut.images.depth import Depth
from farcut.io.drafts import replacing
from farcut.io.model_checks import check_model, require
from farcut.io.reading import naming
from farcut.limits import MAX_MODEL_BYTES
from farcut.methods.auto.familiarity import KnownColours, KnownTextures
from farcut.methods.auto.labeller import Labeller
from farcut.methods.auto.model import AutoModel
from farcut.methods.auto.scene import Scene
from farcut.methods.auto.settings import Auto
from farcut.methods.full_range.convergence import Convergence
from farcut.methods.full_range.embedding import Embedder
from farcut.methods.full_range.model import FullRangeModel
from farcut.methods.full_range.settings import FullRange
from farcut.methods.wgks.features import Features
from farcut.methods.wgks.model import WGKSModel
from farcut.methods.wgks.settings import WGKS
from farcut.model.base import Model
from farcut.words.dictionary import Dictionary
from farcut.words.features import Colour, Grain, Patches, Sift
from farcut.words.scaling import Scaling
from farcut.words.vocabulary import Vocabulary

FORMAT = 1
KINDS: dict[str, type] = {
    kind.__name__: kind
    for group in (
        (Depth, Brightness, Scaling, Patches, Colour, Grain, Sift, Dictionary, Vocabulary),
        (AutoModel, Auto, Labeller, KnownColours, KnownTextures, Scene),
        (FullRangeModel, FullRange, Convergence, Embedder),
        (WGKSModel, WGKS, Features),
    )
    for kind in group
}

_RECORD = "model.json"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    arrays: list[bytes] = []
    record = json.dumps({"format": FORMAT, "model": _encode(model, arrays)}, allow_nan=False).encode()
    _check_size(len(record) + sum(map(len, arrays)))
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in [(_RECORD, record), *((f"arrays/{i}", raw) for i, raw in enumerate(arrays))]:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load(path: str | os.PathLike[str]) -> Model:
    """Read what `Model.save` or ``farcut fit`` wrote. A damaged file, or one of a newer format, is an error."""
    with naming(path), Path(path).open("rb") as file:
        if not zipfile.is_zipfile(file) or _RECORD not in (archive := zipfile.ZipFile(file)).namelist():
            raise FarcutError("it is not a farcut model, or it is cut short")
        _check_size(sum(entry.file_size for entry in archive.infolist()))
        record = json.loads(archive.read(_RECORD))
        require(type(record["format"]) is int and record["format"] >= 1, "format")
        if record["format"] > FORMAT:
            raise FarcutError(
                f"it has format {record['format']}, and this farcut reads up to {FORMAT}: upgrade farcut"
            )
        model: Model = _decode(record["model"], Model, _Arrays(archive))
        check_model(model)
        return model


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise FarcutError(f"the model takes {size:,} bytes, and the limit is {MAX_MODEL_BYTES:,}")


def _saved_fields(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.metadata.get("saved", True)]


def _encode(value: Any, arrays: list[bytes]) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {name: _encode(getattr(value, name), arrays) for name in _saved_fields(value)}
        return {"kind": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        little = value.astype(value.dtype.newbyteorder("<"))
        arrays.append(little.tobytes())
        return {"array": len(arrays) - 1, "dtype": little.dtype.str, "shape": value.shape}
    if isinstance(value, Mapping | tuple):
        return [_encode(item, arrays) for item in (value.items() if isinstance(value, Mapping) else value)]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():  # so that a loaded Model is saved as the same bytes
        return int(value)
    return "inf" if value == math.inf else value


class _Arrays:
    """Each array is given out once, so that a small file cannot ask for much memory."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.unread = archive, set(archive.namelist())

    def take(self, entry: dict[str, Any], dtype: np.dtype[Any]) -> Any:
        self.unread.remove(name := f"arrays/{entry['array']}")
        require(entry["dtype"] == dtype.newbyteorder("<").str, name)
        array = np.frombuffer(self.archive.read(name), entry["dtype"]).reshape(entry["shape"]).astype(dtype)
        require(np.isfinite(array).all(), name)
        return array


def _decode(value: Any, hint: Any, arrays: _Arrays) -> Any:
    """Build what the annotation `hint` names, and nothing else."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        is_plain = {part: part in (str, int, float) for part in parts if part is not type(None)}
        suits = [part for part, plain in is_plain.items() if plain != isinstance(value, list | dict)]
        return None if value is None and type(None) in parts else _decode(value, suits[0], arrays)
    if origin is get_origin(NDArray[np.float32]):  # NumPy versions differ in how deep the type lies
        return arrays.take(value, np.dtype((get_args(parts[-1]) or parts)[0]))
    if origin in (tuple, Sequence, Mapping):
        require(isinstance(value, list), "a list")
        if origin is not Mapping:
            return tuple(_decode(item, parts[0], arrays) for item in value)
        return types.MappingProxyType(
            {_decode(k, parts[0], arrays): _decode(v, parts[1], arrays) for k, v in value}
        )
    if hint is float and (type(value) in (int, float) or value == "inf"):
        require(not math.isnan(float(value)), "a number")
        return float(value)
    if hint in (bool, int, float, str):
        require(type(value) is hint, f"a value of type {hint.__name__}")
        return value
    kind = KINDS[value["kind"]]
    hints, names = get_type_hints(kind), _saved_fields(kind)
    require(hint in kind.__mro__ and value.keys() == {"kind", *names}, kind.__name__)
    return kind(**{name: _decode(value[name], hints[name], arrays) for name in names})
