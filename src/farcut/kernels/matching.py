"""The heaviest one-to-one matching in a sparse table.

SciPy's solver pays for every column in each search, which takes seconds at 100,000 regions.
Overlaps are local, so searches that touch only what they visit take linear time.
"""

import heapq

import numpy as np

from farcut.kernels.jit import Indices1, kernel


@kernel
def heaviest_matching(starts: Indices1, columns: Indices1, weights: Indices1, n_columns: int) -> int:
    """The weight of the matching, by shortest augmenting paths, for a table in compressed rows.

    Column ``n_columns + row`` stands for leaving that row unmatched.
    """
    n_rows = len(starts) - 1
    size = n_columns + n_rows
    owner, price, seen_by = np.full(size, -1), np.zeros(size, np.int64), np.full(size, -1)
    distance, via, via_weight = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    held, held_weight = np.full(n_rows, -1), np.zeros(n_rows, np.int64)
    for root in range(n_rows):
        heap, settled = [(0, 0)][:0], [0][:0]
        row, base = root, 0
        while row >= 0:
            for entry in range(starts[row], starts[row + 1] + 1):
                is_real = entry < starts[row + 1]
                column, weight = (columns[entry], weights[entry]) if is_real else (n_columns + row, 0)
                length = base + price[column] - weight
                if seen_by[column] != root or length < distance[column]:
                    seen_by[column], distance[column] = root, length
                    via[column], via_weight[column] = row, weight
                    heapq.heappush(heap, (2 * length + (owner[column] >= 0), column))  # a free one wins a tie
            key, column = heapq.heappop(heap)
            while key >> 1 != distance[column]:
                key, column = heapq.heappop(heap)
            settled.append(column)
            row = owner[column]
            base = distance[column] - price[column] + held_weight[row]
        for each in settled:
            price[each] += distance[column] - distance[each]
        while column >= 0:
            row = via[column]
            owner[column], held_weight[row] = row, via_weight[column]
            held[row], column = column, held[row]
    return int(held_weight.sum())
