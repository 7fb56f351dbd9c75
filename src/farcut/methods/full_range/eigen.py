"""The leading eigenpairs of an affinity, by a preconditioned block solver."""

import numpy as np
import scipy.linalg

from farcut.arrays import Doubles
from farcut.arrays.threads import parallel_map, serial_blas
from farcut.errors import check_integer
from farcut.methods.full_range.affinity import Affinity
from farcut.methods.full_range.davidson import Operator, smallest_eigenpairs
from farcut.methods.full_range.pairs import count_walks
from farcut.methods.sampling import Seed, generator
from farcut.model.reports import Convergence

_DENSE_PIXELS = 256


@serial_blas()
def eigenpairs(
    affinity: Affinity, k: int, *, rng: Seed = 0, tolerance: float = 1e-5, max_iterations: int = 500
) -> tuple[Doubles, Doubles, Convergence]:
    """Solve W u = λ D u for the k largest λ, where D holds the row sums of W.

    The solver works on the normalised Laplacian I − D^(-1/2) W D^(-1/2), and `tolerance` bounds its residuals.

    Returns
    -------
    values
        The eigenvalues, descending from 1.
    vectors
        The eigenvectors as columns, the constant first, each with a degree-weighted mean square of 1.
    convergence
        How the solver ended.

    References
    ----------
    E. R. Davidson, The iterative calculation of a few of the lowest eigenvalues and corresponding eigenvectors
    of large real-symmetric matrices, Journal of Computational Physics 17, 1975.
    """
    n, method = affinity.shape[0], affinity.method
    check_integer("k", k, 1, n)
    check_integer("max_iterations", max_iterations, 1)
    root = np.sqrt(affinity.degrees)
    constant = root / np.linalg.norm(root)
    # Binary similarity has huge degrees, which crowd its leading eigenvalues just below 1.
    zoom = affinity.degrees.mean() / (1 + method.alpha) if method.similarity == "binary" else 1

    def laplacian(x: Doubles) -> Doubles:
        # The last term moves the constant eigenvector to the far end of the spectrum.
        return np.asarray(zoom * (x - affinity @ (x / root) / root + 2 * (constant @ x) * constant))

    if k == 1:
        solver, iterations, cuts, vectors, residuals = "dense", 0, np.empty(0), np.empty((0, n)), np.empty(0)
    elif n <= max(_DENSE_PIXELS, 10 * k):
        matrix = _by_rows(laplacian)(np.eye(n))
        cuts, columns = scipy.linalg.eigh(matrix, subset_by_index=(0, k - 2))
        solver, iterations, vectors = "dense", 0, columns.T
        residuals = np.linalg.norm(matrix @ columns - columns * cuts, axis=0)
    else:
        rng, solver = generator(rng), "davidson"
        start = (affinity.links @ rng.standard_normal((affinity.links.shape[1], k + 1))).T
        start = root * (start + 0.01 * rng.standard_normal(start.shape))
        operator, precondition = _by_rows(laplacian), _by_rows(_preconditioner(affinity, rng))
        found = smallest_eigenpairs(operator, precondition, start, k - 1, tolerance, max_iterations)
        cuts, vectors, residuals, iterations = found
    convergence = Convergence(solver, all(residuals <= tolerance), iterations, tuple(residuals.tolist()))
    return np.r_[1, 1 - cuts / zoom], (np.vstack([constant, vectors]) / constant).T, convergence


def _preconditioner(affinity: Affinity, rng: np.random.Generator) -> Operator:
    """A rough inverse of the normalised Laplacian. It changes how fast the solver ends, not where."""
    method, links, root = affinity.method, affinity.links, np.sqrt(affinity.degrees)
    if method.similarity in ("normalised", "patch-pixels"):
        return lambda x: affinity.filter(x, lambda blur: 1 / (1 + method.alpha * (1 - blur)))
    if method.similarity == "word-weighted" or len(method.features) > 1 or not method.alpha:
        return lambda x: x
    # The slow directions of binary similarity are constant on each word, and only P acts on those.
    pairs = count_walks(affinity.grids, links.shape[1], method.sigma, 1, rng)
    pairs = (pairs + pairs.T) / 2
    cuts = np.diag(1.0001 * pairs.sum(axis=1) + 1) - pairs  # a Laplacian, made invertible
    inverse, constant = np.linalg.inv(method.alpha * cuts), root / np.linalg.norm(root)

    def precondition(x: Doubles) -> Doubles:
        between = root * (links @ (inverse @ (links.T @ (root * x))))
        return np.asarray(x + between - (constant @ between) * constant)

    return precondition


def _by_rows(operator: Operator) -> Operator:
    return lambda rows: np.reshape(parallel_map(operator, rows), rows.shape)


def gaps_of(eigenvalues: Doubles, alpha: float) -> Doubles:
    """How far each eigenvalue of S + αP after the first lies above α, the most that P alone reaches."""
    return eigenvalues[1:] * (1 + alpha) - alpha
