"""The command on images that are streamed."""

import tempfile
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

import farcut
from farcut.metrics import error
from harness import FARCUT, command, header, photograph, row, run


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
    """A tiled, compressed RGB TIFF, k = 5. Labels are compared in the first 12 MP, with the smaller image"""
    photo = photograph(data, 4000, 3000)
    header("MP", "options", "seconds", "seconds per MP", "peak memory, MB", "labels that differ")
    with tempfile.TemporaryDirectory() as name:
        folder, first = Path(name), None
        for height, width in (4800, 6400), (31_623, 31_623):
            write_tiled(folder / "x.tif", photo, height, width)
            for options in [], ["--regions", "--min-size", 200]:
                out = folder / f"{height}-{len(options)}"
                seconds, memory = command(FARCUT, "segment", folder / "x.tif", "-k", 5, "-o", out, *options)
                changed, size = "", height * width / 1e6
                if not options:
                    corner = farcut.read_labels(*out.glob("x_labels.*"))[0][:3000, :4000].copy()
                    first = corner if first is None else first
                    changed = f"{error(corner, first):.1%}"
                row(
                    f"{size:.0f}",
                    " ".join(map(str, options)),
                    f"{seconds:.0f}",
                    f"{seconds / size:.3f}",
                    f"{memory:.0f}",
                    changed,
                )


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
            wrong = error(farcut.read_labels(Path(name, "x_labels.tif"))[0][::4], truth[::4])
            row(" ".join(options), f"{seconds:.0f}", f"{memory:.0f}", f"{wrong:.1%}")


if __name__ == "__main__":
    run(__doc__, gigapixel, volume)
