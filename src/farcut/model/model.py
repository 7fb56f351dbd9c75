"""A Model: stages that label any image of one kind, and a report of how they were chosen."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from farcut.arrays import Floats, Labels
from farcut.arrays.devices import CPU, checked_device
from farcut.arrays.windowed import Array, Progress, as_result, stacked
from farcut.errors import FarcutError
from farcut.images.accepting import as_raster
from farcut.images.image import ChannelAxis, Image
from farcut.images.raster import Raster
from farcut.images.tile_plan import Runner
from farcut.images.video import Frame, Video
from farcut.io.model_file import write_record
from farcut.model.classes import Groups, regroup
from farcut.model.video import check_span, of_one_shape, smoothed
from farcut.regions.measuring import name_of
from farcut.regions.splitting import Regions, check_min_size, without_specks
from farcut.stages.brightness import MatchBrightness, ValueRange
from farcut.stages.classifier import Classifier
from farcut.stages.lighting import EvenLighting
from farcut.stages.regions import ConnectedComponents, Scene
from farcut.stages.stage import Between

Preparation = ValueRange | EvenLighting | MatchBrightness


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """The result of `farcut.fit`.

    Attributes
    ----------
    n_classes
        How many classes it tells apart.
    n_channels
        How many channels an image must have.
    spacing
        The first fitted image's spacing, in pixels of its finest axis. It applies to images that bring none.
    flatten
        Whether each image's lighting is evened out first.
    seed, version
        The seed of the fit, if it was a number, and the version of farcut that made it.
    options
        How ``farcut fit`` read its files. ``farcut predict`` reads new ones in the same way.
    device
        Where it labels, unless a call names another. A file does not keep it.
    """

    n_channels: int
    spacing: tuple[Annotated[float, Between(1, 1e300)], ...]
    prepare: tuple[Preparation, ...] = field(repr=False)
    classifier: Classifier = field(repr=False)
    find_regions: ConnectedComponents | Scene = field(repr=False)
    report: Mapping[str, Any]
    """What the method chose, as plain numbers and text. No label depends on it."""
    numbers: tuple[int, ...] = field(default=(), repr=False)
    """The number of each fitted class, if some are merged or left out."""
    given_names: tuple[str, ...] = field(default=(), repr=False)
    seed: int | None = None
    version: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    device: str = CPU

    @property
    def n_classes(self) -> int:
        return max(self.numbers, default=self.classifier.n_classes)

    @property
    def flatten(self) -> bool:
        return any(isinstance(stage, EvenLighting) for stage in self.prepare)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the classes 1..k."""
        return tuple(name_of(number, self.given_names) for number in range(1, self.n_classes + 1))

    @property
    def quality(self) -> str:
        """The method's own scores for these classes, as one line."""
        return ""

    def __str__(self) -> str:
        names = ", ".join(f"{number} {name}" for number, name in enumerate(self.given_names, 1) if name)
        lines = [f"classes: {self.n_classes}", names and f"names: {names}", self._choices()]
        lines += [stage.summary for stage in self.prepare]
        return "\n".join(filter(None, lines))

    def with_classes(self, groups: Groups | None = None, *, exclude: int | Iterable[int] = ()) -> Self:
        """Merge classes, name them, or leave them out so that their pixels get 0.

        `groups` gives each name its class or classes, or is a name for every class. Those that it does
        not list stay as they are.

        Returns
        -------
        model
            A new Model, whose classes are numbered in the order of their first members.

        Examples
        --------
        >>> import farcut, skimage.data
        >>> model = farcut.fit(skimage.data.immunohistochemistry()[:200], 4)
        >>> model.with_classes({"stained": [1, 2], "glass": 4}).names
        ('stained', 'class 2', 'glass')
        """
        old_names = self.given_names or ("",) * self.n_classes
        new, names = regroup({} if groups is None else groups, exclude, old_names)
        numbers = tuple(new[number] for number in self.numbers or range(1, self.n_classes + 1))
        if numbers == tuple(range(1, len(numbers) + 1)):
            return replace(self, given_names=tuple(names))
        # A scene's regions pay no heed to classes, and so could not keep to these.
        regions = ConnectedComponents() if isinstance(self.find_regions, Scene) else self.find_regions
        return replace(self, numbers=numbers, given_names=tuple(names), find_regions=regions)

    def on(self, device: str | None) -> Self:
        """Return the same Model on "cpu", "cuda" or "cuda:N". A device that is not there is an error."""
        return self if device is None else replace(self, device=checked_device(device))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `farcut.load` reads, in this release and in every later one."""
        write_record(Path(path), {name: getattr(self, name) for name in SAVED_FIELDS})

    def predict(
        self,
        image: ArrayLike | Image | Video,
        *,
        regions: bool = False,
        min_size: float | None = None,
        smooth: int = 1,
        slices: bool = False,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
        device: str | None = None,
        progress: Progress | None = None,
    ) -> Labels:
        """Label an image, tile by tile. The options are those of `farcut.segment`.

        A 2-D Model labels a volume slice by slice, if it is an `Image` or `slices` is set.

        Returns
        -------
        labels
            The classes 1..k or the regions, and 0 where excluded. A Dask array gives a lazy one with the same
            chunks, a streamed image a temporary file that `numpy.asarray` loads, and a `Video` a stack.
        """
        check_finishing(image, regions, min_size, smooth)
        model = self.on(device)
        if isinstance(image, Video):
            view: dict[str, Any] = {"mask": mask, "channel_axis": channel_axis, "spacing": spacing}
            frames = model.stream(image, smooth=smooth, min_size=min_size, **view)
            return as_result(stacked((labels for _, labels in frames), len(image), None, progress))
        raster = self.accept(image, mask, channel_axis, spacing, slices)
        classes = model.classes_of(raster, progress)
        if regions:
            return model.regions_of(raster, classes, min_size).labels
        return as_result(without_specks(classes, min_size))

    def stream(
        self,
        frames: Iterable[Frame],
        *,
        smooth: int = 1,
        min_size: float | None = None,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
        device: str | None = None,
    ) -> Iterator[tuple[Frame, Labels]]:
        """Label the frames of a `Video`, a camera or any other iterable. Memory does not grow.

        Yields
        ------
        pair
            Each frame and its labels, once ``smooth // 2`` later frames have gone in.

        Examples
        --------
        >>> import farcut, skimage.data
        >>> frames = [skimage.data.coins()[:100, x : x + 150] for x in range(4)]
        >>> [labels.shape for frame, labels in farcut.fit(frames, 2).stream(frames, smooth=3)]
        [(100, 150), (100, 150), (100, 150), (100, 150)]
        """
        check_min_size(min_size)
        check_span(smooth)
        # A class that is left out must vote too, so it keeps a number of its own until the end.
        spare = self.n_classes + 1 if smooth > 1 and 0 in self.numbers else 0
        model = replace(self.on(device), numbers=tuple(number or spare for number in self.numbers))
        rasters = of_one_shape((frame, self.accept(frame, mask, channel_axis, spacing)) for frame in frames)
        labelled = ((frame, raster, np.asarray(model.classes_of(raster))) for frame, raster in rasters)
        return (
            (frame, as_result(without_specks(labels * (labels != spare) if spare else labels, min_size)))
            for frame, labels in smoothed(labelled, smooth)
        )

    def regions(
        self,
        image: ArrayLike | Image,
        *,
        min_size: float | None = None,
        slices: bool = False,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
        device: str | None = None,
    ) -> Regions:
        """Find the regions of an image.

        Returns
        -------
        regions
            What `predict` gives with ``regions=True``, with the class and the area of each region.
        """
        model, raster = self.on(device), self.accept(image, mask, channel_axis, spacing, slices)
        return model.regions_of(raster, model.classes_of(raster), min_size)

    def confidence(
        self,
        image: ArrayLike | Image,
        *,
        slices: bool = False,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
        device: str | None = None,
    ) -> Floats:
        """Rank how sure each pixel's class is. It is a ranking, not a probability.

        Returns
        -------
        confidence
            From 0 to 1, and 0 where excluded. It is low where another class is nearly as good, and with `auto`
            for a colour or a texture that the Model was not fitted to.
        """
        return as_result(self.on(device).confidence_of(self.accept(image, mask, channel_axis, spacing, slices)))

    def accept(
        self,
        image: ArrayLike | Image,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
        slices: bool = False,
    ) -> Raster:
        """Check an image and prepare it, once for `classes_of`, `confidence_of` and `regions_of`."""
        raster, ndim = as_raster(image, mask, channel_axis, spacing), len(self.spacing)
        if (count := raster.n_channels) != self.n_channels:
            raise FarcutError(f"the model takes {self.n_channels} channels, but the image has {count}")
        is_stack = (ndim, len(raster.shape)) == (2, 3)
        if len(raster.shape) != ndim and not (is_stack and (slices or isinstance(image, Image))):
            way_on = ": slices=True labels it slice by slice" if is_stack else ""
            raise FarcutError(f"the model takes {ndim}-D images, but this one is {len(raster.shape)}-D{way_on}")
        if spacing is None and not (isinstance(image, Image) and image.spacing):
            raster = replace(raster, spacing=(1, *self.spacing) if is_stack else self.spacing)
        return raster if is_stack else prepared(raster, self.prepare)  # slices are prepared one by one

    def classes_of(self, raster: Raster, on_tile: Progress | None = None, run: Runner | None = None) -> Array:
        return self._run(raster, False, on_tile, run)

    def confidence_of(self, raster: Raster, run: Runner | None = None) -> Array:
        return self._run(raster, True, None, run)

    def regions_of(self, raster: Raster, classes: Array, min_size: float | None = None) -> Regions:
        find = self.find_regions if len(raster.shape) == len(self.spacing) else ConnectedComponents()
        return find(raster, classes, min_size, self.device)

    def _run(self, raster: Raster, for_confidence: bool, on_tile: Progress | None, run: Runner | None) -> Array:
        if len(raster.shape) > len(self.spacing):
            slices = (prepared(each, self.prepare) for each in raster.slices())
            parts = (self._run(each, for_confidence, None, run) for each in slices)
            return stacked(parts, raster.shape[0], raster.pixels, on_tile)
        compute = self.classifier.confidence if for_confidence else self.classifier.label
        dtype = np.float32 if for_confidence else np.uint8
        plan = self.classifier.tile_plan(raster.spacing, for_confidence)
        return plan.run(partial(compute, numbers=self.numbers), dtype, raster, self.device, on_tile, run)

    def _choices(self) -> str:
        """The lines of the report that are printed."""
        return ""


SAVED_FIELDS = [each.name for each in fields(Model) if each.name != "device"]


def prepared(raster: Raster, stages: Iterable[Preparation]) -> Raster:
    for stage in stages:
        raster = stage(raster)
    return raster


def check_finishing(image: object, regions: bool, min_size: float | None, smooth: int) -> None:
    """Refuse the options that act on classes once they are found, if they do not suit the image."""
    check_min_size(min_size)
    check_span(smooth)
    if isinstance(image, Video) and regions:
        raise FarcutError("regions are not followed through a video: use farcut.split on each frame's labels")
    if smooth > 1 and not isinstance(image, Video):
        raise FarcutError("smooth is for a video: give farcut.Video(frames)")
