"""The calls that start from an image: `segment`, `fit`, `fitter` and `problem`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from farcut.arrays import Labels
from farcut.arrays.devices import checked_device
from farcut.arrays.windowed import Progress, as_result
from farcut.errors import FarcutError
from farcut.images.accepting import as_raster
from farcut.images.image import ChannelAxis, Image
from farcut.images.raster import Raster
from farcut.images.video import Video
from farcut.methods.fitting import Fitter, solve_whole
from farcut.methods.full_range.exact import Problem, pose
from farcut.methods.sampling import Seed, generator
from farcut.model.model import Model, check_finishing
from farcut.regions.splitting import split, without_specks
from farcut.settings import FullRange, Method, resolve

Images = ArrayLike | Image | Video | Sequence[ArrayLike | Image | Video]


def segment(
    image: ArrayLike | Image | Video,
    n_classes: int | None = None,
    *,
    method: str | Method = "auto",
    scale: float | None = None,
    flatten: bool | None = None,
    regions: bool = False,
    min_size: float | None = None,
    smooth: int = 1,
    slices: bool = False,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Labels:
    """Split an image into classes of like colour and texture.

    Parameters
    ----------
    image
        An array of any real type and any number of dimensions, or what `farcut.read` returns,
        whose axes, mask and spacing then apply. A `Video` gives a stack of labels with time first.
    n_classes
        k, from 1 to 255. An image that holds fewer gets fewer, with a warning. With None, "auto" and
        "wgks" choose it.
    method
        "auto", "paper-texture", "paper-natural", "paper-large", "wgks", a `FullRange` or a `WGKS`.
    scale
        For "auto": the radius in pixels over which neighbours vote, from 0.5 to 128, if not the chosen one.
        Larger gives smoother classes, and takes coarser patterns as one texture.
    flatten
        Whether to even out each image's lighting first. With None, "auto" does where uneven light
        hides the classes.
    regions
        Give each connected piece of a class its own number.
    min_size
        A connected piece of fewer pixels joins a neighbour. With `regions`, the default is the method's own.
    smooth
        For a video: this odd number of frames vote on each pixel, where the picture stands still.
    slices
        Take a volume slice by slice, with one 2-D Model, as suits slices that are thick or not aligned.
    mask
        True where pixels count. Pixels with NaN or infinity in any channel never count.
    channel_axis
        The axis of channels, or None if there is none. With "auto", a 2-D array is grey and a 3-D
        one with a last axis of at most 4 is colour, whose alpha channel becomes a mask.
    spacing
        The size of a pixel along each spatial axis.
    rng
        A seed or a generator. The same seed gives the same labels on any number of threads.
    device
        Where the pixels are labelled: "cpu", or with the "gpu" extra "cuda" or "cuda:N". "torch:cpu" runs the
        GPU's code on the CPU. The fit, which sees a bounded sample, is the same on every device.
    progress
        Called with the number of tiles or frames that are done, and their total.

    Returns
    -------
    labels
        Unsigned integers of the image's spatial shape: 1..k from dark to bright, and 0 where excluded.

    References
    ----------
    `FullRange` and `WGKS` cite their papers. "auto" builds on both.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> labels = farcut.segment(skimage.data.coffee(), 3)
    >>> labels.shape, np.unique(labels).tolist()
    ((400, 600), [1, 2, 3])
    """
    settings = resolve(method, scale=scale)
    view: dict[str, Any] = {"mask": mask, "channel_axis": channel_axis, "spacing": spacing}
    check_finishing(image, regions, min_size, smooth)
    device = checked_device(device)
    if isinstance(settings, FullRange) and settings.whole_image and not slices:
        classes = solve_whole(as_raster(image, **view), n_classes, settings, rng, flatten, device).labels
        if regions:
            return split(classes, min_size=min_size or 1).labels
        return as_result(without_specks(classes, min_size))
    view["slices"] = slices
    model = Fitter(_rasters_of(image, **view), settings, rng, flatten, device=device)(n_classes)
    return model.predict(image, regions=regions, min_size=min_size, smooth=smooth, progress=progress, **view)


def fit(
    images: Images,
    n_classes: int | None = None,
    *,
    method: str | Method = "auto",
    scale: float | None = None,
    flatten: bool | None = None,
    match_brightness: bool = False,
    slices: bool = False,
    mask: ArrayLike | Sequence[ArrayLike | None] | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
    device: str = "cpu",
) -> Model:
    """Learn classes from a bounded sample of one image or video, or of a list of them.

    The options are those of `segment`. With a list, `mask` is one for all or a list of one each.
    `match_brightness` gives every image, also those predicted later, the brightness and contrast of the
    first. Use it if those were set anew for each image, and all hold two or more of the same phases.

    Returns
    -------
    model
        It gives every image the same classes under the same numbers.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> left, right, _ = skimage.data.stereo_motorcycle()
    >>> model = farcut.fit(left, 4)
    >>> model.predict(right).shape
    (500, 741)
    """
    view: dict[str, Any] = {"slices": slices, "mask": mask, "channel_axis": channel_axis, "spacing": spacing}
    preparing: dict[str, Any] = {"flatten": flatten, "match_brightness": match_brightness}
    return fitter(images, method=method, scale=scale, rng=rng, device=device, **preparing, **view)(n_classes)


def fitter(
    images: Images,
    *,
    method: str | Method = "auto",
    scale: float | None = None,
    flatten: bool | None = None,
    match_brightness: bool = False,
    slices: bool = False,
    mask: ArrayLike | Sequence[ArrayLike | None] | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
    device: str = "cpu",
) -> Fitter:
    """Prepare a `fit` with k left open.

    Returns
    -------
    fitter
        Call it with k to get a Model. Each further k reuses the sample and the words, and so takes less time.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> fit = farcut.fitter(skimage.data.coins())
    >>> fit(2).n_classes, fit(3).n_classes
    (2, 3)
    """
    rasters, settings = _as_rasters(images, slices, mask, channel_axis, spacing), resolve(method, scale=scale)
    return Fitter(rasters, settings, rng, flatten, match_brightness, checked_device(device))


def _as_rasters(
    images: Images, slices: bool, mask: object, channel_axis: ChannelAxis, spacing: Sequence[float] | None
) -> list[Raster]:
    batch, masks = _as_list(images), [None] if mask is None else _as_list(mask)
    if len(masks) not in (1, len(batch)):
        raise FarcutError(f"there are {len(batch)} images but {len(masks)} masks")
    pairs = zip(batch, masks * (len(batch) // len(masks)), strict=True)
    return [raster for image, own in pairs for raster in _rasters_of(image, slices, own, channel_axis, spacing)]


def _rasters_of(
    image: ArrayLike | Image | Video,
    slices: bool,
    mask: ArrayLike | None,
    channel_axis: ChannelAxis,
    spacing: Sequence[float] | None,
) -> list[Raster]:
    frames = image.sample() if isinstance(image, Video) else [image]
    rasters = [as_raster(frame, mask, channel_axis, spacing) for frame in frames]
    return [part for each in rasters for part in (each.slices() if slices and len(each.shape) == 3 else [each])]


def _as_list(items: Any) -> list[Any]:
    """Keep a list of arrays, and make anything else, nested lists of numbers too, a list of one."""
    first = items[0] if isinstance(items, list | tuple) and items else 0
    return [items] if isinstance(first, list | tuple) or np.isscalar(first) else list(items)


def problem(
    image: ArrayLike | Image,
    *,
    method: str | FullRange = "paper-large",
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    rng: Seed = 0,
) -> Problem:
    """Build the words and the affinity of one whole image. The options are those of `farcut.segment`.

    Returns
    -------
    problem
        The graph of the image's pixels, whose `solve` gives the eigenvectors and the classes.

    Examples
    --------
    >>> import farcut, skimage.data
    >>> graph = farcut.problem(skimage.data.coins()[:100, :150], method=farcut.FullRange(n_words=20))
    >>> graph.affinity.shape
    (15000, 15000)
    >>> solution = graph.solve(2)
    >>> solution.embedding.shape, solution.convergence.converged
    ((100, 150, 2), True)
    """
    if not isinstance(settings := resolve(method), FullRange):
        raise FarcutError(f"only a full-range method poses an eigenproblem, and {method!r} is not one")
    return pose(as_raster(image, mask, channel_axis, spacing), settings, generator(rng))
