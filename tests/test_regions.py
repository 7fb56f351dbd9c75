"""Splitting classes into regions."""

import numpy as np
import pytest
import scipy.ndimage

import farcut
import farcut.regions.splitting
from farcut import FarcutError
from farcut.metrics import error
from scenes import paint, shapes


def blobs(shape, seed):
    field = scipy.ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1)
    return np.digitize(field, np.quantile(field, [0.1, 0.4, 0.7])).astype(np.uint8)


@pytest.mark.parametrize("shape", [(300,), (1, 90), (41, 53), (9, 14, 11)])
@pytest.mark.parametrize("min_size", [1, 5, 60])
@pytest.mark.parametrize("seed", range(3))
def test_regions_are_connected_whatever_the_strips(shape, min_size, seed, monkeypatch):
    classes = blobs(shape, seed)
    regions = farcut.split(classes, min_size=min_size)
    labels, merged = regions.labels, regions.classes[regions.labels]
    np.testing.assert_array_equal(labels > 0, classes > 0)
    np.testing.assert_array_equal(regions.areas[1:], np.bincount(labels.ravel())[1:])
    assert labels.max() == sum(scipy.ndimage.label(merged == c)[1] for c in (1, 2, 3))
    assert all(scipy.ndimage.label(labels == n)[1] == 1 for n in range(1, labels.max() + 1))
    assert (np.diff(np.unique(labels[labels > 0], return_index=True)[1]) > 0).all()
    islands = scipy.ndimage.label(classes)[0]
    for number in np.flatnonzero(regions.areas[1:] < min_size) + 1:
        assert np.sum(islands == islands[labels == number][0]) == regions.areas[number]
    if min_size == 1:
        np.testing.assert_array_equal(merged, classes)
    monkeypatch.setattr(farcut.regions.passes, "_STRIP", 100)
    np.testing.assert_array_equal(farcut.split(classes, min_size=min_size).labels, labels)


def test_a_speck_joins_the_neighbour_that_it_borders_most():
    classes = np.ones((10, 20), np.uint8)
    classes[:, 15:] = 2
    classes[4:6, 15:17] = 3
    regions = farcut.split(classes, min_size=5)
    assert regions.classes[regions.labels[4, 15]] == 2


@pytest.mark.parametrize(("side", "dtype"), [(15, np.uint8), (18, np.uint16), (270, np.uint32)])
def test_the_type_widens(side, dtype):
    labels = farcut.split(np.indices((side, side)).sum(axis=0) % 2 + 1).labels
    assert labels.dtype == dtype
    np.testing.assert_array_equal(labels.ravel(), np.arange(side * side) + 1)


def test_nothing_valid_gives_no_region():
    assert not farcut.split(np.zeros((4, 4), int), min_size=3).labels.any()


@pytest.mark.parametrize(
    "method", ["auto", "paper-large", farcut.FullRange(exact=True), farcut.WGKS(features="RGB")]
)
def test_every_method_gives_regions(method):
    truth = np.repeat([[1, 2, 3, 4]], 80, axis=0).repeat(40, axis=1)
    labels = farcut.segment(paint(2 - truth % 2), 2, method=method, regions=True, min_size=30)
    assert labels.max() == 4
    assert error(labels, truth) < 0.02


def test_min_size_without_regions_cleans_the_classes():
    truth = shapes()
    speckled = truth.copy()
    speckled[5:8, 5:8] = 3
    np.testing.assert_array_equal(farcut.segment(paint(speckled, 0), 3, min_size=9), speckled)
    np.testing.assert_array_equal(farcut.segment(paint(speckled, 0), 3, min_size=10), truth)


def test_bad_input():
    with pytest.raises(FarcutError, match="whole numbers"):
        farcut.split(np.ones((3, 3)))
    with pytest.raises(FarcutError, match="min_size"):
        farcut.segment(paint(shapes()), 3, regions=True, min_size=-1)
