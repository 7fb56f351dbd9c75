"""Sums and colours by label."""

import numpy as np

from farcut.kernels.jit import Bytes1, Bytes2, Doubles2, Indices1, OutBytes2, OutDoubles2, kernel


@kernel
def add_by_label(labels: Indices1, planes: Doubles2, sums: OutDoubles2) -> None:
    """Add each column of `planes`, and then a 1, to the row of `sums` that its label names."""
    width, start = len(planes), 0
    for stop in range(1, len(labels) + 1):
        if stop == len(labels) or labels[stop] != labels[start]:
            for channel in range(width):
                total = 0.0
                for i in range(start, stop):
                    total += planes[channel, np.uint64(i)]
                sums[labels[start], channel] += total
            sums[labels[start], width] += stop - start
            start = stop


@kernel
def tint(classes: Bytes1, edges: Bytes1, colours: Bytes2, picture: OutBytes2) -> None:
    """Mix 5/16 of its class's colour into each RGB pixel, or all of it at an edge. Class 0 stays as it is."""
    for i in range(len(classes)):
        own = classes[i]
        share = 0 if own == 0 else 16 if edges[i] else 5
        for channel in range(3):
            picture[i, channel] = (share * colours[own, channel] + (16 - share) * picture[i, channel]) >> 4
