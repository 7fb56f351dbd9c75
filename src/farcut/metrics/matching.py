"""The heaviest one-to-one matching in a sparse table of overlaps."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.csgraph import min_weight_full_bipartite_matching


def heaviest_matching(rows: NDArray[np.intp], columns: NDArray[np.intp], weights: NDArray[np.float64]) -> float:
    if rows.max() > columns.max():
        rows, columns = columns, rows
    n, m = rows.max() + 1, columns.max() + 1
    graph = scipy.sparse.csr_array(
        (np.r_[weights + 1, np.ones(n)], (np.r_[rows, np.arange(n)], np.r_[columns, m + np.arange(n)]))
    )
    return float(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum() - n)
