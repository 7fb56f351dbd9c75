"""Dask arrays, and a real cluster."""

import os
import socket
import subprocess
import sys
from functools import cache

import dask
import dask.array as da
import numpy as np
import pytest
import skimage.data
import tifffile
from distributed import Client, LocalCluster, WorkerPlugin

import farcut
from farcut.cli.demo import mosaic
from farcut.regions import passes
from farcut.stages import classifier
from scenes import hole, micrograph, paint, phases, shapes

PHOTO = skimage.data.coffee()
VOLUME = paint(np.stack([np.roll(shapes(64, 80), z, axis=1) for z in range(40)]), 40)
CASES = {
    "colour": (PHOTO, {"n_classes": 4}),
    "texture": (mosaic()[0], {"n_classes": 3}),
    "scene": (PHOTO, {}),
    "lighting": (
        micrograph(phases(0, (400, 300)), 0),
        {"n_classes": 3, "flatten": True, "match_brightness": True},
    ),
    "paper-large": (PHOTO, {"n_classes": 5, "method": "paper-large"}),
    "paper-texture": (mosaic()[0], {"n_classes": 3, "method": "paper-texture"}),
    "wgks": (PHOTO, {"method": "wgks"}),
}


@cache
def fitted(name):
    image, options = CASES[name]
    return farcut.fit(image, mask=hole(image.shape[:2]), **options)


@pytest.mark.parametrize("chunks", [(97, 130), (256, 31)])
@pytest.mark.parametrize("name", CASES)
def test_chunks_change_no_label(name, chunks, monkeypatch):
    monkeypatch.setattr(passes, "_STRIP", 2**15)
    image, model = CASES[name][0], fitted(name)
    mask, array = hole(image.shape[:2]), da.from_array(image, (*chunks, 2)[: image.ndim])
    classes, regions = (model.predict(array, mask=mask, regions=each) for each in (False, True))
    assert classes.chunks == regions.chunks == array.chunks[:2]
    classes, regions = dask.compute(classes, regions)
    expected = model.predict(image, mask=mask)
    assert np.mean(classes != expected) <= 1e-4
    if np.array_equal(classes, expected):
        np.testing.assert_array_equal(regions, model.predict(image, mask=mask, regions=True))
    else:
        assert farcut.metrics.error(regions, model.predict(image, mask=mask, regions=True)) < 0.002


def test_predict_computes_nothing():
    def refuse(*_, **__):
        raise AssertionError("computed")

    array = da.from_array(PHOTO, (200, 200, 3))
    with dask.config.set(scheduler=refuse):
        results = [fitted("colour").confidence(array), fitted("colour").predict(array, min_size=9)]
        results += [
            fitted(name).predict(array, mask=array[..., 0] > 9, regions=True) for name in ("scene", "wgks")
        ]
    assert [each.dtype for each in results] == [np.float32, np.uint8, np.uint32, np.uint32]
    np.testing.assert_allclose(results[0], fitted("colour").confidence(PHOTO), atol=0.02)
    np.testing.assert_array_equal(results[1], fitted("colour").predict(PHOTO, min_size=9))


@pytest.mark.parametrize("image", [PHOTO, np.tile(PHOTO, (3, 3, 1))], ids=["whole", "sampled"])
def test_fit_gives_the_same_model(image):
    model = farcut.fit(da.from_array(image, (333, 500, 1)), 4)
    np.testing.assert_array_equal(model.predict(PHOTO), farcut.fit(image, 4).predict(PHOTO))


def test_a_masked_volume_with_its_channels_first():
    volume = np.ma.masked_array(VOLUME, np.broadcast_to(~hole(VOLUME.shape[:3])[..., None], VOLUME.shape))
    options = {"channel_axis": 0, "spacing": (2, 1, 1), "regions": True}
    lazy = farcut.segment(
        da.from_array(np.moveaxis(volume, -1, 0), (1, 13, 30, 45), asarray=False), 3, **options
    )
    np.testing.assert_array_equal(lazy, farcut.segment(np.moveaxis(volume, -1, 0), 3, **options))
    assert not lazy[~hole(VOLUME.shape[:3])[:, 0, 0], 0, 0].any()


def test_lazy_regions_can_be_measured():
    array = da.from_array(PHOTO, (200, 200, 3))
    ours, theirs = (farcut.measure(each, fitted("scene").regions(each)) for each in (array, PHOTO))
    assert ours == theirs
    np.testing.assert_array_equal(farcut.tissue_mask(array).compute(), farcut.tissue_mask(PHOTO))


class Dies(WorkerPlugin):
    """The first worker to begin its third task is killed."""

    def __init__(self, marker):
        self.marker, self.begun = marker, 0

    def transition(self, key, start, finish, **_):
        self.begun += finish == "executing"
        if self.begun == 3 and not self.marker.exists():
            self.marker.touch(exist_ok=False)
            os.kill(os.getpid(), 9)


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("interface", ["python", "command"])
def test_a_cluster_gives_the_same_labels(cluster, run, tmp_path, monkeypatch, interface, killed):
    monkeypatch.setattr(classifier, "_TILE_PIXELS", 2**14)
    cluster.wait_for_workers(2, timeout=60)
    cluster.register_plugin(Dies(tmp_path / "killed" if killed else tmp_path), name="dies")
    model = fitted("colour")
    if interface == "python":
        labels = cluster.compute(model.predict(da.from_array(PHOTO, (100, 150, 3)), regions=True)).result()
    else:
        model.save("m")
        tifffile.imwrite("x.tif", PHOTO)
        assert run(f"predict m x.tif --regions -o y.tif --scheduler {cluster.scheduler.address}")[0] == 0
        labels = farcut.read_labels("y.tif")
    np.testing.assert_array_equal(labels, model.predict(PHOTO, regions=True))
    assert (tmp_path / "killed").exists() == killed


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_scheduler_that_is_not_there(run, monkeypatch):
    monkeypatch.setattr("farcut.cli.cluster._PATIENCE", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        code, _, (error,) = run(f"segment x.png --scheduler 127.0.0.1:{ours.getsockname()[1]}")
    assert (code, "cannot reach" in error) == (1, True)


def test_without_an_address_the_command_needs_no_dask(run):
    code = (
        "import sys; sys.modules['dask'] = sys.modules['zarr'] = None; import farcut.cli, farcut.io.chunks;"
        "farcut.io.chunks.LARGE_PIXELS = 0; farcut.cli.main()"
    )
    tifffile.imwrite("x.tif", paint(shapes()), tile=(32, 32))
    command = [sys.executable, "-c", code, "segment", "x.tif", "--regions"]
    subprocess.run(command, check=True)
    refused = subprocess.run([*command, "--scheduler", "127.0.0.1:0"], capture_output=True, text=True)
    assert '"dask" extra' in refused.stderr


def test_tls_without_certificates_gets_one_line(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code, _, (error,) = run(f"segment x.png --scheduler tls://127.0.0.1:{server.getsockname()[1]}")
    assert (code, "certificates" in error) == (1, True)
