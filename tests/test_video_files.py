"""Videos as files: what is read, and what the command writes."""

import os
import shutil
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr

import farcut
from farcut import FarcutError
from scenes import flicker, moving_disc, paint

TRUTH = moving_disc(12, 9)


def encode(
    path, frames=None, codec="libx264", form="yuv420p", source="rgb24", stamps=None, turn=0, box=None, **options
):
    frames = paint(TRUTH, 6) if frames is None else frames
    with av.open(str(Path(path).absolute()), "w", options=box or {}) as container:
        stream = container.add_stream(codec, 25, options, bit_rate=4_000_000)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frames.shape[1:3], form
        if turn:
            stream.set_display_rotation(turn)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), source)
            frame.pts, frame.time_base = stamps[number] if stamps else number, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def wrong(path, truth=TRUTH):
    labels = farcut.read_labels(path)
    assert labels.shape == truth.shape
    return np.mean(labels != truth)


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("clip.mp4", "libx264", "yuv420p"),
        ("=é a:b.MOV", "libx264", "yuv420p10le"),
        ("clip.avi", "mjpeg", "yuvj420p"),
        ("clip.avi", "mpeg4", "yuv420p"),
        ("clip.mkv", "ffv1", "bgr0"),
        ("clip.webm", "libvpx-vp9", "yuv420p"),
        ("clip.mpg", "mpeg2video", "yuv420p"),
        ("clip.mts", "libx264", "yuv420p"),
    ],
)
def test_a_video_gives_labels_an_overlay_and_areas(run, table, name, codec, form):
    code, out, errors = run(f"segment '{encode(name, codec=codec, form=form)}' -k 3 -o out")
    assert (code, errors) == (0, []) and "12 frames at 25 a second, 160×96, 3 channels" in out
    stem = Path(name).stem
    assert wrong(f"out/{stem}_labels.tif") < 0.02 and Path(f"out/{stem}_legend.svg").exists()
    with tifffile.TiffFile(f"out/{stem}_labels.tif") as file:
        assert file.series[0].axes == "TYX" and 'TimeIncrement="0.04"' in file.ome_metadata
        labels = file.asarray()
    rows = table("out/classes.csv")
    assert [(int(r["frame"]), int(r["class"]), int(r["pixels"])) for r in rows] == [
        (t, c, np.sum(labels[t] == c)) for t in range(12) for c in (1, 2, 3)
    ]
    assert [float(row["seconds"]) for row in rows[::3]] == pytest.approx(np.arange(12) / 25)
    shown = farcut.read_video(f"out/{stem}_overlay.mp4")
    assert (len(shown), shown.rate) == (12, 25)
    tinted = (11 * np.array([30, 40, 150]) + 5 * np.array([0, 114, 178])) / 16
    assert np.abs(next(iter(shown)).pixels[:20].mean(axis=(0, 1)) - tinted).max() < (20 if "10" in form else 5)


def test_depth_odd_sides_turns_and_uneven_times(run, table):
    truth = TRUTH[:, :95, :159]
    deep = (4000 + 40 * truth + np.random.default_rng(0).normal(0, 4, truth.shape)).astype(np.uint16)
    encode("deep.mkv", deep, "ffv1", "gray16le", "gray16le")
    assert np.array_equal([frame.pixels for frame in farcut.read_video("deep.mkv")], deep)
    assert run("segment deep.mkv -k 3 -o out")[0] == 0 and wrong("out/deep_labels.tif", truth) < 0.02
    assert next(iter(farcut.read_video("out/deep_overlay.mp4"))).shape == (96, 160)
    stamps = [0, 1, 2, 5, 6, 10, 11, 12, 20, 21, 22, 23]
    encode("phone.mp4", turn=-90, stamps=stamps)
    assert run("segment phone.mp4 -k 3 -o new")[0] == 0
    assert wrong("new/phone_labels.tif", np.rot90(TRUTH, -1, (1, 2))) < 0.02
    times = pytest.approx(np.divide(stamps, 25))
    assert [float(row["seconds"]) for row in table("new/classes.csv")[::3]] == times
    assert [frame.time for frame in farcut.read_video("new/phone_overlay.mp4")] == times
    assert [frame.time for frame in farcut.read_video("phone.mp4", rate=2)][:4] == [0, 0.5, 1, 1.5]


@pytest.mark.parametrize("options", [{"g": "250"}, {"g": "3"}, {"g": "4", "x264-params": "open-gop=1"}])
def test_the_sample_spans_a_long_video(tmp_path, options):
    frames = np.broadcast_to(np.linspace(0, 255, 600).astype(np.uint8)[:, None, None, None], (600, 16, 16, 3))
    sample = farcut.read_video(encode(tmp_path / "long.mp4", frames, **options)).sample()
    assert [frame.pixels.mean() for frame in sample] == pytest.approx(np.linspace(0, 255, 64), abs=5)


def test_an_animated_gif_is_a_video_and_oblong_pixels_stay_so(run):
    first, *rest = map(PIL.Image.fromarray, paint(TRUTH, 0))
    first.save("a.gif", save_all=True, append_images=rest, duration=100)
    assert run("segment a.gif -k 3 --spacing 4x3 -o out")[0] == 0 and wrong("out/a_labels.tif") == 0
    assert next(iter(farcut.read_video("out/a_overlay.mp4"))).spacing == (1, 4 / 3)


def test_frames_in_a_folder_go_by_their_numbers(run, table):
    Path("take").mkdir()
    for number, frame in enumerate(paint(TRUTH), 1):
        PIL.Image.fromarray(frame).save(f"take/f{number}.png")
    for _ in range(2):  # the second run finds the results of the first among the frames
        assert run("segment take --frames -k 3 -o take")[0] == 0 and wrong("take/take_labels.tif") < 0.02
    assert {row["seconds"] for row in table("take/classes.csv")} == {""}
    files = " ".join(sorted(map(str, Path("take").glob("f*.png"))))
    assert run(f"segment {files} --frames --fps 0.5 --spacing 2um -k 3 -o out")[0] == 0
    last = table("out/classes.csv")[-1]
    assert (Path(last["image"]).name, last["seconds"]) == ("f12.png", "22")
    assert float(last["area"]) == 4 * int(last["pixels"]) and wrong("out/take_labels.tif") < 0.02
    assert "is an input" in run("segment take --frames -k 3 -o take/f3.png")[2][0]
    PIL.Image.fromarray(paint(TRUTH)[0, :50]).save("take/f7.png")
    code, _, errors = run("segment take --frames -k 3 -o bad")
    assert code == 1 and "frame 6 has shape (50, 160)" in errors[0] and not list(Path("bad").iterdir())


def test_stacks_with_a_time_axis(run, table):
    grey = paint(TRUTH)[..., 1]
    about = {"axes": "TYX", "finterval": 2, "tunit": "min", "unit": "um"}
    tifffile.imwrite("ij.tif", grey, imagej=True, resolution=(4, 4), metadata=about)
    about = {"axes": "TCYX", "TimeIncrement": 120, "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    tifffile.imwrite("o.ome.tif", np.moveaxis(paint(TRUTH), -1, 1), photometric="minisblack", metadata=about)
    tifffile.imwrite("plain.tif", paint(TRUTH), metadata=None)
    zarr.save_array("z.zarr", paint(TRUTH))
    for name, options in (
        ("ij.tif", ""),
        ("o.ome.tif", ""),
        ("plain.tif", "--frames"),
        ("z.zarr", "--axes TYXC"),
    ):
        assert run(f"segment {name} {options} -k 3 -o out")[0] == 0
        assert wrong(labels := f"out/{name.split('.')[0]}_labels.tif") < 0.04
        if not options:
            second = [row for row in table("out/classes.csv") if row["image"] == name][3]
            assert (second["seconds"], second["unit"]) == ("120", "um^2")
            assert next(iter(farcut.read_video(labels))).spacing == (0.25, 0.25)
    with pytest.raises(FarcutError, match="read_video"):
        farcut.read("ij.tif")
    assert farcut.read("ij.tif", axes="ZYX").shape == grey.shape


def test_fit_predict_masks_and_smoothing(run):
    encode("still.mkv", paint(np.stack([TRUTH[3]] * 12), 60), "ffv1", "bgr0")
    assert run("fit still.mkv -k 3 --method wgks --banner 6 -o m")[0] == 0
    for name, options in ("plain", ""), ("smooth", "--smooth 5"), ("tidy", "--min-size 20"):
        assert run(f"predict m still.mkv {options} -o {name}.tif")[0] == 0
    plain, smooth, tidy = (tifffile.imread(f"{name}.tif") for name in ("plain", "smooth", "tidy"))
    model, video, mask = farcut.load("m"), farcut.read_video("still.mkv"), np.indices((96, 160))[0] < 90
    np.testing.assert_array_equal(smooth, model.predict(video, mask=mask, smooth=5))
    np.testing.assert_array_equal(tidy, model.predict(video, mask=mask, min_size=20))
    assert max(flicker(smooth), flicker(tidy)) < flicker(plain)
    assert smooth[:, :-6].all() and not smooth[:, -6:].any()
    assert run("predict m still.mkv -o shown.mp4")[0] == 0 and len(farcut.read_video("shown.mp4")) == 12
    assert not Path("classes.csv").exists()


def test_broken_videos_are_named_and_the_rest_finish(run, table):
    Path("in").mkdir()
    encode("in/good.mp4", box={"movflags": "faststart"})
    shutil.copy("x.png", "in/still.png")
    Path("in/empty.mp4").touch()
    Path("in/text.avi").write_text("not a video")
    Path("in/list.mov").write_text("ffconcat version 1.0\nfile good.mp4\n")
    for suffix, options in {"mp4": {"box": {"movflags": "faststart"}}, "mkv": {}, "avi": {}}.items():
        os.truncate(path := encode(f"in/cut.{suffix}", **options), Path(path).stat().st_size * 2 // 3)
    Path("gappy").mkdir()
    for name in "ac":
        shutil.copy("x.png", f"gappy/{name}.png")
    Path("gappy/b.png").touch()
    code, _, errors = run("segment gappy in/good.mp4 --fps 5 -k 3 -o both")
    assert code == 1 and "b.png: the file is empty" in errors[0] and Path("both/good_labels.tif").exists()
    code, _, errors = run("segment in -k 3 -o out")
    named = sorted(line.split(": ")[2][3:] for line in errors)
    assert code == 1 and named == ["cut.avi", "cut.mkv", "cut.mp4", "empty.mp4", "list.mov", "text.avi"]
    assert {Path(row["image"]).name for row in table("out/classes.csv")} == {"good.mp4", "still.png"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clip.mp4 -o clip.mp4", "is an input"),
        ("clip.mp4 -o a.png", "use .tif"),
        ("clip.mp4 -o a.avi", ".mp4"),
        ("clip.mp4 --regions", "no --regions"),
        ("clip.mp4 -k 2..3", "one k"),
        ("clip.mp4 --smooth 2", "odd"),
        ("clip.mp4 --fps 0", "frame rate"),
        ("clip.mp4 -k 2 --method paper-large --exact", "whole-image"),
        ("x.png --smooth 3", "--frames"),
        ("x.png -o a.mp4", "lossless"),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_fit(run, line, message):
    encode("clip.mp4")
    code, out, errors = run(f"segment {line}")
    assert code == 1 and message in errors[0] and "classes" not in out


def test_without_pyav_frames_still_give_a_stack(run, monkeypatch):
    encode("clip.mp4")
    tifffile.imwrite("t.tif", paint(TRUTH), metadata={"axes": "TYXS"})
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "farcut.io.movies", raising=False)
    for name in "clip.mp4", "t.tif":
        assert '"video" extra' in run(f"segment {name}")[2][0]
    assert run("segment t.tif -k 3 -o labels.tif")[0] == 0 and wrong("labels.tif") < 0.02
