"""Video files, through PyAV."""

import bisect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from farcut.errors import FarcutError
from farcut.images.image import Image
from farcut.images.video import Video, spread
from farcut.io.drafts import replacing
from farcut.io.palette import Colours
from farcut.io.reading import interpreted, naming
from farcut.io.stored import Selection, Stored, check_declared_size, check_single
from farcut.io.truncation import is_cut_short

_TICKS = 90_000  # in a second
_USUAL_RATE = 10
_PLAYABLE_RATES = 1, 240
_BARE_STREAMS = "mpegts", "mpeg"  # they declare no length
_REORDERED = 4  # frames that may be shown after the last one that is stored


class Movie(Video):
    """A video file. Its frames are counted undecoded: one that starts between key frames gives a few less."""

    def __init__(self, path: Path, rate: float | None, selection: Selection) -> None:
        self._path, self._bands, self._given_rate = path, selection.bands, rate
        with self._opened() as (container, stream):
            check_declared_size(shape := (stream.cctx.height, stream.cctx.width), 3)
            check_single(selection, shape)
            packets = [(p.is_keyframe, p.is_discard, p.is_corrupt) for p in container.demux(stream) if p.size]
            is_cut_mp4 = any(entry.pos + entry.size > container.size for entry in stream.index_entries[-1:])
            self._keys = [i for i, (is_key, hidden, _) in enumerate(packets) if is_key and not hidden]
            kind = container.format.name
            is_damaged = is_cut_mp4 or is_cut_short(path, kind) or any(corrupt for *_, corrupt in packets)
            if is_damaged or (kind in _BARE_STREAMS and self._ends_in_a_frame()):
                raise FarcutError("it is cut short or damaged")
            aspect = float(stream.sample_aspect_ratio or 1)
            self._spacing = None if aspect == 1 else (1, aspect)
            rate = stream.guessed_rate if rate is None else rate
            super().__init__(range(sum(not hidden for _, hidden, _ in packets)), rate and float(rate))

    def __iter__(self) -> Iterator[Image]:
        with self._opened() as (container, stream):
            stream.cctx.thread_type, count, start = "AUTO", 0, None
            for count, frame in enumerate(container.decode(stream), 1):
                start = frame.time if count == 1 else start
                is_stamped = not self._given_rate and start is not None and frame.time is not None
                time = frame.time - start if is_stamped else self.rate and (count - 1) / self.rate
                yield replace(self._image(frame), time=time)
            if not count:
                raise FarcutError("no frame of it can be decoded")

    def _some(self, count: int) -> Sequence[Image]:
        """Take key frames if there are enough, since they decode by themselves."""
        with self._opened() as (container, stream):
            wanted = set(spread(count, len(self)))
            if len(self._keys) < 2 * count:
                stream.cctx.thread_type = "AUTO"
                return [self._image(f) for i, f in enumerate(container.decode(stream)) if i in wanted]
            wanted = {self._keys[max(bisect.bisect(self._keys, index) - 1, 0)] for index in wanted}
            images = []
            for index, packet in enumerate(p for p in container.demux(stream) if p.size):
                if index in wanted:
                    images += [self._image(frame) for frame in (*stream.decode(packet), *stream.decode())]
                    stream.cctx.flush_buffers()
            return images

    def _ends_in_a_frame(self) -> bool:
        """Whether one of the last frames lacks a part."""
        with self._opened() as (container, stream):
            packets = islice((p for p in container.demux(stream) if p.size), max(self._keys, default=0), None)
            frames = (frame for packet in chain(packets, [None]) for frame in stream.decode(packet))
            return any(deque((frame.is_corrupt for frame in frames), _REORDERED))

    def _image(self, frame: av.VideoFrame) -> Image:
        parts = frame.format.components
        is_grey, is_deep = len(parts) <= 2 and not frame.format.has_palette, parts[0].bits > 8
        form = ("gray16le" if is_deep else "gray") if is_grey else ("rgb48le" if is_deep else "rgb24")
        matrix = frame.side_data.get("DISPLAYMATRIX")
        orientation = _orientation(np.frombuffer(bytes(matrix), np.int32)) if matrix else 1
        samples = np.atleast_3d(frame.to_ndarray(format=form))
        stored = Stored(samples, orientation=orientation, spacing=self._spacing)
        return interpreted(stored, self._path, self._bands)

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, Any]]:
        # With no protocol allowed, a playlist under a video's name cannot reach other files or hosts.
        with (
            naming(self._path),
            self._path.open("rb") as file,
            av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container,
        ):
            if not (stream := container.streams.best("video")):
                raise FarcutError("it holds no video")
            yield container, stream


def _orientation(matrix: NDArray[np.int32]) -> int:
    """EXIF's number for a display matrix, which shows the pixel (x, y) at (a x + c y, b x + d y)."""
    a, b, _, c, d = matrix[:5].tolist()
    if abs(a) >= abs(b):
        return {(False, False): 1, (True, False): 2, (True, True): 3, (False, True): 4}[a < 0, d < 0]
    return {(False, False): 5, (True, False): 6, (True, True): 7, (False, True): 8}[c < 0, b < 0]


@contextmanager
def movie_writer(
    path: Path, rate: float | None, spacing: Sequence[float] | None
) -> Iterator[Callable[[Colours, float | None], None]]:
    """Give the function that adds an RGB picture at a time in seconds, to an H.264 file.

    A time-lapse, or a high-speed recording, plays at 10 frames a second.
    """
    in_real_time = rate is not None and _PLAYABLE_RATES[0] <= rate <= _PLAYABLE_RATES[1]
    pace = Fraction(rate if rate and in_real_time else _USUAL_RATE).limit_denominator(1001)
    with replacing(path) as draft, ExitStack() as stack:
        stack.enter_context(_encoding(path))
        container = stack.enter_context(av.open(stack.enter_context(draft.open("wb")), "w", "mp4"))
        stream: Any = container.add_stream("libx264", pace, {"preset": "ultrafast", "crf": "21"})
        stream.cctx.time_base, stream.cctx.thread_type = Fraction(1, _TICKS), "AUTO"
        stream.cctx.colorspace = 6  # BT.601, by which RGB is converted
        if spacing:
            stream.cctx.sample_aspect_ratio = Fraction(spacing[1] / spacing[0]).limit_denominator(1000)
        count, tick = 0, -1

        def add(picture: Colours, time: float | None) -> None:
            nonlocal count, tick
            if any(odd := [n % 2 for n in picture.shape[:2]]):  # players need even sides
                picture = np.pad(picture, [(0, odd[0]), (0, odd[1]), (0, 0)], "edge")
            if not count:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
            frame = av.VideoFrame.from_numpy_buffer(picture, "rgb24")
            tick = max(round((time if time is not None and in_real_time else count / pace) * _TICKS), tick + 1)
            frame.pts, frame.time_base, count = tick, Fraction(1, _TICKS), count + 1
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())


@contextmanager
def _encoding(path: Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise FarcutError(f"cannot write {path}: {error.strerror}") from error
