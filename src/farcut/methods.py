"""The named methods."""

from dataclasses import replace
from typing import Any

from farcut.errors import check_choice
from farcut.full_range.settings import FullRange

Method = FullRange

METHODS: dict[str, Method] = {
    "auto": FullRange(),
    "paper-texture": FullRange(features="sift", n_words=500, sigma=8, alpha=4),
    "paper-natural": FullRange(features=("patches", "normalised-patches"), n_words=1000, sigma=3, alpha=3),
    "paper-large": FullRange(features="patches", n_words=200, sigma=1, alpha=15),
}


def resolve(method: str | Method) -> Method:
    """The settings that `method` names or is."""
    if isinstance(method, FullRange):
        return method
    check_choice("method", method, tuple(METHODS))
    return METHODS[method]


def adjusted(name: str, **changes: Any) -> Method:
    """A named method, with each of `changes` that is not None."""
    return replace(resolve(name), **{key: value for key, value in changes.items() if value is not None})
