"""k-means on float32 points that are stored with one row per coordinate. Centres have one row each."""

import numpy as np

from farcut.arrays import Floats
from farcut.arrays.threads import parallel_map
from farcut.kernels.clusters import move_points, pick_seeds
from farcut.kernels.words import nearest

_SEED_CANDIDATES = 4096


def seeds(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Pick up to k distinct points, spread as by k-means++.

    Each point draws a random key once, and the largest key × distance² wins each round (an exponential race).
    Unlike a draw from cumulative sums, that has the same winners when the points change by rounding.
    """
    sort_keys = np.reciprocal(rng.standard_exponential(int(points.shape[1]))).astype(np.float32)
    # The rest have keys too low to win often, but may be all that holds a rare value.
    likely = sort_keys >= points.shape[1] / max(_SEED_CANDIDATES, 8 * k) - 1
    picks = np.zeros(k, np.int64)
    for entrants in (likely, sort_keys > 0):
        field = np.compress(entrants, points, axis=1)
        picks[0] = np.argmax(sort_keys[entrants])
        if (count := pick_seeds(field, sort_keys[entrants], picks)) == k:
            break
    return field.T[picks[:count]]


def lloyd(points: Floats, centres: Floats, max_iterations: int) -> tuple[Floats, float]:
    """Run Lloyd's iterations. Return the centres that kept a point, and the sum of squares they explain."""
    k = len(centres)
    members, sums = np.full(points.shape[1], k, np.uint16), np.zeros((k + 1, len(points) + 1))
    totals, counts = sums[:k, :-1], sums[:k, -1:]
    for _ in range(max_iterations):
        if not move_points(points, members, nearest(points, centres), sums):
            break
        centres = np.divide(totals, counts, out=centres.copy(), where=counts > 0, casting="same_kind")
    return centres[counts[:, 0] > 0], float((totals * centres).sum())


def kmeans(
    points: Floats, k: int, rng: np.random.Generator, *, restarts: int = 1, max_iterations: int = 50
) -> Floats:
    """Find at most k centres: the best of several runs, each from its own seeds."""
    points = np.ascontiguousarray(points)
    runs = parallel_map(lambda own: lloyd(points, seeds(points, k, own), max_iterations), rng.spawn(restarts))
    return max(runs, key=lambda run: run[1])[0]
