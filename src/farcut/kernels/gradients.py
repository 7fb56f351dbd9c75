"""The first step of dense SIFT."""

import math

import numpy as np

from farcut.kernels.jit import Floats3, OutFloats3, kernel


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
                    energy, down, across = (
                        falling * falling + rising * rising,
                        falling - rising,
                        falling + rising,
                    )
            turn = (math.atan2(down, across) / (2 * math.pi) + 1) * len(out)
            share, length = turn - int(turn), math.sqrt(energy / 2)
            out[int(turn) % len(out), y, x] = (1 - share) * length
            out[(int(turn) + 1) % len(out), y, x] = share * length
