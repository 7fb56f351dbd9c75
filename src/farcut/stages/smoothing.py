"""Smooth: from tables that are pooled over cells to values at every pixel."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats
from farcut.arrays.devices import contiguous
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Shape, outer, whole
from farcut.kernels.fields import filtered
from farcut.stages.cells import TRUNCATE, CellGrid, Pooled, Pooling, cell_sides
from farcut.stages.stage import Between, Stage
from farcut.stages.values import CellValues, WordValues, winners

Factor = Annotated[float, Between(0.01, 100)]


@dataclass(frozen=True)
class Vote(Stage):
    """Neighbours vote on each cell's class, as in the mean-field approximation of a Potts model.

    A class's score is its own sharp evidence, plus `coupling` times the share of the neighbours that it holds.
    The first neighbours come from evidence that is blurred by `scale`. Other lengths are multiples of that.
    """

    tag = "vote"
    scale: Annotated[float, Between(0.1, 128)]
    rounds: Annotated[int, Between(0, 32)] = 3
    coupling: Factor = 2
    evidence_sigma: Factor = 3 / 8
    cell_size: Factor = 1 / 2
    truncate: Factor = TRUNCATE
    blurs_reached: Factor = 2.5
    """The halo spans so many blurs. A vote travels further only by tipping a cell at the very end of each."""

    def pooling(self, spacing: tuple[float, ...]) -> Pooling:
        return Pooling(cell_sides(self.cell_size * self.scale, spacing), spacing)

    def halo(self, spacing: tuple[float, ...]) -> Shape:
        distance = min(self.rounds + 1, self.blurs_reached) * self.truncate * self.scale
        pairs = zip(spacing, self.pooling(spacing).sides, strict=True)
        return tuple((math.ceil(distance / step / side) + 1) * side for step, side in pairs)

    def scores(self, cells: CellGrid, evidence: Floats) -> Floats:
        """Each class's score in each cell."""
        scores = cells.blur(evidence, self.scale, self.truncate)
        own = cells.blur(evidence, self.evidence_sigma * self.scale, self.truncate) if self.rounds else scores
        for _ in range(self.rounds):
            scores = cells.blur(cells.one_hot(winners(scores), own.shape[-1]), self.scale, self.truncate)
            scores *= self.coupling
            scores += own
        return scores

    def __call__(self, pooled: Pooled, tables: Floats) -> CellValues:
        scores = self.scores(pooled.cells, contiguous(pooled.means[..., : tables.shape[2]]))
        return CellValues(np.moveaxis(scores, -1, 0), pooled.cells.sides)


@dataclass(frozen=True, eq=False)
class FullRangeFilter(Stage):
    """The filter K that turns tables c into the full-range method's eigenvectors, u = K B c.

    K = (1 − ρ) I + ρ P K, where P is a Gaussian blur of `sigma` pixels and ρ = α / (α + gap). The first term is
    applied to pixels. The second is smooth, so it is applied to cells. Averaging over a cell and interpolating
    back blur too, and that is taken out of its P.
    """

    tag = "full-range filter"
    gaps: Doubles
    """The gap λ − α of each eigenvector after the constant one."""
    sigma: Annotated[float, Between(0.1, 256)]
    alpha: Annotated[float, Between(0, 1000)]
    truncate: Factor = 4
    decay_lengths: Factor = 8
    """The halo spans so many. Under 0.2% of K lies further out."""
    cell_sigmas: Factor = 1 / 2
    """Cells of this share of σ are all but exact."""
    least_cell: Factor = 2
    """Cells have at least so many pixels a side, up to 2σ, where their blur is as wide as P."""

    def pooling(self, spacing: tuple[float, ...]) -> Pooling:
        sigmas = self.sigma / np.array(spacing)
        sides = np.minimum(2 * sigmas, np.maximum(self.cell_sigmas * sigmas, self.least_cell))
        return Pooling(tuple(max(int(side), 1) for side in sides), spacing, by_planes=True)

    def halo(self, spacing: tuple[float, ...]) -> Shape:
        distance = self.decay_lengths * decay_length(self.sigma, self.alpha, self.gaps.min(initial=1))
        pairs = zip(spacing, self.pooling(spacing).sides, strict=True)
        return tuple(math.ceil(distance / step / side) * side for step, side in pairs)

    def __call__(self, pooled: Pooled, tables: Floats) -> WordValues:
        """Filter the pooled means in their place."""
        cells, words = pooled.cells, pooled.words
        assert words is not None
        shape = list(map(_fast_length, cells.shape, self.halo(cells.spacing), cells.sides))

        def mirrored(plane: Floats) -> Floats:
            widths = [(0, b - a) for a, b in zip(cells.shape, shape, strict=True)]
            for axis, (n, side) in enumerate(zip(words.shape[1:], cells.sides, strict=True)):
                if n % side:  # the last cell reaches beyond the image, where there is nothing to average
                    np.moveaxis(plane, axis, 0)[-1:] *= side / (n % side)
            return plane if tuple(shape) == cells.shape else np.pad(plane, widths, "symmetric")

        cover = None if words[0].all() else mirrored(cells.cover[..., 0].copy())
        responses = zip(*map(self._responses, cells.spacing, cells.sides, shape), strict=True)
        step, rest = (outer([np.asarray(along, like=words) for along in each]) for each in responses)
        decays = (self.alpha / (self.alpha + self.gaps)).astype(np.float32)
        fields = np.moveaxis(pooled.means, -1, 0)

        def smooth(vector: int) -> None:
            decay, inside = decays[vector], whole(cells.shape)
            spectrum = step * (decay / (decay - 1))
            spectrum += 1 / (1 - decay)
            np.divide(rest, spectrum, out=spectrum)  # (1 − ρ) / (1 − ρ P), with one temporary
            field = filtered(mirrored(fields[vector]), spectrum)[inside]
            if cover is not None:  # an average over valid pixels only
                field /= np.maximum(filtered(cover.copy(), spectrum)[inside], 1e-6)
            np.multiply(field, decay, out=fields[vector])

        parallel_map(smooth, range(len(decays)))
        return WordValues(lambda w: words[:, *w], tables * (1 - decays), CellValues(fields, cells.sides))

    def check(self, n_channels: int, ndim: int) -> None:
        self.require(self.gaps.ndim == 1 and all(self.gaps >= 0.01), "gaps")

    def _responses(self, step: float, side: int, n: int) -> tuple[Floats, Floats]:
        """The spectra along an axis of n cells of P, and of P less the cells' own blur."""
        offsets, weights = gaussian(self.sigma / step, self.truncate)
        variance = float(weights @ offsets**2) / side**2
        # The squared frequency as a periodic series. The parabola has a kink, which would give K long tails.
        chord = 2 - 2 * np.cos(np.arange(n, dtype=np.float32) * np.float32(np.pi / n))
        squared = chord * (1 + chord / 12 + chord**2 / 90)
        rest = max(variance - 1 / 4, 0) if side > 1 else variance
        return np.exp(np.float32(-variance / 2) * squared), np.exp(np.float32(-rest / 2) * squared)


def decay_length(sigma: float, alpha: float, gap: float) -> float:
    """The distance over which the full-range filter falls by a factor e."""
    return sigma * math.sqrt(max(alpha / (2 * gap), 0.5)) if alpha else 0


def gaussian(sigma: float, truncate: float = FullRangeFilter.truncate) -> tuple[NDArray[np.intp], Doubles]:
    """The offsets of P along one axis, and their weights, which sum to 1."""
    radius = int(truncate * sigma + 0.5)
    offsets = np.arange(-radius, radius + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    return offsets, weights / weights.sum()


def _fast_length(n: int, halo: int, side: int) -> int:
    """Lengthen n cells until they transform quickly. More mirror image changes nothing within the halo."""
    is_fast = n <= 128 or scipy.fft.next_fast_len(n, real=True) == n
    return n if is_fast else scipy.fft.next_fast_len(n + halo // side, real=True)
