"""Make the icon and the pictures, with the shipped models.

Run `python -m Resources.make_pictures SLICER HEAD` in the checkout, with the test dependencies installed.
SLICER is the desktop application, with PyRadiomics, on a screen of at least 1920 x 1080. HEAD is the real
scan that `docs/tutorials/slicer.md` credits.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from PySide6 import QtGui, QtSvg

from VesselWallDenoiseLib.cli.demo import demo

FOLDER = Path(__file__).parent
MODULE = FOLDER.parent / "VesselWallDenoise"


def save_icon() -> None:
    icon = QtGui.QImage(128, 128, QtGui.QImage.Format.Format_ARGB32)
    icon.fill(0)
    with QtGui.QPainter(icon) as painter:
        QtSvg.QSvgRenderer(str(MODULE / "Resources" / "Icons" / "VesselWallDenoise.svg")).render(painter)
    icon.save(str(FOLDER / "icon.png"))


def save_before_and_after() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        demo(Path(temporary, "demo"))
        grey = Image.open(Path(temporary, "demo", "demo.png")).convert("L")
    grey.save(FOLDER / "before-and-after.png", optimize=True)


def save_screenshots(slicer: str, head: str) -> None:
    script = FOLDER / "take_screenshots.py"
    command = [slicer, "--testing", "--additional-module-paths", MODULE, "--python-script", script]
    subprocess.run(command, env=os.environ | {"HEAD_SCAN": str(Path(head).resolve())}, check=True)


if __name__ == "__main__":
    save_icon()
    save_before_and_after()
    save_screenshots(*sys.argv[1:])
