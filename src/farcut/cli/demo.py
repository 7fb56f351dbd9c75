"""`farcut demo`: a mosaic of scikit-image's three textures."""

from pathlib import Path

import numpy as np
import PIL.Image
import skimage.data
from numpy.typing import NDArray

from farcut.cli.destination import one_file
from farcut.cli.options import Fitting, Reading, Writing
from farcut.cli.record import Run
from farcut.cli.segmenting import segment_files
from farcut.settings import METHODS


def mosaic() -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Lay out brick, grass and gravel, each in two places, and say which is where."""
    distant_grass = np.pad(skimage.data.grass()[::2, ::2], (0, 256), "symmetric")
    textures = [skimage.data.brick(), distant_grass, skimage.data.gravel()]
    rows, columns = np.mgrid[:512, :512] - 256
    turn = np.arctan2(rows, columns) / (2 * np.pi) + np.hypot(rows, columns) / 2000
    truth = np.floor(6 * turn).astype(np.intp) % 3
    return np.choose(truth, textures), truth


def run_demo(out: Path, overwrite: bool) -> None:
    with one_file(source := out / "mosaic.png", Run.of({}, []), overwrite) as draft:
        PIL.Image.fromarray(mosaic()[0]).save(draft(), "PNG")
    print(f"farcut segment {source} -k 3 -o {out}")
    segment_files([source], METHODS["auto"], Fitting(classes="3"), Reading(), Writing(out, overwrite=overwrite))
    print(f"The pictures are in {out.resolve()}")
