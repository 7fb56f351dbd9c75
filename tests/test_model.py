"""The fast path: against the exact solve, and tile by tile."""

import dataclasses

import numpy as np
import pytest
import skimage.data

import farcut
from farcut.metrics import error
from farcut.stages import classifier
from scenes import hole, paint, shapes, weave

VARIANTS = {
    "large": farcut.FullRange(),
    "wide": farcut.FullRange(sigma=6, alpha=2),
    "narrow": farcut.FullRange(sigma=0.7, alpha=5),
    "no proximity": farcut.FullRange(features="intensities", n_words=4, alpha=0),
    "two dictionaries": farcut.FullRange(features=["patches", "intensities"], n_words=60, sigma=2, alpha=4),
    "patch pixels": farcut.FullRange(similarity="patch-pixels", n_words=40, alpha=5),
}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", VARIANTS)
def test_fast_path_agrees_with_the_exact_solve(name, masked):
    image = skimage.data.astronaut()[::3, ::3]
    mask = hole(image.shape[:2]) if masked else None
    exact = farcut.problem(image, method=VARIANTS[name], mask=mask).solve(4)
    model = farcut.fit(image, 4, method=VARIANTS[name], mask=mask)
    assert model.convergence.converged
    np.testing.assert_allclose(1 - model.eigenvalues, 1 - exact.eigenvalues, rtol=0.05, atol=1e-5)
    embedding, valid = model.embed(image, mask=mask), exact.labels > 0
    np.testing.assert_array_equal(np.isnan(embedding), np.isnan(exact.embedding))
    cosines = np.linalg.svd(embedding[valid].T @ exact.embedding[valid] / valid.sum(), compute_uv=False)
    np.testing.assert_allclose(cosines, 1, atol=0.02)
    assert error(model.predict(image, mask=mask), exact.labels) < 0.03


def test_fast_path_agrees_in_an_anisotropic_volume():
    truth = np.stack([np.roll(shapes(40, 50), 2 * z, axis=1) for z in range(12)])
    image, options = paint(truth, noise=50), {"channel_axis": -1, "spacing": (2, 1, 1.3)}
    exact = farcut.problem(image, **options).solve(3)
    model = farcut.fit(image, 3, method="paper-large", **options)
    np.testing.assert_allclose(1 - model.eigenvalues, 1 - exact.eigenvalues, rtol=0.05)
    assert error(model.predict(image, channel_axis=-1), exact.labels) < 0.01


@pytest.mark.parametrize("similarity", ["normalised", "patch-pixels"])
def test_a_sample_stands_for_the_image(similarity):
    truth = shapes(600, 700)
    method = farcut.FullRange(similarity=similarity, n_words=30, sample_pixels=100_000)
    assert np.mean(farcut.segment(paint(truth), 3, method=method) != truth) < 0.005


@pytest.mark.parametrize("name", ["large", "wide", "patch pixels"])
def test_tiles_leave_no_seam(name, monkeypatch):
    image = skimage.data.astronaut()[:509, :499]
    mask, calls = hole(image.shape[:2]), []
    model = farcut.fit(image[::4, ::4], 4, method=VARIANTS[name])
    at_once = model.predict(image, mask=mask)
    monkeypatch.setattr(classifier, "_TILE_VALUES", 2**16)
    tiled = model.predict(image, mask=mask, progress=lambda *call: calls.append(call))
    assert calls[-1][0] == calls[-1][1] >= 4
    assert np.mean(tiled != at_once) <= 1e-4


@pytest.mark.parametrize(
    ("method", "render"), [("auto", paint), ("paper-natural", paint), ("paper-texture", weave)]
)
def test_areas_that_look_alike_share_a_class(method, render):
    truth = np.kron([[1, 2, 3], [3, 1, 2]], np.ones((96, 96), int))
    labels = farcut.segment(render(truth), 3, method=method)
    assert error(labels, truth) < 0.04


def test_segment_is_fit_then_predict():
    image = skimage.data.coffee()[::2, ::2]
    model = farcut.fit(image, 5, rng=3)
    np.testing.assert_array_equal(model.predict(image), farcut.segment(image, 5, rng=3))
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.seed = 4


def test_randen_mosaics(data):
    errors = []
    for number in range(1, 7):
        image, truth = (farcut.read(data / f"randen/mosaic0{number}{end}.png") for end in ("", "_gt"))
        k = len(np.unique(truth.pixels))
        errors += [
            error(farcut.segment(image, k, method="paper-texture", rng=seed), truth.pixels) for seed in range(3)
        ]
    assert np.mean(errors) <= 0.07
