"""The commands. Heavy modules load inside a command, so that --help is quick."""

import io
import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from farcut.cli.messages import complain, warning_printer
from farcut.cli.options import Axes, Fitting, Inputs, ModelPath, Overwrite, Reading, Settings, Writing, grouped
from farcut.errors import FarcutError

app = typer.Typer(
    help="Split images into classes of like colour and texture, with no training data.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
@grouped
def segment(
    inputs: Inputs,
    fitting: Fitting,
    writing: Writing,
    each: Annotated[bool, Option("--each", help="Fit each input by itself, not all with one model.")] = False,
    *,
    reading: Reading,
    settings: Settings,
) -> None:
    """Find classes, and write labels, overlays and a table."""
    from farcut.cli.segmenting import segment_files

    _end(segment_files(inputs, settings.resolved(fitting.scale), fitting, reading, writing, each))


@app.command()
@grouped
def fit(
    inputs: Inputs,
    out: Annotated[Path, Option("-o", "--out", metavar="MODEL", help="The model file to write.")],
    fitting: Fitting,
    reading: Reading,
    settings: Settings,
    overwrite: Overwrite = False,
) -> None:
    """Find classes in images, and save them as a model."""
    from farcut.cli.segmenting import fit_files

    _end(fit_files(inputs, out, settings.resolved(fitting.scale), fitting, reading, overwrite))


@app.command()
@grouped
def predict(model: ModelPath, inputs: Inputs, writing: Writing, reading: Reading) -> None:
    """Label images with a saved model's classes.

    The --banner, --mask-glass, --level, --bands, --axes and --series of the fit apply, unless given again.
    """
    from farcut.cli.segmenting import predict_files

    _end(predict_files(model, inputs, reading, writing))


@app.command()
def classes(
    model: ModelPath,
    groups: Annotated[
        list[str] | None, Argument(metavar="NAME=CLASSES", help="As in tumour=1,3 stroma=2.")
    ] = None,
    exclude: Annotated[str | None, Option(metavar="CLASSES", help="Classes whose pixels get label 0.")] = None,
    out: Annotated[Path | None, Option("-o", "--out", metavar="MODEL", help="The new model file.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show a model, or merge and name its classes."""
    from farcut.cli.segmenting import regroup_file

    regroup_file(model, groups or [], exclude, out, overwrite)


@app.command()
def evaluate(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A label image, or a folder of them.")],
    truth: Annotated[
        list[Path], Argument(metavar="TRUTH", help="Label images, .mat or .seg files, or a folder.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON, not a table.")] = False,
    images: Annotated[Path | None, Option(help="The image, or a folder of them: adds F_RC.")] = None,
    ignore: Annotated[int | None, Option(help="Leave out the pixels where a truth has this value.")] = None,
    axes: Axes = None,
) -> None:
    """Score labels against one or several truths.

    In folders, x_labels.png goes with x.mat, x.png, x_gt.png, x_1105.seg and the like.
    """
    from farcut.cli.evaluating import evaluate_files

    _end(evaluate_files(labels, truth, images=images, ignore=ignore, axes=axes, as_json=as_json))


@app.command()
def demo(
    out: Annotated[Path, Option("-o", "--out", help="A folder.")] = Path("farcut-demo"),
    overwrite: Overwrite = False,
) -> None:
    """Segment a mosaic of three textures."""
    from farcut.cli.demo import run_demo

    run_demo(out, overwrite)


def _end(all_went_well: bool) -> None:
    raise typer.Exit(0 if all_went_well else 1)


@contextmanager
def _terminating_gently() -> Iterator[None]:
    """Take a scheduler's SIGTERM as Ctrl-C, so that unfinished files are cleared away."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main() -> None:
    """Run the command, with one line and no traceback for whatever the user can mend."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not fit the terminal's encoding
    warnings.showwarning = warning_printer()
    logging.getLogger().addHandler(logging.NullHandler())  # decoders log quirks that do no harm
    try:
        with _terminating_gently():
            # On Windows, Typer expands *.tif only in arguments that it fetches itself.
            sys.exit(app(None if sys.argv[1:] else ["--help"], prog_name="farcut", standalone_mode=False))
    except typer.TyperException as error:
        complain(error.format_message())
        sys.exit(2)
    except (FarcutError, OSError) as error:
        complain(str(error))
    except MemoryError:
        complain("there is not enough memory for this image with these settings")
    sys.exit(1)
