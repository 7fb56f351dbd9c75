"""Words that are the levels of single numbers, and sums of tables over them."""

import numpy as np

from farcut.kernels.jit import (
    Floats1,
    Floats2,
    Floats3,
    OutFloats2,
    OutFloats3,
    OutWords1,
    Words1,
    Words2,
    kernel,
)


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
def quantise(values: Floats1, level_of_step: Words1, out: OutWords1) -> None:
    """Round values in [0, 1] to equal steps, and look up the level of each."""
    last = np.float32(len(level_of_step) - 1)
    for i in range(len(values)):
        out[i] = level_of_step[np.uint32(min(max(values[i] * last, np.float32(0)), last) + np.float32(0.5))]


@kernel
def cheapest(words: Words2, costs: Floats3, out: OutWords1) -> None:
    """For each pixel, the class c with the lowest sum of ``costs[map, word, c]``. Classes come in fours."""
    for i in range(len(out)):
        best, winner = np.float32(np.inf), 0
        for c in range(0, costs.shape[2], 4):
            first = second = third = fourth = np.float32(0)
            for layer in range(len(words)):
                word, at = words[layer, i], np.uint64(c)
                first += costs[layer, word, at]
                second += costs[layer, word, at + np.uint64(1)]
                third += costs[layer, word, at + np.uint64(2)]
                fourth += costs[layer, word, at + np.uint64(3)]
            for offset, total in enumerate((first, second, third, fourth)):
                winner = c + offset if total < best else winner
                best = min(total, best)
        out[i] = winner


@kernel
def move_words(words: Words2, old: OutWords1, new: Words1, histograms: OutFloats3) -> int:
    """Move pixels from class `old` to `new` in ``histograms[class, map, word]``. Returns how many moved."""
    moved = 0
    for i in range(len(new)):
        if old[i] != new[i]:
            for layer in range(len(words)):
                histograms[old[i], layer, words[layer, i]] -= 1
                histograms[new[i], layer, words[layer, i]] += 1
            old[i] = new[i]
            moved += 1
    return moved
