"""Store Models, and what they give, in the format of the farcut that is installed.

Run `python -m models.record` in tests/ once, when a format is new. It never replaces a file, since later
releases are held to these.
"""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import skimage.data

import farcut
from scenes import hole, micrograph, paint, phases, shapes, weave

TRUTH = shapes()
PHOTO = skimage.data.coffee()[::4, ::4]
VOLUME = np.stack([weave(np.roll(shapes(64, 80), 2 * z, axis=1), seed=z) for z in range(6)])
BLOBS = paint(phases(0, (12, 40, 48), 3), 25)
BANDS = (paint(phases(1, (64, 80)), 8) @ np.random.default_rng(0).random((3, 5)) * 70).astype(np.uint16)
SHADED = micrograph(phases(0, (128, 160)), 0)
FEW_WORDS = farcut.FullRange(features=["patches", "normalised-patches"], n_words=30, sigma=3, alpha=3)
MASKED, THICK = {"mask": hole(PHOTO.shape[:2])}, {"channel_axis": None, "spacing": (8, 1, 1)}
IN_3D, TILES = {"channel_axis": -1, "spacing": (2, 1, 1)}, {"repeats": (23, 17, 1)}

# The image, k, the options of the fit alone, and those of both fit and predict.
CASES = {
    "auto-mask": (PHOTO, 5, {"scale": 5}, MASKED),
    "auto-scene-mask": (PHOTO, None, {}, MASKED),
    "auto-thick-volume": (VOLUME, 3, {}, THICK),
    "auto-volume": (BLOBS, 3, {}, IN_3D),
    "auto-tiles": (paint(TRUTH, 30), 3, {"scale": 4}, TILES),
    "auto-merged": (PHOTO, 6, {}, {}),
    "auto-lighting-mask": (
        SHADED,
        3,
        {"flatten": True, "match_brightness": True},
        {"mask": hole(SHADED.shape)},
    ),
    "auto-flat-merged": (paint(phases(0, (64, 80)) + (shapes(64, 80) == 3), 0), 4, {}, {}),
    "full-range-mask": (PHOTO, 5, {"method": FEW_WORDS}, MASKED),
    "full-range-volume": (BLOBS, 3, {"method": "paper-large", "flatten": True}, IN_3D),
    "full-range-tiles": (paint(TRUTH, 30), 3, {"method": "paper-large"}, TILES),
    "full-range-merged": (PHOTO[:99, :149], 6, {"method": "paper-large"}, {}),
    "full-range-flat": (paint(TRUTH, 0), 3, {"method": "paper-large"}, {}),
    "wgks-mask": (PHOTO, 5, {"method": "wgks"}, MASKED),
    "wgks-volume": (BLOBS, 3, {"method": "wgks"}, IN_3D),
    "wgks-tiles": (paint(TRUTH, 5), 3, {"method": "wgks"}, TILES),
    "wgks-merged": (PHOTO, 6, {"method": farcut.WGKS(features=["HSV", "G"])}, {}),
    "wgks-bands": (BANDS, 3, {"method": "wgks", "match_brightness": True}, {"channel_axis": -1}),
}


def record(name, image, k, fitting, options):
    options = dict(options)
    repeats = options.pop("repeats", 1)
    model = farcut.fit(image, k, rng=3, **fitting, **options)
    if "merged" in name:
        model = model.with_classes({"pore é": [1, 3], "=matrix": 4}, exclude=2)
        model = replace(model, options={"banner": "6", "glass": "True"})
    with TemporaryDirectory() as scratch:
        model.save(saved := Path(scratch, "model"))
        with zipfile.ZipFile(saved) as archive:
            folder = Path(__file__).with_name(str(json.loads(archive.read("model.json"))["format"]))
        folder.mkdir(exist_ok=True)
        if (folder / f"{name}.farcut").exists():
            return
        (folder / f"{name}.farcut").write_bytes(saved.read_bytes())
    # It is darker than the fitted one, so that a Model that matches brightness has something to do.
    image = (image * 0.8 + 500).astype(image.dtype) if fitting.get("match_brightness") else image
    whole, step = np.tile(image, repeats), 1 if repeats == 1 else 13
    about = {"text": str(model), "quality": model.quality, "names": model.names, "options": dict(model.options)}
    np.savez_compressed(
        folder / f"{name}.npz",
        image=image,
        repeats=repeats,
        classes=model.predict(whole, **options),
        confidence=np.rint(255 * model.confidence(whole, **options)[::step, ::step]).astype(np.uint8),
        about=json.dumps(about | {"call": {key: value for key, value in options.items() if key != "mask"}}),
        **({"regions": model.predict(whole, regions=True, **options)} if repeats == 1 else {}),
        **({"mask": options["mask"]} if "mask" in options else {}),
    )


if __name__ == "__main__":
    for name, case in CASES.items():
        record(name, *case)
