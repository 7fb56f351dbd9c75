"""The connected pieces of a map of classes, as a graph. The map is read a strip at a time."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import skimage.measure
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from farcut.arrays import Labels

Nodes = NDArray[np.int32]
Borders = scipy.sparse.coo_array


@dataclass(frozen=True, eq=False)
class Graph:
    """Pieces in the order in which a scan of the image meets them.

    Attributes
    ----------
    borders
        How many pixel faces each pair that touches shares. A pair is listed once.
    """

    classes: Labels
    areas: NDArray[np.int64]
    borders: Borders

    def __len__(self) -> int:
        return len(self.areas)

    def joined(self, first: Nodes, second: Nodes) -> tuple["Graph", Nodes]:
        """Join each of `first` to its `second`. A union has the class of its largest piece.

        Returns the new graph, and the node in it of each old one.
        """
        links = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=self.borders.shape)
        count, unions = connected_components(links, directed=False)
        largest = np.zeros(count, np.int64)
        np.maximum.at(largest, unions, self.areas * len(self) + np.arange(len(self)))
        borders = count_borders(unions[self.borders.row], unions[self.borders.col], count, self.borders.data)
        areas = np.bincount(unions, self.areas, count).astype(np.int64)
        return Graph(self.classes[largest % max(len(self), 1)], areas, borders), unions


def pieces_of(classes: Labels) -> Nodes:
    """Number the connected pieces from 0, in scan order. Excluded pixels get −1."""
    numbers: Nodes = skimage.measure.label(classes, connectivity=1).astype(np.int32)
    numbers -= 1
    return numbers


def count_borders(first: Nodes, second: Nodes, count: int, lengths: NDArray[Any] | None = None) -> Borders:
    """Add up the contacts between different nodes. Negative nodes touch nothing."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    kept = (low != high) & (low >= 0)
    lengths = np.ones(np.count_nonzero(kept), np.float32) if lengths is None else lengths[kept]
    return scipy.sparse.csr_array((lengths, (low[kept], high[kept])), shape=(count, count)).tocoo()


def contacts(nodes: Nodes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The flat indices of the two pixels at each face that lies between different nodes."""
    pairs = []
    for axis in range(nodes.ndim):
        before, after = ((slice(None),) * axis + (part,) for part in (np.s_[:-1], np.s_[1:]))
        differ = np.zeros(nodes.shape, bool)
        np.not_equal(nodes[before], nodes[after], out=differ[before])
        pairs.append(np.flatnonzero(differ) + np.array([[0], [math.prod(nodes.shape[axis + 1 :])]]))
    first, second = np.hstack(pairs)
    return first, second


def borders_of(nodes: Nodes, count: int) -> Borders:
    first, second = contacts(nodes)
    return count_borders(nodes.take(first), nodes.take(second), count)


@dataclass(frozen=True, eq=False)
class Strip:
    graph: Graph
    top: Nodes
    bottom: Nodes


def stitched(parts: list[Strip]) -> tuple[Graph, NDArray[np.int64]]:
    """The pieces within each strip as one graph, and the node at which each strip's pieces start."""
    starts = np.cumsum([0, *(len(part.graph) for part in parts)])
    placed = list(zip(parts, starts.astype(np.int32), strict=False))
    edges = [(p.graph.borders.row + at, p.graph.borders.col + at, p.graph.borders.data) for p, at in placed]
    for (upper, above), (lower, below) in itertools.pairwise(placed):
        both = (upper.bottom >= 0) & (lower.top >= 0)
        edges.append((upper.bottom[both] + above, lower.top[both] + below, np.ones(both.sum(), np.float32)))
    first, second, lengths = map(np.concatenate, zip(*edges, strict=True))
    classes = np.concatenate([part.graph.classes for part in parts])
    areas = np.concatenate([part.graph.areas for part in parts])
    return Graph(classes, areas, count_borders(first, second, len(areas), lengths)), starts


def strip_graph(classes: Labels) -> Strip:
    nodes = pieces_of(classes)
    areas = np.bincount(nodes.ravel() + 1)[1:]
    owners = np.empty(len(areas) + 1, classes.dtype)
    owners[nodes] = classes
    graph = Graph(owners[:-1], areas, borders_of(nodes, len(areas)))
    return Strip(graph, nodes[:1].copy(), nodes[-1:].copy())
