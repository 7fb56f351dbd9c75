"""What the choice of classes needs and k does not change: dictionaries, and cells at several scales."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats
from farcut.arrays.threads import parallel_map
from farcut.methods.auto.cell_features import CellFeatures
from farcut.methods.auto.cell_sample import sample_cells, word_components, word_factors
from farcut.methods.sampling import Sample
from farcut.methods.scaling import fit_scaling
from farcut.methods.words import CONTRAST_FLOOR, WordMaps, assign_pieces, learn_dictionary
from farcut.stages.cells import WordCells, cell_sides
from farcut.stages.dictionary import Dictionary, Vocabulary
from farcut.stages.features import Colour, Grain, Patches

N_WORDS = 127
FAMILIES = {
    "colour": ("colour",),
    "texture": ("patches", "fine grain", "wide grain", "medium grain", "coarse grain"),
}
"""These dictionaries are used together. Texture words see edges, and would blur the borders of flat colours.

The first of a family is linear in the pixels, and so also tells a cell's mean colour.
"""

_COLOUR_SCALES = (1, 2, 5)
_TEXTURE_SCALES = (4, 8, 12, 24)
_SMALL_IMAGE_SCALES = (2,)  # finer than texture words see
_LEAST_COLOUR_CELLS, _LEAST_TEXTURE_CELLS = 100, 700  # in the whole sample, for a scale to be tried
_FACTOR_SCALE = 8
_CELL_BUDGETS = 4096, 8192  # for texture, at least and at most
_THICK_SPACING = 2.5  # pixels between slices, from which patches stay within one


def named_features(n_channels: int, scale: float | None, spacing: tuple[float, ...] = ()) -> dict[str, Patches]:
    step = max(int(scale or 0) // 16, 1)
    thick = tuple(axis for axis, size in enumerate(spacing) if size >= _THICK_SPACING and len(spacing) > 2)

    def grain(size: int, steps: int) -> Grain:
        return Grain(size=size, step=steps * step, thick_axes=thick, contrast_floor=CONTRAST_FLOOR)

    return {
        "colour": Colour(),
        "patches": Patches(size=3 if n_channels <= 16 else 1, thick_axes=thick),
        "fine grain": grain(3, 1),
        "wide grain": grain(5, 1),
        "medium grain": grain(3, 2),
        "coarse grain": grain(3, 4),
    }


@dataclass(frozen=True, eq=False)
class FeatureBank:
    dictionaries: dict[str, Dictionary]
    factors: dict[str, Floats]
    word_maps: list[WordMaps]
    by_scale: dict[str, list[CellFeatures]]
    """For each family, its features at each scale that the sample is large enough for, finest first."""
    point_colours: list[Floats]
    """For each scale of colour, the mean colour around each of the sample's points, a column each.

    A sample of cells favours what is rare, so its k-means and variances would vary by seed. These do not.
    """

    @property
    def fine_variance(self) -> float:
        """The share of the variance of colour that a blur from the finest scale to the coarsest wipes out."""
        fine, coarse = (self.point_colours[level].var(axis=1).sum() for level in (0, -1))
        return float(1 - coarse / (fine + 1e-12))

    @property
    def is_grey(self) -> bool:
        """Whether the channels all say much the same."""
        variances = self.point_colours[0].var(axis=1)
        return bool(variances[0] >= 0.9 * variances.sum())

    def vocabulary(self, names: tuple[str, ...]) -> Vocabulary:
        return Vocabulary(tuple(self.dictionaries[name] for name in names))

    @classmethod
    def of(cls, sample: Sample, scale: float | None, rng: np.random.Generator) -> Self:
        scaling, spacing = fit_scaling(sample.values), sample.pieces[0].raster.spacing
        features = named_features(len(scaling.channels), scale, spacing)
        jobs = zip(features.values(), rng.spawn(len(features)), strict=True)
        learnt = parallel_map(lambda job: learn_dictionary(sample, scaling, job[0], N_WORDS, job[1]), jobs)
        dictionaries = dict(zip(features, learnt, strict=True))
        word_maps = assign_pieces(Vocabulary(tuple(learnt)), sample, [*features])
        pixels = sum(int(piece.valid.sum()) for piece in sample.pieces)
        budget = int(np.clip(pixels / 64, *_CELL_BUDGETS))
        components = {name: word_components(dictionaries[name], N_WORDS + 1) for name, *_ in FAMILIES.values()}
        for_factors = sample_cells(word_maps, max(_FACTOR_SCALE, scale or 0), 2 * budget, components, rng)
        factors = word_factors(for_factors, N_WORDS + 1)

        def describe(family: str, size: float, n_cells: int, own: np.random.Generator) -> CellFeatures:
            names = FAMILIES[family]
            signatures = {name: (components if family == "colour" else factors)[name] for name in names}
            cells = sample_cells([maps.of(names) for maps in word_maps], size, n_cells, signatures, own)
            return CellFeatures(family, cells, factors, components[names[0]])

        def feasible(scales: tuple[int, ...], least: int) -> list[float]:
            roomy = [s for s in scales if pixels >= least * math.prod(max(s / step, 1) for step in spacing)]
            return [scale] if scale else [*roomy]

        for_texture = feasible(_TEXTURE_SCALES, _LEAST_TEXTURE_CELLS)
        for_texture = for_texture or feasible(_SMALL_IMAGE_SCALES, _LEAST_TEXTURE_CELLS)
        plans = [("texture", size, budget) for size in for_texture]
        plans += [("colour", size, 3 * budget) for size in feasible(_COLOUR_SCALES, _LEAST_COLOUR_CELLS) or [1]]
        streams = rng.spawn(len(plans))
        found = parallel_map(lambda i: describe(*plans[i], streams[i]), range(len(plans)))
        by_scale = {family: [each for each in found if each.family == family] for family in FAMILIES}
        colours = [_point_colours(sample, word_maps, components["colour"], f.scale) for f in by_scale["colour"]]
        return cls(dictionaries, factors, word_maps, by_scale, colours)


def _point_colours(sample: Sample, word_maps: list[WordMaps], components: Floats, scale: float) -> Floats:
    def measure(maps: WordMaps, at: tuple[NDArray[np.intp], ...]) -> Floats:
        # A block of this side evens out as much as a blur does.
        cells = WordCells(maps.of(["colour"]).words, cell_sides(3 * scale, maps.spacing), maps.spacing)
        cell_index = cells.holding(at)
        return np.asarray(cells.pool(components[None])[cell_index] / cells.cover[cell_index])

    jobs = zip(word_maps, sample.coordinates(), strict=True)
    return np.ascontiguousarray(np.vstack(parallel_map(lambda job: measure(*job), jobs)).T)
