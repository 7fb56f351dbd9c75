"""Images of a few flat values, in which each value is a word and a class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.methods.numbering import class_order
from farcut.methods.sampling import Sample
from farcut.methods.scaling import spanning
from farcut.stages.classifier import Classifier
from farcut.stages.deciding import HighestScore
from farcut.stages.dictionary import Dictionary, Vocabulary
from farcut.stages.features import Patches


def flat_classifier(sample: Sample, k: int) -> Classifier | None:
    """Make a class of each value, or return None if the sample holds more than k."""
    if _distinct(sample.values[:: 1 + len(sample.values) // (4 * k)], k) is None:
        return None
    found = []
    for piece in sample.pieces:
        if (own := _distinct(piece.raster.pixels[piece.window][piece.valid], k)) is None:
            return None
        found.append(own)
    if (values := _distinct(np.vstack(found), k)) is None:
        return None
    scaling = spanning(values.min(axis=0), values.max(axis=0))
    planes, count = scaling(values), len(values)
    centres = planes.T[class_order(np.arange(count, dtype=np.uint16), planes, np.arange(count)[:, None])]
    axes = np.eye(len(planes), len(planes) + 1, dtype=np.float32)
    dictionary = Dictionary(scaling, Patches(size=1), axes, centres, centres[:1], np.ones((1, count), bool))
    indicators = np.eye(count + 1, dtype=np.float32)[None, :, 1:]
    return Classifier(Vocabulary((dictionary,)), indicators, None, HighestScore())


def is_busy(sample: Sample) -> bool:
    """Whether values change so often that they may not be flat shapes."""
    changes = pairs = 0
    for piece in sample.pieces:
        for axis in range(piece.valid.ndim):
            pixels = np.moveaxis(piece.raster.pixels[piece.window], axis, 0)
            valid = np.moveaxis(piece.valid, axis, 0)
            both = valid[1:] & valid[:-1]
            changes += int(np.count_nonzero((pixels[1:] != pixels[:-1]).any(axis=-1) & both))
            pairs += int(np.count_nonzero(both))
    return 20 * changes > pairs


def _distinct(values: NDArray[Any], most: int) -> NDArray[Any] | None:
    """The distinct rows in order of appearance, or None if there are more than `most`."""
    channels, unseen = values.T.copy(), np.ones(len(values), bool)
    found: list[NDArray[Any]] = []
    while unseen.any():
        if len(found) == most:
            return None
        found.append(values[unseen.argmax()])
        unseen &= (channels != found[-1][:, None]).any(axis=0)
    return np.array(found)
