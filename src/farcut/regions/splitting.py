"""Give each connected piece of a class its own number."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.errors import FarcutError, check_number
from farcut.regions.graph import Graph, Nodes, pieces_of, survey
from farcut.threads import parallel_map
from farcut.tiling import Labels, strips, whole

_STRIP = 2**20


@dataclass(frozen=True, eq=False)
class Regions:
    """Connected regions, numbered from 1 in the order in which a scan of the image meets them.

    Attributes
    ----------
    labels
        The region of each pixel, and 0 where excluded, in the narrowest unsigned type.
    classes
        The class of each region, so that ``classes[labels]`` is a map of classes. Entry 0 is 0.
    areas
        The pixels in each region, indexed as `classes` is.
    """

    labels: Labels
    classes: Labels
    areas: NDArray[np.int64]

    def class_map(self) -> Labels:
        result = np.empty(self.labels.shape, self.classes.dtype)
        for strip in strips(whole(result.shape), _STRIP):
            result[strip] = self.classes.take(self.labels[strip])
        return result

    def classified(self, classes: Labels) -> "Regions":
        """The same regions, each with the class that most of its pixels have in a map of `classes`."""
        shape = len(self.areas), int(classes.max()) + 1
        votes = np.zeros(math.prod(shape), np.int64)
        for strip in strips(whole(classes.shape), _STRIP):
            votes += np.bincount(
                (self.labels[strip] * np.int64(shape[1]) + classes[strip]).ravel(), minlength=len(votes)
            )
        return Regions(self.labels, votes.reshape(shape).argmax(axis=1).astype(classes.dtype), self.areas)


def split(classes: ArrayLike, *, min_size: float = 1) -> Regions:
    """Split a map of classes, in which 0 means excluded, into regions that are connected through faces.

    A region of fewer than `min_size` pixels joins the neighbour with which it shares the longest
    border. One that has no neighbour stays.

    Examples
    --------
    >>> regions = split([[1, 1, 2, 1, 1, 3, 3, 1, 1]], min_size=2)
    >>> regions.labels.tolist(), regions.classes.tolist()
    ([[1, 1, 1, 1, 1, 2, 2, 3, 3]], [0, 1, 3, 1])
    """
    classes = as_labels(classes)
    check_number("min_size", min_size, 0, np.inf)
    grid = strips(whole(classes.shape), _STRIP)
    pieces, starts = survey(classes, grid)
    graph, homes = _absorb_small(pieces, min_size)
    numbers = (homes + 1).astype(np.min_scalar_type(len(graph)))
    labels = np.empty(classes.shape, numbers.dtype)

    def fill(i: int) -> None:
        labels[grid[i]] = np.insert(numbers[starts[i] : starts[i + 1]], 0, 0)[pieces_of(classes[grid[i]]) + 1]

    parallel_map(fill, range(len(grid)))
    return Regions(labels, np.insert(graph.classes, 0, 0), np.insert(graph.areas, 0, 0))


def as_labels(labels: ArrayLike) -> Labels:
    array = np.asarray(labels)
    if array.dtype.kind not in "biu" or not array.size or not 1 <= array.ndim <= 3 or array.min() < 0:
        raise FarcutError(
            f"labels must be whole numbers from 0 up with 1 to 3 axes, not {array.dtype} of shape {array.shape}"
        )
    return array.astype(np.uint8) if array.dtype == bool else array


def _absorb_small(graph: Graph, min_size: float) -> tuple[Graph, Nodes]:
    """Specks go first, so that a middling region has its whole size when its own turn comes."""
    homes, size = np.arange(len(graph), dtype=np.int32), 1.0
    while True:
        first, second = graph.borders.coords
        if (alike := graph.classes[first] == graph.classes[second]).any():
            first, second = first[alike], second[alike]
        else:
            size = min(4 * size, min_size)
            first, second = _longest_borders(graph, size)
        if len(first):
            graph, unions = graph.joined(first, second)
            homes = unions[homes]
        elif size == min_size or not graph.borders.nnz:
            return graph, homes


def _longest_borders(graph: Graph, size: float) -> tuple[Nodes, Nodes]:
    """The nodes under `size` that have a neighbour, and for each, the one that it borders most."""
    first, second = graph.borders.coords
    small = graph.areas < size
    forth, back = small[first], small[second]
    nodes, neighbours = np.r_[first[forth], second[back]], np.r_[second[forth], first[back]]
    # The larger neighbour wins a tie.
    claims = np.r_[graph.borders.data[forth], graph.borders.data[back]] - 0.5 / graph.areas[neighbours]
    best, chosen = np.zeros(len(graph)), np.full(len(graph), -1, np.int32)
    np.maximum.at(best, nodes, claims)
    won = claims == best[nodes]
    np.maximum.at(chosen, nodes[won], neighbours[won])
    movers = np.flatnonzero(chosen >= 0).astype(np.int32)
    return movers, chosen[movers]
