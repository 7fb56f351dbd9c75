"""Label one video, and write all that comes of it in a single pass."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from operator import call
from pathlib import Path

from farcut.arrays import Labels
from farcut.arrays.threads import parallel_map
from farcut.arrays.windowed import Progress
from farcut.cli.destination import Draft
from farcut.cli.options import Writing
from farcut.cli.outputs import ENDINGS, Outputs, table_name
from farcut.errors import FarcutError, needing, warn
from farcut.images.accepting import as_raster
from farcut.images.image import Image
from farcut.images.video import Video
from farcut.io.pictures import overlay, shown_range, write_legend
from farcut.io.tiff_writing import stack_writer
from farcut.model.model import Model
from farcut.regions.measuring import Row, measure

Writer = Callable[[int, Image, Labels], object]


def check_video(outputs: Outputs, options: Writing) -> None:
    """Refuse what could not be written, before it is computed."""
    if options.regions or options.geojson or options.confidence or options.scheduler or len(outputs.tags) > 1:
        raise FarcutError("a video takes one k, and no --regions, --geojson, --confidence or --scheduler")
    suffix = outputs.file and outputs.file.suffix.lower()
    if suffix in (".png", ".zarr"):
        raise FarcutError(f"a video's labels cannot go to {outputs.file}: use .tif, or a folder")
    if suffix in (None, ".mp4"):
        with needing("an overlay video", "video"):
            import av  # noqa: F401


def video_endings(outputs: Outputs) -> list[str]:
    return (
        [outputs.file.suffix] if outputs.file else ["_labels.tif", ENDINGS["overlay video"], ENDINGS["legend"]]
    )


def label_video(
    video: Video,
    first: Image,
    model: Model,
    outputs: Outputs,
    draft: Draft,
    smooth: int,
    min_size: float | None,
    progress: Progress,
) -> None:
    rows: list[Row] = []
    paths = [draft.path(ending) for ending in video_endings(outputs)]
    if first.georeference:
        warn("a stack of frames keeps no georeferencing: leave out --frames to keep it")

    def note_areas(number: int, frame: Image, classes: Labels) -> None:
        place = {"image": frame.name, "frame": number, "seconds": frame.time}
        rows.extend(place | row for row in measure(frame, classes, model.names))

    with ExitStack() as files:
        writers = [_writer(files, path, video, first) for path in paths[:2]]
        writers += [] if outputs.file else [note_areas]
        for number, (frame, classes) in enumerate(model.stream(video, smooth=smooth, min_size=min_size)):
            parallel_map(call, [partial(write, number, frame, classes) for write in writers])
            progress(number + 1, len(video))
    if rows:
        write_legend(paths[-1], _overall(rows, model.n_classes))
        draft.rows[table_name("")] = rows


def _writer(files: ExitStack, path: Path, video: Video, first: Image) -> Writer:
    """Open a stack of labels or an overlay video, as the name asks."""
    if path.suffix.lower() != ".mp4":
        add_page = files.enter_context(stack_writer(path, first, len(video), video.rate))
        return lambda _, frame, classes: add_page(classes)
    from farcut.io.movies import movie_writer

    add = files.enter_context(movie_writer(path, video.rate, first.spacing))
    shown = shown_range(as_raster(first))  # one for all frames, or the picture would flicker
    return lambda _, frame, classes: add(overlay(as_raster(frame), classes, classes, shown), frame.time)


def _overall(rows: list[Row], k: int) -> list[Row]:
    pixels = [sum(row["pixels"] for row in rows[number::k]) for number in range(k)]
    return [row | {"fraction": own / (sum(pixels) or 1)} for row, own in zip(rows, pixels, strict=False)]
