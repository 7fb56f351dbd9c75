"""The primitives of labelling on PyTorch, under the names and with the arguments of their compiled twins.

Arguments that are annotated as tensors are on the device. None adds by atomics, so results repeat.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from farcut.kernels.jit import Floats1, Indices1
from farcut.kernels.lanes import FEW

_VALUES = 2**26  # in a temporary


def product(a: Tensor, b: Tensor) -> Tensor:
    """Multiply matrices in full precision, also in a program that has let PyTorch round its products."""
    matmul = torch.backends.cuda.matmul if a.is_cuda else torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    return a @ b if matmul.fp32_precision in ("none", "ieee") else (a.double() @ b.double()).float()


def project(
    values: Tensor, taps: Indices1, group: int, floor: float, cap: float, axes: Tensor, out: Tensor
) -> None:
    for part in _parts(out.shape[1], len(taps)):
        run = _fetch(values, taps, part)
        points = run[:-1]
        if group:
            groups = points.unflatten(0, (-1, group))  # type: ignore[no-untyped-call]
            groups -= groups.mean(1, keepdim=True)
        if floor:
            points.mul_((points.square().sum(0) + floor**2).rsqrt()).clamp_(max=cap)
        out[:, part] = product(axes, run)


def lowest(values: Tensor, taps: Indices1, scorers: Tensor, out: Tensor) -> None:
    for part in _parts(len(out), max(scorers.shape)):
        out[part] = product(scorers, _fetch(values, taps, part)).argmin(0)


def lowest_in_group(points: Tensor, scorers: Tensor, starts: Indices1, groups: Tensor) -> None:
    ranked, order = groups.short().sort()
    bounds = torch.searchsorted(ranked, torch.arange(len(starts), dtype=ranked.dtype, device=ranked.device))
    queued = pad(points, (0, 0, 0, 1), value=1)[:, order]
    winners, ends = torch.empty_like(groups), bounds.tolist()
    for start, stop, first, last in zip(starts.tolist(), starts[1:].tolist(), ends, ends[1:], strict=False):
        for part in _parts(last, stop - start, first):
            winners[part] = product(scorers[start:stop], queued[:, part]).argmin(0) + start
    groups[order] = winners


def bin_gradients(pixels: Tensor, out: Tensor) -> None:
    falling, rising = pixels[:, 1:, 1:] - pixels[:, :-1, :-1], pixels[:, :-1, 1:] - pixels[:, 1:, :-1]
    energy, steepest = (falling.square() + rising.square()).max(0, keepdim=True)
    falling, rising = falling.gather(0, steepest), rising.gather(0, steepest)
    turn = (torch.atan2(falling - rising, falling + rising) / (2 * math.pi) + 1) * len(out)
    before, share, length = turn.long(), turn.frac(), (energy / 2).sqrt()
    out[:, :-1, :-1].scatter_(0, before % len(out), (1 - share) * length)
    out[:, :-1, :-1].scatter_(0, (before + 1) % len(out), share * length)


def pool(words: Tensor, tables: Tensor, cell_rows: Indices1, side: int, cells: Tensor) -> None:
    members = torch.tensor(_members(cell_rows), device=words.device)
    for first in range(0, tables.shape[2], FEW):
        some = tables[..., first : first + FEW]
        # One more row, and the columns that fill the last cell, stay 0.
        values = some.new_zeros(words.shape[1] + 1, cells.shape[1] * side, some.shape[2])
        for table, layer in zip(some, words, strict=True):
            values[:-1, : words.shape[2]] += table[layer]
        by_row = values.view(len(values), -1, side, some.shape[2]).sum(2)
        cells[..., first : first + FEW] += by_row[members].sum(1)


def interpolate(
    fields: Tensor, rows: Tensor, row_shares: Tensor, columns: Tensor, shares: Tensor, out: Tensor
) -> None:
    lines = (fields[:, rows] * row_shares[..., None]).sum(1)
    torch.lerp(lines[..., columns[0]], lines[..., columns[1]], shares[1], out=out)


def add_by_word(words: Tensor, tables: Tensor, out: Tensor) -> None:
    for index, layer in enumerate(words):
        out += tables[:, index, layer]


def filtered(grid: Tensor, gains: Tensor) -> Tensor:
    """Take the Fourier transform of the grid and its mirror images, since PyTorch has no cosine transform."""
    inside = tuple(map(slice, grid.shape))
    gains = pad(gains, (0, 1) * gains.ndim)
    for axis in range(grid.ndim):
        grid = torch.cat([grid, grid.flip(axis)], axis)
        if axis < grid.ndim - 1:
            gains = torch.cat([gains, gains.narrow(axis, 1, gains.shape[axis] - 2).flip(axis)], axis)
    result: Tensor = torch.fft.irfftn(torch.fft.rfftn(grid) * gains, grid.shape)
    return result[inside]


def convolve(lines: Tensor, weights: Floats1, step: int, out: Tensor) -> None:
    n = lines.shape[1]
    out.zero_()
    for tap, weight in enumerate(weights.tolist()):
        if abs(shift := (tap - len(weights) // 2) * step) < n:
            out[:, max(-shift, 0) : n - shift].add_(lines[:, max(shift, 0) : n + shift], alpha=weight)


def weigh(gains: Tensor, vectors: Tensor) -> None:
    vectors *= gains[:, None]


def indicate(members: Tensor, values: Tensor, vectors: Tensor) -> None:
    vectors.scatter_(1, members.long()[:, None], values[:, None])


def argmax(scores: Tensor, out: Tensor) -> None:
    out[:] = scores.argmax(1)


def colour_spaces(rgb: Tensor, hue_turn: float, out: Tensor) -> None:
    (red, green, blue), value = rgb, rgb.amax(0)
    chroma = value - rgb.amin(0)
    not_red = torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = torch.where(value == red, green - blue, not_red) / (6 * chroma + 1e-20) + hue_turn
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    out[:3] = (rgb + 1e-9) / (red + green + blue + 3e-9)
    out[3], out[4], out[5] = hue - hue.floor(), chroma / (value + 1e-20), value
    out[6], out[7], out[8] = luma, 0.5 + (blue - luma) / 1.772, 0.5 + (red - luma) / 1.402


def root(values: Tensor, gain: float, out: Tensor) -> None:
    torch.mul(values.abs().sqrt_(), gain, out=out)


def argmin_cost(levels: Tensor, lines: Tensor, out: Tensor, sums: Tensor) -> None:
    for part in _parts(len(out), lines[0, 0].numel()):
        totals = levels.new_zeros(part.stop - part.start, lines.shape[3])
        for level, table in zip(levels[:, part], lines, strict=True):
            below, slope = table[level.int()].unbind(1)
            totals += torch.addcmul(below, level.frac()[:, None], slope)
        out[part], sums[:, part] = totals.argmin(1), totals.T[: len(sums)]


def _parts(stop: int, values_each: int, start: int = 0) -> Iterator[slice]:
    step = max(_VALUES // values_each, 1)
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


def _fetch(values: Tensor, taps: Indices1, part: slice) -> Tensor:
    """The coordinates of some points, and a last row of ones for a scorer's constant."""
    rows = [values[tap + part.start : tap + part.stop] for tap in taps.tolist()]
    return torch.stack([*rows, values.new_ones(part.stop - part.start)])


def _members(cell_index: Indices1) -> Indices1:
    """List for each cell the places in `cell_index` that name it, filled up with the place beyond the last."""
    sizes, order = np.bincount(cell_index), np.argsort(cell_index, kind="stable")
    members = np.full((len(sizes), sizes.max()), len(cell_index))
    members[np.arange(sizes.max()) < sizes[:, None]] = order
    return members
