"""From checked images to Models, by any method."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache, cached_property
from importlib.metadata import version
from numbers import Integral

from farcut.arrays.devices import CPU
from farcut.arrays.lazy import Lazy
from farcut.errors import FarcutError, check_integer
from farcut.images.raster import Raster
from farcut.limits import MAX_CLASSES
from farcut.methods import Fitted
from farcut.methods.auto.fitting import AutoFitter
from farcut.methods.full_range.exact import Solution, pose
from farcut.methods.full_range.fitting import FullRangeFitter
from farcut.methods.lighting import Shading, even_lighting
from farcut.methods.numbering import warn_if_fewer
from farcut.methods.sampling import Seed, generator
from farcut.methods.wgks.fitting import WGKSFitter
from farcut.model.model import Model, Preparation, prepared
from farcut.model.reports import model_of
from farcut.settings import WGKS, Auto, FullRange, Method
from farcut.stages.brightness import MatchBrightness, ValueRange

Fit = Callable[..., Fitted]

_WHOLE = "exact, binary and word-weighted"
_FITTERS: dict[type, Callable[..., Fit]] = {Auto: AutoFitter, FullRange: FullRangeFitter, WGKS: WGKSFitter}


class Fitter:
    """Call it with k, or with None, to get a Model. `farcut.fitter` makes one.

    The sample and the words, which k does not change, are kept from the first call.
    """

    def __init__(
        self,
        rasters: Sequence[Raster],
        method: Method,
        rng: Seed,
        flatten: bool | None = None,
        match_brightness: bool = False,
        device: str = CPU,
    ) -> None:
        if method.whole_image:
            raise FarcutError(f"{_WHOLE} are whole-image solves, which give no Model: use segment")
        if not rasters:
            raise FarcutError("there is no image to fit to")
        self._rasters, self._method, self._rng, self._device = rasters, method, rng, device
        self._flatten, self._match_brightness = flatten, match_brightness
        self._ready: dict[bool, tuple[tuple[Preparation, ...], Fit]] = {}
        self._shading = Shading(rasters) if flatten is None and isinstance(method, Auto) else None

    def __call__(self, n_classes: int | None = None) -> Model:
        k = checked_count(n_classes, self._method)
        model = self._fit(k, bool(self._flatten))
        if self._shading:
            model = self._shading.better(model, lambda: self._fit(k, True))
        warn_if_fewer(model.n_classes, k or 0, self._rasters)
        return model

    @cached_property
    def _form(self) -> tuple[ValueRange, int, tuple[float, ...]]:
        """The range, the channels and the spacing of the first image, which is not kept."""
        first = self._rasters[0]
        return ValueRange.of(first), first.n_channels, first.spacing

    def _fit(self, k: int | None, flatten: bool) -> Model:
        value_range, n_channels, spacing = self._form
        if flatten not in self._ready:
            stages: list[Preparation] = [value_range, *([even_lighting(len(spacing))] if flatten else [])]
            if self._match_brightness:
                stages.append(MatchBrightness.to(prepared(self._rasters[0], stages)))
            rasters = Lazy(self._rasters, lambda raster: prepared(raster, stages))
            self._ready[flatten] = tuple(stages), _FITTERS[type(self._method)](rasters, self._method, self._rng)
        prepare, fit = self._ready[flatten]
        fitted = fit(k)
        return model_of(
            n_channels=n_channels,
            spacing=spacing,
            prepare=prepare,
            classifier=fitted.classifier,
            find_regions=fitted.find_regions,
            report={"method": type(self._method).__name__, "settings": asdict(self._method), **fitted.report},
            seed=int(self._rng) if isinstance(self._rng, Integral) else None,
            version=_version(),
            device=self._device,
        )


def solve_whole(
    raster: Raster, k: int | None, method: FullRange, rng: Seed, flatten: bool | None, device: str
) -> Solution:
    if device != CPU:
        raise FarcutError(f"{_WHOLE} solves run only on the CPU, not on {device}")
    count = checked_count(k, method) or 1
    raster = even_lighting(len(raster.shape))(raster) if flatten else raster
    return pose(raster, method, generator(rng)).solve(count)


def checked_count(n_classes: int | None, method: Method) -> int | None:
    if n_classes is not None:
        check_integer("the number of classes", n_classes, 1, MAX_CLASSES)
        return int(n_classes)
    if isinstance(method, FullRange):
        raise FarcutError("this method needs the number of classes: give n_classes, or -k on the command line")
    return None


_version = cache(lambda: version("farcut"))
