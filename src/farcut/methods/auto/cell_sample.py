"""A bounded set of cells at one scale, cut from the sample's word maps, and the tables that describe words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.random import Generator
from numpy.typing import NDArray

from farcut.arrays import Floats
from farcut.arrays.threads import parallel_map
from farcut.arrays.tiling import Shape, row_numbers, whole
from farcut.methods.sampling import stratify
from farcut.methods.words import WordMaps
from farcut.stages.cells import WordCells, cell_sides
from farcut.stages.dictionary import Dictionary

N_FACTORS = 16
N_COMPONENTS = 8
_TILE_CELLS = 400
_SIGNATURE_LENGTH = 8


@dataclass(frozen=True, eq=False)
class CellSample:
    """Tiles of cells, stacked along the first axis of `cells`."""

    cells: WordCells
    names: tuple[str, ...]
    """The dictionary of each word map."""
    scale: float
    weights: Floats
    """The share of the sample that each cell stands for, as one flat array."""
    images: NDArray[np.intp]
    """The number of the image that each tile came from."""
    corners: NDArray[np.intp]
    """Where each tile begins in its image, as (tiles, axes)."""

    def places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The image of each cell, and its first pixel there as (cells, axes), in the order of `weights`."""
        tile, *index = np.indices(self.cells.shape).reshape(len(self.cells.shape), -1)
        return self.images[tile], self.corners[tile] + np.transpose(index) * self.cells.sides


def sample_cells(
    pieces: Sequence[WordMaps], scale: float, budget: int, signatures: Mapping[str, Floats], rng: Generator
) -> CellSample:
    """Take all the pieces if they fit in `budget` cells, and else tiles whose means of `signatures` differ.

    Those are tables of (words, values), by the name of their dictionary.
    """
    spacing, sides = pieces[0].spacing, cell_sides(scale, pieces[0].spacing)
    counts = -(-np.max([piece.words.shape[1:] for piece in pieces], axis=0) // sides)
    if len(pieces) * counts.prod() > budget:
        cuts = np.ones_like(counts)
        while np.prod(-(-counts // cuts)) > max(_TILE_CELLS, 6 ** len(sides)):
            cuts[np.argmax(counts / cuts)] += 1
        counts = -(-counts // cuts)
    tile, tables = tuple((counts * sides).tolist()), np.array([*signatures.values()])
    projection = rng.standard_normal((*tables.shape[::2], _SIGNATURE_LENGTH), np.float32)
    projected = tables @ projection / math.sqrt(tables.size / tables.shape[1])
    tiles: list[tuple[WordMaps, Shape]] = []
    means = []
    for piece in pieces:
        coarse = WordCells(piece.of([*signatures]).words, tile, spacing)
        seen = coarse.cover[..., 0] > 0
        tiles += [(piece, corner) for corner in np.argwhere(seen) * tile]
        means.append(coarse.pool(projected)[seen] / coarse.cover[seen])
    weights = stratify(np.vstack(means).T, max(budget // counts.prod(), 1), rng)
    chosen = [tiles[i] for i in np.flatnonzero(weights)]
    words = np.zeros((len(pieces[0].words), len(chosen), *tile), np.uint16)
    for i, (maps, corner) in enumerate(chosen):
        part = maps.words[:, *map(slice, corner, np.add(corner, tile))]
        words[:, i][whole(part.shape)] = part
    cells = WordCells(words, sides, spacing)
    stands_for = weights[weights > 0] * [maps.piece.weight for maps, _ in chosen]
    mass = (cells.cover.reshape(len(chosen), -1) * np.sqrt(stands_for)[:, None]).ravel()
    images = np.array([maps.piece.image for maps, _ in chosen])
    corners = np.array([np.add(maps.piece.corner, corner) for maps, corner in chosen])
    return CellSample(cells, pieces[0].names, scale, (mass / mass.sum()).astype(np.float32), images, corners)


def word_components(dictionary: Dictionary, size: int) -> Floats:
    """Each word's leading principal components, which are linear in its pixels, as (`size`, components)."""
    table, centres = np.zeros((size, N_COMPONENTS), np.float32), dictionary.centres[:, :N_COMPONENTS]
    table[1 : len(centres) + 1, : centres.shape[1]] = centres / (centres[:, 0].std() + 1e-6)
    return table


def word_factors(sample: CellSample, size: int) -> dict[str, Floats]:
    """Find the leading eigenvectors of the co-occurrence of each dictionary's words, as (`size`, factors).

    These are the full-range method's tables, with a Gaussian in place of its filter K.
    """
    cells = sample.cells
    density = (sample.weights / np.maximum(cells.cover.ravel(), 1e-12))[:, None]
    starts = row_numbers(cells.cell_index, cells.shape) * size

    def solve(layer: int) -> Floats:
        counts = np.bincount(starts + cells.words[layer].ravel(), minlength=len(density) * size)
        counts[::size] = 0
        histograms = np.divide(counts, math.prod(cells.sides), dtype=np.float32).reshape(*cells.shape, size)
        weighted = histograms.reshape(-1, size) * density
        together = weighted.T @ cells.blur(histograms, sample.scale).reshape(-1, size)
        shares = weighted.sum(axis=0)
        root = np.sqrt(shares + 1e-5)
        centred = ((together + together.T) / 2 - np.outer(shares, shares)) / np.outer(root, root)
        vectors = scipy.linalg.eigh(centred, subset_by_index=(max(size - N_FACTORS, 0), size - 1))[1]
        return np.asarray(vectors / root[:, None], np.float32)

    return dict(zip(sample.names, parallel_map(solve, range(len(cells.words))), strict=True))
