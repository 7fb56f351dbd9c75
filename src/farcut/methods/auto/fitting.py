"""From a sample to Models, for as many k as are wanted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType

import numpy as np

from farcut.arrays.threads import parallel_map, serial_blas
from farcut.images.raster import Raster
from farcut.methods.auto.choosing import MOST_CLASSES, is_scene, natural_partition, partition_into, shades
from farcut.methods.auto.familiarity import KnownColours, KnownTextures
from farcut.methods.auto.labeller import Labeller
from farcut.methods.auto.model import AutoModel
from farcut.methods.auto.partition import Partition
from farcut.methods.auto.scene import Scene
from farcut.methods.auto.settings import Auto
from farcut.methods.auto.study import COLOUR, TEXTURE, Study, features_of
from farcut.words.dictionary import Dictionary
from farcut.words.flat import flat_dictionary, is_busy
from farcut.words.numbering import class_order
from farcut.words.sampling import draw_sample
from farcut.words.vocabulary import Vocabulary

_SAMPLE_PIXELS, _SAMPLE_TILES = 3 * 2**19, 48
_SMALL_CLASS = 100  # points of the sample
_FLAT_SCALE = 0.1  # too fine to reach a neighbour


class AutoFitter:
    """Call it with k, or with None to choose k. Only the first call learns the words."""

    @serial_blas()
    def __init__(self, rasters: Sequence[Raster], method: Auto, rng: np.random.Generator) -> None:
        context = 2 * max(feature.margin for feature in features_of(1, method.scale).values())
        self.sample = draw_sample(
            rasters, _SAMPLE_PIXELS, int(20 * (method.scale or 1)), context, rng, _SAMPLE_TILES
        )
        self.method, self.seed = method, int(rng.integers(2**63))

    @serial_blas()
    def __call__(self, k: int | None) -> AutoModel:
        flat = flat_dictionary(self.sample, k or MOST_CLASSES)
        if flat and not self.method.scale and not is_busy(self.sample):
            return self._flat_model(flat)
        found = partition_into(self._study, k, self.seed) if k else natural_partition(self._study, self.seed)
        # A few values that change often are classes only if they do not draw textures, as in a 1-bit scan.
        if flat and not self.method.scale and not (found and found.search.textured and len(found) > 1):
            return self._flat_model(flat)
        model = self._model(found or shades(self._study, self.seed))
        if k or not is_scene(self._study, found):
            return model
        return replace(model, scene=Scene.fit(self._study, np.random.default_rng(self.seed)))

    @cached_property
    def _study(self) -> Study:
        return Study.of(self.sample, self.method.scale, np.random.default_rng(self.seed))

    def _model(self, partition: Partition) -> AutoModel:
        search, sample = partition.search, self.sample
        family = TEXTURE if search.textured else COLOUR
        vocabulary = Vocabulary(self._study.vocabulary.dictionaries[family])
        labeller = Labeller(vocabulary, search.by_word(*partition.unmixer()), search.scale)
        maps = [
            (grid.words[family], grid.spacing, at)
            for grid, at in zip(self._study.grids, sample.coordinates(), strict=True)
        ]
        members = np.concatenate(parallel_map(lambda job: labeller.label_points(*job), maps))
        # A small class may hold no pixel in the end, and must then get no number.
        if np.bincount(members, minlength=len(partition)).min() < _SMALL_CLASS:
            members = np.concatenate(parallel_map(lambda job: labeller.label_words(*job[:2])[job[2]] - 1, maps))
        order = class_order(members, vocabulary.dictionaries[0].scaling(sample.values), sample.positions)
        return self._assemble(
            replace(labeller, evidence=labeller.evidence[..., order]),
            dict(zip(list(features_of(1, None))[family], partition.contributions().tolist(), strict=True)),
            partition,
            KnownTextures.fit(partition, order),
        )

    def _flat_model(self, dictionary: Dictionary) -> AutoModel:
        evidence = np.eye(len(dictionary) + 1, dtype=np.float32)[None, :, 1:]
        return self._assemble(Labeller(Vocabulary((dictionary,)), evidence, _FLAT_SCALE, 0), {"colour": 1.0})

    def _assemble(
        self,
        labeller: Labeller,
        weights: dict[str, float],
        partition: Partition | None = None,
        known: KnownTextures | None = None,
    ) -> AutoModel:
        planes = labeller.vocabulary.dictionaries[0].scaling(self.sample.values)
        return AutoModel(
            n_classes=labeller.evidence.shape[2],
            n_channels=self.sample.values.shape[1],
            spacing=self.sample.pieces[0].raster.spacing,
            method=self.method,
            weights=MappingProxyType(weights),
            separation=partition.separation if partition else np.inf,
            explained=partition.explained if partition else 1,
            labeller=labeller,
            known_colours=KnownColours.fit(planes, np.random.default_rng(self.seed)),
            known_textures=known,
        )
