"""What farcut raises and warns with."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real


class FarcutError(ValueError):
    """Input that farcut cannot use. The message is one line, meant for the user."""


class FarcutWarning(UserWarning):
    """The result is valid, but is not quite what was asked for."""


def warn(message: str, stacklevel: int = 1) -> None:
    warnings.warn(message, FarcutWarning, stacklevel + 1)


def about(path: object, reason: str) -> str:
    """Begin a message with the file's name, unless it already does."""
    return f"{path}: {reason.removeprefix(f'{path}: ')}"


def some_of(items: Sequence[object], most: int) -> str:
    """List at most so many items, and say how many more there are."""
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")


@contextmanager
def needing(purpose: str, extra: str) -> Iterator[None]:
    """Name the extra that is missing if an import within fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FarcutError(f'{purpose} needs {error.name}: install farcut with its "{extra}" extra') from None


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise FarcutError(f"{name} must be a whole number {span}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float) -> None:
    """Refuse anything but a number from `low` to `high`."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise FarcutError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse anything but one of `choices`."""
    if value not in choices:
        raise FarcutError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
