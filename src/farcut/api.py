"""`segment`, `fit` and `compare`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from farcut.auto.fitting import AutoFitter
from farcut.auto.settings import Auto
from farcut.errors import FarcutError, check_integer
from farcut.full_range.exact import pose
from farcut.full_range.fitting import fit_full_range
from farcut.full_range.settings import FullRange
from farcut.image import ChannelAxis, Image, Raster, as_raster
from farcut.limits import MAX_CLASSES
from farcut.methods import Method, resolve
from farcut.model import Model, Progress, check_regions
from farcut.numbering import warn_if_fewer
from farcut.regions.splitting import split
from farcut.seeding import Seed, generator
from farcut.tiling import Labels
from farcut.wgks.fitting import fit_wgks
from farcut.wgks.settings import WGKS


def segment(
    image: ArrayLike | Image,
    n_classes: int | None = None,
    *,
    method: str | Method = "auto",
    scale: float | None = None,
    regions: bool = False,
    min_size: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Labels:
    """Split an image into classes of like colour and texture.

    Parameters
    ----------
    image
        An array of any real type and any number of dimensions, or what `farcut.read` returns,
        whose axes, mask and spacing then apply.
    n_classes
        k, from 1 to 255. An image that holds fewer gets fewer, with a warning. With None, "auto" and
        "wgks" choose it.
    method
        "auto", "paper-texture", "paper-natural", "paper-large", "wgks", a `FullRange` or a `WGKS`.
    scale
        For "auto": the grain of the classes in pixels, from 0.5 to 128, in place of the chosen one.
        Larger gives smoother classes, and takes coarser patterns as one texture.
    regions
        Give each connected piece of a class its own number.
    min_size
        With `regions`, a piece of fewer pixels joins a neighbour. The default is the method's own.
    mask
        True where pixels count. Pixels with NaN or infinity in any channel never count.
    channel_axis
        The axis of channels, or None if there is none. With "auto", a 2-D array is grey and a 3-D
        one with a last axis of at most 4 is colour, whose alpha channel becomes a mask.
    spacing
        The size of a pixel along each spatial axis.
    rng
        A seed or a generator. The same seed gives the same labels on any number of threads.
    progress
        Called with the number of tiles done and their total.

    Returns
    -------
    labels
        Unsigned integers of the image's spatial shape: 1..k from dark to bright, and 0 where excluded.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> labels = farcut.segment(skimage.data.coffee(), 3)
    >>> labels.shape, np.unique(labels).tolist()
    ((400, 600), [1, 2, 3])
    """
    raster, settings = as_raster(image, mask, channel_axis, spacing), resolve(method, scale=scale)
    check_regions(regions, min_size)
    if isinstance(settings, FullRange) and settings.whole_image:
        classes = pose(raster, settings, generator(rng)).solve(checked_classes(n_classes)).labels
        return split(classes, min_size=min_size or 1).labels if regions else classes
    model = fit_rasters([raster], [n_classes], settings, rng)[0]
    classes = model.label(raster, progress)
    return model.split(raster, classes, min_size).labels if regions else classes


def fit(
    images: ArrayLike | Image | Sequence[ArrayLike | Image],
    n_classes: int | None = None,
    *,
    method: str | Method = "auto",
    scale: float | None = None,
    mask: ArrayLike | Sequence[ArrayLike | None] | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
) -> Model:
    """Learn classes from a bounded sample of one image, or of a list of them.

    The options are those of `segment`. With a list, `mask` is one for all or a list of one each.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> left, right, _ = skimage.data.stereo_motorcycle()
    >>> model = farcut.fit(left, 4)
    >>> model.predict(right).shape
    (500, 741)
    """
    rasters = _as_rasters(images, mask, channel_axis, spacing)
    return fit_rasters(rasters, [n_classes], resolve(method, scale=scale), rng)[0]


def compare(
    images: ArrayLike | Image | Sequence[ArrayLike | Image],
    n_classes: Iterable[int],
    *,
    method: str | Method = "auto",
    scale: float | None = None,
    mask: ArrayLike | Sequence[ArrayLike | None] | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
) -> list[Model]:
    """The Model that `fit` gives for each k. "auto" samples the images and learns its words only once.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> [model.n_classes for model in farcut.compare(skimage.data.coins(), range(2, 5))]
    [2, 3, 4]
    """
    rasters = _as_rasters(images, mask, channel_axis, spacing)
    return fit_rasters(rasters, list(n_classes), resolve(method, scale=scale), rng)


def fit_rasters(rasters: Sequence[Raster], ks: Sequence[int | None], method: Method, rng: Seed) -> list[Model]:
    """A Model for each k, from images that are already checked. `rasters` may load its items on demand."""
    if method.whole_image:
        raise FarcutError(
            "exact, binary and word-weighted are whole-image solves, which give no Model: use segment"
        )
    ks = check_counts(ks, method)
    models = list(map(_fitter(rasters, method, rng), ks))
    for model, k in zip(models, ks, strict=True):
        warn_if_fewer(model.n_classes, k or 0)
    return models


def check_counts(ks: Sequence[int | None], method: Method) -> list[int | None]:
    return [None if k is None and not isinstance(method, FullRange) else checked_classes(k) for k in ks]


def checked_classes(n_classes: int | None) -> int:
    if n_classes is None:
        raise FarcutError("this method needs the number of classes: give n_classes, or -k on the command line")
    check_integer("the number of classes", n_classes, 1, MAX_CLASSES)
    return int(n_classes)


def _fitter(rasters: Sequence[Raster], method: Method, rng: Seed) -> Callable[[int | None], Model]:
    if isinstance(method, Auto):
        return AutoFitter(rasters, method, generator(rng))
    if isinstance(method, WGKS):
        return lambda k: fit_wgks(rasters, k, method, generator(rng))
    return lambda k: fit_full_range(rasters, checked_classes(k), method, generator(rng))


def _as_rasters(
    images: Any, mask: Any, channel_axis: ChannelAxis, spacing: Sequence[float] | None
) -> list[Raster]:
    batch, masks = _as_list(images), [None] if mask is None else _as_list(mask)
    if len(masks) not in (1, len(batch)):
        raise FarcutError(f"there are {len(batch)} images but {len(masks)} masks")
    pairs = zip(batch, masks * (len(batch) // len(masks)), strict=True)
    return [as_raster(*pair, channel_axis, spacing) for pair in pairs]


def _as_list(items: Any) -> list[Any]:
    """A list of arrays as it is, and anything else, nested lists of numbers too, as a list of one."""
    first = items[0] if isinstance(items, list | tuple) and items else 0
    return [items] if isinstance(first, list | tuple) or np.isscalar(first) else list(items)
