"""`farcut segment`: files in, files out."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import rich.console
import rich.markup
import rich.progress

from farcut.api import check_counts, checked_classes, fit_rasters
from farcut.cli.messages import complain
from farcut.cli.outputs import Destination, plan_outputs
from farcut.errors import FarcutError
from farcut.full_range.exact import pose
from farcut.full_range.settings import FullRange
from farcut.image import NOTHING_VALID, Raster, as_raster
from farcut.io.reading import naming, read, read_mask
from farcut.io.sheet import contact_sheet, panel
from farcut.io.writing import write_confidence, write_jpeg, write_labels, write_pictures
from farcut.methods import Method
from farcut.model import check_regions
from farcut.regions.splitting import split
from farcut.seeding import generator
from farcut.tiling import Labels


def segment_files(
    inputs: list[Path],
    ks: Sequence[int | None],
    out: Path,
    method: Method,
    *,
    regions: bool = False,
    min_size: float | None = None,
    confidence: bool = False,
    mask_path: Path | None = None,
    seed: int = 0,
    axes: str | None = None,
) -> bool:
    """Fit one model to all the inputs that can be read, and label each. Returns whether all could."""
    inputs, ks = list(dict.fromkeys(inputs)), check_counts(ks, method)
    check_regions(regions, min_size)
    if method.whole_image and (len(inputs) > 1 or len(ks) > 1 or confidence):
        raise FarcutError("a whole-image solve takes one input and one k, and gives no confidence")
    mask = None if mask_path is None else read_mask(mask_path, axes=axes)

    @lru_cache(maxsize=1)
    def load(path: Path) -> Raster:
        image = read(path, axes=axes)
        with naming(path):
            return as_raster(image, mask)

    ndims = _survey(inputs, load)
    if not ndims:
        return False
    plans = plan_outputs(ndims, ks, out, confidence, [*inputs, *filter(None, [mask_path])])
    with _progress_bar() as show:
        show("Fitting", 0, None)
        if isinstance(method, FullRange) and method.whole_image:
            solution = pose(load(inputs[0]), method, generator(seed)).solve(checked_classes(ks[0]))
            print(solution)
            labels = split(solution.labels, min_size=min_size or 1).labels if regions else solution.labels
            _write(plans[inputs[0]].destinations[0], load(inputs[0]), labels)
            return True
        models = fit_rasters(_OnDemand(list(plans), load), ks, method, seed)
        print(*models, sep="\n\n")
        for number, (path, plan) in enumerate(plans.items(), 1):
            name, raster, panels = f"{path.name} ({number} of {len(plans)})", load(path), []
            for model, destination in zip(models, plan.destinations, strict=True):
                labels = model.label(raster, partial(show, f"Labelling {name}"))
                labels = model.split(raster, labels, min_size).labels if regions else labels
                show(f"Writing {name}", 1, 1)
                if destination.confidence:
                    write_confidence(destination.confidence, model.rate(raster))
                _write(destination, raster, labels)
                if plan.sheet:
                    panels.append(panel(raster, labels, f"k = {model.n_classes}, {model.quality}"))
            if plan.sheet:
                write_jpeg(
                    plan.sheet, contact_sheet([panel(raster, np.zeros_like(labels), "the image"), *panels])
                )
                print("wrote", plan.sheet)
    return len(plans) == len(inputs)


def _write(destination: Destination, raster: Raster, labels: Labels) -> None:
    write_labels(destination.labels, labels)
    if destination.pictures:
        write_pictures(destination.pictures[0], destination.pictures[1], raster, labels)
    print("wrote", ", ".join(map(str, destination.paths)))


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
