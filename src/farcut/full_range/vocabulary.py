"""The dictionaries of a full-range method, and the word maps that they give an image."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from farcut.dictionary import Dictionary, Words
from farcut.errors import FarcutError
from farcut.features import Feature, Patches, Sift
from farcut.full_range.settings import FullRange
from farcut.image import Raster
from farcut.limits import MAX_FEATURE_LENGTH
from farcut.sampling import Sample
from farcut.scaling import Scaling
from farcut.tiling import Window, grow, within


def features_of(method: FullRange) -> list[Feature]:
    known: dict[str, Feature] = {
        "intensities": Patches(1),
        "patches": Patches(method.patch_size),
        "normalised-patches": Patches(method.patch_size, normalised=True),
        "sift": Sift(method.sift_bin),
    }
    return [known[name] for name in method.features]


def spread_of(method: FullRange) -> int:
    """How far from its middle a patch lends its word to other pixels."""
    return method.patch_size // 2 if method.similarity == "patch-pixels" else 0


def count_maps(method: FullRange, ndim: int) -> int:
    return len(method.features) * int((2 * spread_of(method) + 1) ** ndim)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """B, as a stack of word maps: a pixel is linked to one word in each.

    There is a map per dictionary. The dictionary of patch pixels is M² shifted copies of it, since
    "place o of word w" is linked to the pixels that lie at offset o from a pixel of word w.
    """

    dictionaries: tuple[Dictionary, ...]
    spread: int = 0

    @classmethod
    def fit(cls, sample: Sample, scaling: Scaling, method: FullRange, rng: np.random.Generator) -> Self:
        ndim = sample.positions.shape[1]
        if "sift" in method.features and ndim != 2:
            raise FarcutError(f"SIFT needs a 2-D image, and this one is {ndim}-D: use patches")
        length = method.patch_size**ndim * len(scaling.channels)
        if length > MAX_FEATURE_LENGTH and any("patches" in name for name in method.features):
            raise FarcutError(
                f"a patch would hold {length} values, and the limit is {MAX_FEATURE_LENGTH}: "
                "use a smaller patch_size or fewer channels"
            )
        learnt = (
            Dictionary.fit(sample, scaling, feature, method.n_words, rng) for feature in features_of(method)
        )
        return cls(tuple(learnt), spread_of(method))

    @property
    def size(self) -> int:
        """The length of a table that the words of any map, and 0, can index."""
        return max(map(len, self.dictionaries)) + 1

    @property
    def margin(self) -> int:
        """How far from a window `assign` reads."""
        return self.spread + 2 * max(dictionary.feature.margin for dictionary in self.dictionaries)

    def assign(self, raster: Raster, window: Window) -> Words:
        """The word maps of `window`, stacked along a new first axis."""
        around = grow(window, self.spread, raster.shape)
        maps = [dictionary.assign(raster, around) for dictionary in self.dictionaries]
        if self.spread:
            maps = [copy[within(window, around)] for words in maps for copy in _shifted(words, self.spread)]
        return np.stack(maps)


def _shifted(words: Words, spread: int) -> list[Words]:
    """Every shift of a word map. Where the neighbour is excluded, a pixel keeps its own word."""
    views = np.lib.stride_tricks.sliding_window_view(np.pad(words, spread, "symmetric"), words.shape)
    shifts = itertools.product(range(2 * spread + 1), repeat=words.ndim)
    return [np.where((views[shift] > 0) & (words > 0), views[shift], words) for shift in shifts]
