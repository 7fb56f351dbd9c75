"""The named methods."""

from dataclasses import fields, replace
from typing import Any

from farcut.errors import FarcutError, check_choice
from farcut.full_range.settings import FullRange
from farcut.wgks.settings import WGKS

Method = FullRange | WGKS

METHODS: dict[str, Method] = {
    "auto": FullRange(),
    "paper-texture": FullRange(features="sift", n_words=500, sigma=8, alpha=4),
    "paper-natural": FullRange(features=("patches", "normalised-patches"), n_words=1000, sigma=3, alpha=3),
    "paper-large": FullRange(features="patches", n_words=200, sigma=1, alpha=15),
    "wgks": WGKS(),
}


def resolve(method: str | Method) -> Method:
    """The settings that `method` names or is."""
    if isinstance(method, Method):
        return method
    check_choice("method", method, tuple(METHODS))
    return METHODS[method]


def adjusted(name: str, **changes: Any) -> Method:
    """A named method, with each of `changes` that is not None."""
    method, given = resolve(name), {key: value for key, value in changes.items() if value is not None}
    if foreign := given.keys() - {field.name for field in fields(method)}:
        raise FarcutError(f"the method {name} has no setting {', '.join(sorted(foreign))}")
    return replace(method, **given)
