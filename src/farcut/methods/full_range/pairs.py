"""Fit eigenvectors by counting pairs of words.

With the gap g = λ − α and ρ = α / λ, an eigenvector of S + αP is u ∝ K B c, where K is the filter
(1 − ρ) Σ ρⁿ Pⁿ. Its table c solves g c = T(g) c, where T(g) is BᵀKB with rows scaled to sum to 1.
BᵀPⁿB counts the words at the two ends of an n-step random walk, and a few walk lengths, suitably
weighted, stand in for all, at every g.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.random import Generator
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats
from farcut.arrays.threads import parallel_map
from farcut.kernels.pairs import count_pairs
from farcut.methods.full_range.affinity import response
from farcut.methods.words import WordMaps
from farcut.model.reports import Convergence
from farcut.settings import FullRange

_OFFSETS = 4099  # a prime, so that no image width falls into step with the cycle
_LEAST_PAIRS = 2**20
_STRETCH = 16  # pixels in a row that share one offset
_SPARE_VECTORS = 12
_TOLERANCE = 0.005


def solve_by_pairs(
    grids: Sequence[WordMaps], size: int, n_vectors: int, method: FullRange, floor: float, rng: Generator
) -> tuple[Doubles, Doubles, Convergence]:
    """The gaps and (vectors, maps, `size`) tables of up to `n_vectors` eigenvectors after the constant."""
    longest = max(method.alpha / floor, 1)
    walks = np.r_[0, 3 ** np.arange(math.ceil(math.log(longest, 3)) + 1)]
    together = count_walks(grids, size, method.sigma, 0, rng)
    seen = np.flatnonzero(together.diagonal() * (np.arange(len(together)) % size))
    n_vectors = min(n_vectors, len(seen) - len(grids[0].words))
    tables = np.zeros((n_vectors, len(together)))
    root = np.sqrt(together[seen].sum(axis=1))
    levels, streams = np.empty((len(walks), len(seen), len(seen)), np.float32), rng.spawn(len(walks))

    def fill(j: int) -> None:
        pairs = count_walks(grids, size, method.sigma, walks[j], streams[j]) if j else together
        _normalise(pairs.astype(np.float32)[seen].take(seen, axis=1), root.astype(np.float32), levels[j])

    parallel_map(fill, range(len(walks)))
    gaps, vectors, convergence = _settle_gaps(levels, _mixer(walks, method.alpha, floor), n_vectors, floor)
    tables[:, seen] = vectors / root * np.linalg.norm(root)
    return gaps, tables.reshape(n_vectors, len(grids[0].words), size), convergence


def count_walks(
    grids: Sequence[WordMaps], size: int, sigma: float, steps: int, rng: np.random.Generator
) -> Doubles:
    """An unbiased estimate of BᵀPⁿB for n = `steps`. Every pixel starts the same number of walks."""
    n_maps, pixels = len(grids[0].words), sum(grid.words[0].size for grid in grids)
    rounds = min(math.ceil(_LEAST_PAIRS / pixels), 256) if steps else 1
    stretch = _STRETCH if steps else pixels
    offsets = {
        spacing: np.column_stack([_walk_ends(sigma / step, steps, rng) for step in spacing])
        for spacing in dict.fromkeys(grid.spacing for grid in grids)
    }
    counts = np.zeros((n_maps * size, n_maps * size))
    for grid in grids:
        rows, shape = grid.words.reshape(n_maps, -1, grid.words.shape[-1]), np.array(grid.words.shape[1:])
        for turn in rng.integers(_OFFSETS, size=rounds):
            count_pairs(rows, shape, offsets[grid.spacing], turn, stretch, grid.piece.weight / rounds, counts)
    return counts


def _walk_ends(sigma: float, steps: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Evenly spaced quantiles of Pⁿ along one axis, shuffled."""
    radius = scipy.fft.next_fast_len(math.ceil(5 * sigma * math.sqrt(steps)) + 1, real=True)
    chances = np.roll(scipy.fft.irfft(response(sigma, 2 * radius) ** steps), radius)
    quantiles = (rng.permutation(_OFFSETS) + 0.5) / _OFFSETS
    return np.searchsorted(np.abs(chances).cumsum(), quantiles) - radius


def _normalise(pairs: Floats, root: Floats, out: Floats) -> None:
    """The symmetric form of T, with the constant eigenvector moved to −1. `pairs` is overwritten.

    Chance makes the row sums differ from the word counts. The diagonal takes up the difference.
    """
    np.add(pairs, pairs.T, out=out)
    out[np.diag_indices_from(out)] += 2 * root**2 - out.sum(axis=1)
    out /= 2 * root[:, None]
    out /= root
    out -= np.outer(root, 2 * root / (root @ root), out=pairs)


def _mixer(walks: NDArray[np.intp], alpha: float, floor: float) -> Callable[[float], Doubles]:
    """Give the function from a gap to the w with Σ wⱼ P^(walks[j]) ≈ K, by least squares on P's spectrum."""
    blur = np.exp(-np.geomspace(0.01 / walks[-1], 10, 100))
    # The leading eigenvectors are smooth, so small losses are fitted with small errors.
    emphasis = 1 / np.sqrt(1 - blur ** max(alpha, 1))
    fitter = np.linalg.pinv((1 - blur[:, None] ** walks[1:]) * emphasis[:, None]) * emphasis

    def mix(gap: float) -> Doubles:
        gap = max(gap, floor)
        weights = fitter @ (1 - gap / (gap + alpha * (1 - blur)))
        return np.append(1 - weights.sum(), weights)

    return mix


def _settle_gaps(
    levels: Floats, mix: Callable[[float], Doubles], n_vectors: int, floor: float
) -> tuple[Doubles, Doubles, Convergence]:
    """Solve g c = T(g) c within the span of T's leading eigenvectors, widened until it is enough."""
    size = levels.shape[1]
    leading = (max(size - n_vectors - _SPARE_VECTORS, 0), size - 1)
    span, probe = np.empty((size, 0), np.float32), 0.8
    for iteration in range(1, 5):  # noqa: B007
        mixed = np.tensordot(mix(probe).astype(np.float32), levels, 1)
        _, more = scipy.linalg.eigh(mixed, subset_by_index=leading)
        span = np.linalg.qr(np.hstack([span, more]))[0]
        images = levels @ span
        gaps, coordinates = _fixed_points(span.T.astype(np.float64) @ images, mix, n_vectors, floor)
        vectors = coordinates @ span.T
        moved = [np.tensordot(mix(gap), images, 1) @ x for gap, x in zip(gaps, coordinates, strict=True)]
        residuals = np.linalg.norm(np.reshape(moved, vectors.shape) - gaps[:, None] * vectors, axis=1)
        if converged := bool((residuals <= _TOLERANCE).all()):
            break
        probe = gaps[np.argmax(residuals)]
    return gaps, vectors, Convergence("pair counts", converged, iteration, tuple(residuals.tolist()))


def _fixed_points(
    levels: Doubles, mix: Callable[[float], Doubles], n_vectors: int, floor: float
) -> tuple[Doubles, Doubles]:
    """Find for each j the eigenpair at the g where the j-th largest eigenvalue of T(g) is g."""
    trials = np.geomspace(1, floor, 24)
    values = np.linalg.eigvalsh(np.tensordot([mix(gap) for gap in trials], levels, 1))[:, ::-1]
    gaps, vectors = np.empty(n_vectors), np.empty((n_vectors, levels.shape[1]))
    for j in range(n_vectors):
        crossing = np.interp(1, np.maximum.accumulate(values[:, j] / trials), trials)
        all_values, all_vectors = np.linalg.eigh(np.tensordot(mix(crossing), levels, 1))
        gaps[j], vectors[j] = all_values[-1 - j], all_vectors[:, -1 - j]
    return gaps, vectors
