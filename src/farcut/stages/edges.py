"""How strongly an edge parts each two neighbouring pieces of a scene, after gPb (Arbeláez et al., 2011)."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse

from farcut.arrays import Doubles, Floats
from farcut.arrays.threads import parallel_map
from farcut.regions.graph import Graph
from farcut.stages.cells import TRUNCATE, WordCells
from farcut.stages.stage import Between, Stage

Positive = Annotated[float, Between(1e-9, 1000)]


@dataclass(frozen=True)
class Edges(Stage):
    tag = "edges"
    cues: tuple[str, ...] = ("brightness", "log brightness", "chroma", "chroma", "texture")
    sigmas: tuple[Positive, ...] = (1, 1, 1.5, 3, 4)
    weights: tuple[Positive, ...] = (1, 1.1, 3, 4, 1.6)
    truncate: Annotated[float, Between(0.1, 10)] = TRUNCATE
    log_offset: Positive = 0.1
    n_eigenvectors: Annotated[int, Between(1, 64)] = 8
    affinity_decay: Positive = 4
    """Across an edge of mean strength, the affinity of two pieces falls by e to this power."""
    spectral_share: Annotated[float, Between(0, 1)] = 0.4

    def local(self, cells: WordCells, planes: Floats, texture: Floats) -> Floats:
        """The weighted sum of the cues' gradient magnitudes at each pixel."""
        colours = np.moveaxis(planes, 0, -1) * cells.cover
        brightness = colours.mean(axis=-1, keepdims=True)
        cues = {
            "brightness": brightness,
            "log brightness": np.log(np.maximum(brightness, 0) + np.float32(self.log_offset)) * cells.cover,
            "chroma": np.ascontiguousarray(colours - brightness) / np.float32(math.sqrt(len(planes))),
            "texture": texture,
        }

        def strength(i: int) -> Floats:
            blurred = cells.blur(cues[self.cues[i]], self.sigmas[i], self.truncate)
            return self.weights[i] * _steepness(cells, blurred)

        return np.asarray(sum(parallel_map(strength, range(len(self.cues)))) + 1e-6)

    def globalised(self, graph: Graph, edges: Floats) -> Doubles:
        """Move some of the total of `edges` to the borders across which the graph's lowest eigenvectors jump.

        That closes the gaps in long contours, and weakens edges that enclose nothing.
        """
        from scipy.sparse.linalg import eigsh

        (first, second), lengths = graph.borders.coords, graph.borders.data
        if min(len(edges), len(graph)) < 4 * self.n_eigenvectors:
            return edges.astype(np.float64)
        decays = self.affinity_decay * edges / lengths * (lengths.sum() / edges.sum())
        links = (lengths * (np.exp(-decays) + 1e-4)).astype(np.float64)
        affinity = scipy.sparse.coo_array((links, (first, second)), shape=graph.borders.shape)
        affinity = affinity + affinity.T
        laplacian = (scipy.sparse.diags_array(affinity.sum(axis=0)) - affinity).tocsc()
        masses = scipy.sparse.diags_array((graph.areas + 1) / graph.areas.sum()).tocsc()
        start = np.arange(1, len(graph) + 1) ** 2 * math.sqrt(2) % 1  # with no pattern, and yet not random
        values, vectors = eigsh(laplacian, self.n_eigenvectors + 1, masses, sigma=-0.01, v0=start, tol=1e-4)
        embedding = vectors / np.sqrt(np.abs(values) + 1e-3)
        jumps = lengths * (np.sqrt(np.linalg.norm(embedding[first] - embedding[second], axis=1)) + 1e-3)
        share = self.spectral_share
        return np.asarray((1 - share) * edges + share * jumps * (edges.sum() / jumps.sum()))

    def check(self, n_channels: int, ndim: int) -> None:
        self.require({*self.cues} <= {"brightness", "log brightness", "chroma", "texture"}, "cues")
        self.require(len(self.cues) == len(self.sigmas) == len(self.weights) > 0, "cues")


def _steepness(cells: WordCells, cue: Floats) -> Floats:
    """The length of a cue's gradient, over the root of its mean so that a faint image has edges too."""
    squares = np.zeros(cells.shape, np.float32)
    for axis, step in enumerate(cells.spacing):
        if cells.shape[axis] > 1:
            slope = np.gradient(cue, step, axis=axis)
            squares += np.einsum("...i,...i", slope, slope)
    lengths, valid = np.sqrt(squares), cells.words[0] > 0
    return np.asarray(lengths / math.sqrt(np.sum(lengths, where=valid) / (valid.sum() + 1) + 1e-4))
