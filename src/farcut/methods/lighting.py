"""The correction of uneven illumination, and whether such light hides an image's classes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from farcut.images.raster import Raster
from farcut.model.model import Model
from farcut.model.reports import AutoModel
from farcut.stages.lighting import EvenLighting, scattered_pairs

_IMAGES = 5  # whose light is estimated
_PAIRS = 4000
# As shares of the frame. Near pairs settle the light, since a phase rarely parts them; far ones make it exact.
_DISTANCES = 1 / 24, 1 / 8, 1 / 3, 1
_DISTINCT, _BLURRED, _FAINT = 7, 4, 2.7  # separations
_SOME_GAIN, _MUCH_GAIN, _ALL_LIGHT, _SOME_DETAIL = 1.5, 2.2, 0.9, 0.03


def even_lighting(ndim: int) -> EvenLighting:
    return EvenLighting(scattered_pairs(ndim, _PAIRS, _DISTANCES), degree=4 if ndim <= 2 else 2)


class Shading:
    def __init__(self, rasters: Sequence[Raster]) -> None:
        self._rasters = rasters

    def better(self, plain: Model, fit_flattened: Callable[[], Model]) -> Model:
        """Choose between `plain` and its rival for flattened images.

        A rival wins if its classes are clearly more distinct. In a micrograph, where light is all that makes
        parts of the frame differ, faint ones will do. A shading that is all there is to see stays.
        """
        if _separation(plain) >= _DISTINCT:
            return plain
        gain, share, detail = self._light
        is_all_light = gain >= _SOME_GAIN and share >= _ALL_LIGHT
        if detail < _SOME_DETAIL or (not is_all_light and gain < _MUCH_GAIN):
            return plain
        rival = fit_flattened()
        enough = _FAINT if is_all_light and plain.n_channels == 1 else max(1.2 * _separation(plain), _BLURRED)
        return rival if rival.n_classes > 1 and _separation(rival) >= enough else plain

    @cached_property
    def _light(self) -> list[float]:
        some = np.linspace(0, len(self._rasters) - 1, min(len(self._rasters), _IMAGES)).astype(int).tolist()
        rasters = (self._rasters[index] for index in some)
        lights = [even_lighting(len(raster.shape)).estimate(raster) for raster in rasters]
        return list(np.median([(light.gain, light.share, light.detail) for light in lights], axis=0))


def _separation(model: Model) -> float:
    assert isinstance(model, AutoModel)
    return model.separation
