"""Encode: give each pixel a word from each of several dictionaries. Words count from 1, and 0 is excluded."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Mask, Words
from farcut.arrays.devices import at_once
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Shape, Window, grow, shape_of, tiles, whole, within
from farcut.images.raster import Raster
from farcut.kernels.words import lowest_in_group, nearest, project, scorers
from farcut.limits import MAX_WORDS
from farcut.stages.features import Colour, Grain, Patches, Sift
from farcut.stages.scaling import Scaling
from farcut.stages.stage import Between, Stage, up_to
from farcut.stages.values import Values, WordValues

BLOCK_PIXELS = 2**16
"""The features of so many pixels are held at once."""


@dataclass(frozen=True, eq=False)
class Dictionary(Stage):
    """The words of one feature, as points in the span of its leading principal axes.

    A pixel goes to the nearest of a few `hubs`, then to the nearest word on that hub's shortlist,
    which holds every word that a training point near the hub had.
    """

    tag = "dictionary"
    scaling: Scaling
    feature: Patches | Colour | Grain | Sift
    axes: Floats
    """One row for each axis: its direction, then the constant that centres it."""
    centres: Floats
    hubs: Floats
    shortlists: Mask
    """True where a hub, by row, lists a word."""

    def __len__(self) -> int:
        return len(self.centres)

    def assign(self, raster: Raster, window: Window) -> Words:
        """The word of each pixel in `window`."""
        words = np.empty(shape_of(window), np.uint16, like=raster.like)

        def fill(block: Window) -> None:
            words[within(block, window)] = self._assign_block(raster, block)

        parallel_map(fill, tiles(window, at_once(BLOCK_PIXELS, words)))
        for axis, (side, n) in enumerate(zip(window, raster.shape, strict=True)):
            lines, rim = np.moveaxis(words, axis, 0), self.feature.rim * (axis not in self.feature.thick_axes)
            first, last = (lines[:rim], lines[rim : 2 * rim]), (lines[-rim:], lines[-2 * rim : -rim])
            for at_border, (own, further) in (side.start == 0, first), (side.stop == n, last):
                if at_border and len(lines) >= 3 * rim > 0:
                    own[:] = np.where((own > 0) & (further > 0), further, own)
        return words

    def check(self, n_channels: int, ndim: int) -> None:
        n_places = len(self.feature.offsets) ** (ndim - len(self.feature.thick_axes))
        length = self.feature.n_planes(len(self.scaling.channels)) * n_places
        self.require_shape("axes", up_to(MAX_WORDS), length + 1)
        self.require_shape("centres", up_to(MAX_WORDS), len(self.axes))
        self.require_shape("hubs", up_to(MAX_WORDS), len(self.axes))
        self.require_shape("shortlists", len(self.hubs), len(self))
        self.require(self.shortlists.any(axis=1).all() and self.shortlists.sum() < 2**16, "shortlists")

    def _assign_block(self, raster: Raster, block: Window) -> Words:
        pixels, valid = self.scaling.block(raster, block, self.feature.margin)
        if not valid.any():
            return np.zeros(valid.shape, np.uint16, like=valid)
        planes = self.feature.planes(pixels)
        # Every flat position up to the block's last pixel gets a word, and the margins are then cut away.
        count = np.ravel_multi_index([n - 1 for n in valid.shape], planes.shape[1:]) + 1
        points = np.empty((len(self.axes), int(count)), np.float32, like=planes)
        normalisation = self.feature.normalisation(len(pixels), valid.ndim)
        project(planes.ravel(), self.feature.taps(planes.shape), *normalisation, self.axes, points)
        listed, listed_scorers, starts = self._joined_shortlists
        places = nearest(points, self.hubs)
        lowest_in_group(points, listed_scorers, starts, places)
        words = np.empty(planes.shape[1:], np.uint16, like=planes)
        words.ravel()[: len(places)] = np.asarray(listed, like=places).take(places)
        return words[whole(valid.shape)] if raster.is_all_valid else words[whole(valid.shape)] * valid

    @cached_property
    def _joined_shortlists(self) -> tuple[Words, Floats, NDArray[np.int64]]:
        """The shortlists end to end: their words, those words' scorers, and where each list starts."""
        hub, word = np.nonzero(self.shortlists)
        starts = np.searchsorted(hub, np.arange(len(self.hubs) + 1))
        return (word + 1).astype(np.uint16), scorers(self.centres[word]), starts


@dataclass(frozen=True, eq=False)
class Vocabulary(Stage):
    """The pixel-to-word matrix B, as a stack of word maps: a pixel is linked to one word in each."""

    tag = "words"
    dictionaries: tuple[Dictionary, ...]
    spread: Annotated[int, Between(0, 31)] = 0
    """A dictionary gives a map for each shift up to this size, as the similarity of patch pixels needs."""

    @property
    def size(self) -> int:
        """The length of a table that the words of any map, and 0, can index."""
        return max(map(len, self.dictionaries)) + 1

    @property
    def scaling(self) -> Scaling:
        return self.dictionaries[0].scaling

    def halo(self, spacing: tuple[float, ...]) -> Shape:
        return (self.spread + 2 * max(each.feature.margin for each in self.dictionaries),) * len(spacing)

    def table_shape(self, ndim: int) -> tuple[int, range]:
        """The number of word maps, and the lengths that their tables may have."""
        return len(self.dictionaries) * (2 * self.spread + 1) ** ndim, range(self.size, MAX_WORDS + 2)

    def assign(self, raster: Raster, window: Window) -> Words:
        """The word maps of `window`, stacked along a new first axis."""
        around = grow(window, self.spread, raster.shape)
        maps = [dictionary.assign(raster, around) for dictionary in self.dictionaries]
        if self.spread:
            maps = [copy[within(window, around)] for words in maps for copy in _shifted(words, self.spread)]
        return np.stack(maps) if maps[1:] else maps[0][None]

    def looking_up(self, tables: Floats) -> Callable[[Raster], Values]:
        """The function that gives an image's sums of (maps, words, values) `tables`."""
        return lambda raster: WordValues(partial(self.assign, raster), tables)

    def check(self, n_channels: int, ndim: int) -> None:
        self.require(self.dictionaries, "dictionaries")


def _shifted(words: Words, spread: int) -> list[Words]:
    """Every shift of a word map. Where the neighbour is excluded, a pixel keeps its own word."""
    padded = np.pad(words, [(spread, spread)] * words.ndim, "symmetric")
    windows = itertools.product(*([slice(at, at + n) for at in range(2 * spread + 1)] for n in words.shape))
    views = (padded[window] for window in windows)
    return [np.where((view > 0) & (words > 0), view, words) for view in views]
