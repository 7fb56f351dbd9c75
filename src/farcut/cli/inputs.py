"""From what the command names to masked, calibrated images, one in memory at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from farcut.arrays.lazy import Lazy
from farcut.arrays.tiling import overview
from farcut.cli.adjusting import Adjuster
from farcut.cli.messages import Failures
from farcut.cli.options import Reading, numbers
from farcut.cli.record import RECORD, Record
from farcut.errors import FarcutError, some_of
from farcut.images.accepting import as_raster
from farcut.images.image import Image
from farcut.images.raster import NOTHING_VALID, Raster
from farcut.images.video import Video
from farcut.io.names import INPUT_SUFFIXES, contents, in_order, is_folder, is_zarr, location, stem_of
from farcut.io.reading import read
from farcut.io.stored import Selection
from farcut.io.videos import is_video, read_video
from farcut.stages.brightness import ValueRange

_RESULT = re.compile(r"(.+?)(-\d+)?(_k\d+)?_(labels|overlay|mean|confidence|sheet)")


class Batch:
    """The input files. One that cannot be used is named and passed over."""

    def __init__(self, inputs: Sequence[Path], reading: Reading) -> None:
        self.reading, self.failures = reading, Failures()
        self._wanted: dict[str, Any] = {
            "axes": reading.axes,
            "level": reading.level or 0,
            "bands": None if reading.bands is None else numbers(reading.bands),
            "series": reading.series,
        }
        self._selection, self._adjusted = Selection(**self._wanted), Adjuster(reading)
        groups = {each: self._images_in(each) for each in inputs if is_folder(each)}
        self.sequences = self._sequences(inputs, groups) if reading.as_frames else {}
        """The files of each video that is made of frames, by their folder."""
        folders = {path: folder for folder, paths in self.sequences.items() for path in paths}
        found = [folders.get(path, path) for each in inputs for path in groups.get(each, [each])]
        self.paths = list({location(path): path for path in found}.values())
        self.other_paths = [*self._adjusted.mask_paths, *folders]
        self._is_video = cache(partial(is_video, selection=self._selection, any_stack=False))  # it opens files
        self.videos = Lazy(self.paths, self._video)
        """Each input's video, or None if it is an image."""
        self.images = Lazy(range(len(self.paths)), self._image)
        """Each input's image, or the first frame of its video."""
        self.parts = Lazy(range(len(self.paths)), self._parts)
        """A volume's slices, or the frames of a video that are fitted to."""
        self._announced: set[int] = set()
        self._counts: dict[int, int] = {}

    def usable(self, done: Container[int] = ()) -> Iterator[int]:
        """Yield the index of each file that is not done and has a valid pixel. How it reads is said once."""
        for index, path in enumerate(self.paths):
            if path in self.failures or index in done:
                continue
            with self.failures.noting(path):
                self._check(index)
            if path not in self.failures:
                yield index

    def of_one_kind(
        self, slices: bool, check: Callable[[Image, Video | None], object] = lambda *_: None
    ) -> list[int]:
        """Pick the files of the commonest dimensions, channels and range, which can share a Model."""
        kinds = {}
        for index in self.usable():
            with self.failures.noting(self.paths[index]):
                check(self.images[index], self.videos[index])
                self._count(index, slices)  # a video may be damaged further on
                kinds[index] = _kind(as_raster(self.images[index]), slices)
        if not kinds:
            return []
        counts = Counter((form, values.dtype) for form, values in kinds.values())
        form, values = max(kinds.values(), key=lambda kind: counts[kind[0], kind[1].dtype])
        for index, (own, own_values) in kinds.items():
            if own != form or not values.suits(own_values):
                ours, theirs = (own, form) if own != form else (own_values, values)
                reason = f"it is {ours}, and others are {theirs}: segment it by itself"
                self.failures.note(self.paths[index], reason)
        return [index for index in kinds if self.paths[index] not in self.failures]

    def rasters(self, indices: Sequence[int], slices: bool) -> Sequence[Raster]:
        """What a Model for these files is fitted to."""

        def raster(place: tuple[int, int | None]) -> Raster:
            index, part = place
            return as_raster(self.images[index] if part is None else self.parts[index][part])

        return Lazy([(i, part) for i in indices for part in range(self._count(i, slices)) or [None]], raster)

    def _count(self, index: int, slices: bool) -> int:
        """Count a file's parts, or give 0 if it is taken whole."""
        if index not in self._counts:
            is_cut = self.videos[index] or (slices and len(self.images[index].shape) == 3)
            self._counts[index] = len(self.parts[index]) if is_cut else 0
        return self._counts[index]

    def _parts(self, index: int) -> list[Image]:
        video = self.videos[index]
        return list(video.sample() if video else self.images[index].slices())

    def _check(self, index: int) -> None:
        image, video = self.images[index], self.videos[index]
        if not video and not as_raster(image).has_valid():
            raise FarcutError(NOTHING_VALID)
        if index not in self._announced:
            self._announced.add(index)
            print(f"{self.paths[index]}: {f'{video}, ' if video else ''}{image}{_excluded(as_raster(image))}")

    def _images_in(self, folder: Path) -> list[Path]:
        """The images and videos in a folder. Whatever else it holds is named."""
        ours, found = Record.read(folder / RECORD).checksums, contents(folder)
        masks = {path.resolve() for path in self._adjusted.mask_paths}
        if recorded := [path.name for path in found if path.name in ours]:
            print(f"{folder}: skipped as results on record: {some_of(recorded, 4)}")
            found = [path for path in found if path.name not in ours and path.name != RECORD]
        results = _results_among(found, folder)
        by_reason: dict[str, list[Path]] = defaultdict(list)
        for path in found:
            if is_folder(path):
                by_reason["as folders"].append(path)
            elif path.suffix.lower() not in INPUT_SUFFIXES and not is_zarr(path):
                by_reason["for their endings"].append(path)
            elif path in results:
                by_reason["as results"].append(path)
            else:
                by_reason["as masks" if path.resolve() in masks else ""].append(path)
        taken = by_reason.pop("", [])
        for reason, paths in by_reason.items():
            print(f"{folder}: skipped {reason}: {', '.join(path.name for path in paths)}")
        if not taken:
            raise FarcutError(f"{folder} holds no input that ends in {', '.join(INPUT_SUFFIXES)}")
        return taken

    def _sequences(self, inputs: Sequence[Path], groups: dict[Path, list[Path]]) -> dict[Path, list[Path]]:
        """A folder's single images are one video, whether it was named or they were."""
        sequences: dict[Path, set[Path]] = defaultdict(set)
        for path in (path for each in inputs for path in groups.get(each, [each])):
            if not is_video(path, self._selection, any_stack=True):
                sequences[path.parent].add(path)
        return {folder: in_order(paths) for folder, paths in sequences.items() if len(paths) > 1}

    def _video(self, path: Path) -> Video | None:
        options = self.reading
        if not options.as_frames and not self._is_video(path):
            return None
        video = read_video(self.sequences.get(path, path), rate=options.fps, **self._wanted)
        return video.mapped(partial(self._adjusted, path))

    def _image(self, index: int) -> Image:
        if video := self.videos[index]:
            return cast(Image, next(iter(video)))
        return self._adjusted(self.paths[index], read(self.paths[index], stream=True, **self._wanted))


def _results_among(paths: list[Path], folder: Path) -> set[Path]:
    """The labels of one of the images, or of the folder's frames, and the pictures that go with them."""
    stems = {stem_of(path) for path in (*paths, folder)}
    matches = {path: match for path in paths if (match := _RESULT.fullmatch(path.stem))}
    labelled = {match[1] for match in matches.values() if match[4] == "labels"} & stems
    return {path for path, match in matches.items() if match[1] in labelled}


def _excluded(raster: Raster) -> str:
    """The share of the pixels that do not count, as the end of a line."""
    if raster.is_all_valid:
        return ""
    share = 1 - np.mean(raster[overview(raster.shape, raster.n_channels)].valid())
    return f"; {max(100 * share, 0.01):.3g}% of the pixels are excluded" if share else ""


def _kind(raster: Raster, slices: bool) -> tuple[str, ValueRange]:
    channels = f"{raster.n_channels} channel{'s' * (raster.n_channels > 1)}"
    return f"{2 if slices else len(raster.shape)}-D with {channels}", ValueRange.of(raster)
