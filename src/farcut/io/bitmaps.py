"""PNG, JPEG, GIF and BMP, through Pillow."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, GifImagePlugin, JpegImagePlugin, PngImagePlugin
from PIL.ImageFile import ImageFile

from farcut.io.stored import Stored, check_declared_size

# `PIL.Image.open` would apply Pillow's own size limit, which only a process-wide setting lifts.
BITMAPS: dict[bytes, type[ImageFile]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"GI": GifImagePlugin.GifImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}


def read_bitmap(path: Path, kind: type[ImageFile]) -> Stored:
    with kind(path) as picture:
        check_declared_size((picture.height, picture.width, len(picture.getbands())))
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
