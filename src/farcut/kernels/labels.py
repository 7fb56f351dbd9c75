"""Sums, colours and majorities of labels."""

import numpy as np

from farcut.kernels.jit import Bytes1, Bytes2, Bytes3, Doubles2, Indices1, OutBytes2, OutDoubles2, kernel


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


@kernel
def majority(labels: Bytes3, own: int, voters: Bytes3, side: int, out: OutBytes2) -> None:
    """Find the commonest label of each pixel, over the frames in which ``voters[frame, row // side, x]`` is 1.

    The frame `own` wins a tie. The label 0 neither votes nor changes.
    """
    n_frames, n_rows, width = labels.shape
    votes = np.empty((n_frames, width), np.uint8)
    counts, most = np.empty(width, np.uint8), np.empty(width, np.uint8)
    for row in range(n_rows):
        for frame in range(n_frames):
            own_labels, own_voters, own_votes = labels[frame, row], voters[frame, row // side], votes[frame]
            for x in range(width):
                own_votes[x] = own_labels[x] * own_voters[x]
        winners, mine = out[row], labels[own, row]
        for x in range(width):
            winners[x], most[x] = mine[x], 0 if mine[x] else 255
        for turn in range(n_frames):
            candidates = votes[(own + turn) % n_frames]
            counts.fill(0)
            for later in range(turn, n_frames):  # a label's first turn sees all its votes
                others = votes[(own + later) % n_frames]
                for x in range(width):
                    counts[x] += others[x] == candidates[x]
            for x in range(width):
                candidate, count, winner, best = candidates[x], counts[x], winners[x], most[x]
                wins = (count > best) & (candidate != 0)
                winners[x], most[x] = candidate if wins else winner, count if wins else best
