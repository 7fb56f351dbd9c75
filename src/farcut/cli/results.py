"""Label one image, and write all that comes of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import call
from pathlib import Path

import numpy as np

from farcut.arrays.devices import checked_device
from farcut.arrays.threads import parallel_map
from farcut.arrays.windowed import Array, Progress, Windowed
from farcut.cli.destination import Draft
from farcut.cli.options import Writing
from farcut.cli.outputs import ENDINGS, SHEET, Outputs, table_name
from farcut.cli.video_results import check_video, label_video, video_endings
from farcut.errors import FarcutError, needing, warn
from farcut.images.accepting import as_raster
from farcut.images.image import Image
from farcut.images.tile_plan import Runner
from farcut.images.video import Video
from farcut.io.geojson import check_outlines, write_geojson
from farcut.io.names import is_zarr
from farcut.io.pictures import contact_sheet, panel, write_legend, write_means, write_overlay
from farcut.io.tables import write_table
from farcut.io.writing import PNG_LABELS, check_label_name, write_confidence, write_jpeg, write_labels
from farcut.model.model import Model
from farcut.model.video import check_span
from farcut.regions.measuring import Row, measure
from farcut.regions.splitting import Regions, check_min_size, split


class Results:
    def __init__(self, outputs: Outputs, options: Writing) -> None:
        for size in options.min_size, options.min_area:
            check_min_size(size)
        if options.min_size is not None and options.min_area is not None:
            raise FarcutError("give --min-size or --min-area, not both")
        check_span(options.smooth)
        self.outputs, self.options, self.device = outputs, options, checked_device(options.device)
        self._largest: dict[str, list[Row]] = defaultdict(list)
        """This holds for each k the row of each image's largest class."""
        self._runner: Runner | None = None

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Stay connected to the cluster, if there is one."""
        with ExitStack() as stack:
            if self.options.scheduler:
                with needing("--scheduler", "dask"):
                    from farcut.cli.cluster import cluster_runner

                    self._runner = stack.enter_context(cluster_runner(self.options.scheduler))
            yield

    def check(self, image: Image, video: Video | None) -> None:
        """Refuse what could not be written, before it is computed."""
        self._min_size(image)
        if video:
            return check_video(self.outputs, self.options)
        if self.options.smooth > 1:
            raise FarcutError("--smooth is for a video: if the images are its frames, add --frames")
        if self.options.geojson:
            check_outlines(image)
        if self.outputs.file:
            _check_file(self.outputs.file, image)

    def endings(self, image: Image, video: Video | None) -> list[str]:
        """List the endings of an input's files. Very many regions need TIFF, so that may be wanted too."""
        if video:
            return video_endings(self.outputs)
        suffixes = {self._suffix(image), self._suffix(image, PNG_LABELS + self.options.regions)}
        endings = [ending for suffix in suffixes for ending in self._endings(suffix).values()]
        sheet = [SHEET] if len(self.outputs.tags) > 1 else []
        return [*sheet, *(tag + ending for tag in self.outputs.tags for ending in endings)]

    def label(
        self, draft: Draft, image: Image, video: Video | None, models: Sequence[Model], progress: Progress
    ) -> None:
        """Write the results of each Model, and with several, a contact sheet."""
        draft.models = () if self.outputs.file else models
        models, panels = [model.on(self.device) for model in models], []
        if video:
            least, smooth = self._min_size(image), self.options.smooth
            return label_video(video, image, models[0], self.outputs, draft, smooth, least, progress)
        for tag, model in zip(self.outputs.tags, models, strict=True):
            classes = model.classes_of(raster := model.accept(image), progress, self._runner)
            regions = model.regions_of(raster, classes, self._min_size(image)) if self.options.regions else None
            confidence = model.confidence_of(raster, self._runner) if self.options.confidence else None
            del raster  # it may be a corrected copy of the image
            self.write(draft, image, classes, model.names, regions, confidence, tag)
            if tag:
                panels.append(panel(as_raster(image), classes, f"k = {model.n_classes}, {model.quality}"))
        if panels:
            plain = panel(as_raster(image), np.broadcast_to(np.uint8(0), image.shape), "the image")
            write_jpeg(draft.path(SHEET), contact_sheet([plain, *panels]))

    def write(
        self,
        draft: Draft,
        image: Image,
        classes: Array,
        names: Sequence[str] = (),
        regions: Regions | None = None,
        confidence: Array | None = None,
        tag: str = "",
    ) -> None:
        options, raster, least = self.options, as_raster(image), self._min_size(image)
        if not regions and (options.regions or options.geojson or least):
            regions = split(classes, min_size=least or 1)
        if regions and (options.regions or least):  # otherwise no piece has changed its class
            classes = regions.class_map()
        labels = regions.labels if regions and options.regions else classes
        rows = [] if self.outputs.file else measure(image, classes, names)
        writers: dict[str, Callable[[Path], object]] = {
            "labels": lambda to: write_labels(to, labels, image),
            "overlay": lambda to: write_overlay(to, raster, labels, classes),
            "mean": lambda to: write_means(to, raster, labels),
            "legend": lambda to: write_legend(to, rows),
            "regions": lambda to: write_table(to, measure(image, regions or classes, names)),
            "confidence": lambda to: None if confidence is None else write_confidence(to, confidence, image),
            "geojson": lambda to: write_geojson(to, regions or classes, image, names, min_size=least or 0),
        }
        largest_label = len(regions.areas) - 1 if regions and options.regions else 0
        endings = self._endings(self._suffix(image, largest_label))
        parallel_map(call, [partial(writers[kind], draft.path(tag + end)) for kind, end in endings.items()])
        if rows:
            draft.rows[table_name(tag)] = rows
            self._largest[tag].append(max(rows, key=lambda row: row["fraction"]))

    def warn_if_classes_follow_files(self) -> None:
        """Warn if the classes of a shared Model tell images apart, and not their parts."""
        for rows in self._largest.values():
            if len({row["class"] for row in rows}) > 1 and np.mean([row["fraction"] for row in rows]) > 0.85:
                remedy = "If they show the same phases at different brightness, fit with --match-brightness"
                warn(f"each image is nearly all one class. {remedy}")

    def _min_size(self, image: Image) -> float | None:
        if self.options.min_area is None:
            return self.options.min_size
        if not image.pixel_area:
            remedy = "add --spacing, or use --min-size"
            raise FarcutError(f"--min-area needs a pixel size, and the file gives none: {remedy}")
        return round(self.options.min_area / image.pixel_area, 6)

    def _endings(self, suffix: str) -> dict[str, str]:
        """The ending of each kind of file that the options ask for."""
        options, endings = self.options, {"labels": suffix}
        if not self.outputs.file:
            kinds = ["overlay", "mean", "legend", *(["regions"] if options.regions else [])]
            endings = {"labels": f"_labels{suffix}"} | {kind: ENDINGS[kind] for kind in kinds}
        if options.confidence:
            endings["confidence"] = f"_confidence{suffix}"
        if options.geojson:
            endings["geojson"] = ENDINGS["geojson"]
        return endings

    def _suffix(self, image: Image, largest_label: int = 0) -> str:
        if self.outputs.file:
            return self.outputs.file.suffix
        if is_zarr(Path(image.name or "")):
            return ".zarr"
        is_plain = not (image.georeference or image.unit or isinstance(image.pixels, Windowed))
        return ".png" if is_plain and len(image.shape) == 2 and largest_label <= PNG_LABELS else ".tif"


def _check_file(file: Path, image: Image) -> None:
    check_label_name(file, len(image.shape))
    is_png = file.suffix.lower() == ".png"
    if is_png and isinstance(image.pixels, Windowed):
        raise FarcutError(f"it is too large for {file}, since PNG cannot be streamed: use .tif or .zarr")
    if (is_png and image.unit) or (image.georeference and file.suffix.lower() in (".png", ".zarr")):
        warn(f"{file}: the pixel size or the georeferencing is lost, which .tif would keep")
