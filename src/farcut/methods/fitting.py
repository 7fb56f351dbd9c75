"""From checked images to Models, by any method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from numbers import Integral

from farcut.arrays.devices import CPU
from farcut.arrays.lazy import Lazy
from farcut.errors import FarcutError, check_integer
from farcut.images.brightness import Brightness
from farcut.images.depth import Depth
from farcut.images.lighting import flattened
from farcut.images.preparing import prepared
from farcut.images.raster import Raster
from farcut.limits import MAX_CLASSES
from farcut.methods.auto.fitting import AutoFitter
from farcut.methods.auto.settings import Auto
from farcut.methods.auto.shading import Shading
from farcut.methods.full_range.exact import Solution, pose
from farcut.methods.full_range.fitting import FullRangeFitter
from farcut.methods.full_range.settings import FullRange
from farcut.methods.named import Method
from farcut.methods.wgks.fitting import fit_wgks
from farcut.methods.wgks.settings import WGKS
from farcut.model.base import Model
from farcut.words.numbering import warn_if_fewer
from farcut.words.seeding import Seed, generator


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
            raise FarcutError(
                "exact, binary and word-weighted are whole-image solves, which give no Model: use segment"
            )
        if not rasters:
            raise FarcutError("there is no image to fit to")
        self._rasters, self._method, self._rng, self._device = rasters, method, rng, device
        self._flatten, self._match_brightness = flatten, match_brightness
        self._ready: dict[bool, Callable[[int | None], Model]] = {}
        self._shading = Shading(rasters) if flatten is None and isinstance(method, Auto) else None

    def __call__(self, n_classes: int | None = None) -> Model:
        k = checked_count(n_classes, self._method)
        model = self._fit(k, bool(self._flatten))
        if self._shading:
            model = self._shading.better(model, lambda: self._fit(k, True))
        warn_if_fewer(model.n_classes, k or 0, self._rasters)
        seed = int(self._rng) if isinstance(self._rng, Integral) else None
        return replace(model, depth=self._depth, seed=seed, version=_version(), device=self._device)

    @cached_property
    def _depth(self) -> Depth:
        return Depth.of(self._rasters[0])

    def _fit(self, k: int | None, flatten: bool) -> Model:
        if flatten not in self._ready:
            depth, brightness = self._depth, None
            if self._match_brightness:
                brightness = Brightness.of(prepared(self._rasters[0], None, flatten, None))
            rasters = Lazy(self._rasters, lambda raster: prepared(raster, depth, flatten, brightness))
            fit = _by_method(rasters, self._method, self._rng)
            self._ready[flatten] = lambda k: replace(fit(k), flatten=flatten, brightness=brightness)
        return self._ready[flatten](k)


def solve_whole(
    raster: Raster, k: int | None, method: FullRange, rng: Seed, flatten: bool | None, device: str
) -> Solution:
    if device != CPU:
        raise FarcutError(f"exact, binary and word-weighted solves run only on the CPU, not on {device}")
    count = checked_count(k, method) or 1
    return pose(flattened(raster) if flatten else raster, method, generator(rng)).solve(count)


def checked_count(n_classes: int | None, method: Method) -> int | None:
    if n_classes is not None:
        check_integer("the number of classes", n_classes, 1, MAX_CLASSES)
        return int(n_classes)
    if isinstance(method, FullRange):
        raise FarcutError("this method needs the number of classes: give n_classes, or -k on the command line")
    return None


def _by_method(rasters: Sequence[Raster], method: Method, rng: Seed) -> Callable[[int | None], Model]:
    if isinstance(method, Auto):
        return AutoFitter(rasters, method, generator(rng))
    if isinstance(method, WGKS):
        return lambda k: fit_wgks(rasters, k, method, generator(rng))
    return FullRangeFitter(rasters, method, generator(rng))


_version = cache(lambda: version("farcut"))
