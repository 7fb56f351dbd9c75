"""Sums of tables over the levels of WGKS. A level is a real number: tables are interpolated."""

from typing import Any

import numpy as np

from farcut.kernels.jit import (
    Floats1,
    Floats2,
    Floats4,
    OutDoubles3,
    OutFloats1,
    OutFloats2,
    OutWords1,
    Words1,
    helper,
    kernel,
)
from farcut.kernels.lanes import FEW, LANES, if_less, load, load_few, splat, splat_few, store


@kernel
def root(values: Floats1, gain: float, out: OutFloats1) -> None:
    """Write `gain` times the square root of each magnitude."""
    for i in range(len(out)):
        out[i] = np.sqrt(abs(values[i])) * np.float32(gain)


@kernel
def argmin_cost(levels: Floats2, lines: Floats4, out: OutWords1, sums: OutFloats2) -> None:
    """Find for each pixel the class with the lowest sum of costs over its features.

    ``lines[feature, level]`` holds each class's cost there, and then its rise to the next level.
    There must be a multiple of `FEW` classes. As many as `sums` has rows get their sums written there.
    """
    n_features, n_levels, _, k = lines.shape
    places, shares = np.zeros((n_features, LANES), np.uint32), np.zeros((n_features, LANES), np.float32)
    totals, scores = np.empty((LANES, FEW), np.float32), np.empty((FEW, LANES), np.float32)
    winners = np.empty(LANES, np.float32)
    for start in range(0, len(out), LANES):
        count = min(LANES, len(out) - start)
        for feature in range(n_features):
            for i in range(count):
                level = levels[feature, np.uint64(start + i)]
                shares[feature, i] = level - np.floor(level)
                places[feature, i] = np.int32(np.int32(level) + np.int32(feature * n_levels)) * np.int32(2 * k)
        best, winner = splat(np.inf), splat(0)
        for first in range(0, k, FEW):
            for i in range(0, LANES, 4):  # four sums at once, so that none waits for its last step
                a = b = c = d = splat_few(0)
                for feature in range(n_features):
                    a = a + _cost(lines, places[feature, i] + first, k, shares[feature, i])
                    b = b + _cost(lines, places[feature, i + 1] + first, k, shares[feature, i + 1])
                    c = c + _cost(lines, places[feature, i + 2] + first, k, shares[feature, i + 2])
                    d = d + _cost(lines, places[feature, i + 3] + first, k, shares[feature, i + 3])
                store(totals, i * FEW, a)
                store(totals, (i + 1) * FEW, b)
                store(totals, (i + 2) * FEW, c)
                store(totals, (i + 3) * FEW, d)
            for i in range(LANES):
                for own in range(FEW):
                    scores[own, i] = totals[i, own]
            for own in range(FEW):
                for i in range(count if first + own < len(sums) else 0):
                    sums[first + own, np.uint64(start + i)] = scores[own, i]
                score = load(scores, own * LANES)
                winner = if_less(score, best, splat(first + own), winner)
                best = if_less(score, best, score, best)
        store(winners, 0, winner)
        for i in range(count):
            out[np.uint64(start + i)] = np.int32(winners[i])


@helper
def _cost(lines: Floats4, at: int, k: int, share: float) -> Any:
    return load_few(lines, at) + splat_few(share) * load_few(lines, at + k)


@kernel
def move_levels(levels: Floats2, old: OutWords1, new: Words1, histograms: OutDoubles3) -> int:
    """Move pixels from class `old` to `new` in ``histograms[class, feature, level]``, and count them."""
    moved = 0
    for i in range(len(new)):
        if old[i] != new[i]:
            for feature in range(len(levels)):
                level = int(levels[feature, i])
                share = levels[feature, i] - level
                for owner, sign in ((old[i], -1), (new[i], 1)):
                    histograms[owner, feature, level] += sign * (1 - share)
                    histograms[owner, feature, level + 1] += sign * share
            old[i] = new[i]
            moved += 1
    return moved
