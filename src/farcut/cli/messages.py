"""What the command says on standard error."""

import typer


def complain(message: str, kind: str = "error") -> None:
    typer.echo(f"farcut: {kind}: {' '.join(message.splitlines())}", err=True)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    complain(str(message), "warning")
