from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def data():
    """The public evaluation data, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("needs the evaluation data in ../shared/data")
    return DATA
