"""Fixtures for every test folder."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans that lies beside the checkout."""
    folder = CHECKOUT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("The real scans of ../shared are absent")
    return folder


@pytest.fixture
def dicom_series(shared, tmp_path):
    """`dicom_series("hitachi")` is a fresh folder that holds that real series."""

    def unzip(name):
        folder = tmp_path / name
        with zipfile.ZipFile(shared / "dicom" / f"{name}.zip") as archive:
            archive.extractall(folder)
        return folder

    return unzip


@pytest.fixture(scope="session")
def vwdenoise():
    """`vwdenoise("denoise", a, b)` runs the real command, and gives its returncode, stdout and stderr."""

    def run(*arguments, **options):
        start = f"import sys; sys.path.insert(0, {str(CHECKOUT)!r}); "
        start += "from VesselWallDenoiseLib.cli import main; sys.argv[0] = 'vwdenoise'; main()"
        command = [sys.executable, "-X", "utf8", "-c", start, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)

    return run
