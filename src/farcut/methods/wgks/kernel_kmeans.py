"""Kernel k-means in linear time, for a weighted sum of kernels that each see one number.

With that number shared between its two nearest levels, a kernel is B A Bᵀ for a levels × levels
table A. A class is then a histogram per feature, and a pixel's distance to it a sum of look-ups.
"""

import numpy as np

from farcut.arrays import Doubles, Floats, Words
from farcut.kernels.levels import move_levels
from farcut.stages.levels import cost_lines, lowest_costs

_FLOOR = 1 / 255
_MAX_ITERATIONS = 50


def kernel_table(top: int, sigma: float) -> Floats:
    """The Gaussian of the relative error between any two levels, where the level `top` stands for 1.

    The paper divides the difference by one of the two values. Their mean makes the kernel
    symmetric, and a floor of one 8-bit step defines it at 0.
    """
    values = (np.arange(top + 2, dtype=np.float32) / top) ** 2
    scale = np.float32(sigma) * np.maximum(np.add.outer(values, values) / 2, np.float32(_FLOOR))
    # The bound keeps far values out of the denormal range, where products are very slow.
    return np.exp(np.maximum(-0.5 * (np.subtract.outer(values, values) / scale) ** 2, -40))


def kernel_kmeans(
    levels: Floats, top: int, weights: Doubles, sigma: float, start: Words
) -> tuple[Words, Floats]:
    """Run Lloyd's iterations from the 0-based classes `start`.

    It gives each pixel's class, and the (features, levels, classes) costs that chose it. A pixel's
    costs add up to |mean|² − 2 ⟨pixel, mean⟩ in the kernel's feature space.
    """
    k, table = int(start.max()) + 1, kernel_table(top, sigma)
    members, moved = np.full_like(start, k), start
    histograms = np.zeros((k + 1, len(levels), len(table)))
    for _ in range(_MAX_ITERATIONS):
        if not move_levels(levels, members, moved, histograms):
            break
        sizes = histograms[:k, :1].sum(axis=2, keepdims=True)
        shares = (histograms[:k] / np.maximum(sizes, 1)).astype(np.float32)
        products = (shares.reshape(-1, len(table)) @ table).reshape(shares.shape)
        by_class = weights[:, None].astype(np.float32) * (np.vecdot(shares, products)[..., None] - 2 * products)
        moved, _ = lowest_costs(levels, cost_lines(costs := by_class.transpose(1, 2, 0)))
    return moved, costs
