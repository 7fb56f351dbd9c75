"""A block eigensolver for large symmetric operators.

Lanczos misses repeated eigenvalues, which flat colours produce. SciPy's LOBPCG finds them, but
keeps so little of its search that it needs several times the products.
"""

from collections.abc import Callable

import numpy as np

from farcut.arrays import Doubles

Operator = Callable[[Doubles], Doubles]


def smallest_eigenpairs(
    operator: Operator, precondition: Operator, start: Doubles, k: int, tolerance: float, max_iterations: int
) -> tuple[Doubles, Doubles, Doubles, int]:
    """Davidson's method: grow a subspace by preconditioned residuals, and shrink it to its best part when full.

    Vectors are rows, and `start` has at least k of them. Returns k values, their vectors, the
    lengths of their residuals and the number of iterations.
    """
    capacity = max(32, 5 * k)
    basis, images = np.empty((2, capacity, start.shape[1]))
    projected, size, fresh = np.empty((capacity, capacity)), 0, start
    for iteration in range(1, max_iterations + 1):  # noqa: B007
        fresh = _orthonormal(fresh, basis[:size])
        new = slice(size, size + len(fresh))
        size = new.stop
        basis[new], images[new] = fresh, operator(fresh)
        projected[new, :size] = images[new] @ basis[:size].T
        values, mixes = np.linalg.eigh(projected[:size, :size])
        vectors = mixes.T[:k] @ basis[:size]
        residuals = mixes.T[:k] @ images[:size]
        residuals -= values[:k, None] * vectors
        lengths = np.sqrt(np.vecdot(residuals, residuals))
        if lengths.max() <= tolerance:
            break
        if size + k > capacity:
            best = mixes.T[: capacity // 2]
            basis[: len(best)], images[: len(best)] = best @ basis[:size], best @ images[:size]
            size = len(best)
            projected[:size, :size] = np.diag(values[:size])
        fresh = precondition(residuals[lengths > tolerance])
    return values[:k], vectors, lengths, iteration


def _orthonormal(rows: Doubles, basis: Doubles) -> Doubles:
    """An orthonormal basis of what `rows` add to `basis`. A second pass removes the rounding of the first."""
    for _ in range(2):
        rows = rows - (rows @ basis.T) @ basis
        gram = rows @ rows.T
        lengths = np.sqrt(gram.diagonal())
        spreads, directions = np.linalg.eigh(gram / np.outer(lengths, lengths))
        independent = spreads > 1e-12
        rows = (directions[:, independent] / np.sqrt(spreads[independent])).T / lengths @ rows
    return rows
