"""Fixtures for every test folder."""

import os
import shutil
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
def dicom_series(request, tmp_path):
    """`dicom_series("enhanced")` is a fresh folder that holds a series.

    The names in scanner.WRITERS are built here. Any other, such as "hitachi", is a real series of ../shared.
    """
    from Testing.scanner import WRITERS

    def make(name, folder=None):
        folder = folder or tmp_path / name
        folder.mkdir(parents=True, exist_ok=True)
        if name in WRITERS:
            WRITERS[name](folder)
        else:
            with zipfile.ZipFile(request.getfixturevalue("shared") / "dicom" / f"{name}.zip") as archive:
                archive.extractall(folder)
        return folder

    return make


@pytest.fixture
def pacs(tmp_path_factory):
    """An empty Orthanc: `pacs.send(folder)` stores a series, and `pacs.get("studies")` asks what it holds."""
    from Testing.pacs import ORTHANC, running_pacs

    if not (ORTHANC and shutil.which("storescu")):
        pytest.skip("Orthanc or DCMTK's storescu is not installed")
    with running_pacs(tmp_path_factory.mktemp("pacs")) as server:
        yield server


@pytest.fixture(scope="session")
def vwdenoise():
    """`vwdenoise("denoise", a, b)` runs the real command, and gives its returncode, stdout and stderr."""

    def run(*arguments, encoding="utf-8", **options):
        start = f"import sys; sys.path.insert(0, {str(CHECKOUT)!r}); "
        start += "from VesselWallDenoiseLib.cli import main; sys.argv[0] = 'vwdenoise'; main()"
        command = [sys.executable, "-c", start, *map(str, arguments)]
        options.setdefault("env", os.environ | {"PYTHONIOENCODING": encoding})
        done = subprocess.run(command, capture_output=True, encoding=encoding, check=False, **options)
        # ONNX Runtime says this under Wine, which has no graphics.
        done.stderr = done.stderr.replace("Failed to create DXGI factory.\n", "")
        return done

    return run
