"""Kernel k-means in linear time, for a weighted sum of kernels that each see one number.

With that number rounded to a level, a kernel is B A Bᵀ for a levels × levels table A. A class is
then a histogram per feature, and a pixel's distance to it is one look-up per feature.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from farcut.dictionary import Words
from farcut.kernels.levels import cheapest, move_words, quantise
from farcut.kmeans import Floats

_FLOOR = 1 / 255
_MAX_ITERATIONS = 50

# A relative error calls for fine levels near 0. Squares give that, and stay fine enough near 1.
LEVELS = (np.linspace(0, 1, 256) ** 2).astype(np.float32)
_LEVEL_OF_STEP = np.searchsorted((LEVELS[1:] + LEVELS[:-1]) / 2, np.linspace(0, 1, 255 * 64 + 1)).astype(
    np.uint16
)


def to_levels(values: Floats) -> Words:
    """The nearest of `LEVELS` to each value."""
    words = np.empty(values.shape, np.uint16)
    quantise(values.ravel(), _LEVEL_OF_STEP, words.ravel())
    return words


@lru_cache(maxsize=32)
def kernel_table(sigma: float) -> Floats:
    """The Gaussian of the relative error between any two `LEVELS`.

    The paper divides the difference by one of the two values. Their mean makes the kernel
    symmetric, and a floor of one 8-bit step defines it at 0.
    """
    scale = np.float32(sigma) * np.maximum(np.add.outer(LEVELS, LEVELS) / 2, np.float32(_FLOOR))
    # The bound keeps far values out of the denormal range, where products are very slow.
    return np.exp(np.maximum(-0.5 * (np.subtract.outer(LEVELS, LEVELS) / scale) ** 2, -40))


def classify(words: Words, costs: Floats) -> NDArray[np.uint16]:
    """The cheapest class for each column of (features, pixels) words."""
    k, n_features, n_words = costs.shape
    table = np.full((n_features, n_words, -(-k // 4) * 4), np.inf, np.float32)
    table[..., :k] = costs.transpose(1, 2, 0)
    members = np.empty(words.shape[1], np.uint16)
    cheapest(words, table, members)
    return members


def kernel_kmeans(
    words: Words, weights: NDArray[np.floating], sigma: float, start: Words
) -> tuple[Words, Floats]:
    """Lloyd iterations from the 0-based classes `start`.

    Returns each pixel's class, and the (classes, features, levels) costs that gave it. A pixel's
    costs add up to |mean|² − 2 ⟨pixel, mean⟩ in the kernel's feature space.
    """
    k = int(start.max()) + 1
    members, moved = np.full_like(start, k), start
    histograms = np.zeros((k + 1, len(words), len(LEVELS)), np.float32)
    for _ in range(_MAX_ITERATIONS):
        if not move_words(words, members, moved, histograms):
            break
        shares = histograms[:k] / np.maximum(histograms[:k, :1].sum(axis=2, keepdims=True), 1)
        pull = (shares.reshape(-1, len(LEVELS)) @ kernel_table(sigma)).reshape(shares.shape)
        costs = weights[:, None].astype(np.float32) * (np.vecdot(shares, pull)[..., None] - 2 * pull)
        moved = classify(words, costs)
    return moved, costs
