"""Generated images with known classes, which count from 1."""

import numpy as np

COLOURS = np.array([[30, 40, 150], [200, 60, 50], [90, 210, 110], [240, 230, 190]])


def shapes(height=96, width=128):
    """Two halves, and a disc across them."""
    rows, columns = np.mgrid[:height, :width]
    truth = np.where(columns < width // 2, 1, 2)
    truth[np.hypot(rows - height / 2, columns - width / 2) < min(height, width) / 4] = 3
    return truth


def paint(truth, noise=12, seed=0):
    """Colours that get brighter with the class number."""
    grain = np.random.default_rng(seed).normal(0, noise, (*truth.shape, 3))
    return np.clip(COLOURS[truth - 1] + grain, 0, 255).astype(np.uint8)


def weave(truth, noise=10, seed=0):
    """Grey stripes of one brightness, whose direction is the class."""
    rows, columns = np.indices(truth.shape)
    angle = (truth - 1) * np.pi / 3
    stripes = 128 + 70 * np.sin(1.1 * (rows * np.sin(angle) + columns * np.cos(angle)))
    return np.clip(stripes + np.random.default_rng(seed).normal(0, noise, truth.shape), 0, 255).astype(np.uint8)


def hole(shape):
    """A mask that leaves out an off-centre block and a few lone pixels."""
    mask = np.ones(shape, bool)
    mask[tuple(slice(n // 8, n // 3) for n in shape)] = False
    mask.flat[5::97] = False
    return mask
