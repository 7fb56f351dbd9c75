"""The fixed colour of each label."""

import colorsys

import numpy as np
from numpy.typing import NDArray

Colours = NDArray[np.uint8]

# Okabe and Ito's seven, then nine that each lie furthest from those before to a colour-blind reader too.
_SAFE = bytes.fromhex(
    "0072b2 e69f00 009e73 f0e442 cc79a7 56b4e9 d55e00 "
    "8800ff bbee99 663355 883322 00ffdd bb66ff 4433aa aaaa55 553377"
)
_OTHERS = [colorsys.hsv_to_rgb(i * 0.618 % 1, 0.45 + i % 3 / 4, 0.95 - i % 4 / 7) for i in range(239)]

LABEL_COLOURS: Colours = np.vstack(
    [[0, 0, 0], np.reshape(list(_SAFE), (-1, 3)), np.multiply(_OTHERS, 255)]
).astype(np.uint8)
"""These are the colours of the labels 0..255."""
