"""What the reading options do to an image, and which of them a Model remembers."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from farcut.arrays import Mask
from farcut.arrays.lazy import Lazy
from farcut.arrays.tiling import Window, shape_of, tiles, within
from farcut.arrays.windowed import Array, Windowed, in_all, of_dense
from farcut.cli.options import Reading
from farcut.errors import FarcutError
from farcut.images.glass import tissue_mask
from farcut.images.image import Image
from farcut.images.units import METRES, calibration
from farcut.io.names import IMAGE_SUFFIXES, files_in, is_folder, stem_of
from farcut.io.reading import naming, read_mask

_REMEMBERED: dict[str, Any] = {
    "axes": str,
    "level": int,
    "bands": str,
    "series": str,
    "banner": int,
    "glass": "True".__eq__,
}


def remembered(reading: Reading) -> dict[str, str]:
    """The options that a Model keeps. A mask or a pixel size may not hold for other images."""
    kept = {name: str(value) for name in _REMEMBERED if (value := getattr(reading, name)) is not None}
    return kept | ({"mask": reading.mask.name} if reading.mask else {})


def recalled(reading: Reading, options: Mapping[str, str]) -> Reading:
    """Fill in the options that are not given from a Model's."""
    missing = [name for name in _REMEMBERED if name in options and getattr(reading, name) is None]
    return replace(reading, **{name: _REMEMBERED[name](options[name]) for name in missing})


class Adjuster:
    """Call it with a file's path and its image, to get that masked and calibrated."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._spacing = None if reading.spacing is None else _parse_spacing(reading.spacing)
        has_many = reading.mask and is_folder(reading.mask)
        self.mask_paths = [reading.mask] if reading.mask else []
        if reading.mask and has_many:
            self.mask_paths = files_in(reading.mask, IMAGE_SUFFIXES)
        self._masks = Lazy(self.mask_paths, lambda path: read_mask(path, axes=reading.axes))
        if reading.mask and not has_many:
            self._masks[0]  # a bad one stops the command once, and not each input

    def __call__(self, path: Path, image: Image) -> Image:
        options = self.reading
        with naming(path):
            masks = [] if image.mask is None else [image.mask]
            if options.mask:
                masks.append(_fitted(self._masks[self._mask_of(path)], image))
            if options.banner:
                rows, full = image.shape[-2], (image.full_shape or image.shape)[-2]
                above = np.arange(1, rows + 1)[:, None] * full <= (full - options.banner) * rows
                masks.append(np.broadcast_to(above, image.shape))
            image = replace(image, mask=in_all(masks))
            image = replace(image, mask=tissue_mask(image)) if options.glass else image
            return _calibrated(image, *self._spacing) if self._spacing else image

    def _mask_of(self, path: Path) -> int:
        if self.mask_paths == [self.reading.mask]:
            return 0
        stem = stem_of(path)
        own = [i for i, mask in enumerate(self.mask_paths) if stem_of(mask).removesuffix("_mask") == stem]
        if (count := len(own)) != 1:
            raise FarcutError(f"{self.reading.mask} holds {count} masks named {stem} or {stem}_mask, not one")
        return own[0]


def _fitted(mask: Array, image: Image) -> Array:
    """Fit a mask that is drawn at full resolution to a level of a pyramid, or one of a slice to a volume."""
    shape = image.shape[-mask.ndim :]
    if mask.shape not in (shape, (image.full_shape or ())[-mask.ndim :]):
        raise FarcutError(f"the mask has shape {mask.shape}, but the image has shape {image.shape}")
    if mask.shape == image.shape:
        return mask
    places = [(2 * np.arange(n) + 1) * full // (2 * n) for n, full in zip(shape, mask.shape, strict=True)]

    def read(window: Window) -> Mask:
        values = np.empty(shape_of(window), bool)
        for part in tiles(window[-mask.ndim :], max(2**24 * math.prod(shape) // mask.size, 1)):
            own = [along[side] for along, side in zip(places, part, strict=True)]
            dense = mask[tuple(slice(at[0], at[-1] + 1) for at in own)]
            place: Any = ..., *within(part, window[-mask.ndim :])
            values[place] = dense[np.ix_(*(at - at[0] for at in own))]
        return values

    fitted = of_dense(image.shape, bool, len(image.shape), read)
    return fitted if isinstance(image.pixels, Windowed) else np.asarray(fitted)


def _parse_spacing(text: str) -> tuple[tuple[float, ...], str | None]:
    number = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
    match = re.fullmatch(rf"({number}(?:[x×]{number})*)(\D*)", text.replace(" ", ""))
    sizes = [float(size) for size in re.split("[x×]", match[1])[::-1]] if match else [0.0]
    if not match or not all(sizes) or (match[2] not in METRES and (match[2] or len(sizes) == 1)):
        raise FarcutError(
            f"--spacing takes sizes with a decimal point and a unit, as in 0.25um or 4x4x50nm, not {text!r}"
        )
    return calibration(sizes, match[2])


def _calibrated(image: Image, sizes: tuple[float, ...], unit: str | None) -> Image:
    if len(sizes) not in (1, len(image.shape)):
        raise FarcutError(f"--spacing gives {len(sizes)} sizes, but the image is {len(image.shape)}-D")
    steps = np.multiply(sizes, np.divide(image.full_shape or image.shape, image.shape))
    origin = image.origin and tuple(np.divide(steps * image.origin, image.spacing or 1).tolist())
    return replace(image, spacing=tuple(steps.tolist()), unit=unit, origin=origin)
