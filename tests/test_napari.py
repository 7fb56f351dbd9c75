"""The widget, in a real napari window. Without a screen, run the tests under xvfb-run."""

import os
import sys
import threading
import time

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import skimage.data

import farcut
from farcut.cli.demo import mosaic
from farcut.io.palette import LABEL_COLOURS
from farcut.methods.auto.feature_bank import FeatureBank
from scenes import hole, moving_disc, paint, phases, shapes

pytestmark = [
    pytest.mark.skipif(sys.platform == "linux" and "DISPLAY" not in os.environ, reason="needs a screen"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),  # within napari
]


@pytest.fixture
def viewer(tmp_path, monkeypatch):
    for name in "XDG_CONFIG_HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path))
    import napari

    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def widget(viewer):
    _, widget = viewer.window.add_plugin_dock_widget("farcut", "Segment")
    yield widget
    widget._session = None
    settle(widget)


def wait(condition):
    from qtpy.QtWidgets import QApplication

    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.005)


def settle(widget):
    wait(lambda: not widget._worker)


def segment(widget, **values):
    for name, value in values.items():
        getattr(widget, name).value = value
    widget.run.native.click()
    wait(lambda: not widget.stop.enabled)


def choose_file(monkeypatch, path):
    monkeypatch.setattr("magicgui.widgets.show_file_dialog", lambda *_: path and str(path))


def test_labels_lie_on_the_image_and_show_on_the_screen(viewer, widget, tmp_path):
    pixels, truth = mosaic()
    image = viewer.add_image(pixels, name="mosaic", scale=(0.5, 0.5), translate=(10, 20), rotate=90, units="um")
    segment(widget, k=3)
    labels = viewer.layers["mosaic classes"]
    assert np.array_equal(labels.data, farcut.segment(pixels, 3)) and "classes: 3" in widget.status.value
    assert np.allclose(labels.extent.world, image.extent.world) and labels.units == image.units
    assert np.allclose(labels.data_to_world((7, 300)), image.data_to_world((7, 300)))
    labels.opacity = 1
    screen = viewer.screenshot(flash=False)[..., :3]
    areas = np.array(
        [(np.abs(screen - colour.astype(int)).max(axis=-1) < 3).sum() for colour in LABEL_COLOURS[1:4]]
    )
    assert areas.sum() > 10_000 and np.allclose(
        areas / areas.sum(), np.bincount(truth.ravel()) / truth.size, atol=0.04
    )


def test_changing_k_reuses_the_fit_and_its_neighbours_are_ready(viewer, widget, monkeypatch):
    pixels, studies, study = skimage.data.coffee()[::2, ::2], [], FeatureBank.of
    expected = {k: farcut.segment(pixels, k) for k in (4, 9)}
    monkeypatch.setattr(
        FeatureBank, "of", lambda *call: studies.append(threading.current_thread()) or study(*call)
    )
    viewer.add_image(pixels)
    segment(widget, k=3)
    settle(widget)
    widget.k.value = 4
    assert np.array_equal(viewer.layers[-1].data, expected[4])  # with no wait
    for k in 7, 8, 9:
        widget.k.value = k
    wait(lambda: not widget.stop.enabled)
    assert np.array_equal(viewer.layers[-1].data, expected[9]) and len(viewer.layers) == 2
    assert len(studies) == 1 and studies[0] is not threading.main_thread()


def test_a_painted_mask_counts_and_painted_labels_are_kept(viewer, widget):
    viewer.add_image(paint(shapes()))
    mask = viewer.add_labels(hole((96, 128)).astype(np.uint8))
    segment(widget, k=3, mask=mask, method="paper-large")
    first = viewer.layers[-1]
    assert np.array_equal(first.data > 0, mask.data > 0) and not widget.scale.enabled
    first.paint((90, 100), 7)
    mask.paint((60, 20), 0)
    widget.k.value = 2
    wait(lambda: not widget.stop.enabled)
    assert first.data[90, 100] == 7 and viewer.layers[-1] is not first
    second = viewer.layers[-1]
    assert np.array_equal(second.data > 0, mask.data > 0)
    segment(widget, mask=second)
    assert viewer.layers[-1] is not second


def test_a_model_is_saved_and_loaded(viewer, widget, monkeypatch, tmp_path):
    viewer.add_image(paint(shapes()))
    segment(widget, scale=3)
    choose_file(monkeypatch, tmp_path / "é.farcut")
    widget.save.native.click()
    model = farcut.load(tmp_path / "é.farcut")
    assert (model.n_classes, model.scale) == (3, 3)
    widget.image.value = viewer.add_image(frames := paint(moving_disc(5, 9)), rgb=True)
    widget.load.native.click()
    wait(lambda: not widget.stop.enabled)
    assert np.array_equal(viewer.layers[-1].data, model.predict(farcut.Video(frames))) and not widget.k.enabled
    PIL.Image.new("L", (2, 2)).save(tmp_path / "x.png")
    choose_file(monkeypatch, tmp_path / "x.png")
    widget.load.native.click()
    assert "not a farcut model" in widget.status.value


def test_volumes_alpha_and_pyramids(viewer, widget, monkeypatch):
    volume = paint(phases(0, (8, 60, 4), 2))[..., 1]
    segment(widget, k=2, image=viewer.add_image(volume, rgb=False, scale=(3, 1, 1)))
    assert np.array_equal(
        viewer.layers[-1].data, farcut.segment(volume, 2, channel_axis=None, spacing=(3, 1, 1))
    )
    pixels = np.dstack([paint(shapes()), hole((96, 128)) * np.uint8(255)])
    monkeypatch.setattr("farcut.napari.layers.LARGE_PIXELS", 96 * 128)
    pyramid = [da.from_array(level) for level in (pixels.repeat(2, 0).repeat(2, 1), pixels, pixels[::2, ::2])]
    image = viewer.add_image(
        pyramid, rgb=True, scale=(2, 2), translate=(5, 7), rotate=30, affine=np.diag([1, 3, 1])
    )
    segment(widget, image=image)
    labels = viewer.layers[-1]
    assert np.allclose(labels.data_to_world((10, 20)), image.data_to_world((20.5, 40.5)))
    assert np.array_equal(labels.data > 0, hole((96, 128))) and tuple(labels.scale) == (4, 4)
    assert "level 1" in widget.status.value


def test_errors_are_shown_and_work_can_be_stopped(viewer, widget):
    segment(widget)
    assert widget.status.value == "open an image first"
    viewer.add_image(paint(shapes()))
    segment(widget, method="paper-large")
    assert "number of classes" in widget.status.value
    segment(widget, k=3, mask=viewer.add_labels(np.ones((5, 5), np.uint8)))
    assert "the mask has shape (5, 5)" in widget.status.value
    widget.mask.value = None
    widget.run.native.click()
    assert widget.stop.enabled and widget.progress.max == 0
    widget.stop.native.click()
    settle(widget)
    assert widget.status.value == "stopped" and len(viewer.layers) == 2
    segment(widget)
    assert len(viewer.layers) == 3
