"""WGKS against independent, dense computations."""

import numpy as np
import PIL.Image
import pytest
import skimage.color
import skimage.data

import cases
import farcut
import textbook
from farcut import WGKS, FarcutError
from farcut.methods.wgks.fitting import linear_start
from farcut.methods.wgks.kernel_kmeans import kernel_kmeans
from farcut.metrics import error, f_rc, pooled, score
from scenes import hole, paint, shapes

NAMES = "R G B r g b H S V Y Cb Cr row column".split()  # noqa: SIM905


def thumbnail(name):
    """A photograph whose values span 0 to 255 beyond the tails that scaling ignores."""
    image = np.array(PIL.Image.fromarray(getattr(skimage.data, name)()).resize((60, 40)))
    image[0, :4], image[-1, :4] = 0, 255
    return image


def dense_features(image):
    rgb = image / 255
    hsv = skimage.color.rgb2hsv(rgb)
    hsv[..., 0] = (hsv[..., 0] + 0.5 - np.angle(np.exp(2j * np.pi * hsv[..., 0]).sum()) / (2 * np.pi)) % 1
    ycbcr = skimage.color.rgb2ypbpr(rgb) + np.array([0, 0.5, 0.5])
    places = (np.indices(image.shape[:2]).transpose(1, 2, 0) + 0.5) / image.shape[:2]
    return np.dstack([rgb, (rgb + 1e-9) / (rgb + 1e-9).sum(axis=2, keepdims=True), hsv, ycbcr, places]).reshape(
        -1, 14
    )


@pytest.mark.parametrize("name", ["coffee", "astronaut", "chelsea"])
def test_features_weights_and_k(name):
    image = thumbnail(name)
    model, x = farcut.fit(image, method="wgks"), dense_features(image)
    np.testing.assert_allclose(model.classifier.encode.of_values(image).T, x[:, :12], atol=1e-4)
    x = x - x.mean(axis=0)
    _, singular, axes = np.linalg.svd(x, full_matrices=False)
    kept = np.argmax(np.cumsum(singular**2) >= 0.95 * np.sum(singular**2)) + 1
    weights = singular[:kept] ** 2 @ np.abs(axes[:kept])
    assert list(model.weights) == NAMES
    np.testing.assert_allclose(list(model.weights.values()), weights / weights.sum(), atol=1e-4)
    spectrum = np.linalg.svd(x * np.sqrt(weights), compute_uv=False) ** 2
    assert model.n_classes == np.argmax(np.cumsum(spectrum) >= 0.95 * spectrum.sum()) + 2


@pytest.mark.parametrize("name", ["coffee", "astronaut"])
@pytest.mark.parametrize("sigma", [0.15, 0.9])
def test_labels_match_dense_kernel_kmeans(name, sigma):
    image = thumbnail(name)
    model = farcut.fit(image, 5, method=WGKS(sigma=sigma))
    x, weights = dense_features(image).T.astype(np.float32, order="C"), np.array(list(model.weights.values()))
    start = linear_start(x, weights, 5, np.random.default_rng(0))
    dense = textbook.kernel_kmeans(textbook.weighted_kernel(x.T, weights, sigma), start)
    assert np.mean(dense != start) > 0.05
    members, _ = kernel_kmeans(
        model.classifier.encode.to_levels(x), model.classifier.encode.top, weights, sigma, start
    )
    assert np.mean(members != dense) <= 0.005


def test_sigma_is_the_one_with_the_best_f_rc():
    image = thumbnail("astronaut")
    model = farcut.fit(image, method="wgks")
    assert list(model.scores) == [0.15, 0.3, 0.45, 0.6, 0.75, 0.9]
    assert model.scores[model.sigma] == max(model.scores.values())
    for sigma, own in model.scores.items():
        assert f_rc(image, farcut.segment(image, method=WGKS(sigma=sigma))) == pytest.approx(own, rel=0.02)


def test_subsets_and_equal_weights():
    model = farcut.fit(paint(shapes()), 3, method=WGKS(features=["HSV", "G", "row"], equal_weights=True))
    assert model.weights == dict.fromkeys(["G", "H", "S", "V", "row"], 0.2)
    assert error(farcut.segment(paint(shapes()), 3, method=WGKS(features="RGB")), shapes()) < 0.01


def test_other_images_have_channels_and_position():
    grey = paint(shapes(), noise=4)[..., 0]
    assert list(farcut.fit(grey, method="wgks").weights) == ["channel-1", "row", "column"]
    volume = np.stack([np.dstack([grey] * 5)] * 4)
    model = farcut.fit(volume, 3, method="wgks", channel_axis=-1)
    assert list(model.weights)[4:] == ["channel-5", "slice", "row", "column"]
    assert error(model.predict(volume, channel_axis=-1)[2], shapes()) < 0.02


def test_a_joint_fit_has_no_position():
    images = [paint(shapes()), paint(shapes()[:, ::-1])]
    model = farcut.fit(images, 3, method="wgks")
    assert list(model.weights) == NAMES[:12]
    assert np.mean(model.predict(images[0]) != model.predict(images[1])[:, ::-1]) < 0.01


def test_position_is_finer_than_its_levels_at_full_size():
    widths = farcut.segment(np.zeros((1500, 1500)), 5, method=WGKS(features="position"))
    edges = np.flatnonzero((widths[:, 1:] != widths[:, :-1]).any(axis=0))
    assert len(edges) > 256


def test_holes_and_forms_change_nothing():
    image, mask = skimage.data.coffee()[::3, ::3], hole((134, 200))
    expected = farcut.segment(image, method="wgks", mask=mask)
    np.testing.assert_array_equal(expected > 0, mask)
    for filling in (np.nan, np.inf, 1e30):
        labels = farcut.segment(
            np.where(mask[..., None], image * 16.0 - 900, filling), method="wgks", mask=mask
        )
        assert np.mean(labels != expected) < 0.002


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 50, 3), (20, 30), (20, 30, 3)])
@pytest.mark.parametrize("method", [WGKS(), WGKS(features="channels")])
def test_constant_images(shape, method):
    labels = farcut.segment(np.full(shape, 7), method=method, regions=True)
    assert labels.min() == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WGKS(sigma=[]), "one sigma"),
        (lambda: WGKS(sigma=0), "sigma"),
        (lambda: WGKS(variance=2), "variance"),
        (lambda: farcut.fit(np.eye(9), method=WGKS(features="HSV")), "channel-1.* 'HSV'"),
        (lambda: farcut.fit([np.eye(9)] * 2, method=WGKS(features="row")), "share no position"),
        (lambda: farcut.problem(np.eye(9), method="wgks"), "full-range"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FarcutError, match=message):
        call()


def test_the_command_prints_what_was_chosen(run):
    code, out, _ = run(
        "segment x.png --method wgks --regions --sigma 0.3 --sigma 0.6 --features RGB,row -o y.png"
    )
    assert code == 0
    assert all(
        words in out for words in ("classes: ", "weights: R 0.", "row 0.", "sigma: 0.", "0.3: 0.", "0.6: 0.")
    )
    expected = farcut.segment(
        paint(shapes()), method=WGKS(features=["RGB", "row"], sigma=[0.3, 0.6]), regions=True
    )
    np.testing.assert_array_equal(farcut.read_labels("y.png"), expected)
    assert run("segment x.png --method wgks --alpha 3")[2] == [
        "farcut: error: the method wgks has no setting alpha, which is for "
        "paper-texture, paper-natural, paper-large"
    ]


def test_bsds_at_the_papers_size(data):
    photos = map(cases.thumbnail, cases.bsds(data))
    total = pooled([score(farcut.segment(p.image, method="wgks", regions=True), p.truths) for p in photos])
    assert total.pri >= 0.742
    assert total.voi <= 2.8
    assert total.covering >= 0.4


@pytest.mark.parametrize("channels", [np.s_[:], np.s_[:2], np.s_[1]])
def test_remembered_colours_get_the_class_that_they_would_be_given(channels):
    image = skimage.data.coffee()[::3, ::3, channels]
    models = [farcut.fit([image, image], k, method="wgks") for k in (3, 6)]
    for model in *models, *models:
        for part in image[:50], image:
            np.testing.assert_array_equal(model.predict(part), model.predict(part.astype(np.float32)))
