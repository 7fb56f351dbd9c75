"""What reading, measuring and writing cost, and how a batch grows."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import rasterio
import tifffile

import farcut
from farcut.cli.destination import Destination
from farcut.cli.inputs import Batch
from farcut.cli.options import Reading, Writing
from farcut.cli.outputs import Outputs
from farcut.cli.record import Run
from farcut.cli.results import Results
from harness import FARCUT, command, header, photograph, row, run, timed


def ours(source, labels, out):
    """All that the command does but fit and label."""
    batch, results = Batch([source], Reading()), Results(Outputs(out), Writing(out))
    destination = Destination(results.outputs, [source], Run.of({}, [source]), overwrite=False)
    with contextlib.redirect_stdout(io.StringIO()), destination:
        destination.check(lambda index: results.endings(batch.images[index], None))
        (index,) = batch.of_one_kind(slices=False)
        results.write(draft := destination.draft(index), batch.images[index], labels)
        destination.add(index, draft)


def decode(path):
    if path.suffix == ".gtif" or path.name.startswith("map_labels"):
        with rasterio.open(path) as file:
            return file.read(), file.profile
    if path.suffix == ".tif":
        return tifffile.imread(path), None
    with PIL.Image.open(path) as picture:
        return np.asarray(picture), None


def bare(source, decoded, out):
    """Decode the input, and encode finished pixels with our settings."""
    decode(source)
    for name, (pixels, profile) in decoded.items():
        if profile:
            with rasterio.open(out / name, "w", zlevel=2, **profile) as file:
                file.write(pixels)
        elif name.endswith(".tif"):
            tifffile.imwrite(out / name, pixels, compression="zlib", compressionargs={"level": 2})
        else:
            PIL.Image.fromarray(pixels).save(out / name, quality=90, subsampling=0, compress_level=2)


def against_libraries(data):
    """30.7 MP: reading, measuring and writing, against a bare decode and encode of the same files"""
    photo = photograph(data, 6400, 4800)
    labels, deep = farcut.segment(photo, 5), photo * np.uint16(100)
    header("input", "bare, s", "farcut, s", "ratio")
    with tempfile.TemporaryDirectory() as name:
        folder, place = Path(name), rasterio.Affine(30, 0, 5e5, 0, -30, 2e6)
        PIL.Image.fromarray(photo).save(folder / "photo.jpg", quality=92)
        tifffile.imwrite(folder / "sem.tif", deep[..., 1], imagej=True, metadata={"unit": "um"})
        with rasterio.open(
            folder / "map.gtif", "w", "GTiff", 6400, 4800, 8, 32615, place, "int16", -9999, compress="deflate"
        ) as file:
            file.write(np.moveaxis(deep, -1, 0)[np.arange(8) % 3])
        for source in "photo.jpg", "sem.tif", "map.gtif":
            out = folder / f"{source}-results"
            fast, _ = timed(ours, folder / source, labels, out, repeats=5)
            decoded = {
                path.name: decode(path) for path in out.iterdir() if path.suffix in (".png", ".tif", ".jpg")
            }
            least, _ = timed(bare, folder / source, decoded, out, repeats=5)
            row(source, f"{least:.2f}", f"{fast:.2f}", f"{fast / least:.2f}")


def batch(data):
    """The command on a folder of 1024×768 16-bit TIFFs, k = 3"""
    grey, rng = photograph(data, 4000, 3000)[..., 1] * np.uint16(200), np.random.default_rng(0)
    header("images", "seconds", "peak memory, MB")
    with tempfile.TemporaryDirectory() as name:
        folder, written = Path(name), 0
        for count in 40, 400:
            for number in range(written, written := count):
                top, left = rng.integers((3000 - 768, 4000 - 1024))
                tifffile.imwrite(folder / f"{number:03}.tif", grey[top : top + 768, left : left + 1024])
            seconds, memory = command(FARCUT, "segment", folder, "-k", 3, "-o", folder / "results")
            row(count, f"{seconds:.1f}", f"{memory:.0f}")


if __name__ == "__main__":
    run(__doc__, against_libraries, batch)
