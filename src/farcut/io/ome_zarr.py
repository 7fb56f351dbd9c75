"""Zarr arrays and OME-Zarr images, through zarr."""

import json
import math
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from farcut.arrays.tiling import Shape, Window, whole
from farcut.arrays.windowed import Array
from farcut.errors import FarcutError, needing
from farcut.images.image import Image
from farcut.images.units import METRES, calibration, frames_a_second, micrometres
from farcut.io.chunks import arranged, arranged_lazily, checked_axes, coalesced, extent, from_chunks, is_large
from farcut.io.drafts import digest
from farcut.io.palette import Colours
from farcut.io.series import HOW_TO_CHOOSE, Series, chosen_series, left_out
from farcut.io.stored import Selection, Stored, check_declared_size, check_level

_SMALLEST_LEVEL = 2048
_ATTRIBUTES = ".zattrs"
_LAYOUT: dict[str, Any] = {"fill_value": 0, "chunk_key_encoding": {"name": "v2", "separator": "/"}}


def read_zarr(path: Path, selection: Selection) -> Stored:
    """Read a Zarr without its axes of length 1, such as the one time of most OME-Zarr images."""
    found, pyramids = _series(path)
    chosen, level = chosen_series(found, selection.series), selection.level
    pyramid = pyramids[chosen.number]
    kept, given = pyramid.kept_axes(selection.axes)
    shapes = [tuple(each.shape[i] for i in kept) for each in pyramid.levels]
    axes, in_time = checked_axes(given, shapes[0]), "T" in given.upper()
    check_level(level, [extent(axes, each)[0] for each in shapes])
    array, shape, dtype = pyramid.levels[level], shapes[level], pyramid.levels[level].dtype
    stream = selection.stream and is_large(*extent(axes, shape), dtype)
    check_declared_size(*extent(axes, shape), stream)

    def decode(window: Window) -> Any:
        sides = dict(zip(kept, window, strict=True))
        return array[tuple(sides.get(i, 0) for i in range(array.ndim))]

    read = from_chunks(shape, dtype, coalesced(tuple(array.chunks[i] for i in kept), shape), decode)
    samples = arranged_lazily(read, axes, shape, dtype) if stream else arranged(decode(whole(shape)), axes)
    steps = [pyramid.steps[level][kept[axes.index(a)]] for a in "ZYX" if a in axes] if pyramid.steps else []
    rate = frames_a_second(steps[0].size, steps[0].unit) if steps and in_time else None
    steps = steps[-1:] + steps[1:] if in_time else steps
    spacing, unit = _calibration(steps)
    origin = spacing and tuple(size * step.start / step.size for size, step in zip(spacing, steps, strict=True))
    series = left_out(found, [chosen]) if found[1:] else None
    return Stored(
        samples,
        spacing=spacing,
        unit=unit,
        full_shape=extent(axes, shapes[0])[0],
        in_time=in_time,
        rate=rate,
        origin=origin if origin and any(origin) else None,
        series=series,
        warnings=(f"{series}: choose with {HOW_TO_CHOOSE}",) if series and selection.series is None else (),
    )


def zarr_axes(path: Path, selection: Selection) -> str:
    found, pyramids = _series(path)
    return pyramids[chosen_series(found, selection.series).number].kept_axes(None)[1]


def is_as_written(path: Path) -> bool:
    """Whether `write_zarr` wrote this Zarr, and nothing has been added to it or changed since."""
    try:
        attributes = json.loads((path / _ATTRIBUTES).read_bytes())
        return bool(attributes.pop("farcut") == _seal(path, attributes))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _seal(path: Path, attributes: dict[str, Any]) -> dict[str, str]:
    content = digest(path, without=_ATTRIBUTES) + json.dumps(attributes, sort_keys=True)
    return {"sha256": sha256(content.encode()).hexdigest()}


def write_zarr(path: Path, values: Array, palette: Colours | None, like: Image | None, is_labels: bool) -> None:
    """Write an OME-Zarr 0.4 pyramid, which the most viewers read."""
    with needing("Zarr", "dask"):
        import zarr
    group, names = zarr.open_group(path, mode="w", zarr_format=2), "zyx"[-values.ndim :]
    unit = {"unit": "micrometer"} if like and like.unit else {}
    length = micrometres(1, like.unit) if like and like.unit else 1
    sizes = np.multiply((like and like.spacing) or [1] * values.ndim, length)
    # Each level begins with the first pixel of the finest, and so has the same origin.
    origin = np.multiply(like.origin, length).tolist() if like and like.origin else None
    translations = [{"type": "translation", "translation": origin}] if origin else []
    datasets, chunks = [], (1024, 1024) if values.ndim == 2 else (16, 256, 256)
    for level in range(1 + max(math.ceil(math.log2(max(values.shape[-2:]) / _SMALLEST_LEVEL)), 0)):
        steps = (*[1] * (values.ndim - 2), 2**level, 2**level)
        shape = tuple(-(-n // step) for n, step in zip(values.shape, steps, strict=True))
        array = group.create_array(str(level), shape=shape, dtype=values.dtype, chunks=chunks, **_LAYOUT)
        parts = (chunks[0], *(4 * side for side in chunks[1:]))
        for index in np.ndindex(*(-(-n // side) for n, side in zip(shape, parts, strict=True))):
            window = tuple(slice(i * side, (i + 1) * side) for i, side in zip(index, parts, strict=True))
            source = tuple(slice(w.start * s, w.stop * s, s) for w, s in zip(window, steps, strict=True))
            array[window] = values[source]
        scale = {"type": "scale", "scale": (sizes * steps).tolist()}
        datasets.append({"path": str(level), "coordinateTransformations": [scale, *translations]})
    axes = [{"name": name, "type": "space", **unit} for name in names]
    image = {"version": "0.4", "name": "farcut", "axes": axes, "datasets": datasets}
    attributes: dict[str, Any] = {"multiscales": [image]}
    if is_labels:
        rows = [] if palette is None else palette[1:].tolist()
        colours = [{"label-value": label, "rgba": [*rgb, 255]} for label, rgb in enumerate(rows, 1)]
        attributes["image-label"] = {"version": "0.4", **({"colors": colours} if colours else {})}
    group.attrs.update(attributes | {"farcut": _seal(path, attributes)})


class _Step(NamedTuple):
    """The size of a pixel along one axis, and where the centre of the first one lies."""

    size: float
    start: float
    unit: str | None


@dataclass(frozen=True)
class _Pyramid:
    name: str
    levels: list[Any]
    """The arrays, from the largest down."""
    axes: str
    steps: list[list[_Step]]
    """An OME-Zarr has a step for each level and axis."""

    def kept_axes(self, given: str | None) -> tuple[list[int], str]:
        """The numbers and the letters of the axes that are read."""
        names_all = len(given or "") == len(shape := self.levels[0].shape)
        kept = [i for i, n in enumerate(shape) if n > 1 or self.axes[i] in "YX" or names_all]
        return kept, given or "".join(self.axes[i] for i in kept)


def _series(path: Path) -> tuple[list[Series], list[_Pyramid]]:
    with needing("Zarr", "dask"):
        import zarr
    pyramids = _pyramids(zarr.open(path, mode="r"))
    shapes = [extent(each.axes, each.levels[0].shape)[0] for each in pyramids]
    return [Series(i, each.name, shapes[i]) for i, each in enumerate(pyramids)], pyramids


def _pyramids(node: Any) -> list[_Pyramid]:
    if hasattr(node, "shape"):
        names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        return [_Pyramid("", [node], "".join(map(_letter, names)) if names else _usual_axes(node.shape), [])]
    attributes = node.attrs.get("ome", node.attrs)
    if "multiscales" in attributes:
        return [_pyramid(node, image) for image in attributes["multiscales"]]
    if "bioformats2raw.layout" in attributes:
        return [each for name in sorted(filter(str.isdecimal, node), key=int) for each in _pyramids(node[name])]
    members = ", ".join(sorted(node))
    raise FarcutError(f"it is a Zarr group but no image: name one of its members, which are {members}")


def _pyramid(group: Any, image: dict[str, Any]) -> _Pyramid:
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in image.get("axes", "tczyx")]
    return _Pyramid(
        image.get("name") or "",
        [group[each["path"]] for each in image["datasets"]],
        "".join("T" if axis.get("type") == "time" else _letter(axis["name"]) for axis in axes),
        [_steps([each, image], [axis.get("unit") for axis in axes]) for each in image["datasets"]],
    )


def _steps(entries: list[dict[str, Any]], units: list[str | None]) -> list[_Step]:
    """Apply the coordinate transformations of the entries in turn."""
    sizes, starts = np.ones(len(units)), np.zeros(len(units))
    for each in (each for entry in entries for each in entry.get("coordinateTransformations", [])):
        sizes = sizes * each.get("scale", 1)
        starts = starts * each.get("scale", 1) + each.get("translation", 0)
    return list(map(_Step, sizes.tolist(), starts.tolist(), units))


def _letter(name: str | None) -> str:
    return "C" if name in ("band", "channel") else name.upper() if name and len(name) == 1 else "Q"


def _usual_axes(shape: Shape) -> str:
    return "YX" if len(shape) == 2 else "YXC" if len(shape) == 3 and shape[-1] <= 4 else "Q" * len(shape)


def _calibration(steps: list[_Step]) -> tuple[tuple[float, ...] | None, str | None]:
    if not steps or min(step.size for step in steps) <= 0:
        return None, None
    if all(step.unit in METRES for step in steps):
        return calibration([micrometres(step.size, step.unit or "") for step in steps], "µm")
    return tuple(step.size for step in steps) if len({step.unit for step in steps}) == 1 else None, None
