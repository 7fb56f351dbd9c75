"""Find the range of each channel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from farcut.stages.scaling import Scaling

_TAIL = 1000  # one value in this many, at each end, does not set the range


def fit_scaling(values: NDArray[Any]) -> Scaling:
    """Map each channel of some valid pixels, one per row, from its 0.1% quantile to its 99.9% one."""
    ranked = np.sort(values.T.astype(np.float64))
    tail = max(len(values) // _TAIL, int(len(values) > 16))
    low, high = ranked[:, tail], ranked[:, -1 - tail]
    sparse = low == high  # all that such a channel has to say is in its tails
    return spanning(np.where(sparse, ranked[:, 0], low), np.where(sparse, ranked[:, -1], high))


def fit_colour_scaling(values: NDArray[Any]) -> Scaling:
    """Give all channels one range, which keeps hues, unless some would be lost in it."""
    own, together = fit_scaling(values), fit_scaling(values.reshape(-1, 1))
    low, high = np.repeat([together.low, together.high], values.shape[1], axis=1)
    if 16 * (own.high - own.low).min() < high[0] - low[0]:
        low[own.channels], high[own.channels] = own.low, own.high
    return Scaling(np.arange(values.shape[1]), low, high)


def spanning(low: NDArray[Any], high: NDArray[Any]) -> Scaling:
    """Map each channel from `low` to `high`. Constant channels are left out."""
    low, high = low.astype(np.float64), high.astype(np.float64)
    channels = np.flatnonzero(high > low)
    if not channels.size:
        return Scaling(np.arange(1), low[:1], low[:1] + max(abs(low[0]), 1))
    return Scaling(channels, low[channels], high[channels])
