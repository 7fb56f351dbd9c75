"""`farcut evaluate`: pair label files with their truths by name, and score them."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from farcut.cli.messages import complain
from farcut.errors import FarcutError
from farcut.io.names import IMAGE_SUFFIXES, files_in, is_folder
from farcut.io.reading import naming, read
from farcut.io.stored import Selection
from farcut.io.truth import LABEL_SUFFIXES, read_segmentations
from farcut.metrics import Scores, f_rc, pooled, score

_MARK = re.compile(r"[_-](labels|gt|truth|mask)$", re.IGNORECASE)


def evaluate_files(
    labels: Path, truth: list[Path], *, images: Path | None, ignore: int | None, axes: str | None, as_json: bool
) -> bool:
    """Print the scores of each label file, and of all together. Returns whether all could be scored."""
    ours = _by_name(labels, LABEL_SUFFIXES) if is_folder(labels) else {_name(labels): [labels]}
    truths = _by_name(truth[0], LABEL_SUFFIXES) if len(truth) == 1 and is_folder(truth[0]) else None
    if truths and len(truths) == 1 and not is_folder(labels):
        truth, truths = truths.popitem()[1], None
    rows, scores = {}, []
    for name, paths in ours.items():
        try:
            if truths is not None and name not in truths:
                raise FarcutError(f"{paths[0]}: {truth[0]} holds no truth named {name} or {name}_gt")
            own, extra = _score(paths, truths[name] if truths else truth, _image(images, name), ignore, axes)
        except FarcutError as error:
            complain(str(error))
            continue
        scores.append(own)
        rows[name] = _measures(own) | extra
    if rows:
        means = {key: float(np.mean([row[key] for row in rows.values()])) for key in extra}
        total = _measures(pooled(scores)) | means
        print(json.dumps(total | {"images": rows}, indent=1) if as_json else _table(rows, total))
    return len(rows) == len(ours)


def _score(
    paths: list[Path], truth: list[Path], image: Path | None, ignore: int | None, axes: str | None
) -> tuple[Scores, dict[str, float]]:
    found = [labels for path in paths for labels in read_segmentations(path, Selection(axes))]
    if len(found) > 1:
        names = " and ".join(map(str, paths))
        raise FarcutError(f"{names}: there are {len(found)} segmentations to score, not one")
    truths = [each for path in truth for each in read_segmentations(path, Selection(axes))]
    pixels = image and read(image, axes=axes)
    with naming(paths[0]):
        alike = ignore is not None and len({each.shape for each in truths}) == 1
        mask = np.all([each != ignore for each in truths], axis=0) if alike else None
        return score(found[0], truths, mask=mask), {"f_rc": f_rc(pixels, found[0], mask=mask)} if pixels else {}


def _name(path: Path) -> str:
    """The image that a file is about. A .seg file's name ends in the number of the person who drew it."""
    return re.sub(r"_\d+$", "", path.stem) if path.suffix.lower() == ".seg" else _MARK.sub("", path.stem)


def _by_name(folder: Path, suffixes: Sequence[str]) -> dict[str, list[Path]]:
    """A folder's files by image. Where some are marked as labels, the others are the pictures beside them."""
    paths = files_in(folder, suffixes)
    named = defaultdict(list)
    for path in [path for path in paths if _MARK.search(path.stem)] or paths:
        named[_name(path)].append(path)
    for inner in sorted(filter(Path.is_dir, folder.iterdir())):
        if own := [path for path in files_in(inner, suffixes) if _name(path) == inner.name]:
            named.setdefault(inner.name, own)
    if not named:
        raise FarcutError(f"{folder} holds no file that ends in {', '.join(suffixes)}")
    return dict(sorted(named.items()))


def _image(images: Path | None, name: str) -> Path | None:
    if images is None or not is_folder(images):
        return images
    found = [path for path in files_in(images, IMAGE_SUFFIXES) if path.stem == name]
    if len(found) != 1:
        raise FarcutError(f"{images} holds {len(found)} images named {name}, not one")
    return found[0]


def _measures(scores: Scores) -> dict[str, float]:
    return {key: value for key, value in asdict(scores).items() if key != "weight"}


def _table(rows: dict[str, dict[str, float]], total: dict[str, float]) -> str:
    lines = [*rows.items(), *([(f"all {len(rows)}", total)] if len(rows) > 1 else [])]
    width = max(len("image"), *(len(name) for name, _ in lines))
    body = [name.ljust(width) + "".join(f"{value:10.5f}" for value in row.values()) for name, row in lines]
    return "\n".join(["image".ljust(width) + "".join(f"{key:>10}" for key in total), *body])
