"""Find regions: the connected components of the classes, or the objects of a scene."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats, Labels, Mask, Words
from farcut.arrays.threads import serial_blas
from farcut.arrays.tiling import whole
from farcut.arrays.windowed import Array, unwrapped
from farcut.images.raster import Block, Raster
from farcut.limits import MAX_WORDS
from farcut.regions.graph import Graph, Nodes, contacts, count_borders
from farcut.regions.passes import later, looked_up
from farcut.regions.splitting import Regions, split
from farcut.stages.cells import WordCells
from farcut.stages.classifier import Classifier
from farcut.stages.dictionary import Vocabulary
from farcut.stages.edges import Edges, Positive
from farcut.stages.smoothing import Vote
from farcut.stages.stage import Between, Stage, up_to

Share = Annotated[float, Between(0, 1)]


@dataclass(frozen=True)
class ConnectedComponents(Stage):
    tag = "connected components"
    min_share: Share = 0
    """Unless a size is asked for, a component with less of the image than this joins a neighbour."""

    def __call__(self, raster: Raster, classes: Array, min_size: float | None, device: str) -> Regions:
        return split(classes, min_size=min_size or 1, min_share=self.min_share if min_size is None else 0)


@dataclass(frozen=True, eq=False)
class Scene(Stage):
    """Regions for a photograph or the like, whose colours shade into each other and make no distinct classes.

    Its classes cut across objects. So it is cut into superpixels of like colour, and neighbours are merged
    unless an edge runs between them or their histograms differ. A region gets the class of most of its pixels.
    """

    tag = "scene"
    shades: Classifier
    """It gives each pixel the nearest of a few colours, by one dictionary and a blur."""
    textures: Vocabulary
    factors: Floats
    """The spectral embedding of the texture words, whose gradients are edges, as (maps, words, factors)."""
    compared_map: int
    """The map of `textures` whose histograms are compared."""
    edges: Edges = Edges()  # noqa: RUF009  (it is frozen)
    view_pixels: Annotated[int, Between(2**10, 2**24)] = 2**18
    """Edges and colours are measured at about so many pixels. Borders are drawn at full resolution."""
    superpixel_share: Share = 1 / 6000
    min_share: Share = 1 / 1000
    """A smaller region is the rim of an edge."""
    colour_sigma: Positive = 0.08
    """A colour counts a little for those within about this distance."""
    colour_weight: Positive = 3.6
    edge_threshold: Positive = 1.3
    """Colours count half where the cube of the edge is this, so that smooth shading stays whole."""
    texture_weight: Positive = 3
    chance_pixels: Positive = 100
    """The histograms of so few words differ by half, by chance alone."""
    size_power: Share = 0.15
    large_union_cost: Share = 0.1
    highest_cost: Positive = 4.5

    def __call__(self, raster: Raster, classes: Array, min_size: float | None, device: str) -> Regions:
        step = max(math.ceil((raster.size / self.view_pixels) ** (1 / len(raster.shape)) - 0.25), 1)
        view = (slice(None, None, step),) * len(raster.shape)
        assert isinstance(self.shades.smooth, Vote)
        shades = replace(self.shades, smooth=replace(self.shades.smooth, scale=step))
        labels = shades.tile_plan(raster.spacing).run(shades.label, np.uint8, raster, device)
        found = split(labels, min_share=self.superpixel_share)
        pixels, mask = (None if a is None else unwrapped(a)[view] for a in (raster.pixels, raster.mask))
        table = later(self._numbers, pixels, mask, raster.spacing, found.labels[view], found.areas)
        merged = looked_up(table, found.labels, found.labels.dtype)
        del labels, found
        return ConnectedComponents(self.min_share)(raster, merged, min_size, device).classified(classes)

    def check(self, n_channels: int, ndim: int) -> None:
        n_maps, lengths = self.textures.table_shape(ndim)
        self.require(isinstance(self.shades.smooth, Vote) and len(self.shades.tables) == 1, "shades")
        self.require(0 <= self.compared_map < n_maps, "compared map")
        self.require_shape("factors", n_maps, lengths, up_to(MAX_WORDS))

    @serial_blas()
    def _numbers(
        self, pixels: NDArray[Any], mask: Mask | None, spacing: tuple[float, ...], pieces: Labels, areas: Labels
    ) -> Nodes:
        """The new number of each superpixel and of 0, from a view of the image and of its superpixels.

        Neighbours that are each other's cheapest are merged, until all that are left cost too much.
        """
        nodes, count = pieces.astype(np.int32) - 1, len(areas) - 1
        steepness, histograms = self._measured(Block(pixels, mask, spacing), nodes, count)
        before, after = contacts(nodes)
        first, second = nodes.flat[before], nodes.flat[after]
        sizes = np.bincount(nodes[nodes >= 0], minlength=count)
        graph = Graph(np.zeros(count, np.uint8), sizes, count_borders(first, second, count))
        edges = count_borders(first, second, count, (steepness.flat[before] + steepness.flat[after]) / 2)
        edges.data = self.edges.globalised(graph, edges.data)
        owners = np.arange(count, dtype=np.int32)
        while len(pairs := self._mutual_best(graph, self._costs(graph, edges.data, histograms))):
            graph, unions = graph.joined(graph.borders.row[pairs], graph.borders.col[pairs])
            edges = count_borders(unions[edges.row], unions[edges.col], len(graph), edges.data)
            histograms, parts, owners = np.zeros_like(histograms[: len(graph)]), histograms, unions[owners]
            np.add.at(histograms, unions, parts)
        return np.insert(owners + 1, 0, 0)

    def _measured(self, view: Block, nodes: Nodes, count: int) -> tuple[Floats, Floats]:
        """The strength of the edge at each pixel, and each node's histograms of colour and of texture."""
        assert isinstance(self.shades.encode, Vocabulary)
        (colours,), window = self.shades.encode.dictionaries, whole(view.shape)
        textures, size = self.textures.assign(view, window), max(len(colours), self.textures.size - 1)
        cells = WordCells(textures, (1,) * len(view.shape), view.spacing)
        factors = [table.take(own, axis=0) for table, own in zip(self.factors, textures, strict=True)]
        planes = colours.scaling.block(view, window, 0)[0]
        steepness = self.edges.local(cells, planes, np.concatenate(factors, axis=-1) * cells.cover)
        squares = sum(np.subtract.outer(axis, axis) ** 2 for axis in colours.centres.T.astype(np.float64))
        alike = np.exp(-0.5 * squares / self.colour_sigma**2)
        spreading = np.pad(alike / alike.sum(axis=1, keepdims=True), (0, size - len(alike))).astype(np.float32)
        by_colour = _histograms(nodes, colours.assign(view, window), count, size) @ spreading
        by_texture = _histograms(nodes, textures[self.compared_map], count, size)
        return steepness, np.stack([by_colour, by_texture], axis=1)

    def _costs(self, graph: Graph, edges: Doubles, histograms: Floats) -> Doubles:
        """The cost of removing each border: its mean edge, and the squared Hellinger distances of its sides."""
        (first, second), areas = graph.borders.coords, np.maximum(graph.areas, 1)
        roots, shares = np.sqrt(histograms / areas[:, None, None].astype(np.float32)), areas / areas.sum()
        edge, (colour, texture) = edges / graph.borders.data, (1 - np.vecdot(roots[first], roots[second])).T
        chance = self.chance_pixels / (np.minimum(areas[first], areas[second]) + self.chance_pixels)
        contrast = edge + self.colour_weight * colour * edge**3 / (edge**3 + self.edge_threshold)
        contrast += self.texture_weight * np.maximum(texture - chance, 0)
        union = shares[first] + shares[second]
        percent = 100 * shares[first] * shares[second] / union
        return np.asarray(contrast * percent**self.size_power * (1 + self.large_union_cost * union**2))

    def _mutual_best(self, graph: Graph, costs: Doubles) -> NDArray[np.intp]:
        lowest = np.full(len(graph), float(self.highest_cost))
        for ends in graph.borders.coords:
            np.minimum.at(lowest, ends, costs)
        return np.flatnonzero((costs == lowest[graph.borders.row]) & (costs == lowest[graph.borders.col]))


def _histograms(nodes: Nodes, words: Words, count: int, size: int) -> Floats:
    """How often each word occurs in each node."""
    valid = nodes >= 0
    counts = np.bincount(nodes[valid] * size + words[valid] - 1, minlength=count * size)
    return counts.reshape(count, size).astype(np.float32)
