"""The `farcut` command."""

from farcut.cli.commands import main

__all__ = ["main"]
