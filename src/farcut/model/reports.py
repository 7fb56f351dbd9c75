"""Each method's view of a Model's report, and loading, which chooses the view."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from farcut.arrays import Doubles, Floats
from farcut.arrays.tiling import whole
from farcut.errors import FarcutError
from farcut.images.image import ChannelAxis, Image
from farcut.io.model_file import read_record
from farcut.io.reading import naming
from farcut.model.model import SAVED_FIELDS, Model
from farcut.settings import WGKS, Auto, FullRange
from farcut.stages.stage import require


class AutoModel(Model):
    """A Model of the default method: each word is evidence for each class, and neighbours vote."""

    @property
    def method(self) -> Auto:
        """The settings that were used."""
        return Auto(**self.report["settings"])

    @property
    def weights(self) -> Mapping[str, float]:
        """The features that were chosen, with each one's share in telling the classes apart."""
        return _numbers(self.report["weights"].items())

    @property
    def scale(self) -> float:
        """The radius in pixels over which neighbours vote."""
        return float(self.report["scale"])

    @property
    def separation(self) -> float:
        """The standard deviations between the two closest classes. Splitting one gives up to about 5."""
        return float(self.report["separation"])

    @property
    def explained(self) -> float:
        """The share of the features' variance that the classes explain."""
        return float(self.report["explained"])

    @property
    def quality(self) -> str:
        return f"separation: {self.separation:.1f}, explained: {self.explained:.0%}"

    def _choices(self) -> str:
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in self.weights.items())
        return f"features: {weights}\nscale: {self.scale:g} px\n{self.quality}"


class WGKSModel(Model):
    """A Model of WGKS: a table of costs for each class and feature."""

    @property
    def method(self) -> WGKS:
        """The settings that were used."""
        return WGKS(**self.report["settings"])

    @property
    def weights(self) -> Mapping[str, float]:
        """The weight of each feature, by name."""
        return _numbers(self.report["weights"].items())

    @property
    def sigma(self) -> float:
        """The σ that was chosen."""
        return float(self.report["sigma"])

    @property
    def scores(self) -> Mapping[float, float]:
        """F_RC for each σ that was tried."""
        return _numbers(self.report["scores"])

    @property
    def quality(self) -> str:
        return f"F_RC: {self.scores[self.sigma]:.5f}"

    def _choices(self) -> str:
        weights = ", ".join(f"{name} {weight:.3f}" for name, weight in self.weights.items())
        scores = ", ".join(f"{sigma:g}: {score:.5f}" for sigma, score in self.scores.items())
        return f"weights: {weights}\nsigma: {self.sigma:g}\nF_RC by sigma: {scores}"


class FullRangeModel(Model):
    """A Model of the full-range method: a table and a gap for each eigenvector, and the classes' centres."""

    @property
    def method(self) -> FullRange:
        """The settings that were used."""
        return FullRange(**self.report["settings"])

    @property
    def eigenvalues(self) -> Doubles:
        """The λ of W u = λ D u, descending from 1."""
        return np.array(self.report["eigenvalues"], float)

    @property
    def convergence(self) -> "Convergence":
        """How the solver ended."""
        ending = self.report["convergence"]
        return Convergence(**ending | {"residuals": tuple(ending["residuals"])})

    @property
    def quality(self) -> str:
        return f"last eigenvalue: {self.eigenvalues[-1]:.4f}"

    def embed(
        self,
        image: ArrayLike | Image,
        *,
        mask: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        spacing: Sequence[float] | None = None,
    ) -> Floats:
        """Evaluate the eigenvectors at every pixel.

        Returns
        -------
        embedding
            The eigenvectors along a last axis, the constant first. Excluded pixels get NaN.
        """
        raster = self.accept(image, mask, channel_axis, spacing)
        if len(raster.shape) != len(self.spacing):
            raise FarcutError("embed takes one slice at a time")
        block, window = raster[whole(raster.shape)], whole(raster.shape)
        vectors = np.empty((len(self.eigenvalues), *block.shape), np.float32)
        for tile in self.classifier.tile_plan(block.spacing).tiles(window):
            values = self.classifier.values(block, tile)
            vectors[len(vectors) - len(values) :, *tile] = values
        vectors[0] = 1  # of a flat image, this takes the place of the first class's indicator
        vectors[:, ~block.valid()] = np.nan
        return np.moveaxis(vectors, 0, -1)

    def _choices(self) -> str:
        return self.convergence.summary(self.eigenvalues)


@dataclass(frozen=True)
class Convergence:
    """How an eigensolver ended.

    Attributes
    ----------
    solver
        "davidson" or "dense" on pixels, "pair counts" on words, or "flat" where there was nothing to solve.
    converged
        Whether every residual is within the solver's tolerance.
    iterations
        Block iterations, or for pair counts, words × words eigenproblems.
    residuals
        The length of A x − λ x for each unit eigenvector x after the constant one, in the solver's own problem.
    """

    solver: str
    converged: bool
    iterations: int
    residuals: tuple[float, ...]

    def __str__(self) -> str:
        ending = "converged" if self.converged else "not converged"
        return f"{self.solver}, {ending}, largest residual {max(self.residuals, default=0):.1g}"

    def summary(self, eigenvalues: Doubles) -> str:
        return f"eigenvalues: {' '.join(f'{value:.5f}' for value in eigenvalues)}\nsolver: {self}"


def model_of(**fields: Any) -> Model:
    """A Model with those fields, as the view of the method that its report names."""
    views = {"Auto": AutoModel, "FullRange": FullRangeModel, "WGKS": WGKSModel}
    return views.get(fields["report"]["method"], Model)(**fields)


def load(path: str | os.PathLike[str]) -> Model:
    """Read what `Model.save` or ``farcut fit`` wrote. A damaged file, or one of a newer format, is an error.

    Returns
    -------
    model
        It gives the classes that it gave when it was saved, in whichever release that was.
    """
    hints = get_type_hints(Model, include_extras=True)
    with naming(path):
        model = model_of(**read_record(Path(path), {name: hints[name] for name in SAVED_FIELDS}))
        numbers = model.numbers or range(1, model.n_classes + 1)
        require(len(numbers) == model.classifier.n_classes >= model.n_classes > 0, "its classes")
        require({0, *numbers} == {*range(model.n_classes + 1)}, "its classes")
        require(len(model.given_names) in (0, model.n_classes), "its names")
        require(f"{model}{model.quality}", "its report")  # a view of a damaged one raises
    return model


def _numbers(pairs: Iterable[tuple[Any, float]]) -> Mapping[Any, float]:
    return MappingProxyType({key: float(value) for key, value in pairs})
