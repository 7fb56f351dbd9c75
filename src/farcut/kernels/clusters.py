"""The two steps of k-means that are not a nearest-centre search. Points have one row per coordinate."""

import numpy as np

from farcut.kernels.jit import Floats1, Floats2, OutDoubles2, OutIndices1, OutWords1, Words1, kernel


@kernel
def pick_seeds(points: Floats2, sort_keys: Floats1, picks: OutIndices1) -> int:
    """Fill `picks[1:]`, each with the point whose squared distance to those before, times its key, is largest.

    Returns how many picks there are, which is fewer if every point coincides with one.
    """
    n = points.shape[1]
    priority, distance = np.empty(n, np.float32), np.empty(n, np.float32)
    priority.fill(np.inf)
    bits = priority.view(np.int32)  # orders as the floats do, and an integer maximum vectorises
    for count in range(1, len(picks)):
        distance.fill(0)
        for j in range(len(points)):
            seed = points[j, picks[count - 1]]
            for i in range(n):
                distance[i] += (points[j, i] - seed) * (points[j, i] - seed)
        for i in range(n):
            priority[i] = min(priority[i], distance[i] * sort_keys[i])
        top = np.int32(0)
        for i in range(n):
            top = max(top, bits[i])
        if top == 0:
            return count
        for i in range(n):
            if bits[i] == top:
                picks[count] = i
                break
    return len(picks)


@kernel
def move_points(points: Floats2, old: OutWords1, new: Words1, sums: OutDoubles2) -> int:
    """Move points from cluster `old` to `new` in `sums`, whose last column counts. Returns how many moved."""
    moved, dims = 0, len(points)
    for i in range(len(new)):
        source, target = old[i], new[i]
        if source != target:
            for j in range(dims):
                sums[source, j] -= points[j, i]
                sums[target, j] += points[j, i]
            sums[source, dims] -= 1
            sums[target, dims] += 1
            old[i] = target
            moved += 1
    return moved
