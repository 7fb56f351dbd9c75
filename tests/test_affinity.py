"""Every variant's operator and exact eigenpairs against dense matrices."""

import numpy as np
import pytest
import scipy.linalg
from scipy.sparse.linalg import LinearOperator

import dense
import farcut
import textbook
from farcut.settings import FEATURES, SIMILARITIES
from scenes import hole, paint, shapes


def check(image, method, mask=None, spacing=(1, 1), k=4, **options):
    problem = farcut.problem(image, method=method, mask=mask, spacing=spacing, **options)
    matrix = dense.affinity(problem, method, spacing)
    assert isinstance(problem.affinity, LinearOperator)
    np.testing.assert_allclose(problem.affinity @ np.eye(len(matrix)), matrix, atol=1e-10)
    vector = np.random.default_rng(0).normal(size=len(matrix))
    np.testing.assert_allclose(problem.affinity.T @ vector, matrix.T @ vector, atol=1e-9)

    values, vectors, convergence = farcut.eigenpairs(problem.affinity, k, tolerance=1e-7)
    expected_values, expected_vectors = dense.eigenpairs(matrix)
    assert convergence.converged
    np.testing.assert_allclose(values, expected_values[:k], atol=1e-8)
    tied = expected_vectors[:, expected_values > expected_values[k - 1] - 1e-5]
    assert scipy.linalg.subspace_angles(vectors, tied).max() < 1e-2
    degrees = matrix.sum(axis=1)
    np.testing.assert_allclose(vectors.T * degrees @ vectors / degrees.sum(), np.eye(k), atol=1e-6)
    return matrix, convergence


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("features", [*FEATURES, ("patches", "sift")], ids=str)
@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_variant_matches_dense(similarity, features, masked):
    method = farcut.FullRange(
        features=features, similarity=similarity, n_words=12, sigma=1.5, alpha=3, sift_bin=2
    )
    matrix, convergence = check(paint(shapes(19, 23)), method, hole((19, 23)) if masked else None)
    assert convergence.solver == "davidson"
    if similarity in ("normalised", "patch-pixels"):
        np.testing.assert_allclose(matrix.sum(axis=1), 1 + method.alpha)


@pytest.mark.parametrize("seed", range(16))
def test_random_grid_matches_dense(seed):
    rng = np.random.default_rng(seed)
    ndim = 1 + seed % 4
    shape = tuple(rng.integers(*[(30, 400), (5, 24), (4, 9), (3, 6)][ndim - 1], size=ndim))
    method = farcut.FullRange(
        similarity=SIMILARITIES[seed // 4], n_words=8, sigma=rng.uniform(0.5, 6), alpha=rng.uniform(0.5, 20)
    )
    image, mask = rng.random((*shape, rng.integers(1, 6))), rng.random(shape) < rng.choice([0.7, 1])
    check(image, method, mask, tuple(rng.uniform(1, 3, ndim)), channel_axis=-1)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_repeated_eigenvalues_are_all_found(similarity):
    quadrants = np.kron([[0, 1], [2, 3]], np.ones((12, 12)))
    method = farcut.FullRange(features="intensities", similarity=similarity, alpha=2)
    check(np.eye(4)[quadrants.astype(int)], method, channel_axis=-1)


def test_eigenvalues_match_the_textbook():
    problem = farcut.problem(paint(shapes()), method="paper-large")
    expected, _ = textbook.leading_eigenpairs(problem.words[0], 3, sigma=1, alpha=15, tol=1e-8)
    np.testing.assert_allclose(16 * problem.solve(3).eigenvalues, expected, atol=1e-6)


def test_solver_says_when_it_stops_early():
    _, _, convergence = farcut.eigenpairs(farcut.problem(paint(shapes())).affinity, 6, max_iterations=2)
    assert not convergence.converged
    assert max(convergence.residuals) > 1e-5


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_every_similarity_segments(similarity):
    method = farcut.FullRange(features="intensities", n_words=3, similarity=similarity, exact=True)
    mask = hole((96, 128))
    labels = farcut.segment(paint(shapes()), 3, method=method, mask=mask)
    assert np.mean(labels != shapes() * mask) < 0.01


@pytest.mark.parametrize(
    "settings", [{"similarity": "binary"}, {"similarity": "word-weighted"}, {"exact": True}]
)
def test_whole_image_solves_give_no_model_and_have_a_limit(settings):
    method = farcut.FullRange(**settings)
    with pytest.raises(farcut.FarcutError, match="no Model"):
        farcut.fit(paint(shapes()), 3, method=method)
    with pytest.raises(farcut.FarcutError, match=r"at most .* has 25,000,000"):
        farcut.segment(np.broadcast_to(0, (5000, 5000)), 5, method=method)
