"""What describes a pixel. Every feature is a patch of some planes, perhaps normalised."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Floats
from farcut.arrays.tiling import Shape
from farcut.kernels.features import bin_gradients
from farcut.stages.stage import Between, Stage

_SIFT_DIRECTIONS, _SIFT_BINS = 8, 4


class Normalisation(NamedTuple):
    """The arguments of the kernel `project`. The defaults change nothing."""

    group: int = 0
    floor: float = 0
    cap: float = math.inf


@dataclass(frozen=True, kw_only=True)
class Patches(Stage):
    """The `size` pixels along each axis around a pixel, in all channels. Size 1 is the intensity."""

    tag = "patches"
    size: Annotated[int, Between(1, 63)]
    thick_axes: tuple[int, ...] = ()
    """The spatial axes whose pixels lie too far apart for the patch to span them."""
    contrast_floor: Annotated[float, Between(0, 1000)] = 0
    """If it is not 0, a patch has zero mean in each channel, and unit length unless it is flatter than this."""

    @property
    def margin(self) -> int:
        """How far around a pixel the feature looks."""
        return self.size // 2

    @property
    def rim(self) -> int:
        """How many pixels along an image's border take their words from further in."""
        return 0

    @property
    def offsets(self) -> NDArray[np.intp]:
        """Where the patch reads its planes along each axis, from the corner of the margin."""
        return np.arange(self.size)

    def n_planes(self, n_channels: int) -> int:
        return n_channels

    def planes(self, pixels: Floats) -> Floats:
        """The planes for a block of scaled pixels, in an array of the block's spatial shape."""
        return pixels

    def normalisation(self, n_channels: int, ndim: int) -> Normalisation:
        group = self.size ** (ndim - len(self.thick_axes)) if self.contrast_floor else 0
        return Normalisation(group, self.contrast_floor * math.sqrt(self.n_planes(n_channels) * group))

    def taps(self, shape: Shape) -> NDArray[np.int64]:
        """The flat offsets of the feature's values in planes of `shape`."""
        middle = np.array([self.margin])
        along = [middle if axis in self.thick_axes else self.offsets for axis in range(len(shape) - 1)]
        return np.ravel_multi_index(np.ix_(np.arange(shape[0]), *along), shape).ravel()

    def check(self, n_channels: int, ndim: int) -> None:
        self.require(self.size % 2, "size")
        self.require([*self.thick_axes] == sorted({*self.thick_axes} & {*range(ndim)}), "shape")


@dataclass(frozen=True, kw_only=True)
class Colour(Patches):
    """The colour of one pixel."""

    tag = "colour"
    size: Annotated[int, Between(1, 1)] = 1
    chroma_gain: Annotated[float, Between(0, 1000)] = 3
    """How much more the differences between channels count than their mean, which shading changes."""

    def planes(self, pixels: Floats) -> Floats:
        planes: Floats = self.chroma_gain * pixels - (self.chroma_gain - 1) * pixels.mean(axis=0)
        return planes


@dataclass(frozen=True, kw_only=True)
class Grain(Patches):
    """A patch of blurred brightness, whose values lie `step` pixels apart."""

    tag = "grain"
    step: Annotated[int, Between(1, 32)]

    @property
    def margin(self) -> int:
        return (self.size // 2 + 1) * self.step - 1

    @property
    def rim(self) -> int:
        return self.size // 2 * self.step  # mirrored at the border, slanted stripes would look like others

    @property
    def offsets(self) -> NDArray[np.intp]:
        return np.arange(self.size) * self.step

    def n_planes(self, n_channels: int) -> int:
        return 1

    def planes(self, pixels: Floats) -> Floats:
        return _tent_sums(pixels.mean(axis=0, keepdims=True), self.step, self.thick_axes)

    def normalisation(self, n_channels: int, ndim: int) -> Normalisation:
        group, floor, _ = super().normalisation(n_channels, ndim)
        return Normalisation(group, floor * self.step ** (2 * (ndim - len(self.thick_axes))))


@dataclass(frozen=True, kw_only=True)
class Sift(Patches):
    """An upright SIFT descriptor (Lowe, 2004) at every pixel: 8 directions in 4 × 4 bins of `size` pixels.

    The gradient at a pixel is that of the channel in which it is steepest.
    """

    tag = "sift"
    cap: Annotated[float, Between(0, 1)] = 0.2
    """The most that one value of the normalised descriptor may be."""

    @property
    def margin(self) -> int:
        return ((_SIFT_BINS + 1) * self.size + 1) // 2

    @property
    def offsets(self) -> NDArray[np.intp]:
        return np.arange(_SIFT_BINS) * self.size

    def n_planes(self, n_channels: int) -> int:
        return _SIFT_DIRECTIONS

    def planes(self, pixels: Floats) -> Floats:
        directions = np.zeros((_SIFT_DIRECTIONS, *pixels.shape[1:]), np.float32, like=pixels)
        bin_gradients(pixels, directions)
        return _tent_sums(directions, self.size)

    def normalisation(self, n_channels: int, ndim: int) -> Normalisation:
        return Normalisation(floor=self.contrast_floor * self.size**4, cap=self.cap)

    def check(self, n_channels: int, ndim: int) -> None:
        self.require(ndim == 2 and not self.thick_axes, "shape")


def _tent_sums(planes: Floats, side: int, thick_axes: tuple[int, ...] = ()) -> Floats:
    """Two box sums of `side` pixels along each spatial axis, which start at a pixel and go forward.

    Running them over the flat array spoils only the far rows and columns, which no patch reads.
    """
    flat = planes.ravel()
    axes = [axis for axis in range(planes.ndim - 1) if side > 1 and axis not in thick_axes]
    for stride in 2 * [math.prod(planes.shape[axis + 2 :]) for axis in axes]:
        total = flat.copy()
        for shift in range(stride, side * stride, stride):
            total[:-shift] += flat[shift:]
        flat = total
    return flat.reshape(planes.shape)
