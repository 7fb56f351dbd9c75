"""The default method: what it finds, what it says, and its parts against dense computations."""

import numpy as np
import pytest
import scipy.linalg
import skimage.data
import skimage.measure
from scipy import ndimage

import cases
import farcut
from farcut.cli.demo import mosaic
from farcut.images.accepting import as_raster
from farcut.methods.auto.cell_features import CellFeatures
from farcut.methods.auto.cell_sample import N_FACTORS, CellSample, word_factors
from farcut.methods.auto.feature_bank import FAMILIES, FeatureBank
from farcut.methods.auto.partition import Partition
from farcut.methods.sampling import draw_sample
from farcut.metrics import error, pooled, score
from farcut.regions.graph import Graph, borders_of
from farcut.stages import classifier
from farcut.stages.cells import TRUNCATE, WordCells
from farcut.stages.edges import Edges
from scenes import COLOURS, hole, paint, shapes, weave

TRUTH = shapes(256, 320)


@pytest.mark.parametrize(("shape", "sides"), [((23, 31), (4, 3)), ((7, 9, 11), (1, 2, 5))])
def test_cells_pool_and_blur_as_dense_filters_do(shape, sides):
    rng = np.random.default_rng(0)
    words = rng.integers(1, 6, (2, *shape)).astype(np.uint16) * hole(shape)
    tables, spacing = rng.normal(size=(2, 6, 11)), tuple(np.linspace(1, 2, len(shape)))
    cells = WordCells(words, sides, spacing)

    def dense(values):
        return skimage.measure.block_reduce(values * (words[0, ..., None] > 0), (*sides, 1), np.mean)

    pooled_values, cover = dense(tables[0, words[0]] + tables[1, words[1]]), dense(np.ones((*shape, 1)))
    np.testing.assert_allclose(cells.pool(tables), pooled_values, atol=1e-5)
    sigma = [*(6 / np.multiply(sides, spacing)), 0]
    top, bottom = (
        ndimage.gaussian_filter(x, sigma, mode="constant", truncate=TRUNCATE) for x in (pooled_values, cover)
    )
    np.testing.assert_allclose(cells.blur(cells.pool(tables), 6), top / bottom, atol=1e-5)


def sampled(words, scale):
    weights = np.full(words[0].size, 1 / words[0].size, np.float32)
    return CellSample(WordCells(words, (1, 1), (1, 1)), ("only",), scale, weights, None, None)


def test_word_factors_are_eigenvectors_of_the_dense_affinity():
    rng = np.random.default_rng(0)
    words = (rng.integers(1, 21, (24, 30)) + 10 * shapes(24, 30) - 10).astype(np.uint16)
    places = np.indices(words.shape).reshape(2, -1, 1)
    offsets = np.abs(places - places.transpose(0, 2, 1))
    near = np.exp(-(offsets**2).sum(axis=0) / 8) * (offsets.max(axis=0) <= 5)
    b = np.eye(41)[words.ravel(), 1:]
    together, shares = b.T @ (near / near.sum(axis=1, keepdims=True)) @ b / len(b), b.mean(axis=0)
    _, vectors = scipy.linalg.eigh((together + together.T) / 2 - np.outer(shares, shares), np.diag(shares))
    factors = word_factors(sampled(words[None], 2), 41)["only"][1:]
    assert factors.shape[1] == N_FACTORS
    assert scipy.linalg.subspace_angles(factors[:, -2:], vectors[:, -2:]).max() < 0.01


def test_a_partition_has_the_residuals_of_its_mixtures():
    rng, truth = np.random.default_rng(0), shapes(40, 50) - 1
    words = (1 + truth * 3 + rng.integers(5, size=truth.shape)).astype(np.uint16)
    factors, colours = rng.normal(size=(1, 12, N_FACTORS)).astype(np.float32), rng.normal(size=(12, 8))
    partition = Partition.of(
        CellFeatures("colour", sampled(words[None], 2), {"only": factors[0]}, colours), truth.ravel()
    )
    values = np.hstack([factors[0], colours])[words]
    means = np.array([values[truth == c].mean(axis=0) for c in range(3)])
    top, bottom = (
        ndimage.gaussian_filter(x, (2, 2, 0), mode="constant", truncate=TRUNCATE)
        for x in (values - means[truth], np.ones_like(values))
    )
    residuals = (top / bottom).reshape(truth.size, -1)
    np.testing.assert_allclose(partition.within, residuals.T @ residuals / truth.size, atol=1e-4)
    weights, offsets = partition.unmixer()
    shares = np.array([[1, 0, 0], [0.5, 0, 0.5], [0.2, 0.3, 0.5]])
    np.testing.assert_allclose(shares @ partition.means @ weights + offsets, shares, atol=0.1)


def test_global_edges_close_a_gap_and_weaken_a_stub():
    nodes = np.arange(400, dtype=np.int32).reshape(20, 20)
    borders = borders_of(nodes, 400)
    (row, column), across = np.divmod(borders.row, 20), borders.col == borders.row + 1
    contour, stub = across & (column == 9), across & (column == 3) & (row == 5)
    gap = contour & (row == 10)
    local = np.where((contour & ~gap) | stub, 1, 0.05).astype(np.float32)
    closed = Edges().globalised(Graph(np.zeros(400, np.uint8), np.ones(400, int), borders), local)
    assert closed.sum() == pytest.approx(local.sum())
    assert closed[gap] > 2 * local[gap]
    assert closed[stub] < closed[contour & ~gap].min()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("render", "most"), [(paint, 0.001), (weave, 0.04)])
def test_it_chooses_the_features_and_k(render, most, seed):
    fit, other = farcut.fitter(render(TRUTH, seed=seed), rng=seed), render(TRUTH, seed=9)
    given, chosen = fit(3), fit(None)
    assert error(given.predict(other), TRUTH) < most
    for model in given, chosen:
        assert ("colour" in model.weights) == (render is paint)
        assert sum(model.weights.values()) == pytest.approx(1)
    # One seed in four gives the stripes a fourth class. No class may then lie across two of the true ones.
    assert chosen.n_classes in ((3,) if render is paint else (3, 4))
    labels = chosen.predict(other)
    assert sum(np.bincount(TRUTH[labels == own]).max() for own in np.unique(labels)) > (1 - most) * TRUTH.size


@pytest.mark.parametrize("k", [None, 4])
@pytest.mark.parametrize(("noise", "most"), [(0, 0), (3, 1e-4), (12, 1e-3)])
def test_flat_shapes_are_exact_and_a_thin_line_survives(noise, most, k):
    truth = TRUTH.copy()
    truth[30:33] = truth[:, 200:203] = 4
    results = [farcut.segment(paint(truth, noise, seed), k, rng=seed) for seed in range(5)]
    right = [np.mean(labels != truth) <= most and np.mean(labels[truth == 4] == 4) > 0.98 for labels in results]
    assert sum(right) >= (5 if k else 3)  # in strong noise, one seed in twelve chooses another k


@pytest.mark.parametrize("seed", range(3))
def test_a_small_odd_patch_gets_its_class(seed):
    truth = shapes(2100, 2400)  # more than the sample holds
    row, column = np.random.default_rng(seed).integers(1900, size=2)
    truth[row : row + 123, column : column + 123] = 4
    labels = farcut.segment(paint(truth), 4, rng=seed)
    assert np.mean(labels[truth == 4] == 4) > 0.95
    assert np.mean(labels != truth) < 0.001


def test_heavy_noise_gets_a_coarser_scale():
    image = COLOURS[TRUTH - 1] + np.random.default_rng(0).normal(0, 150, (*TRUTH.shape, 3))
    model = farcut.fit(image, 3)
    assert model.scale > farcut.fit(paint(TRUTH), 3).scale
    assert error(model.predict(image), TRUTH) < 0.02


def test_scale_decides_whether_squares_are_classes_or_a_texture():
    rows, columns = np.indices((384, 384))
    check, halves = (rows // 12 + columns // 12) % 2, columns >= 192
    image = np.where(halves, check, rows // 12 % 2) + np.random.default_rng(0).normal(0, 0.1, check.shape)
    assert error(farcut.segment(image, 2, scale=1), image > 0.5) < 0.01
    assert error(farcut.segment(image, 2, scale=16), halves) < 0.04
    assert farcut.fit(image, 2, scale=16).scale == 16


@pytest.mark.parametrize("method", ["auto", "paper-large", "wgks"])
def test_a_fitter_gives_what_fit_gives(method):
    image = skimage.data.coffee()[::2, ::2]
    for k, model in zip((4, 2), map(farcut.fitter(image, method=method), (4, 2)), strict=True):
        np.testing.assert_array_equal(model.predict(image), farcut.segment(image, k, method=method))


@pytest.mark.parametrize("seed", range(8))
def test_a_new_texture_has_low_confidence(seed):
    image, truth = mosaic()
    known = np.where(np.arange(512) < 256, skimage.data.brick(), skimage.data.gravel())
    confidence, inside = (
        farcut.fit(known, 2, rng=seed).confidence(image),
        ndimage.uniform_filter(truth + 0.0, 31),
    )
    brick, grass, gravel = (np.median(confidence[np.abs(inside - c) < 1e-6]) for c in range(3))
    assert min(brick, gravel) > max(0.85, grass + 0.3)


def test_a_new_colour_has_low_confidence():
    mask = hole(TRUTH.shape)
    confidence = farcut.fit(paint(np.minimum(TRUTH, 2)), 2).confidence(paint(TRUTH), mask=mask)
    assert confidence.max() <= 1
    assert not confidence[~mask].any()
    assert confidence[mask & (TRUTH == 3)].mean() < 0.1 < 0.9 < confidence[mask & (TRUTH < 3)].mean()


@pytest.mark.parametrize("method", ["paper-large", "wgks"])
def test_every_method_is_less_sure_at_borders(method):
    image = ndimage.gaussian_filter(paint(TRUTH), (3, 3, 0))
    settings = farcut.WGKS(features="RGB") if method == "wgks" else method
    confidence = farcut.fit(image, 3, method=settings).confidence(image)
    border = ndimage.maximum_filter(TRUTH, 3) != ndimage.minimum_filter(TRUTH, 3)
    assert 0 <= confidence[border].mean() < confidence[~border].mean() - 0.2 <= 0.8


@pytest.mark.parametrize("scale", [1, 4, 12])
def test_tiles_leave_no_seam(scale, monkeypatch):
    image, calls = np.tile(mosaic()[0], (2, 2))[:1001, :997], []
    model, mask = farcut.fit(image[:512, :512], 3, scale=scale), hole(image.shape)
    at_once = model.predict(image, mask=mask)
    monkeypatch.setattr(classifier, "_TILE_PIXELS", 2**16)
    tiled = model.predict(image, mask=mask, progress=lambda *call: calls.append(call))
    assert len(calls) >= 4
    assert np.mean(tiled != at_once) <= 1e-4


@pytest.mark.parametrize("k", [None, 3])
def test_an_anisotropic_volume(k):
    truth = np.stack([np.roll(shapes(64, 80), z, axis=1) for z in range(16)])
    labels = farcut.segment(paint(truth, 25), k, channel_axis=-1, spacing=(3, 1, 1))
    assert np.mean(labels != truth) < 0.01


def test_textures_in_thick_slices_are_told_apart_within_the_slices(tmp_path):
    truth = np.stack([np.roll(shapes(128, 160), 2 * z, axis=1) for z in range(6)])
    volume = np.stack([weave(each, seed=z) for z, each in enumerate(truth)])
    farcut.fit(volume, 3, channel_axis=None, spacing=(10, 1, 1)).save(tmp_path / "m")
    model = farcut.load(tmp_path / "m")
    assert {each.feature.thick_axes for each in model.classifier.encode.dictionaries} == {(0,)}
    assert error(model.predict(volume, channel_axis=None), truth) < 0.08


def test_a_shaded_scene_is_cut_along_its_edges():
    light = np.linspace(0.25, 1, TRUTH.shape[0])[:, None, None]
    image, mask = (paint(TRUTH, 6) * light).astype(np.uint8), hole(TRUTH.shape)
    model = farcut.fit(image, mask=mask)
    regions = model.regions(image, mask=mask)
    np.testing.assert_array_equal(regions.labels > 0, mask)
    assert regions.labels.max() < 10
    assert np.mean(regions.classified(TRUTH).classes[regions.labels] != TRUTH, where=mask) < 0.005
    assert skimage.measure.label(regions.labels, connectivity=1).max() == regions.labels.max()
    assert 1 <= regions.classes[1:].min() <= regions.classes.max() <= model.n_classes


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 3), (40, 40), (9, 20, 20)])
def test_noise_with_no_k(shape):
    image = np.random.default_rng(0).random(shape)
    for regions in False, True:
        labels = farcut.segment(image, regions=regions, channel_axis=None)
        np.testing.assert_array_equal(np.unique(labels), np.arange(labels.max()) + 1)


@pytest.mark.parametrize(("name", "most"), [("randen", 0.05), ("sem", 0.15)])
def test_public_data(data, name, most):
    images = getattr(cases, name)(data)
    scores = [
        score(farcut.segment(each.image, each.k, rng=seed), each.truths) for each in images for seed in range(3)
    ]
    assert pooled(scores).error <= most


@pytest.mark.parametrize("steps", [14, 24, 256])
@pytest.mark.parametrize("seed", range(3))
def test_at_most_twelve_classes_are_chosen(steps, seed):
    assert farcut.fit(np.tile(np.arange(512) * steps // 512, (200, 1)), rng=seed).n_classes <= 12


def test_an_image_is_blamed_for_too_few_classes_only_if_it_holds_no_more():
    ramp = np.tile(np.arange(254, dtype=np.uint8), (100, 1))
    with pytest.warns(farcut.FarcutWarning, match=r"but only \d+ could be told apart"):
        farcut.fit(ramp, 200)
    with pytest.warns(farcut.FarcutWarning, match="the image holds only 254"):
        farcut.fit(ramp, 255)


def test_each_cell_of_a_sample_knows_its_image_and_its_place():
    images = [paint(shapes(700, 900), 30), paint(shapes(800, 500)[::-1], 30, seed=1)]
    rasters, rng = [as_raster(image) for image in images], np.random.default_rng(0)
    bank = FeatureBank.of(draw_sample(rasters, 2**18, 20, 16, rng, 12), None, rng)
    assert {name: each[0].sample.names for name, each in bank.by_scale.items()} == FAMILIES
    vocabulary = bank.vocabulary(("colour",))
    words = [vocabulary.assign(raster, tuple(map(slice, (0, 0), raster.shape)))[0] for raster in rasters]
    for sample in (each.sample for each in bank.by_scale["colour"]):
        (numbers, places), (down, across) = sample.places(), sample.cells.sides
        first = sample.cells.words[0, :, ::down, ::across].ravel()
        assert set(numbers[first > 0]) == {0, 1} and len(first) == len(sample.weights)
        for number, own in enumerate(words):
            chosen = (numbers == number) & (first > 0)
            np.testing.assert_array_equal(own[tuple(places[chosen].T)], first[chosen])
