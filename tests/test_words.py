"""Features, k-means and word assignment against plain NumPy."""

import numpy as np
import pytest
import skimage.data
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import farcut
from farcut.arrays.tiling import tiles, whole
from farcut.images.accepting import as_raster
from farcut.kernels.words import nearest
from farcut.methods import kmeans


def patches(planes, size):
    padded = np.pad(planes, [(0, 0), (size // 2,) * 2, (size // 2,) * 2], "symmetric")
    return sliding_window_view(padded, (size, size), axis=(1, 2)).transpose(1, 2, 0, 3, 4)


def normalised_patches(planes, size):
    centred = patches(planes, size) - patches(planes, size).mean(axis=(3, 4), keepdims=True)
    floor = 0.02**2 * len(planes) * size**2
    return centred / np.sqrt(np.square(centred).sum(axis=(2, 3, 4), keepdims=True) + floor)


def sift(planes, size):
    margin = (5 * size + 1) // 2
    padded = np.pad(planes, [(0, 0), (margin, margin), (margin, margin)], "symmetric")
    down, across = np.diff(padded, axis=1), np.diff(padded, axis=2)
    gradients = (across[:, 1:] + across[:, :-1] + 1j * (down[..., 1:] + down[..., :-1])) / 2
    steepest = np.take_along_axis(gradients, np.abs(gradients).argmax(axis=0)[None], 0)[0]
    away = np.abs(np.angle(steepest * np.exp(-2j * np.pi * np.arange(8) / 8)[:, None, None]))
    directions = np.abs(steepest) * np.maximum(1 - away / (np.pi / 4), 0)
    bins = np.maximum(size - np.abs(np.arange(2 * margin) - (size * np.arange(1, 5)[:, None] - 1)), 0)
    windows = sliding_window_view(directions, (2 * margin,) * 2, axis=(1, 2))
    sums = np.einsum("dyxij,ai,bj->yxdab", windows, bins, bins, optimize=True)
    lengths = np.sqrt(np.square(sums).sum(axis=(2, 3, 4), keepdims=True) + (0.02 * size**4) ** 2)
    return np.minimum(sums / lengths, 0.2)


@pytest.mark.parametrize(
    ("name", "describe", "size"),
    [
        ("intensities", patches, 1),
        ("patches", patches, 5),
        ("normalised-patches", normalised_patches, 3),
        ("sift", sift, 3),
    ],
)
def test_pixels_get_the_nearest_word(name, describe, size):
    image = skimage.data.chelsea()[100:170, 150:251]
    problem = farcut.problem(image, method=farcut.FullRange(features=name, patch_size=size, n_words=60))
    (dictionary,) = problem.vocabulary.dictionaries
    features = describe(dictionary.scaling(image).astype(float), size).reshape(70 * 101, -1)
    points = features @ dictionary.axes[:, :-1].T + dictionary.axes[:, -1]
    assert np.mean(cdist(points, dictionary.centres).argmin(axis=1) + 1 != problem.words.ravel()) < 0.002


def test_shortcuts_cost_little_against_plain_kmeans():
    image = skimage.data.coffee()
    problem = farcut.problem(image)
    features = patches(problem.vocabulary.dictionaries[0].scaling(image), 3).reshape(-1, 27)
    plain = (
        KMeans(200, init="random", n_init=1, max_iter=20, random_state=0).fit(features[::12]).predict(features)
    )

    def distortion(words):
        return sum(
            features[words == word].var(axis=0).sum() * np.sum(words == word) for word in np.unique(words)
        )

    assert distortion(problem.words.ravel()) < 1.05 * distortion(plain)


@pytest.mark.parametrize("features", ["patches", "sift"])
def test_words_do_not_depend_on_the_window(features):
    image = skimage.data.coffee()[:120, :150]
    mask = np.kron(np.random.default_rng(0).random((24, 30)) < 0.7, np.ones((5, 5), bool))
    problem = farcut.problem(image, method=farcut.FullRange(features=features), mask=mask)
    for window in tiles(whole(mask.shape), 1000):
        words = problem.vocabulary.assign(as_raster(image, mask), window)
        np.testing.assert_array_equal(words[0], problem.words[0][window])


@pytest.mark.parametrize("n", [1, 63, 64, 65, 1000])
def test_nearest(n):
    rng = np.random.default_rng(n)
    points, centres = rng.normal(size=(7, n)).astype(np.float32), rng.normal(size=(11, 7))
    np.testing.assert_array_equal(nearest(points, centres), cdist(points.T, centres).argmin(axis=1))


def test_lloyd_matches_scikit_learn():
    points = np.random.default_rng(0).normal(size=(3, 500)).astype(np.float32)
    start = points.T[:6].copy()
    expected = KMeans(6, init=start, n_init=1, tol=0).fit(points.T).cluster_centers_
    np.testing.assert_allclose(kmeans.lloyd(points, start, 300)[0], expected, atol=1e-5)


def test_seeds_find_a_rare_value_and_never_repeat():
    points = np.zeros((2, 20_000), np.float32)
    points[0, :10_000], points[1, 123] = 1, 1
    assert sorted(kmeans.seeds(points, 5, np.random.default_rng(0)).tolist()) == [[0, 0], [1, 0], [1, 1]]
