"""The commands and their options. Heavy modules load inside a command, so that --help is quick."""

import logging
import re
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from farcut.cli.messages import complain, show_warning
from farcut.errors import FarcutError
from farcut.full_range.settings import FEATURES, SIMILARITIES
from farcut.methods import METHODS, resolve

app = typer.Typer(
    help="Split images into classes of like colour and texture, with no training data.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _counts(text: str) -> range:
    if not (match := re.fullmatch(r"(-?\d+)(?:\.\.(\d+))?", text.strip())):
        raise typer.BadParameter(f"{text!r} is not a whole number, or a range such as 2..8")
    if not (counts := range(int(match[1]), int(match[2] or match[1]) + 1)) or counts.stop - counts.start > 32:
        raise typer.BadParameter(f"a range holds 1 to 32 numbers and counts up, unlike {text!r}")
    return counts


@app.command()
def segment(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="PNG, JPEG or TIFF. Several share one model.")
    ],
    classes: Annotated[
        range | None,
        Option(
            "-k",
            "--classes",
            parser=_counts,
            metavar="N",
            help="How many classes, if not the chosen number. A range such as 2..8 compares them.",
        ),
    ] = None,
    out: Annotated[Path, Option("-o", "--out", help="A folder, or a .png or .tif for labels alone.")] = Path(
        "farcut-out"
    ),
    method: Annotated[str, Option(help=f"One of {', '.join(METHODS)}.")] = "auto",
    scale: Annotated[
        float | None, Option(help="The grain of the classes in pixels, if not the chosen one.")
    ] = None,
    regions: Annotated[bool, Option("--regions", help="Number each connected piece of a class.")] = False,
    min_size: Annotated[float | None, Option(help="The pixels in the smallest region.")] = None,
    confidence: Annotated[bool, Option("--confidence", help="Also write how sure each pixel is.")] = False,
    mask: Annotated[Path | None, Option(help="An image that is black where pixels do not count.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same labels.")] = 0,
    axes: Annotated[
        str | None, Option(help="The axes of a TIFF that does not name them, as in ZYX or CYX.")
    ] = None,
    features: Annotated[
        str | None,
        Option(
            help=f"A comma-separated list from {', '.join(FEATURES)}; "
            "for wgks, from RGB, rgb, HSV, YCbCr, position and their parts."
        ),
    ] = None,
    words: Annotated[int | None, Option(help="The size of each dictionary.")] = None,
    patch_size: Annotated[int | None, Option(help="M, the odd side of a patch.")] = None,
    sift_bin: Annotated[int | None, Option(help="The side of a SIFT bin in pixels.")] = None,
    similarity: Annotated[str | None, Option(help=f"One of {', '.join(SIMILARITIES)}.")] = None,
    word_sigma: Annotated[float | None, Option(help="The width of the word-weighted similarity.")] = None,
    sigma: Annotated[
        list[float] | None,
        Option(help="The width of the proximity in pixels; for wgks, of the kernels, and may be repeated."),
    ] = None,
    alpha: Annotated[float | None, Option(help="The weight of the proximity.")] = None,
    exact: Annotated[bool | None, Option("--exact", help="Solve on the whole image. Slow.")] = None,
    sample_pixels: Annotated[int | None, Option(help="About how many pixels to fit to.")] = None,
    equal_weights: Annotated[
        bool | None, Option("--equal-weights", help="For wgks: weight all features alike.")
    ] = None,
    variance: Annotated[float | None, Option(help="For wgks: the share of the variance to keep.")] = None,
) -> None:
    """Label images, and draw their boundaries and mean colours.

    The options from --features on change one setting of the method.
    """
    settings = resolve(
        method,
        scale=scale,
        features=None if features is None else [name.strip() for name in features.split(",")],
        n_words=words,
        patch_size=patch_size,
        sift_bin=sift_bin,
        similarity=similarity,
        word_sigma=word_sigma,
        sigma=sigma[0] if sigma and len(sigma) == 1 else sigma,
        alpha=alpha,
        exact=exact,
        sample_pixels=sample_pixels,
        equal_weights=equal_weights,
        variance=variance,
    )
    from farcut.cli.segmenting import segment_files

    if not segment_files(
        inputs,
        classes or [None],
        out,
        settings,
        regions=regions,
        min_size=min_size,
        confidence=confidence,
        mask_path=mask,
        seed=seed,
        axes=axes,
    ):
        raise typer.Exit(1)


@app.command()
def evaluate(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A label image, or a folder of them.")],
    truth: Annotated[
        list[Path], Argument(metavar="TRUTH...", help="Label images, .mat or .seg files, or a folder.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON, not a table.")] = False,
    images: Annotated[Path | None, Option(help="The image, or a folder of them: adds F_RC.")] = None,
    ignore: Annotated[int | None, Option(help="Leave out the pixels where a truth has this value.")] = None,
    axes: Annotated[str | None, Option(help="The axes of a TIFF that does not name them.")] = None,
) -> None:
    """Score labels against one or several truths.

    In folders, x_labels.png goes with x.mat, x.png, x_gt.png, x_1105.seg and the like.
    """
    from farcut.cli.evaluating import evaluate_files

    if not evaluate_files(labels, truth, images=images, ignore=ignore, axes=axes, as_json=as_json):
        raise typer.Exit(1)


@app.command()
def demo(out: Annotated[Path, Option("-o", "--out", help="A folder.")] = Path("farcut-demo")) -> None:
    """Segment a mosaic of three textures, and say where the pictures are."""
    from farcut.cli.demo import run_demo

    run_demo(out)


def main() -> None:
    """Run the command, with one line and no traceback for whatever the user can mend."""
    warnings.showwarning = show_warning
    logging.getLogger().addHandler(logging.NullHandler())  # decoders log quirks that do no harm
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="farcut", standalone_mode=False))
    except typer.TyperException as error:
        complain(error.format_message())
        sys.exit(2)
    except (FarcutError, OSError) as error:
        complain(str(error))
    except MemoryError:
        complain("there is not enough memory for this image with these settings")
    sys.exit(1)
