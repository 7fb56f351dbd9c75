"""The manual's Python examples run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: code
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if (code := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", sorted(EXAMPLES))
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(EXAMPLES[page]), names := {})
    assert names["model"].n_classes > 1
