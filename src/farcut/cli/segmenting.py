"""`farcut segment`: files in, files out."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import rich.console
import rich.markup
import rich.progress

from farcut.api import checked_classes, fit_rasters
from farcut.cli.messages import complain
from farcut.cli.outputs import plan_outputs
from farcut.errors import FarcutError
from farcut.full_range.exact import Solution, pose
from farcut.full_range.settings import FullRange
from farcut.image import NOTHING_VALID, Raster, as_raster
from farcut.io.reading import naming, read, read_mask
from farcut.io.writing import write_labels, write_pictures
from farcut.methods import Method
from farcut.model import Model, check_regions
from farcut.regions.splitting import split
from farcut.seeding import generator


def segment_files(
    inputs: list[Path],
    k: int | None,
    out: Path,
    method: Method,
    *,
    regions: bool = False,
    min_size: float | None = None,
    mask_path: Path | None = None,
    seed: int = 0,
    axes: str | None = None,
) -> bool:
    """Fit one model to all the inputs that can be read, and label each. Returns whether all could."""
    inputs, k = (
        list(dict.fromkeys(inputs)),
        None if k is None and not isinstance(method, FullRange) else checked_classes(k),
    )
    check_regions(regions, min_size)
    if method.whole_image and len(inputs) > 1:
        raise FarcutError(f"a whole-image solve takes one input, not {len(inputs)}")
    mask = None if mask_path is None else read_mask(mask_path, axes=axes)

    @lru_cache(maxsize=1)
    def load(path: Path) -> Raster:
        image = read(path, axes=axes)
        with naming(path):
            return as_raster(image, mask)

    ndims = _survey(inputs, load)
    if not ndims:
        return False
    plan = plan_outputs(ndims, out, [*inputs, *filter(None, [mask_path])])
    with _progress_bar() as show:
        show("Fitting", 0, None)
        if isinstance(method, FullRange) and method.whole_image:
            fitted: Model | Solution = pose(load(inputs[0]), method, generator(seed)).solve(checked_classes(k))
        else:
            fitted = fit_rasters(_OnDemand(list(plan), load), k, method, seed)
        print(fitted)
        for number, (path, destination) in enumerate(plan.items(), 1):
            name = f"{path.name} ({number} of {len(plan)})"
            if isinstance(fitted, Solution):
                labels = split(fitted.labels, min_size=min_size or 1).labels if regions else fitted.labels
            else:
                labels = fitted.label(load(path), partial(show, f"Labelling {name}"))
                labels = fitted.split(labels, min_size).labels if regions else labels
            show(f"Writing {name}", 1, 1)
            write_labels(destination.labels, labels)
            if destination.pictures:
                write_pictures(destination.pictures[0], destination.pictures[1], load(path), labels)
            print("wrote", ", ".join(map(str, (destination.labels, *destination.pictures))))
    return len(plan) == len(inputs)


def _survey(inputs: list[Path], load: Callable[[Path], Raster]) -> dict[Path, int]:
    """Say how each file reads, or why it does not. Returns the number of spatial axes of those that do."""
    ndims = {}
    for path in inputs:
        try:
            raster = load(path)
            if not raster.valid().any():
                raise FarcutError(f"{path}: {NOTHING_VALID}")
        except FarcutError as error:
            complain(str(error))
            continue
        channels = f"{raster.n_channels} channel{'s' * (raster.n_channels > 1)}"
        print(f"{path}: {'×'.join(map(str, raster.shape[::-1]))}, {channels}, {raster.pixels.dtype.name}")
        ndims[path] = len(raster.shape)
    return ndims


class _OnDemand(Sequence[Raster]):
    """Files as a sequence of images that need not all be in memory."""

    def __init__(self, paths: list[Path], load: Callable[[Path], Raster]) -> None:
        self.paths, self.load = paths, load

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return self.load(self.paths[index])


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float, float | None], None]]:
    console = rich.console.Console(stderr=True, soft_wrap=True)
    shown = sys.stderr.isatty()
    with rich.progress.Progress(
        console=console, transient=True, disable=not shown, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=rich.markup.escape(stage), completed=done, total=total, refresh=True
        )
