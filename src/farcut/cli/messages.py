"""What the command says on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import typer

from farcut.errors import FarcutError, about

Show = Callable[[str, float, float | None], None]


def complain(message: str, kind: str = "error") -> None:
    typer.echo(f"farcut: {kind}: {' '.join(message.splitlines())}", err=True)


def warning_printer() -> Callable[..., None]:
    """Give the function that prints each warning once, however often a file is opened."""
    once = cache(lambda text: complain(text, "warning"))
    return lambda message, *_, **__: once(str(message))


class Failures(set[Path]):
    """The inputs that went wrong. Each is named once, and the rest go on."""

    def note(self, path: Path, reason: str) -> None:
        self.add(path)
        complain(about(path, reason))

    @contextmanager
    def noting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FarcutError as error:
            self.note(path, str(error))


@contextmanager
def progress_bar() -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    import rich.console
    import rich.markup
    import rich.progress

    console = rich.console.Console(stderr=True, soft_wrap=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=rich.markup.escape(stage), completed=done, total=total, refresh=True
        )
