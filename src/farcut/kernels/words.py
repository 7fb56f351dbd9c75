"""From pixels to words: gather features, project them and find the nearest centre.

Coordinate j of point i is ``values[taps[j] + i]``. That describes the patches of a flattened
image of any dimension, and also a table of points with one row per coordinate. A *scorer* is a
row of weights followed by a constant. Kernels work on a *run* of `LANES` points at a time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.kernels.jit import Floats1, Floats2, Indices1, OutFloats1, OutFloats2, OutWords1, helper, kernel
from farcut.kernels.lanes import LANES, if_less, load, splat, sqrt, store


@helper
def _fetch(values: Floats1, taps: Indices1, first: int, count: int, run: OutFloats2) -> None:
    for j in range(len(taps)):
        if count == LANES:
            store(run, j * LANES, load(values, taps[j] + first))
        else:
            store(run, j * LANES, splat(0))
            for i in range(count):
                run[j, i] = values[taps[j] + first + i]


@helper
def _score(scorers: Floats2, row: int, run: OutFloats2) -> Any:
    total = splat(scorers[row, len(run)])
    for j in range(len(run)):
        total = total + splat(scorers[row, j]) * load(run, j * LANES)
    return total


@helper
def _lowest(scorers: Floats2, start: int, stop: int, run: OutFloats2, winners: OutFloats1) -> None:
    # The best scores so far live in the second half of `winners`, to leave the registers to the sums.
    store(winners, 0, splat(start))
    store(winners, LANES, splat(np.inf))
    for row in range(start, stop):
        score, best = _score(scorers, row, run), load(winners, LANES)
        store(winners, 0, if_less(score, best, splat(row), load(winners, 0)))
        store(winners, LANES, if_less(score, best, score, best))


@helper
def _subtract_means(run: OutFloats2, group: int) -> None:
    for start in range(0, len(run), group):
        total = splat(0)
        for j in range(start, start + group):
            total = total + load(run, j * LANES)
        mean = total / splat(group)
        for j in range(start, start + group):
            store(run, j * LANES, load(run, j * LANES) - mean)


@helper
def _to_unit_length(run: OutFloats2, floor: float, cap: float) -> None:
    energy = splat(floor * floor)
    for j in range(len(run)):
        energy = energy + load(run, j * LANES) * load(run, j * LANES)
    gain = splat(1) / sqrt(energy)
    for j in range(len(run)):
        value = load(run, j * LANES) * gain
        store(run, j * LANES, if_less(value, splat(cap), value, splat(cap)))


@kernel
def project(
    values: Floats1, taps: Indices1, group: int, floor: float, cap: float, axes: Floats2, out: OutFloats2
) -> None:
    """Normalise each point, then write its score along each of `axes` to a row of `out`.

    If `group` is not 0, each `group` coordinates in a row lose their mean. If `floor` is not 0,
    the point is divided by ``hypot(length, floor)``, and its coordinates are cut off at `cap`.
    """
    n = out.shape[1]
    run = np.empty((len(taps), LANES), np.float32)
    tail = np.empty(LANES, np.float32)
    for first in range(0, n, LANES):
        count = min(LANES, n - first)
        _fetch(values, taps, first, count, run)
        if group:
            _subtract_means(run, group)
        if floor:
            _to_unit_length(run, floor, cap)
        for row in range(len(axes)):
            score = _score(axes, row, run)
            if count == LANES:
                store(out, row * n + first, score)
            else:
                store(tail, 0, score)
                for i in range(count):
                    out[row, first + i] = tail[i]


@kernel
def lowest(values: Floats1, taps: Indices1, scorers: Floats2, out: OutWords1) -> None:
    """Find for each point the first of the scorers that score it lowest."""
    run = np.empty((len(taps), LANES), np.float32)
    winners = np.empty(2 * LANES, np.float32)
    for first in range(0, len(out), LANES):
        count = min(LANES, len(out) - first)
        _fetch(values, taps, first, count, run)
        _lowest(scorers, 0, len(scorers), run, winners)
        for i in range(count):
            out[np.uint64(first + i)] = np.int32(winners[i])


@kernel
def lowest_in_group(points: Floats2, scorers: Floats2, starts: Indices1, groups: OutWords1) -> None:
    """Replace each point's group g by the lowest of ``scorers[starts[g]:starts[g + 1]]``.

    Points queue by group, and a queue is scored whenever it holds a full run.
    """
    n_groups, n = len(starts) - 1, len(groups)
    queues = np.zeros((n_groups, len(points), LANES), np.float32)
    owners = np.empty((n_groups, LANES), np.uint64)
    lengths = np.zeros(n_groups, np.int64)
    winners = np.empty(2 * LANES, np.float32)
    for i in range(n + n_groups):
        if i < n:
            group = np.int64(groups[i])
            place = np.uint64(lengths[group])
            for j in range(len(points)):
                queues[np.uint64(group), j, place] = points[j, i]
            owners[group, place] = i
            lengths[group] += 1
            if lengths[group] < LANES:
                continue
        else:
            group = np.int64(i - n)
        _lowest(scorers, starts[group], starts[group + 1], queues[group], winners)
        for slot in range(lengths[group]):
            groups[owners[group, slot]] = np.int32(winners[slot])
        lengths[group] = 0


def scorers(centres: NDArray[np.floating]) -> NDArray[np.float32]:
    """Make the rows (−c, |c|²/2). Applied to (x, 1), they rank the centres as their distances to x do."""
    rows = np.empty((len(centres), centres.shape[1] + 1), np.float32)
    rows[:, :-1], rows[:, -1] = -centres, np.square(centres).sum(axis=1) / 2
    return rows


def nearest(points: NDArray[np.float32], centres: NDArray[np.floating]) -> NDArray[np.uint16]:
    """The index of the row of `centres` that is nearest to each column of `points`."""
    dims, n = points.shape
    indices = np.empty(n, np.uint16, like=points)
    lowest(points.ravel(), np.arange(dims) * n, scorers(centres), indices)
    return indices
