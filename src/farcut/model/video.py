"""Label the frames of a video, and smooth the labels over time.

Where the picture stands still, a pixel takes its commonest class in the frames before and after, so nothing
lags. A frame has no vote where it differs by more than noise, so a small, quick object is not voted away.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats, Labels, Mask
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import thinning, whole
from farcut.errors import FarcutError, check_integer
from farcut.images.raster import Raster
from farcut.images.video import Frame
from farcut.kernels.labels import majority
from farcut.limits import MAX_SMOOTHING

_CELL = 4  # pixels along the side of a cell, whose means are compared
_NOISE = 4.5  # median changes, or 3 standard deviations
_MOTION = 0.75  # of a frame's spread
_MOVED_NEIGHBOURS = 3  # of the 9 cells around
_DRIFT_CELLS, _DRIFT = 16, 0.25  # the side of a block, and a correlation that chance seldom reaches in one


def check_span(span: int) -> None:
    check_integer("smooth", span, 1, MAX_SMOOTHING)
    if span % 2 == 0:
        raise FarcutError(f"smooth must be odd, so that as many frames lie before as after, not {span}")


def of_one_shape(frames: Iterable[tuple[Frame, Raster]]) -> Iterator[tuple[Frame, Raster]]:
    shape = None
    for number, (frame, raster) in enumerate(frames):
        if raster.shape != (shape := shape or raster.shape):
            raise FarcutError(f"frame {number} has shape {raster.shape}, but the first has shape {shape}")
        yield frame, raster


def smoothed(frames: Iterable[tuple[Frame, Raster, Labels]], span: int) -> Iterator[tuple[Frame, Labels]]:
    """Yield each frame with its smoothed labels, once ``span // 2`` more have gone in."""
    if span == 1:
        yield from ((frame, labels) for frame, _, labels in frames)
        return
    window = _RingBuffer(span)
    for frame, raster, labels in frames:
        if labels.ndim != 2:
            raise FarcutError(f"smooth takes 2-D frames, and these are {labels.ndim}-D")
        window.add(frame, _Summary.of(raster, labels), labels)
        if len(window.waiting) > span // 2:
            yield window.pop()
    while window.waiting:
        yield window.pop()


class _RingBuffer:
    """The latest frames. Each has the place in `ring` that its number gives."""

    def __init__(self, span: int) -> None:
        self.span, self.count = span, 0
        self.waiting: deque[tuple[Frame, int, _Summary, Labels]] = deque()
        """Each frame has its place, its summary, and the cells in which each other place votes for it."""

    def add(self, frame: Frame, summary: "_Summary", labels: Labels) -> None:
        if not self.count:
            self.ring = np.zeros((self.span, *labels.shape), np.uint8)
        place, voters = self.count % self.span, np.zeros((self.span, *summary.classes.shape), np.uint8)
        self.ring[place], voters[place] = labels, 1
        stills = parallel_map(summary.still, [earlier for _, _, earlier, _ in self.waiting])
        for (_, own, _, own_voters), still in zip(self.waiting, stills, strict=True):
            voters[own] = own_voters[place] = still
        self.waiting.append((frame, place, summary, voters))
        self.count += 1

    def pop(self) -> tuple[Frame, Labels]:
        frame, place, _, voters = self.waiting.popleft()
        labels = np.empty(self.ring.shape[1:], np.uint8)
        majority(self.ring, place, voters.repeat(_CELL, axis=2), _CELL, labels)
        return frame, labels


@dataclass(frozen=True, eq=False)
class _Summary:
    """A frame as cells, by which motion is told from noise."""

    means: Floats
    """The mean of each cell, as (channels, rows, columns)."""
    spreads: Floats
    """The standard deviation of each channel."""
    classes: Labels
    """The class of each cell that lies within one, and else 0."""

    @classmethod
    def of(cls, raster: Raster, labels: Labels) -> Self:
        block = raster[whole(raster.shape)]
        pixels = block.pixels if (valid := block.valid()).all() else np.where(valid[..., None], block.pixels, 0)
        values = block.some_values(4096).astype(np.float32)
        corners = np.pad(labels[::_CELL, ::_CELL], (0, 1), "edge")
        means = _sums(pixels, _CELL) / np.float32(_CELL**2)
        spreads = values.std(axis=0) if len(values) else values.sum(axis=0)
        return cls(means, spreads, corners[:-1, :-1] * (corners[:-1, :-1] == corners[1:, 1:]))

    def still(self, other: Self) -> Mask:
        """True for the cells that show the same thing in both frames, but for noise."""
        changes = self.means - other.means
        moved = (np.abs(changes) > self._noise(changes, other)[:, None, None]).any(axis=0)
        # Motion may leave a cell's mean as it was, but not those of the cells around it too.
        around = np.pad(moved, 1).astype(np.uint8)
        for _ in range(2):
            around = (around[:-2] + around[1:-1] + around[2:]).T
        drifts = _drifts(changes.sum(axis=0), (self.means + other.means).sum(axis=0))
        return np.asarray(~moved & (around < _MOVED_NEIGHBOURS) & ~drifts)

    def _noise(self, changes: Floats, other: Self) -> Floats:
        """The most that noise changes each channel by, judged from the cells that keep their class."""
        some = thinning(self.classes.shape, 4096)
        kept = (self.classes[some] == other.classes[some]) & (self.classes[some] > 0)
        sizes = np.abs(changes[:, *some][:, kept])
        # Where most cells are clipped or frozen, the rest show the noise, unless they show only motion.
        live = np.minimum(_NOISE * _medians(sizes[:, sizes.any(axis=0)]), _MOTION * self.spreads)
        return np.asarray(np.maximum(_NOISE * _medians(sizes), live))


def _drifts(change: Floats, scene: Floats) -> Mask:
    """True where the camera moves. That changes every cell, as noise does, but the change follows the slope."""
    signs, padded = np.sign(change), np.pad(scene, 1, "edge")
    slopes = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
    down, across = (_sums(signs * np.sign(slope), _DRIFT_CELLS) for slope in slopes)
    counts = _sums(np.abs(signs), _DRIFT_CELLS)
    drifts = np.hypot(down, across) > _DRIFT * _DRIFT_CELLS * np.sqrt(counts)
    return np.asarray(drifts.repeat(_DRIFT_CELLS, axis=0).repeat(_DRIFT_CELLS, axis=1)[whole(change.shape)])


def _sums(grid: NDArray[Any], side: int) -> Floats:
    """The sums over squares of the first two axes, which come last in the result."""
    for _ in range(2):
        sums = grid[::side].astype(np.float32, order="C")
        for offset in range(1, side):
            sums[: len(grid[offset::side])] += grid[offset::side]
        grid = np.moveaxis(sums, 0, -1)
    return np.ascontiguousarray(grid)


def _medians(rows: Floats) -> Floats:
    return np.asarray(np.median(rows, axis=1) if rows.size else rows.sum(axis=1))
