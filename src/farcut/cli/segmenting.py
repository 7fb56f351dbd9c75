"""`farcut segment`, `fit`, `predict` and `classes`. Each returns whether every input could be used."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from farcut.arrays.windowed import Progress
from farcut.cli.adjusting import recalled, remembered
from farcut.cli.destination import Destination, Draft, one_file
from farcut.cli.inputs import Batch
from farcut.cli.messages import Show, progress_bar
from farcut.cli.options import Fitting, Reading, Writing, numbers
from farcut.cli.outputs import Outputs, Protected
from farcut.cli.record import Run, settings_of
from farcut.cli.results import Results
from farcut.errors import FarcutError, warn
from farcut.images.accepting import as_raster
from farcut.io.names import INPUT_SUFFIXES
from farcut.methods.fitting import Fitter, checked_count, solve_whole
from farcut.model.model import Model
from farcut.model.reports import load
from farcut.settings import FullRange, Method

Label = Callable[[int, Draft, Progress], None]


def segment_files(
    inputs: list[Path], method: Method, fitting: Fitting, reading: Reading, writing: Writing, each: bool = False
) -> bool:
    ks, batch = [checked_count(k, method) for k in fitting.ks], Batch(inputs, reading)
    is_joint = fitting.slices or (len(batch.paths) > 1 and not each)
    if method.whole_image and (is_joint or len(ks) > 1 or writing.confidence):
        raise FarcutError("a whole-image solve takes one input at a time and one k, and gives no confidence")
    results = Results(Outputs.of(writing.out, len(batch.paths), ks), writing)
    settings = _fit_settings(method, fitting, reading) | settings_of(writing) | {"each": each}
    with _destination(batch, results, settings) as destination, results.connected(), progress_bar() as show:
        show("Fitting", 0, None)
        together = [] if each or method.whole_image else batch.of_one_kind(fitting.slices, results.check)
        shared = together and (destination.earlier_models() or _fit(batch, together, method, fitting))

        def segment(index: int, draft: Draft, progress: Progress) -> None:
            if isinstance(method, FullRange) and method.whole_image and not batch.videos[index]:
                raster = as_raster(batch.images[index])
                solution = solve_whole(raster, ks[0], method, fitting.seed, fitting.flatten, results.device)
                print(solution)
                results.write(draft, batch.images[index], solution.labels)
            else:
                models = shared or _fit(batch, [index], method, fitting)
                results.label(draft, batch.images[index], batch.videos[index], models, progress)

        _for_each(batch, results, destination, segment, show)
    if not each:
        results.warn_if_classes_follow_files()
    return not batch.failures


def fit_files(
    inputs: list[Path], out: Path, method: Method, fitting: Fitting, reading: Reading, overwrite: bool
) -> bool:
    if len([checked_count(k, method) for k in fitting.ks]) > 1:
        raise FarcutError("a model has one k: compare several with farcut segment")
    batch = Batch(inputs, reading)
    run = Run.of(_fit_settings(method, fitting, reading), [*batch.paths, *batch.other_paths])
    with _model_file(out, run, overwrite) as draft, progress_bar() as show:
        show("Fitting", 0, None)
        if together := batch.of_one_kind(fitting.slices):
            _fit(batch, together, method, fitting)[0].save(draft())
    return not batch.failures


def predict_files(model_path: Path, inputs: list[Path], reading: Reading, writing: Writing) -> bool:
    model = load(model_path)
    batch = Batch(inputs, recalled(reading, model.options))
    results = Results(Outputs.of(writing.out, len(batch.paths), [None]), writing)
    settings = {"model": model_path} | settings_of(batch.reading, writing)

    def label(index: int, draft: Draft, progress: Progress) -> None:
        results.label(draft, batch.images[index], batch.videos[index], [model], progress)

    with _destination(batch, results, settings, model_path) as destination:
        print(_described(model))
        if "mask" in model.options and not reading.mask:
            warn(f"the model was fitted with --mask {model.options['mask']}, and none is given now")
        with results.connected(), progress_bar() as show:
            _for_each(batch, results, destination, label, show)
    results.warn_if_classes_follow_files()
    return not batch.failures


def regroup_file(
    model_path: Path, groups: list[str], exclude: str | None, out: Path | None, overwrite: bool
) -> None:
    model, named = load(model_path), dict[str, list[int]]()
    if not out:
        if groups or exclude:
            raise FarcutError("give -o a name for the new model")
        return print(_described(model))
    for name, sign, members in (group.rpartition("=") for group in groups):
        if not sign:
            raise FarcutError(f"a group is a name and its classes, as in tumour=1,3, not {members!r}")
        named.setdefault(name.strip(), []).extend(numbers(members))
    with _model_file(out, Run.of({"groups": named, "exclude": exclude}, [model_path]), overwrite) as draft:
        model = model.with_classes(named, exclude=numbers(exclude) if exclude else ())
        print(_described(model))
        model.save(draft())


@contextmanager
def _destination(
    batch: Batch, results: Results, settings: dict[str, Any], *models: Path
) -> Iterator[Destination]:
    def endings_of(index: int) -> list[str]:
        with suppress(FarcutError):  # it gets no result, and is named in its turn
            return results.endings(batch.images[index], batch.videos[index])
        return []

    run = Run.of(settings, [*models, *batch.paths, *batch.other_paths])
    with Destination(results.outputs, batch.paths, run, results.options.overwrite) as destination:
        destination.check(endings_of)
        yield destination


def _for_each(batch: Batch, results: Results, destination: Destination, label: Label, show: Show) -> None:
    for index in batch.usable(destination.done):
        with batch.failures.noting(path := batch.paths[index]):
            results.check(batch.images[index], batch.videos[index])
            draft = destination.draft(index)
            label(index, draft, partial(show, f"Labelling {path.name}, {index + 1} of {len(batch.paths)}"))
        if path not in batch.failures:
            destination.add(index, draft)


def _fit(batch: Batch, indices: list[int], method: Method, fitting: Fitting) -> list[Model]:
    rasters = batch.rasters(indices, fitting.slices)
    fit = Fitter(rasters, method, fitting.seed, fitting.flatten, fitting.match_brightness)
    models = [replace(fit(k), options=remembered(batch.reading)) for k in fitting.ks]
    print(*models, sep="\n\n")
    return models


def _fit_settings(method: Method, fitting: Fitting, reading: Reading) -> dict[str, Any]:
    return {"method": type(method).__name__} | settings_of(fitting, method, reading)


def _described(model: Model) -> str:
    options = ", ".join(f"{name} {value}" for name, value in model.options.items())
    return f"{model}\nfitted by farcut {model.version} with seed {model.seed}{options and f', {options}'}"


def _model_file(path: Path, run: Run, overwrite: bool) -> AbstractContextManager[Callable[[], Path]]:
    Protected(run.paths).check([path])
    if path.is_dir() or path.suffix.lower() in INPUT_SUFFIXES:
        raise FarcutError(f"{path} names a folder or an image: give -o a file such as model.farcut")
    return one_file(path, run, overwrite)
