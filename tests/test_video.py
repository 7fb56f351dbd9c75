"""Videos in Python: stable classes, streaming, and smoothing over time."""

import itertools
import weakref
from collections import Counter

import numpy as np
import pytest

import farcut
from farcut import FarcutError, Video
from farcut.kernels.labels import majority
from farcut.metrics import error
from scenes import flicker, hole, moving_disc, paint, phases, weave

METHODS = ["auto", "paper-large", "wgks"]


@pytest.mark.parametrize("method", METHODS)
def test_a_class_keeps_its_number_and_may_come_late(method):
    truth = moving_disc(200, 3, shape=(64, 80))
    truth[:150] = np.where(np.arange(64)[:, None] < 32, 1, 2)
    video = Video(paint(truth))
    model = farcut.fit(video, 3, method=method)
    labels = model.predict(video)
    assert labels.shape == truth.shape and (labels != truth).mean(axis=(1, 2)).max() < 0.04
    assert np.array_equal(labels[170], model.predict(paint(truth)[170]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_smoothing_halves_the_flicker_of_a_still_scene(method, seed):
    truth = np.stack([phases(0, (96, 128))] * 24)
    video = Video(paint(truth, 45, seed))
    model = farcut.fit(video, 3, method=method, rng=seed)
    plain, smooth = model.predict(video), model.predict(video, smooth=5)
    assert 0 < flicker(smooth) < flicker(plain) / 2
    # The errors of paper-large lie along borders and are the same in every frame, so no vote removes them.
    assert error(smooth, truth) < error(plain, truth) + (0.001 if method == "paper-large" else 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("speed", "noise"), [(1, 30), (6, 30), (30, 30), (30, 0)])
def test_smoothing_keeps_a_moving_object(method, speed, noise):
    truth = moving_disc(20, speed)
    video = Video(paint(truth, noise))
    model = farcut.fit(video, 3, method=method)
    plain, smooth = model.predict(video), model.predict(video, smooth=5)
    assert error(smooth, truth) < error(plain, truth) + 0.002
    assert np.mean(smooth[truth == 3] == 3) > np.mean(plain[truth == 3] == 3) - 0.02 > 0.8


def test_smoothing_keeps_a_panning_scene_and_a_moving_texture():
    panning = np.array([phases(0, (96, 300), 3)[:, x : x + 128] for x in range(0, 120, 6)])
    textured = np.minimum(moving_disc(12, 25, 30, (128, 200)), 3) // 3 + 1
    woven = np.array([weave(each, seed=seed) for seed, each in enumerate(textured)])
    for truth, frames in (panning, paint(panning, 20)), (textured, woven):
        model = farcut.fit(video := Video(frames), truth.max())
        assert error(model.predict(video, smooth=5), truth) < error(model.predict(video), truth) + 0.01 < 0.15


@pytest.mark.parametrize("seed", range(5))
def test_the_majority_is_that_of_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    labels, voters = (
        rng.integers(4, size=(5, 7, 9), dtype=np.uint8),
        rng.integers(2, size=(5, 4, 9), dtype=np.uint8),
    )
    voters[seed] = 1
    majority(labels, seed, voters, 2, found := np.empty((7, 9), np.uint8))
    for row, x in np.ndindex(7, 9):
        votes = np.roll(labels[:, row, x] * voters[:, row // 2, x], -seed)
        assert found[row, x] == (Counter(votes[votes > 0]).most_common(1)[0][0] if votes[0] else 0)


def test_excluded_pixels_stay_excluded_and_a_left_out_class_votes():
    frames, mask = paint(np.stack([phases(0, (61, 83))] * 9), 45).astype(np.float32), hole((61, 83))
    frames[4, 40:50], frames[6], frames[:, ~mask] = np.nan, np.nan, 1e38
    model = farcut.fit(video := Video(frames), 3, method="wgks", mask=mask)
    labels = model.predict(video, smooth=5, mask=mask)
    assert np.array_equal(labels > 0, mask & np.isfinite(frames).all(axis=-1))
    without = model.with_classes(exclude=1).predict(video, smooth=5, mask=mask)
    assert np.array_equal(without, np.maximum(labels, 1) - 1)


@pytest.mark.parametrize("smooth", [1, 5])
def test_an_endless_source_streams_in_bounded_memory(smooth):
    first, made = paint(moving_disc(1, 0)[0]), []

    def camera():
        while True:
            made.append(weakref.ref(frame := first.copy()))
            yield frame

    for count, (frame, _) in enumerate(
        itertools.islice(farcut.fit(first, 3).stream(camera(), smooth=smooth), 20)
    ):
        assert frame is made[count]() and len(made) == count + 1 + smooth // 2
    assert sum(each() is not None for each in made) <= smooth + 1


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_video_may_be_shorter_than_the_smoothing(length):
    truth, calls = moving_disc(length, 2), []
    labels = farcut.segment(
        Video(paint(truth)), 3, smooth=7, min_size=9, progress=lambda *call: calls.append(call)
    )
    assert np.mean(labels != truth) < 0.02 and calls[-1] == (length, length)


def test_bad_input_is_named():
    frames = paint(moving_disc(3, 2))
    model, video = farcut.fit(frames[0], 3, method="wgks"), Video(frames)
    for call, message in [
        (lambda: Video([]), "no frame"),
        (lambda: Video(frames, rate=0), "frame rate"),
        (lambda: model.predict(video, smooth=4), "odd"),
        (lambda: model.stream(video, smooth=33), "from 1 to 31"),
        (lambda: model.predict(frames[0], smooth=3), "for a video"),
        (lambda: model.predict(video, regions=True), "regions"),
        (lambda: model.confidence(video), "not a video"),
        (lambda: model.predict(Video([frames[0], frames[1, :50]])), r"frame 1 has shape \(50, 160\)"),
    ]:
        with pytest.raises(FarcutError, match=message):
            call()
