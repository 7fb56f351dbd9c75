"""The features of WGKS, and sums of tables over them. A level is a real number: tables are interpolated."""

import numpy as np

from farcut.kernels.jit import (
    Floats2,
    Floats3,
    OutDoubles3,
    OutFloats2,
    OutWords1,
    Words1,
    kernel,
)
from farcut.kernels.lanes import FEW, load_few, splat_few, store


@kernel
def colour_spaces(rgb: Floats2, hue_turn: float, out: OutFloats2) -> None:
    """Normalised rgb, HSV and YCbCr (full-range BT.601) of colours in [0, 1], each in [0, 1] too."""
    f = np.float32
    for i in range(rgb.shape[1]):
        red, green, blue = rgb[0, i], rgb[1, i], rgb[2, i]
        # The tiny terms make black a grey, and give grey the hue 0.
        total = red + green + blue + f(3e-9)
        out[0, i], out[1, i], out[2, i] = (
            (red + f(1e-9)) / total,
            (green + f(1e-9)) / total,
            (blue + f(1e-9)) / total,
        )
    for i in range(rgb.shape[1]):
        red, green, blue = rgb[0, i], rgb[1, i], rgb[2, i]
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        sixths = (
            green - blue
            if value == red
            else blue - red + f(2) * chroma
            if value == green
            else red - green + f(4) * chroma
        )
        hue = sixths / (f(6) * chroma + f(1e-20)) + f(hue_turn)
        out[3, i], out[4, i], out[5, i] = hue - np.floor(hue), chroma / (value + f(1e-20)), value
    for i in range(rgb.shape[1]):
        luma = f(0.299) * rgb[0, i] + f(0.587) * rgb[1, i] + f(0.114) * rgb[2, i]
        out[6, i] = luma
        out[7, i], out[8, i] = (
            f(0.5) + (rgb[2, i] - luma) * f(1 / 1.772),
            f(0.5) + (rgb[0, i] - luma) * f(1 / 1.402),
        )


@kernel
def cheapest(levels: Floats2, costs: Floats3, out: OutWords1) -> None:
    """For each pixel, the class c with the lowest sum of ``costs[feature, level, c]``.

    There must be a multiple of `FEW` classes, and a row of costs beyond the highest level.
    """
    _, n_levels, k = costs.shape
    totals = np.empty(k, np.float32)
    for i in range(len(out)):
        for first in range(0, k, FEW):
            total = splat_few(0)
            for feature in range(len(levels)):
                level = np.int64(levels[feature, i])
                at = (feature * n_levels + level) * k + first
                below, above = load_few(costs, at), load_few(costs, at + k)
                total = total + (below + splat_few(levels[feature, i] - np.float32(level)) * (above - below))
            store(totals, first, total)
        best, winner = totals[0], 0
        for c in range(1, k):
            winner = c if totals[c] < best else winner
            best = min(best, totals[c])
        out[i] = winner


@kernel
def move_levels(levels: Floats2, old: OutWords1, new: Words1, histograms: OutDoubles3) -> int:
    """Move pixels from class `old` to `new` in ``histograms[class, feature, level]``, and count them."""
    moved = 0
    for i in range(len(new)):
        if old[i] != new[i]:
            for feature in range(len(levels)):
                level = int(levels[feature, i])
                share = levels[feature, i] - level
                for owner, sign in ((old[i], -1), (new[i], 1)):
                    histograms[owner, feature, level] += sign * (1 - share)
                    histograms[owner, feature, level + 1] += sign * share
            old[i] = new[i]
            moved += 1
    return moved
