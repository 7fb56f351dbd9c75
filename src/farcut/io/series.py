"""Choose one of the images in a file that holds several, such as stage positions or a slide and its label."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from farcut.arrays.tiling import Shape
from farcut.errors import FarcutError, some_of
from farcut.images.image import dimensions

_ACCESSORY = re.compile(r"(?i)(slide )?(label|macro|thumbnail|overview|preview|map)( image)?")
_LISTED = 12
HOW_TO_CHOOSE = "--series (series= in Python)"


@dataclass(frozen=True)
class Series:
    """One image of a file. They count from 0, as in Bio-Formats."""

    number: int
    name: str
    shape: Shape
    """The spatial shape."""
    is_reduced: bool = False
    """Whether the file marks it as a small copy of another."""

    @property
    def is_accessory(self) -> bool:
        """Whether it is a picture of the slide's label, an overview or the like, and not of the specimen."""
        return self.is_reduced or bool(_ACCESSORY.fullmatch(self.name))

    def __str__(self) -> str:
        return f"{self.number} ({self.name and f'{self.name}, '}{dimensions(self.shape)})"


def chosen_series(found: Sequence[Series], wanted: int | str | None) -> Series:
    """The series of that number or name.

    By default it is the first that shows the specimen: it is no accessory, and no other is over twice its size.
    """
    if wanted is None:
        specimens = [each for each in found if not each.is_accessory] or found
        largest = max(math.prod(each.shape) for each in specimens)
        return next(each for each in specimens if 2 * math.prod(each.shape) >= largest)
    if isinstance(wanted, Integral) or str(wanted).isdecimal():
        matches = [each for each in found if each.number == int(wanted)]
    else:
        matches = [each for each in found if each.name.casefold() == str(wanted).casefold()]
    if len(matches) > 1:
        raise FarcutError(f"several of its series have that name: give one's number, from {listed(matches)}")
    if not matches:
        raise FarcutError(f"it has no series {wanted}, only {listed(found)}")
    return matches[0]


def left_out(found: Sequence[Series], taken: Sequence[Series]) -> str:
    """A sentence that names the series that are not read."""
    return f"series {listed(taken)} is read, and not {listed([each for each in found if each not in taken])}"


def listed(found: Sequence[Series]) -> str:
    return some_of(found, _LISTED)
