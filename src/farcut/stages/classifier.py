"""The one runner: encode, look up, smooth and decide, on any tile of any image."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Labels
from farcut.arrays.devices import at_once
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Shape, Window, grow, shape_of, tiles, whole, within
from farcut.images.raster import Raster
from farcut.images.tile_plan import TilePlan
from farcut.limits import MAX_CLASSES, MAX_WORDS
from farcut.stages.cells import Pooled
from farcut.stages.deciding import HighestScore, NearestCentre, NearestKernelMean
from farcut.stages.dictionary import Vocabulary
from farcut.stages.familiarity import KnownColours, KnownTextures
from farcut.stages.levels import Levels
from farcut.stages.smoothing import FullRangeFilter, Vote
from farcut.stages.stage import Stage, up_to
from farcut.stages.values import CellValues, Values

# A tile is bounded by memory, and the blocks and strips within it by the processor's cache.
_TILE_PIXELS, _TILE_VALUES = 2**22, 2**25
_BLOCK_VALUES, _STRIP_PIXELS = 2**19, 2**16

Finish = Callable[[Values, Pooled | None], Callable[[Window], NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class Classifier(Stage):
    tag = "classifier"
    encode: Vocabulary | Levels
    tables: Floats
    """What each word or level adds to a pixel's values, as (maps, words, values)."""
    smooth: Vote | FullRangeFilter | None
    decide: HighestScore | NearestCentre | NearestKernelMean
    known_colours: KnownColours | None = None
    known_textures: KnownTextures | None = None

    @property
    def n_classes(self) -> int:
        return len(self.decide.centres) if isinstance(self.decide, NearestCentre) else self.tables.shape[2]

    def halo(self, spacing: tuple[float, ...]) -> Shape:
        return tuple(np.add(self.encode.halo(spacing), self._smoothing_halo(spacing)).tolist())

    def tile_plan(self, spacing: tuple[float, ...], for_confidence: bool = False) -> TilePlan:
        n_maps, _, n_values = (self._all_tables if for_confidence else self.tables).shape
        if not self.smooth:
            return TilePlan(_TILE_PIXELS, self.halo(spacing), (1,) * len(spacing))
        sides, _, by_planes = self.smooth.pooling(spacing)
        held = n_values + n_maps if by_planes else (n_values + 1) / math.prod(sides)
        return TilePlan(min(_TILE_PIXELS, int(_TILE_VALUES / held)), self.halo(spacing), sides)

    def label(self, raster: Raster, tile: Window, numbers: Sequence[int] = ()) -> Labels:
        """The class of each pixel, from 1, or that class's entry in `numbers`. Excluded pixels get 0."""
        table = np.array(numbers, np.uint8)

        def numbered(values: Values, window: Window) -> Labels:
            indices = self.decide(values, window)
            return np.asarray(table, like=indices).take(indices) if numbers else indices + np.uint8(1)

        return self._run(raster, tile, lambda values, _: partial(numbered, values), for_confidence=False)

    def confidence(self, raster: Raster, tile: Window, numbers: Sequence[int] = ()) -> Floats:
        """The margin of each pixel's class times the pixel's familiarity. What has the label 0 gets 0."""
        groups, is_kept = numbers or range(self.n_classes), np.not_equal(numbers, 0)

        def finish(values: Values, pooled: Pooled | None) -> Callable[[Window], Floats]:
            factors = [values.reduced(partial(self.decide.margin, groups))]
            if self.known_textures:
                assert pooled and isinstance(values, CellValues) and isinstance(self.smooth, Vote)
                factors.append(self.known_textures(pooled, values, self.smooth))
            if 0 in numbers:
                factors.append(lambda w: np.asarray(is_kept, like=raster.like).take(self.decide(values, w)))
            return lambda window: math.prod((each(window) for each in factors[1:]), start=factors[0](window))

        return self._run(raster, tile, finish, for_confidence=True)

    def values(self, raster: Raster, tile: Window) -> Floats:
        """What the decision is made from, as (values, ...)."""
        around = grow(tile, self._smoothing_halo(raster.spacing), raster.shape)
        values, origin = self._values(raster, self._pooled(raster, around, self.tables), around)
        return values[within(tile, origin)]

    def check(self, n_channels: int, ndim: int) -> None:
        n_maps, lengths = self.encode.table_shape(ndim)
        self.require_shape("tables", n_maps, lengths, range(MAX_CLASSES + 1))
        n_values = self.tables.shape[2]
        if isinstance(self.decide, NearestCentre):
            self.decide.require_shape("centres", up_to(MAX_CLASSES), n_values)
        else:
            self.require(n_values, "tables")
        if isinstance(self.smooth, FullRangeFilter):
            self.smooth.require_shape("gaps", n_values)
        self.require(not self.smooth or isinstance(self.encode, Vocabulary), "smoothing")
        self.require(not isinstance(self.smooth, Vote) or n_values, "smoothing")
        if known := self.known_textures:
            self.require(isinstance(self.smooth, Vote), "smoothing")
            known.require_shape("tables", n_maps, lengths, up_to(MAX_WORDS))
            known.require_shape("means", n_values, known.tables.shape[2])
            known.require_shape("tolerances", n_values)

    def _run(self, raster: Raster, tile: Window, finish: Finish, for_confidence: bool) -> NDArray[Any]:
        """Fill a tile. `finish` takes a block's values, and gives the function that computes a strip of it."""
        tables, dtype = (self._all_tables, np.float32) if for_confidence else (self.tables, np.uint8)
        halo, budget = self._smoothing_halo(raster.spacing), _BLOCK_VALUES // max(tables.shape[2], 1)
        pooled = self._pooled(raster, around := grow(tile, halo, raster.shape), tables)
        result: NDArray[Any] = np.empty(shape_of(tile), dtype, like=raster.like)

        def fill_block(block: Window) -> None:
            context = grow(block, halo, raster.shape)
            own = pooled and pooled[within(context, around)]
            values, origin = self._values(raster, own, context)
            compute, whole_rows = finish(values, own), (*[1] * (len(block) - 1), shape_of(block)[-1])

            def fill_strip(strip: Window) -> None:
                found, part = compute(within(strip, origin)), raster[strip]
                if for_confidence and self.known_colours:
                    found = found * self.known_colours(part.pixels)
                result[within(strip, tile)] = found if part.is_all_valid else found * part.valid()

            pixels = at_once(budget if pooled else _STRIP_PIXELS, result)
            parallel_map(fill_strip, tiles(block, pixels, whole_rows))

        blocks = [tile]
        if pooled and isinstance(self.smooth, Vote):  # it passes over the same cells many times
            pixels = at_once(min(budget * math.prod(pooled.cells.sides), _BLOCK_VALUES), result)
            blocks = tiles(tile, pixels, [3 * side for side in halo], pooled.cells.sides)
        parallel_map(fill_block, blocks)
        return result

    def _smoothing_halo(self, spacing: tuple[float, ...]) -> Shape:
        return self.smooth.halo(spacing) if self.smooth else (0,) * len(spacing)

    def _pooled(self, raster: Raster, window: Window, tables: Floats) -> Pooled | None:
        if not self.smooth or not isinstance(self.encode, Vocabulary):
            return None
        pooling, margin = self.smooth.pooling(raster.spacing), max(self.encode.halo(raster.spacing))
        return pooling(partial(self.encode.assign, raster), window, tables, raster.like, margin)

    def _values(self, raster: Raster, pooled: Pooled | None, window: Window) -> tuple[Values, Window]:
        """The values in `window`, and the window from whose corner they are indexed."""
        if self.smooth and pooled:
            return self.smooth(pooled, self.tables), window
        return self._look_up(raster), whole(raster.shape)

    @cached_property
    def _look_up(self) -> Callable[[Raster], Values]:
        return self.encode.looking_up(self.tables)

    @cached_property
    def _all_tables(self) -> Floats:
        """The tables with those of the known textures after them, so that both are pooled in one pass."""
        both = [self.tables, *([self.known_textures.tables] if self.known_textures else [])]
        return np.concatenate([each[:, : min(own.shape[1] for own in both)] for each in both], axis=-1)
