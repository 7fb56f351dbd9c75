"""Frames that are read one at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays.lazy import Lazy
from farcut.errors import FarcutError, check_number

Frame = Any
"""A frame is an `Image` or whatever NumPy takes for an array, and is handed back as it came."""

_SAMPLE_PIXELS, _SAMPLE_FRAMES = 2**26, (8, 64)


class Video:
    """Frames of one size, for `fit`, `predict` and `Model.stream`. `farcut.read_video` makes one from files.

    Parameters
    ----------
    frames
        A list of images, or an array with time along its first axis.
    rate
        Frames a second, if that is known.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> video = farcut.Video([skimage.data.coins()[:100, x : x + 150] for x in range(6)])
    >>> farcut.segment(video, 2, smooth=3).shape
    (6, 100, 150)
    """

    def __init__(self, frames: Sequence[Frame] | NDArray[Any], rate: float | None = None) -> None:
        if rate is not None:
            check_number("the frame rate", rate, 1e-9, 1e9)
        if not len(frames):
            raise FarcutError("the video has no frame")
        self._frames, self.rate = frames, rate

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[Frame]:
        return (self._frames[index] for index in range(len(self)))

    def __str__(self) -> str:
        return f"{len(self)} frames" + (f" at {self.rate:.5g} a second" if self.rate else "")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise FarcutError("this takes one image, not a video: loop over its frames")

    def sample(self) -> Sequence[Frame]:
        """Choose the frames that are fitted to, evenly spread from the first to the last."""
        pixels = math.prod(np.shape(next(iter(self)))[:2])
        return self._some(min(int(np.clip(_SAMPLE_PIXELS // max(pixels, 1), *_SAMPLE_FRAMES)), len(self)))

    def mapped(self, function: Callable[[Frame], Frame]) -> "Video":
        """Apply `function` to each frame as it is read."""
        return _Mapped(self, function)

    def _some(self, count: int) -> Sequence[Frame]:
        return [self._frames[index] for index in spread(count, len(self))]


class _Mapped(Video):
    def __init__(self, video: Video, function: Callable[[Frame], Frame]) -> None:
        super().__init__(range(len(video)), video.rate)
        self._video, self._function = video, function

    def __iter__(self) -> Iterator[Frame]:
        return map(self._function, self._video)

    def _some(self, count: int) -> Sequence[Frame]:
        return Lazy(self._video._some(count), self._function)


def spread(count: int, length: int) -> list[int]:
    return list(np.linspace(0, length - 1, count).round().astype(int).tolist())
