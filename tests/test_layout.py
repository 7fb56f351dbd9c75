"""An image's way runs forward through the folders, and a stored Model needs nothing that fits one."""

import ast
import subprocess
import sys
from pathlib import Path

import farcut

BASICS = "errors", "limits", "settings", "kernels", "arrays"
ORDER = [*BASICS, "images", "regions", "metrics", "stages", "io", "model", "methods", "api", "cli", "napari"]
SOURCE = Path(farcut.__file__).parent


def test_no_folder_imports_from_a_later_one():
    backward = {
        (path.relative_to(SOURCE).as_posix(), name)
        for path in SOURCE.rglob("*.py")
        if (own := path.relative_to(SOURCE).parts[0].removesuffix(".py")) not in ("__init__", "__main__")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (f"{getattr(node, 'module', '')}.{each.name}".strip(".") for each in node.names)
        if name.startswith("farcut.") and ORDER.index(name.split(".")[1]) > ORDER.index(own)
    }
    assert not backward


def test_models_load_label_and_save_without_the_methods(tmp_path):
    code = """
import sys, pathlib, numpy, farcut
sys.modules["farcut.methods"] = None
for path in pathlib.Path(sys.argv[1]).glob("*/*.farcut"):
    model = farcut.load(path)
    image = numpy.arange(16 ** len(model.spacing) * model.n_channels) % 251
    image = image.reshape(*[16] * len(model.spacing), -1).astype(model.prepare[0].dtype)
    model.regions(image, channel_axis=-1), model.confidence(image, channel_axis=-1), model.method
    model.save(sys.argv[2])
    print(model.n_classes)
"""
    call = [sys.executable, "-c", code, Path(__file__).with_name("models"), tmp_path / "m"]
    assert len(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout.split()) >= 43
