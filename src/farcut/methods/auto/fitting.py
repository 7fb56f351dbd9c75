"""From a sample to stages, for as many k as are wanted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Labels, Words
from farcut.arrays.threads import parallel_map, serial_blas
from farcut.arrays.tiling import strips, whole
from farcut.images.raster import Raster
from farcut.methods import Fitted
from farcut.methods.auto.cell_features import shrunk
from farcut.methods.auto.choosing import MOST_CLASSES, is_scene, natural_partition, partition_into, shades
from farcut.methods.auto.feature_bank import FeatureBank, named_features
from farcut.methods.auto.partition import Partition
from farcut.methods.flat import flat_classifier, is_busy
from farcut.methods.kmeans import kmeans
from farcut.methods.numbering import class_order
from farcut.methods.sampling import Seed, draw_sample, generator
from farcut.methods.words import WordMaps
from farcut.settings import Auto
from farcut.stages.cells import WordCells, cell_sides
from farcut.stages.classifier import Classifier
from farcut.stages.deciding import HighestScore
from farcut.stages.familiarity import KnownColours, KnownTextures, palette_distances
from farcut.stages.regions import Scene
from farcut.stages.scaling import Scaling
from farcut.stages.smoothing import Vote
from farcut.stages.values import winners

_SAMPLE_PIXELS, _SAMPLE_TILES = 3 * 2**19, 48
_SMALL_CLASS = 100  # points of the sample
_PALETTE_COLOURS = 32
_SCENE_SHADES, _SCENE_FACTORS = 16, 4
_SCENE_TEXTURES = "patches", "fine grain", "medium grain"
# A flat image has no vote. Its scale is reported as one that is too fine to reach a neighbour.
_FLAT_REPORT = {"weights": {"colour": 1.0}, "scale": 0.1, "separation": np.inf, "explained": 1}


class AutoFitter:
    """Call it with k, or with None to choose k. Only the first call learns the words."""

    @serial_blas()
    def __init__(self, rasters: Sequence[Raster], method: Auto, seed: Seed) -> None:
        rng, side = generator(seed), int(20 * (method.scale or 1))
        context = 2 * max(feature.margin for feature in named_features(1, method.scale).values())
        self.sample = draw_sample(rasters, _SAMPLE_PIXELS, side, context, rng, _SAMPLE_TILES)
        self.scale, self.seed = method.scale, int(rng.integers(2**63))

    @serial_blas()
    def __call__(self, k: int | None) -> Fitted:
        flat = None if self.scale else flat_classifier(self.sample, k or MOST_CLASSES)
        found = None
        if not flat or is_busy(self.sample):
            found = partition_into(self._bank, k, self.seed) if k else natural_partition(self._bank, self.seed)
        # A few values that change often are classes only if they do not draw textures, as in a 1-bit scan.
        if flat and not (found and found.features.is_texture and len(found) > 1):
            return Fitted(replace(flat, known_colours=self._known_colours(flat.encode.scaling)), _FLAT_REPORT)
        fitted = self._fitted(found or shades(self._bank, self.seed))
        return fitted if k or not is_scene(self._bank, found) else fitted._replace(find_regions=self._scene())

    @cached_property
    def _bank(self) -> FeatureBank:
        return FeatureBank.of(self.sample, self.scale, np.random.default_rng(self.seed))

    def _fitted(self, partition: Partition) -> Fitted:
        features, names = partition.features, partition.features.sample.names
        vocabulary, vote = self._bank.vocabulary(names), Vote(features.scale)
        evidence = features.by_word(*partition.unmixer())
        word_maps = [maps.of(names) for maps in self._bank.word_maps]
        places = list(zip(word_maps, self.sample.coordinates(), strict=True))
        members = np.concatenate(parallel_map(lambda job: _rough_classes(vote, evidence, *job), places))
        # A small class may hold no pixel in the end, and must then get no number.
        if np.bincount(members, minlength=len(partition)).min() < _SMALL_CLASS:
            members = np.concatenate(parallel_map(lambda job: _exact_classes(vote, evidence, *job), places))
        order = class_order(members, vocabulary.scaling(self.sample.values), self.sample.positions)
        known = self._known_colours(vocabulary.scaling), _known_textures(partition, order)
        classifier = Classifier(vocabulary, evidence[..., order], vote, HighestScore(vote.coupling), *known)
        weights = dict(zip(names, partition.contributions().tolist(), strict=True))
        scores = {"separation": partition.separation, "explained": partition.explained}
        return Fitted(classifier, {"weights": weights, "scale": vote.scale, **scores})

    def _known_colours(self, scaling: Scaling) -> KnownColours:
        planes = scaling(self.sample.values)
        palette = kmeans(planes, _PALETTE_COLOURS, np.random.default_rng(self.seed), max_iterations=5)
        usual = float(np.quantile(palette_distances(planes, palette), 0.99))
        return KnownColours(scaling, palette, max(2 * usual, 0.05))

    def _scene(self) -> Scene:
        bank, rng = self._bank, np.random.default_rng(self.seed)
        (words,), centres = bank.by_scale["colour"][0].cells.words, bank.dictionaries["colour"].centres
        by_word = np.vstack([centres[:1], centres])
        colours = kmeans(by_word[words[words > 0]].T, _SCENE_SHADES, rng)
        # These scores are highest for the nearest colour. They are linear, and so can be blurred.
        scores = by_word @ colours.T - np.square(colours).sum(axis=1) / 2
        return Scene(
            Classifier(bank.vocabulary(("colour",)), scores[None], Vote(1, rounds=0), HighestScore()),
            bank.vocabulary(_SCENE_TEXTURES),
            np.array([bank.factors[name][:, -_SCENE_FACTORS:] for name in _SCENE_TEXTURES]),
            compared_map=_SCENE_TEXTURES.index("fine grain"),
        )


def _rough_classes(vote: Vote, evidence: Floats, maps: WordMaps, at: tuple[NDArray[np.intp], ...]) -> Words:
    """The index of some pixels' classes, after one round on cells of the full scale, which is quick."""
    cells = WordCells(maps.words, cell_sides(vote.scale, maps.spacing), maps.spacing)
    return winners(replace(vote, rounds=1).scores(cells, cells.pool(evidence))[cells.holding(at)])


def _exact_classes(vote: Vote, evidence: Floats, maps: WordMaps, at: tuple[NDArray[np.intp], ...]) -> Labels:
    values, grid = maps.smoothed(vote, evidence), strips(whole(maps.words.shape[1:]), 2**16)
    return np.concatenate([values.highest(strip) for strip in grid])[at]


def _known_textures(partition: Partition, order: NDArray[np.intp]) -> KnownTextures:
    """A cell is half familiar at 1.5 times the residual that 19 in 20 cells of its class stay under."""
    features = partition.features
    whitener = np.linalg.inv(np.linalg.cholesky(shrunk(partition.within))).T.astype(np.float32)
    means = partition.means @ whitener
    residuals = np.square(features.smooth @ whitener - partition.mixture @ means).sum(axis=1)
    usual = [np.quantile(residuals[partition.indicators[:, c] > 0], 0.95) + 1 for c in order]
    tables = features.by_word(whitener, np.zeros(len(whitener), np.float32))
    return KnownTextures(tables, means[order], 1.5 * np.array(usual, np.float32))
