import pytest

from Testing.batches import NAMES, add_scan


@pytest.fixture
def tree(tmp_path):
    for name in NAMES:
        add_scan(tmp_path / "in" / name)
    return tmp_path / "in"
