"""A bounded sample of one or several images: contiguous pieces, and points inside them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from farcut.arrays import Mask
from farcut.arrays.tiling import Shape, Window, corner_of, grow, shape_of, tiles, whole, within
from farcut.errors import FarcutError, check_integer
from farcut.images.raster import NOTHING_VALID, Block, Raster
from farcut.kernels.words import nearest
from farcut.methods.kmeans import seeds
from farcut.methods.scaling import fit_scaling

_POINTS = 20_000
_PROBES = 64  # pixels by which a tile is described
_MOST_PIECES = 4096

Seed = int | Generator | None


def generator(seed: Seed) -> Generator:
    if seed is not None and not isinstance(seed, Generator):
        check_integer("the seed", seed, 0)
    return np.random.default_rng(seed)


@dataclass(frozen=True, eq=False)
class Piece:
    """The part `window` of `raster`, which stands for `weight` parts like it."""

    raster: Block
    window: Window
    image: int
    """The number of the image that it came from."""
    corner: Shape
    """Where the window begins in that image."""
    weight: float = 1

    @cached_property
    def valid(self) -> Mask:
        return self.raster[self.window].valid()


@dataclass(frozen=True, eq=False)
class Sample:
    pieces: list[Piece]
    points: list[NDArray[np.intp]]
    """For each piece, ascending flat indices into its window. Every valid pixel is about as likely."""
    complete: bool
    """Whether the pieces are whole images."""

    def coordinates(self) -> list[tuple[NDArray[np.intp], ...]]:
        """For each piece, the coordinates of its points in its window."""
        return list(map(np.unravel_index, self.points, (shape_of(piece.window) for piece in self.pieces)))

    @cached_property
    def values(self) -> NDArray[Any]:
        """The pixel at each point, one per row."""
        places = zip(self.pieces, self.coordinates(), strict=True)
        return np.concatenate([piece.raster.pixels[piece.window][at] for piece, at in places])

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """Where each point lies in its image, one per row."""
        places = zip(self.pieces, self.coordinates(), strict=True)
        return np.concatenate([np.transpose(at) + piece.corner for piece, at in places])

    def shifted(self, axis: int) -> "Sample":
        """Each point's next neighbour along `axis`, or the point itself if there is no valid one."""
        points = []
        for piece, own in zip(self.pieces, self.points, strict=True):
            length, stride = piece.valid.shape[axis], math.prod(piece.valid.shape[axis + 1 :])
            beside = own + stride * (own // stride % length < length - 1)
            points.append(np.where(piece.valid.flat[beside], beside, own))
        return Sample(self.pieces, points, self.complete)


def draw_sample(
    rasters: Sequence[Raster], budget: int, side: int, context: int, rng: Generator, most_tiles: int = 128
) -> Sample:
    """Take all the images if they fit in `budget` pixels, else tiles of about `side`, with `context` around.

    `rasters` is read twice, one item at a time, so it may load its items on demand.
    """
    candidates: list[tuple[int, Window]] = []
    probes, forms, size = [], set(), 0
    for index in range(len(rasters)):
        raster = rasters[index]
        forms.add((len(raster.shape), raster.n_channels))
        size += raster.size
        if len(rasters) > 1 or size > budget:
            pixels = min(max(side ** len(raster.shape), budget // most_tiles), budget // 16)
            for window, probe in _probes(raster, pixels):
                candidates.append((index, window))
                probes.append(probe)
        del raster  # before the next is loaded
    if len(forms) > 1:
        kinds = " and ".join(f"{ndim}-D with {channels} channels" for ndim, channels in sorted(forms))
        raise FarcutError(f"images that are fitted together must be of one kind, but these are {kinds}")
    pieces = []
    if size <= budget:
        for index, raster in enumerate(rasters):
            pieces.append(Piece(raster[window := whole(raster.shape)], window, index, corner_of(window)))
    elif candidates:
        mean_size = np.mean([math.prod(shape_of(window)) for _, window in candidates])
        weights = stratify(_signatures(probes), min(math.ceil(budget / mean_size), _MOST_PIECES), rng)
        chosen = [(*candidates[i], weights[i]) for i in np.flatnonzero(weights)]
        pieces = [_cut(rasters[index], window, index, context, weight) for index, window, weight in chosen]
    pieces = [piece for piece in pieces if piece.valid.any()]
    if not pieces:
        raise FarcutError(NOTHING_VALID)
    return Sample(pieces, _draw_points(pieces, rng), size <= budget)


def _probes(raster: Raster, pixels: int) -> Iterator[tuple[Window, NDArray[Any]]]:
    for block in raster.blocks():
        part = raster.excerpt(block)
        for window in tiles(block, pixels):
            if len(probe := _probe(part[window])):
                yield window, probe


def _probe(tile: Block) -> NDArray[Any]:
    """A few of the tile's valid pixels, one per row."""
    step = max(int((tile.size / _PROBES) ** (1 / len(tile.shape))), 1)
    lattice = tile[tuple(slice(min(step, n) // 2, None, step) for n in tile.shape)]
    values = lattice.pixels[lattice.valid()]
    values = values if len(values) else tile.pixels[tile.valid()]
    return np.array(values[:: max(len(values) // _PROBES, 1)])


def _signatures(probes: list[NDArray[Any]]) -> NDArray[np.floating]:
    """The mean and the spread of each tile's channels."""
    sizes = np.array([len(probe) for probe in probes])
    values = np.concatenate(probes)
    planes = fit_scaling(values[:: 1 + len(values) // _POINTS])(values)
    mean, square = (np.add.reduceat(x, sizes.cumsum() - sizes, axis=1) / sizes for x in (planes, planes**2))
    return np.vstack([mean, np.sqrt(np.abs(square - mean**2))])


def stratify(signatures: NDArray[np.floating], count: int, rng: Generator) -> NDArray[np.intp]:
    """Group tiles by their signatures, a column each, and weight one of each group by the group's size.

    A tile unlike all others is a group by itself, so a small odd patch is always in the sample.
    """
    if signatures.shape[1] <= count:
        return np.ones(signatures.shape[1], np.intp)
    # The jitter splits tiles that are alike into several groups, so that the budget is used.
    signatures = np.vstack([signatures, 0.02 * rng.random(signatures.shape[1])]).astype(np.float32)
    groups = nearest(signatures, seeds(signatures, count, rng))
    order = rng.permutation(len(groups))
    _, firsts, members = np.unique(groups[order], return_index=True, return_counts=True)
    weights = np.zeros(len(groups), np.intp)
    weights[order[firsts]] = members
    return weights


def _cut(raster: Raster, window: Window, image: int, context: int, weight: float) -> Piece:
    around = grow(window, context, raster.shape)
    return Piece(raster[around].copy(), within(window, around), image, corner_of(window), float(weight))


def _draw_points(pieces: list[Piece], rng: Generator) -> list[NDArray[np.intp]]:
    counts = np.array([np.count_nonzero(piece.valid) for piece in pieces])
    mass = counts * [piece.weight for piece in pieces]
    shares = np.minimum(np.ceil(_POINTS * mass / mass.sum()), counts).astype(int)
    points = []
    for piece, count, share in zip(pieces, counts, shares, strict=True):
        # One point from each of `share` equal stretches: spread, but never in step with a pattern.
        edges = np.arange(share + 1) * count // share
        ranks = rng.integers(edges[:-1], edges[1:])
        points.append(ranks if count == piece.valid.size else np.flatnonzero(piece.valid)[ranks])
    return points
