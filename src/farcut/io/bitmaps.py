"""PNG, JPEG, GIF and BMP, through Pillow."""

import threading
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageFile

from farcut.errors import FarcutError
from farcut.io.stored import Stored, check_declared_size

BITMAPS = {b"\x89P": "PNG", b"\xff\xd8": "JPEG", b"GI": "GIF", b"BM": "BMP"}

_opening = threading.Lock()


def read_bitmap(path: Path, kind: str) -> Stored:
    with _open(path, kind) as picture:
        check_declared_size((picture.height, picture.width), len(picture.getbands()))
        if _is_animated(picture):
            raise FarcutError("it is animated: the command takes it as a video, and so does farcut.read_video")
        is_deep_png = picture.format == "PNG" and ";16" in str(picture.tile[0].args)
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        if picture.mode == "P":
            picture.apply_transparency()
            palette = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
            return Stored(np.atleast_3d(np.asarray(picture)), palette, alpha=3, orientation=orientation)
        # Pillow cuts 16-bit colour to 8 bits, and misses the transparent value of grey under 8 bits.
        if is_deep_png or (picture.format == "PNG" and "transparency" in picture.info):
            samples = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        else:
            samples = np.atleast_3d(np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture))
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)  # Pillow's True is a byte of 255
    return Stored(samples, alpha={2: 1, 4: 3}.get(samples.shape[-1]), orientation=orientation)


def is_animated(path: Path) -> bool:
    with _open(path, "GIF", "PNG") as picture:
        return _is_animated(picture)


def _is_animated(picture: ImageFile.ImageFile) -> bool:
    """The further pictures in a JPEG are previews and depth maps, not frames."""
    return picture.format in ("GIF", "PNG") and bool(getattr(picture, "is_animated", False))


def _open(path: Path, *kinds: str) -> ImageFile.ImageFile:
    """Read the header with our size limit in place of Pillow's, which is a process-wide setting."""
    with _opening:
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            return PIL.Image.open(path, formats=kinds)
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit
