"""The command on images that are streamed."""

import tempfile
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

import farcut
from farcut.metrics import error
from harness import FARCUT, command, header, photograph, row, run, unexplained


def write_tiled(path, photo, height, width):
    """The photograph, repeated."""
    tiles = (
        photo[np.ix_(np.arange(top, top + 512) % len(photo), np.arange(left, left + 512) % photo.shape[1])]
        for top in range(0, height, 512)
        for left in range(0, width, 512)
    )
    options = {"tile": (512, 512), "compression": "zlib", "compressionargs": {"level": 1}, "bigtiff": True}
    tifffile.imwrite(path, tiles, shape=(height, width, 3), dtype=np.uint8, buffersize=2**26, **options)


def gigapixel(data):
    """A tiled, compressed RGB TIFF, k = 5. The unexplained variance is that of the first 12 MP"""
    photo = photograph(data, 4000, 3000)
    header("MP", "options", "seconds", "seconds per MP", "peak memory, MB", "unexplained variance")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for height, width in (4800, 6400), (31_623, 31_623):
            write_tiled(folder / "x.tif", photo, height, width)
            for options in "", "--regions --min-size 200":
                out, size = folder / f"{height}-{len(options)}", height * width / 1e6
                seconds, memory = command(
                    FARCUT, "segment", folder / "x.tif", "-k", 5, "-o", out, *options.split()
                )
                corner = None if options else farcut.read_labels(*out.glob("x_labels.*"))[:3000, :4000].copy()
                quality = "" if options else f"{unexplained(photo, corner):.3f}"
                row(f"{size:.0f}", options, f"{seconds:.1f}", f"{seconds / size:.3f}", f"{memory:.0f}", quality)


def volume(data):
    """A 512³ volume of three noisy phases, k = 3"""
    rng = np.random.default_rng(0)
    coarse = ndimage.gaussian_filter(rng.normal(size=(3, 128, 128, 128)), (0, 6, 6, 6)).argmax(axis=0)
    truth = coarse.astype(np.uint8).repeat(4, 0).repeat(4, 1).repeat(4, 2)
    header("options", "seconds", "peak memory, MB", "error")
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "x.tif")
        noisy = (np.clip(rng.normal(80 + 50 * each, 25), 0, 255).astype(np.uint8) for each in truth)
        tifffile.imwrite(source, noisy, shape=truth.shape, dtype=np.uint8, metadata={"axes": "ZYX"})
        for options in [], ["--method", "paper-large"]:
            seconds, memory = command(FARCUT, "segment", source, "-k", 3, "-o", name, *options)
            wrong = error(farcut.read_labels(Path(name, "x_labels.tif"))[::4], truth[::4])
            row(" ".join(options), f"{seconds:.0f}", f"{memory:.0f}", f"{wrong:.1%}")


if __name__ == "__main__":
    run(__doc__, gigapixel, volume)
