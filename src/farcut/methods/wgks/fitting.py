"""From a sample to stages: features, their relevance, k, and kernel k-means at the best σ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from farcut.arrays import Doubles, Floats, Words
from farcut.arrays.threads import parallel_map, serial_blas
from farcut.errors import FarcutError, check_choice
from farcut.images.raster import Raster
from farcut.kernels.words import nearest
from farcut.methods import Fitted
from farcut.methods.kmeans import kmeans
from farcut.methods.numbering import class_order
from farcut.methods.sampling import Sample, Seed, draw_sample, generator
from farcut.methods.scaling import fit_colour_scaling, fit_scaling
from farcut.methods.wgks.kernel_kmeans import kernel_kmeans
from farcut.metrics.contrast import contrast
from farcut.regions.graph import count_borders
from farcut.settings import WGKS
from farcut.stages.classifier import Classifier
from farcut.stages.deciding import NearestKernelMean
from farcut.stages.levels import COLOUR_PLANES, Levels, colour_planes, cost_lines, lowest_costs, position
from farcut.stages.regions import ConnectedComponents

_SAMPLE_PIXELS = 2**22
_SAMPLE_TILES = 512  # position is a feature, so the sample must reach every part of the frame
_RESTARTS = 4
_SPECK_SHARE = 0.005  # nothing in WGKS smooths, so its classes are speckled at every scale of the image
_COLOUR_SPACES = {"RGB": tuple("RGB"), "rgb": tuple("rgb"), "HSV": tuple("HSV"), "YCbCr": ("Y", "Cb", "Cr")}


class _Run(NamedTuple):
    sigma: float
    score: float
    members: Words
    costs: Floats


@dataclass(frozen=True)
class WGKSFitter:
    """Call it with k, or with None to choose k."""

    rasters: Sequence[Raster]
    method: WGKS
    seed: Seed

    @serial_blas()
    def __call__(self, k: int | None) -> Fitted:
        method, rng = self.method, generator(self.seed)
        sample = draw_sample(self.rasters, _SAMPLE_PIXELS, 1, 0, rng, most_tiles=_SAMPLE_TILES)
        shape, ndim = self.rasters[0].shape if len(self.rasters) == 1 else None, sample.positions.shape[1]
        encode, names = _chosen_features(sample.values, ndim, method.features, jointly=shape is None)

        def describe(points: Sample) -> Floats:
            places = [position(points.positions[:, axis], shape[axis]) for axis in encode.axes if shape]
            return np.vstack([encode.of_values(points.values), *places])

        values = describe(sample)
        covariance, equal = np.atleast_2d(np.cov(values, bias=True)), np.full(len(values), 1 / len(values))
        weights = equal if method.equal_weights else relevance(covariance, method.variance)
        start = linear_start(values, weights, k or count_classes(covariance, weights, method.variance), rng)
        levels, planes = encode.to_levels(values), encode.scaling.unit(sample.values)
        neighbours = np.hstack([encode.to_levels(describe(sample.shifted(axis))) for axis in range(ndim)])

        def attempt(sigma: float) -> _Run:
            members, costs = kernel_kmeans(levels, encode.top, weights, sigma, start)
            own = members.astype(np.int32)
            beside = lowest_costs(neighbours, cost_lines(costs))[0].astype(np.int32)
            borders = count_borders(np.resize(own, len(beside)), beside, costs.shape[2])
            return _Run(sigma, contrast(planes, own, borders), members, costs)

        runs = parallel_map(attempt, method.sigmas)
        best = max(runs, key=lambda run: run.score)
        tables = -best.costs[..., class_order(best.members, planes, sample.positions)]
        scores = [(run.sigma, run.score) for run in runs]
        report = {"weights": dict(zip(names, weights.tolist(), strict=True)), "sigma": best.sigma}
        classifier = Classifier(encode, tables, None, NearestKernelMean())
        return Fitted(classifier, report | {"scores": scores}, ConnectedComponents(_SPECK_SHARE))


def _chosen_features(
    values: NDArray[Any], ndim: int, wanted: Sequence[str] | None, *, jointly: bool
) -> tuple[Levels, list[str]]:
    """The encoder for some valid pixels, and its features' names. Images fitted `jointly` share no position."""
    if values.shape[1] == 3:
        scaling, groups = fit_colour_scaling(values), dict(_COLOUR_SPACES)
        angles = 2 * np.pi * colour_planes(scaling.unit(values), 0)[COLOUR_PLANES.index("H")]
        hue_turn = 0.5 - float(np.arctan2(np.sin(angles).sum(), np.cos(angles).sum())) / (2 * np.pi)
    else:
        scaling, hue_turn = fit_scaling(values), None
        groups = {"channels": tuple(f"channel-{i + 1}" for i in scaling.channels)}
    of_value = [name for names in groups.values() for name in names]
    of_position = [*(f"axis-{i}" for i in range(ndim - 3)), *("slice", "row", "column")[-ndim:]]
    groups |= {"channels": next(iter(groups.values())), "position": tuple(of_position)}
    for name in wanted or ():
        check_choice("the features of this image", name, (*of_value, *of_position, *groups))
    chosen = {each for name in wanted or groups for each in groups.get(name, (name,))}
    planes = tuple(i for i, name in enumerate(of_value) if name in chosen)
    axes = tuple(i for i, name in enumerate(of_position) if name in chosen)
    if jointly and axes and wanted:
        raise FarcutError("images that are fitted together share no position: leave it out of the features")
    axes = () if jointly else axes
    names = [of_value[i] for i in planes] + [of_position[i] for i in axes]
    return Levels(scaling, planes, axes, hue_turn), names


def linear_start(values: Floats, weights: Doubles, k: int, rng: np.random.Generator) -> Words:
    """Find classes by k-means under the weighted linear kernel. Every σ starts from them."""
    points = values * np.sqrt(weights, dtype=np.float32)[:, None]
    return nearest(points, kmeans(points, k, rng, restarts=_RESTARTS))


def relevance(covariance: Doubles, variance: float) -> Doubles:
    """The weights w ∝ Σ |λⱼ vⱼ| over the principal axes that keep the share `variance`. They sum to 1."""
    values, vectors = np.linalg.eigh(covariance)
    kept = slice(-_axes_to_explain(values, variance), None)
    weights = np.abs(vectors[:, kept] * values[kept]).sum(axis=1) + 1e-30
    return np.asarray(weights / weights.sum())


def count_classes(covariance: Doubles, weights: Doubles, variance: float) -> int:
    """Choose k from the spectrum of the centred X W Xᵀ, which is that of the small √W XᵀX √W.

    The means of k classes span k − 1 axes.
    """
    return _axes_to_explain(np.linalg.eigvalsh(covariance * np.sqrt(np.outer(weights, weights))), variance) + 1


def _axes_to_explain(ascending: NDArray[np.floating], share: float) -> int:
    explained = np.cumsum(np.maximum(ascending[::-1], 0))
    return int(np.searchsorted(explained, (share - 1e-9) * explained[-1])) + 1
