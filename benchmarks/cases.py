"""The data folder's sets, as images with their truths."""

from typing import NamedTuple

import numpy as np
import PIL.Image

import farcut
import mosaics


class Case(NamedTuple):
    name: str
    image: np.ndarray
    truths: list[np.ndarray]

    @property
    def k(self):
        return len(np.unique(self.truths[0]))


def case(image_path, truth_path):
    truth = farcut.read_labels(truth_path)
    return Case(image_path.stem, farcut.read(image_path).pixels, truth if isinstance(truth, list) else [truth])


def randen(data):
    return [case(data / f"randen/mosaic0{i}.png", data / f"randen/mosaic0{i}_gt.png") for i in range(1, 7)]


def outex(data):
    return [case(path, data / "outex/gt.png") for path in sorted(data.glob("outex/images/*.png"))]


def brodatz(data, seeds=range(48)):
    textures = [farcut.read(data / f"brodatz/D{number}.gif").pixels for number in mosaics.UNIFORM]
    composed = {seed: mosaics.compose(textures, seed) for seed in seeds}
    return [Case(str(seed), image, [truth]) for seed, (image, truth, _) in composed.items()]


def sem(data):
    """The large precipitates against the rest."""
    cases = [case(p.with_name(p.name.replace("_gt", "")), p) for p in sorted(data.glob("sem/*_gt.png"))]
    return [each._replace(truths=[each.truths[0] == 3]) for each in cases]


def bsds(data, part="val"):
    paths = sorted(data.glob(f"bsds/images/{part}/*.jpg"))
    return [case(path, data / f"bsds/groundTruth/{part}/{path.stem}.mat") for path in paths]


def thumbnail(photograph):
    """A Berkeley photograph at the 97×65 of the WGKS paper."""
    size = (97, 65) if photograph.image.shape[1] > photograph.image.shape[0] else (65, 97)

    def shrink(array, resample):
        return np.asarray(PIL.Image.fromarray(array).resize(size, resample))

    truths = [shrink(truth, PIL.Image.NEAREST) for truth in photograph.truths]
    return Case(photograph.name, shrink(photograph.image, PIL.Image.BICUBIC), truths)
