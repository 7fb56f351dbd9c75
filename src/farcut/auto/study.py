"""What the choice of classes needs and k does not change: words, and cells at several scales."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from farcut.auto.search import Search
from farcut.auto.survey import SHADES, plain_colours, survey, word_factors
from farcut.dictionary import Dictionary
from farcut.features import Colour, Feature, Grain, Patches
from farcut.full_range.affinity import Grid
from farcut.full_range.fitting import assign_pieces
from farcut.full_range.vocabulary import Vocabulary
from farcut.kmeans import Floats
from farcut.sampling import Sample
from farcut.scaling import Scaling
from farcut.threads import parallel_map

N_WORDS = 127
COLOUR, TEXTURE = slice(0, 1), slice(1, None)
"""The two families of dictionaries. Texture words see edges, and so would blur the borders of flat colours."""

_COLOUR_SCALES = (1, 2, 5)
_TEXTURE_SCALES = (4, 8, 12, 24)
_LAST_RESORT = (2,)  # finer than texture words see, and so only for small images
_FACTOR_SCALE = 8


def features_of(n_channels: int, scale: float | None) -> dict[str, Feature]:
    """Colour, then the dictionaries of texture."""
    step = max(int(scale or 0) // 16, 1)
    return {
        "colour": Colour(),
        "patches": Patches(3 if n_channels <= 16 else 1),
        "fine grain": Grain(3, step),
        "wide grain": Grain(5, step),
        "medium grain": Grain(3, 2 * step),
        "coarse grain": Grain(3, 4 * step),
    }


@dataclass(frozen=True, eq=False)
class Study:
    vocabulary: Vocabulary
    grids: list[Grid]
    factors: Floats
    colour: list[Search]
    texture: list[Search]
    """A search for each scale that the sample is large enough for, finest first."""

    @property
    def grain(self) -> float:
        """The share of the variance of colour that a blur from the finest scale to the coarsest wipes out."""
        fine, coarse = (self.colour[i].covariance.diagonal()[-SHADES:].sum() for i in (0, -1))
        return float(1 - coarse / (fine + 1e-12))

    @classmethod
    def of(cls, sample: Sample, scale: float | None, rng: np.random.Generator) -> Self:
        scaling = Scaling.fit(sample.values)
        features = features_of(len(scaling.channels), scale).values()
        jobs = zip(features, rng.spawn(len(features)), strict=True)
        dictionaries = parallel_map(lambda job: Dictionary.fit(sample, scaling, job[0], N_WORDS, job[1]), jobs)
        vocabulary = Vocabulary(tuple(dictionaries))
        grids, pixels = (
            assign_pieces(vocabulary, sample),
            sum(int(piece.valid.sum()) for piece in sample.pieces),
        )
        budget = int(np.clip(pixels / 64, 4096, 16384))
        colours = plain_colours(dictionaries[:2], N_WORDS + 1)
        factors = word_factors(
            survey(grids, max(_FACTOR_SCALE, scale or 0), 2 * budget, colours, rng), N_WORDS + 1
        )

        def search(family: slice, size: float, cells: int, own: np.random.Generator) -> Search:
            seen = [Grid(grid.words[family], grid.spacing, grid.weight) for grid in grids]
            return Search(
                survey(seen, size, cells, factors[family], own), factors[family], colours[family.start]
            )

        def fitting(scales: tuple[int, ...], least: int) -> list[float]:
            roomy = [s for s in scales if pixels >= least * math.prod(max(s / x, 1) for x in grids[0].spacing)]
            return [scale] if scale else [*roomy]

        plans: list[tuple[slice, float, int]] = [
            (TEXTURE, size, budget) for size in fitting(_TEXTURE_SCALES, 700) or fitting(_LAST_RESORT, 700)
        ]
        plans += [(COLOUR, size, 3 * budget) for size in fitting(_COLOUR_SCALES, 100) or [1]]
        searches = parallel_map(
            lambda job: search(*job[0], job[1]), zip(plans, rng.spawn(len(plans)), strict=True)
        )
        return cls(
            vocabulary,
            grids,
            factors,
            [s for s in searches if not s.textured],
            [s for s in searches if s.textured],
        )
