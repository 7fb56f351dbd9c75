"""The options that several commands share, in groups. Nothing heavy is imported, so that --help is quick."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from farcut.settings import FEATURES, METHODS, SIMILARITIES, Method, resolve

Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Images, videos, or folders of them.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file from farcut fit.")]
Axes = Annotated[str | None, Option(help="The axes of a TIFF that does not name them, as in ZYX, CYX or TYX.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Also replace files that farcut did not write, or that changed since.")
]


def numbers(text: str) -> list[int]:
    """Parse a list such as 1,4..6."""
    found: list[int] = []
    for part in text.split(","):
        if not (match := re.fullmatch(r"(-?\d{1,9})(?:(?:\.\.|-)(\d{1,4}))?", part.strip())):
            raise BadParameter(f"{part!r} is not a whole number, or a range such as 2..8")
        if not 0 < len(run := range(int(match[1]), int(match[2] or match[1]) + 1)) < 10_000:
            raise BadParameter(f"a range counts up, unlike {part!r}")
        found += run
    return found


@dataclass(frozen=True)
class Reading:
    mask: Annotated[
        Path | None, Option(help="An image that is black where pixels do not count, or a folder of one each.")
    ] = None
    banner: Annotated[int | None, Option(min=0, help="Leave out this many rows at the bottom.")] = None
    glass: Annotated[
        bool | None,
        Option("--mask-glass/--keep-glass", help="Leave out the empty glass of a slide.", show_default=False),
    ] = None
    level: Annotated[int | None, Option(min=0, help="The level of a pyramid; 0 is the full resolution.")] = None
    bands: Annotated[str | None, Option(help="The channels to use, from 1, as in 4,3,2 or 1..7.")] = None
    axes: Axes = None
    series: Annotated[
        str | None, Option(help="Which image of a file that holds several: its number, from 0, or its name.")
    ] = None
    spacing: Annotated[
        str | None,
        Option(help="The size of a full-resolution pixel, as in 0.25um, or 4x4x50nm for X, Y and Z."),
    ] = None
    frames: Annotated[
        bool, Option("--frames", help="Take the images, or a stack, as the frames of a video.")
    ] = False
    fps: Annotated[
        float | None, Option(help="A video's frames a second, if not those that it states. Implies --frames.")
    ] = None

    @property
    def as_frames(self) -> bool:
        return self.frames or self.fps is not None


@dataclass(frozen=True)
class Fitting:
    classes: Annotated[
        str | None,
        Option(
            "-k",
            "--classes",
            metavar="N",
            help="How many classes, if not the chosen number. In segment, a range such as 2..8 compares them.",
        ),
    ] = None
    scale: Annotated[
        float | None, Option(help="The radius in pixels over which neighbours vote, if not the chosen one.")
    ] = None
    flatten: Annotated[
        bool | None,
        Option(
            "--flatten/--no-flatten",
            help="Even out each image's lighting. By default, auto decides.",
            show_default=False,
        ),
    ] = None
    match_brightness: Annotated[
        bool, Option("--match-brightness", help="Give each image the brightness and contrast of the first.")
    ] = False
    slices: Annotated[bool, Option("--slices", help="Take a volume slice by slice, with one model.")] = False
    seed: Annotated[int, Option(min=0, help="The same seed gives the same labels.")] = 0

    @property
    def ks(self) -> list[int | None]:
        try:
            ks = [None] if self.classes is None else list(dict.fromkeys(numbers(self.classes)))
        except BadParameter as error:
            raise BadParameter(error.message, param_hint="-k") from None
        if len(ks) > 32:
            raise BadParameter(f"at most 32 numbers can be compared, not {len(ks)}", param_hint="-k")
        return [*ks]


@dataclass(frozen=True)
class Writing:
    out: Annotated[
        Path,
        Option("-o", "--out", help="A folder; a .png, .tif or .zarr for labels alone; an .mp4 for an overlay."),
    ] = Path("farcut-out")
    regions: Annotated[bool, Option("--regions", help="Number each connected piece of a class.")] = False
    min_size: Annotated[float | None, Option(min=0, help="A piece of fewer pixels joins a neighbour.")] = None
    min_area: Annotated[float | None, Option(min=0, help="The same in µm², or on a map in m².")] = None
    confidence: Annotated[bool, Option("--confidence", help="Also write how sure each pixel is.")] = False
    smooth: Annotated[
        int, Option(metavar="FRAMES", help="In a video, this odd number of frames vote on each still pixel.")
    ] = 1
    device: Annotated[str, Option(metavar="D", help="Where pixels are labelled: cpu, cuda or cuda:N.")] = "cpu"
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Label the tiles on this Dask cluster.")
    ] = None
    geojson: Annotated[bool, Option("--geojson", help="Also write regions' outlines, as for QuPath.")] = False
    overwrite: Overwrite = False


@dataclass(frozen=True)
class Settings:
    method: Annotated[
        str, Option(help=f"One of {', '.join(METHODS)}. Each option below changes one of its settings.")
    ] = "auto"
    features: Annotated[
        str | None,
        Option(
            help=f"A comma-separated list from {', '.join(FEATURES)}; "
            "for wgks, from RGB, rgb, HSV, YCbCr, position and their parts."
        ),
    ] = None
    n_words: Annotated[int | None, Option("--words", help="The size of each dictionary.")] = None
    patch_size: Annotated[int | None, Option(help="M, the odd side of a patch.")] = None
    sift_bin: Annotated[int | None, Option(help="The side of a SIFT bin in pixels.")] = None
    similarity: Annotated[str | None, Option(help=f"One of {', '.join(SIMILARITIES)}.")] = None
    word_sigma: Annotated[float | None, Option(help="The width of the word-weighted similarity.")] = None
    sigma: Annotated[
        list[float] | None,
        Option(help="The width of the proximity in pixels; for wgks, of the kernels, and may be repeated."),
    ] = None
    alpha: Annotated[float | None, Option(help="The weight of the proximity.")] = None
    exact: Annotated[bool | None, Option("--exact", help="Solve on the whole image. Slow.")] = None
    sample_pixels: Annotated[int | None, Option(help="About how many pixels to fit to.")] = None
    equal_weights: Annotated[
        bool | None, Option("--equal-weights", help="For wgks: weight all features alike.")
    ] = None
    variance: Annotated[float | None, Option(help="For wgks: the share of the variance to keep.")] = None

    def resolved(self, scale: float | None) -> Method:
        features = None if self.features is None else [name.strip() for name in self.features.split(",")]
        sigma = self.sigma[0] if self.sigma and len(self.sigma) == 1 else self.sigma
        given: dict[str, Any] = vars(self) | {"features": features, "sigma": sigma}
        return resolve(scale=scale, **given)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's dataclass parameters, and hand the command the dataclasses."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    spread = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
        command(**given)

    run.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return run
