"""From pixels to the planes that features are made of."""

import math

import numpy as np

from farcut.kernels.jit import Bytes2, Floats2, Floats3, Indices1, OutFloats2, OutFloats3, kernel


@kernel
def look_up(pixels: Bytes2, channels: Indices1, tables: Floats2, planes: OutFloats2) -> None:
    """Fill each plane with its table's entry for its channel of each 8-bit pixel."""
    for plane in range(len(planes)):
        table, channel = tables[plane], channels[plane]
        for i in range(len(pixels)):
            planes[plane, i] = table[pixels[i, channel]]


@kernel
def colour_spaces(rgb: Floats2, hue_turn: float, out: OutFloats2) -> None:
    """Write the normalised rgb, HSV and YCbCr (full-range BT.601) of colours in [0, 1], all in [0, 1]."""
    f = np.float32
    for i in range(rgb.shape[1]):
        red, green, blue = rgb[0, i], rgb[1, i], rgb[2, i]
        # The tiny terms make black a grey, and give grey the hue 0.
        total = red + green + blue + f(3e-9)
        out[0, i] = (red + f(1e-9)) / total
        out[1, i] = (green + f(1e-9)) / total
        out[2, i] = (blue + f(1e-9)) / total
    for i in range(rgb.shape[1]):
        red, green, blue = rgb[0, i], rgb[1, i], rgb[2, i]
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        not_red = blue - red + f(2) * chroma if value == green else red - green + f(4) * chroma
        sixths = green - blue if value == red else not_red
        hue = sixths / (f(6) * chroma + f(1e-20)) + f(hue_turn)
        out[3, i], out[4, i], out[5, i] = hue - np.floor(hue), chroma / (value + f(1e-20)), value
    for i in range(rgb.shape[1]):
        luma = f(0.299) * rgb[0, i] + f(0.587) * rgb[1, i] + f(0.114) * rgb[2, i]
        out[6, i] = luma
        out[7, i] = f(0.5) + (rgb[2, i] - luma) * f(1 / 1.772)
        out[8, i] = f(0.5) + (rgb[0, i] - luma) * f(1 / 1.402)


@kernel
def bin_gradients(pixels: Floats3, out: OutFloats3) -> None:
    """Share each gradient's length between the two nearest of the ``len(out)`` directions.

    ``out[:, y, x]``, which must start as 0, is for the middle of ``pixels[:, y:y + 2, x:x + 2]``.
    """
    n_channels, height, width = pixels.shape
    for y in range(height - 1):
        for x in range(width - 1):
            energy = down = across = np.float32(0)
            for c in range(n_channels):
                falling = pixels[c, y + 1, x + 1] - pixels[c, y, x]
                rising = pixels[c, y, x + 1] - pixels[c, y + 1, x]
                if falling * falling + rising * rising > energy:
                    energy = falling * falling + rising * rising
                    down, across = falling - rising, falling + rising
            turn = (math.atan2(down, across) / (2 * math.pi) + 1) * len(out)
            share, length = turn - int(turn), math.sqrt(energy / 2)
            out[int(turn) % len(out), y, x] = (1 - share) * length
            out[(int(turn) + 1) % len(out), y, x] = share * length
