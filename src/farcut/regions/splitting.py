"""Give each connected piece of a class its own number."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farcut.arrays import Labels
from farcut.arrays.windowed import Array, Windowed, as_result, is_dask
from farcut.errors import FarcutError, check_number
from farcut.regions.graph import Graph, Nodes, Strip, pieces_of, stitched, strip_graph
from farcut.regions.passes import by_strips, each_strip, later, looked_up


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

    For a Dask array, `labels` is a lazy one of uint32, and the two tables are delayed.
    """

    labels: Labels
    classes: Labels
    areas: NDArray[np.int64]

    def class_map(self) -> Labels:
        """The class of each pixel's region."""
        dtype = np.uint8 if is_dask(self.classes) else self.classes.dtype
        return as_result(looked_up(self.classes, self.labels, dtype))

    def classified(self, classes: Array) -> "Regions":
        """The same regions, each with the class that most of its pixels have in a map of 8-bit `classes`."""
        runs = each_strip(_runs, self.labels, classes)
        return Regions(self.labels, later(_majorities, runs, self.areas), self.areas)


def split(classes: ArrayLike, *, min_size: float = 1, min_share: float = 0) -> Regions:
    """Split a map of classes, in which 0 means excluded, into regions that are connected through faces.

    A region of fewer than `min_size` pixels, or `min_share` of all that are not excluded, joins the
    neighbour with which it shares the longest border. One that has no neighbour stays.

    Returns
    -------
    regions
        The region of each pixel, with the class and the area of each region.

    Examples
    --------
    >>> regions = split([[1, 1, 2, 1, 1, 3, 3, 1, 1]], min_size=2)
    >>> regions.labels.tolist(), regions.classes.tolist()
    ([[1, 1, 1, 1, 1, 2, 2, 3, 3]], [0, 1, 3, 1])
    """
    labels = as_labels(classes)
    check_min_size(min_size)
    found = later(_Numbering.of, each_strip(strip_graph, labels), min_size, min_share)
    dtype = np.uint32 if is_dask(labels) else found.numbers.dtype
    return Regions(as_result(by_strips(_renumbered, labels, found, dtype)), found.classes, found.areas)


def without_specks(classes: Array, min_size: float | None) -> Array:
    """The classes, after each connected component under `min_size` has joined a neighbour."""
    return split(classes, min_size=min_size).class_map() if min_size else classes


def check_min_size(min_size: float | None) -> None:
    if min_size is not None:
        check_number("min_size", min_size, 0, np.inf)


def as_labels(labels: ArrayLike) -> Array:
    if isinstance(labels, Windowed) or (is_dask(labels) and cast(Array, labels).dtype.kind == "u"):
        return cast(Array, labels)
    array = np.asarray(labels)
    if array.dtype.kind not in "biu" or not array.size or not 1 <= array.ndim <= 3 or array.min() < 0:
        given = f"{array.dtype} of shape {array.shape}"
        raise FarcutError(f"labels must be whole numbers from 0 up with 1 to 3 axes, not {given}")
    return array.astype(np.uint8) if array.dtype == bool else array


@dataclass(frozen=True, eq=False)
class _Numbering:
    numbers: Labels
    """The region of each strip's pieces, which begin at its entry in `starts`."""
    starts: NDArray[np.int64]
    classes: Labels
    areas: NDArray[np.int64]

    @staticmethod
    def of(strips: list[Strip], min_size: float, min_share: float) -> "_Numbering":
        pieces, starts = stitched(strips)
        graph, owners = _absorb_small(pieces, max(min_size, min_share * int(pieces.areas.sum())))
        numbers = (owners + 1).astype(np.min_scalar_type(len(graph)))
        return _Numbering(numbers, starts, np.insert(graph.classes, 0, 0), np.insert(graph.areas, 0, 0))


def _renumbered(index: int, classes: Labels, found: _Numbering) -> Labels:
    own = found.numbers[found.starts[index] : found.starts[index + 1]]
    return np.asarray(np.insert(own, 0, 0).take(pieces_of(classes) + 1))


def _runs(labels: Labels, classes: Labels) -> NDArray[np.int64]:
    """Each pair of a region and a class that occurs, as one number, above how often it does."""
    keys = (labels * np.int64(256) + classes).ravel()
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    pairs, index = np.unique(keys[starts], return_inverse=True)
    return np.array([pairs, np.bincount(index, np.diff(starts, append=len(keys)))], np.int64)


def _majorities(runs: list[NDArray[np.int64]], areas: NDArray[np.int64]) -> Labels:
    keys, counts = np.hstack(runs)
    return np.asarray(np.bincount(keys, counts, 256 * len(areas)).reshape(-1, 256).argmax(axis=1), np.uint8)


def _absorb_small(graph: Graph, min_size: float) -> tuple[Graph, Nodes]:
    """Join each small node to a neighbour. Specks go first, so a middling region is whole at its turn."""
    owners, size = np.arange(len(graph), dtype=np.int32), 1.0
    while True:
        first, second = graph.borders.coords
        if (alike := graph.classes[first] == graph.classes[second]).any():
            first, second = first[alike], second[alike]
        else:
            size = min(4 * size, min_size)
            first, second = _longest_borders(graph, size)
        if len(first):
            graph, unions = graph.joined(first, second)
            owners = unions[owners]
        elif size == min_size or not graph.borders.nnz:
            return graph, owners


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
