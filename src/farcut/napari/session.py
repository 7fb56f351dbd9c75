"""One image with one set of options, and its results for each k so far."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from farcut.api import fitter
from farcut.arrays import Labels
from farcut.arrays.windowed import Progress
from farcut.images.image import Image
from farcut.images.video import Video
from farcut.limits import MAX_CLASSES
from farcut.methods.fitting import Fitter
from farcut.model.model import Model
from farcut.napari.layers import Source

_KEPT_PIXELS = 2**28  # over all results
_QUICK_PIXELS = 2**24  # in an image whose next k are worth working out unasked


class Result(NamedTuple):
    model: Model
    labels: Labels


@dataclass(eq=False)
class Session:
    source: Source
    method: str
    scale: float | None
    loaded: Model | None
    """A loaded Model takes the place of a fit."""
    results: dict[int, Result] = field(default_factory=dict)
    """The result for each k that was asked for, which is 0 to choose it."""

    def is_like(self, other: "Session") -> bool:
        same = (self.method, self.scale, self.loaded) == (other.method, other.scale, other.loaded)
        return same and self.source.is_like(other.source)

    def compute(self, k: int, progress: Progress) -> Result:
        """Fit and predict. This runs on the worker thread."""
        model = self.loaded or self._fit(k or None)
        progress(0, 0)
        return Result(model, np.asarray(model.predict(self._image, progress=progress)))

    def keep(self, k: int, result: Result) -> None:
        while self.results and (len(self.results) + 1) * result.labels.size > _KEPT_PIXELS:
            del self.results[next(iter(self.results))]
        self.results[k] = result

    def next_k(self, wanted: int) -> int | None:
        """What to work out now: the wanted k, and then those that a step up or down would ask for."""
        if wanted not in self.results:
            return wanted
        model, labels = self.results[wanted]
        k = wanted or model.n_classes
        near = () if self.loaded or labels.size > _QUICK_PIXELS else (k + 1, k - 1, k + 2, k - 2)
        return next((each for each in near if 2 <= each <= MAX_CLASSES and each not in self.results), None)

    @cached_property
    def _image(self) -> Image | Video:
        return self.source.image()

    @cached_property
    def _fit(self) -> Fitter:
        return fitter(self._image, method=self.method, scale=self.scale)
