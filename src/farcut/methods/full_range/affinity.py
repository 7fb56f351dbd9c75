"""The affinity W = BABᵀ + αP between all pairs of valid pixels, as an operator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.fft
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

from farcut.arrays import Doubles
from farcut.arrays.tiling import outer
from farcut.kernels.fields import filtered
from farcut.methods.words import WordMaps
from farcut.settings import FullRange
from farcut.stages.dictionary import Vocabulary
from farcut.stages.smoothing import gaussian


class Affinity(LinearOperator):
    """W, with a row and a column for each valid pixel in C order. A product costs O(n log n).

    P has mirrored borders, and what it would send to excluded pixels stays on its diagonal, so each
    of its rows sums to 1. Over several grids P is block diagonal, and a pixel counts by its weight.

    Attributes
    ----------
    links
        B, as a sparse matrix with `Vocabulary.size` columns for each word map.
    degrees
        The row sums of W.
    """

    def __init__(self, grids: Sequence[WordMaps], vocabulary: Vocabulary, method: FullRange) -> None:
        self.grids, self.method = grids, method
        self._valid = [grid.words[0] > 0 for grid in grids]
        self._spectra = [_spectrum(method.sigma, grid) for grid in grids]
        counts = [np.count_nonzero(valid) for valid in self._valid]
        self._cuts = np.cumsum(counts)[:-1]
        self._weights = np.repeat([grid.piece.weight for grid in grids], counts)
        n, n_maps = len(self._weights), len(grids[0].words)
        super().__init__(np.float64, (n, n))  # type: ignore[call-arg]
        words = np.hstack([grid.words[:, valid] for grid, valid in zip(grids, self._valid, strict=True)])
        columns = (words.T + vocabulary.size * np.arange(n_maps)).ravel()
        rows = np.arange(n + 1) * n_maps
        self.links = scipy.sparse.csr_array((np.ones(n * n_maps), columns, rows), (n, n_maps * vocabulary.size))
        self._counts = np.maximum(self.links.T @ self._weights, 1)
        self._similarity = _word_similarity(vocabulary, method, self._counts) / n_maps
        self._kept = method.alpha * (1 - self.filter(np.ones(n), lambda blur: blur))
        self.degrees = self._matvec(np.ones(n))

    def filter(self, vector: Doubles, gain: Callable[[Doubles], Doubles]) -> Doubles:
        """Apply `gain`(P) to a vector, taking excluded pixels as 0."""
        parts = []
        for part, valid, blur in zip(np.split(vector, self._cuts), self._valid, self._spectra, strict=True):
            grid = np.zeros(valid.shape)
            grid[valid] = part
            parts.append(filtered(grid, gain(blur))[valid])
        return np.concatenate(parts)

    def word_means(self, vector: Doubles) -> Doubles:
        """The mean of a vector over the pixels of each word."""
        return np.asarray(self.links.T @ (self._weights * vector) / self._counts)

    def _matvec(self, vector: NDArray[Any]) -> Doubles:
        vector = np.ravel(vector)
        product = self.filter(vector, lambda blur: self.method.alpha * blur)
        product += self._kept * vector
        product += self.links @ (self._similarity @ (self.links.T @ (self._weights * vector)))
        product *= self._weights
        return product

    def _adjoint(self) -> "Affinity":
        return self


def response(sigma: float, period: int) -> Doubles:
    """What P does along one axis to the waves that repeat after `period` pixels, slowest first."""
    offsets, weights = gaussian(sigma)
    return scipy.fft.rfft(np.bincount(offsets % period, weights, period)).real


def _spectrum(sigma: float, grid: WordMaps) -> Doubles:
    """The eigenvalues of P, in the order of the cosine transform, which diagonalises it."""
    axes = zip(grid.spacing, grid.words.shape[1:], strict=True)
    return outer([response(sigma / step, 2 * n)[:n] for step, n in axes])


def _word_similarity(
    vocabulary: Vocabulary, method: FullRange, counts: Doubles
) -> Doubles | scipy.sparse.dia_array:
    """The matrix A, between the columns of B."""
    if method.similarity != "word-weighted":
        return scipy.sparse.diags_array(np.ones_like(counts) if method.similarity == "binary" else 1 / counts)
    size, similarity = vocabulary.size, np.zeros((len(counts), len(counts)))
    for index, dictionary in enumerate(vocabulary.dictionaries):
        centres = dictionary.centres.astype(np.float64)
        squares = sum(np.subtract.outer(axis, axis) ** 2 for axis in centres.T)
        own = slice(index * size + 1, index * size + 1 + len(centres))
        similarity[own, own] = np.exp(-squares / (2 * method.word_sigma**2 * (np.mean(squares) or 1)))
    return similarity
