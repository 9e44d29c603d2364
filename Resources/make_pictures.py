"""Make the icon and the pictures, from the simulated sample and the shipped model.

Run `python -m Resources.make_pictures` in the checkout, with the test dependencies installed. The panel and
the slice views are the real ones; the test rig stands in for Slicer's window, folding bars and plot views.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from Testing.Slicer.rig.application import CHECKOUT, Application
from Testing.Slicer.rig.pythonqt import unwrap
from Testing.Slicer.rig.user import User, circle
from VesselWallDenoiseLib.cli.demo import demo

from PySide6 import QtGui, QtSvg  # isort: skip  # the rig has to choose Qt's platform first

FOLDER = Path(__file__).parent
LUMEN = np.array([-25.5, -25.5, 4.8])  # of the sample's middle artery, in RAS


def save_icon() -> None:
    icon = QtGui.QImage(128, 128, QtGui.QImage.Format.Format_ARGB32)
    icon.fill(0)
    drawing = CHECKOUT / "VesselWallDenoise" / "Resources" / "Icons" / "VesselWallDenoise.svg"
    with QtGui.QPainter(icon) as painter:
        QtSvg.QSvgRenderer(str(drawing)).render(painter)
    icon.save(str(FOLDER / "icon.png"))


def save_window(application: Any, name: str, *, views_in_a_row: bool) -> None:
    frame = application.frame
    frame.setProperty("photographed", True)
    User(application).settle_layout()
    panel = frame.grab().toImage()
    left, right = application.red.picture(), application.yellow.picture()
    views = np.concatenate([left, right], axis=1 if views_in_a_row else 0)
    height, width = views.shape[:2]
    whole = QtGui.QImage(panel.width() + width, max(panel.height(), height), QtGui.QImage.Format.Format_RGB32)
    whole.fill(0)
    with QtGui.QPainter(whole) as painter:
        painter.drawImage(0, 0, panel)
        picture = QtGui.QImage(views.data, width, height, 3 * width, QtGui.QImage.Format.Format_RGB888)
        painter.drawImage(panel.width(), (whole.height() - height) // 2, picture)
    whole.save(str(FOLDER / name))


def main(folder: Path) -> None:
    application = Application(folder)
    save_icon()
    application.open_module()
    user = User(application)
    panel = user.panel
    user.click(panel.scans.sampleButton)
    user.click(panel.denoise.denoiseButton)
    application.red.look_at(LUMEN, 30)
    save_window(application, "denoise.png", views_in_a_row=True)

    user.choose(panel.rois.arteryBox, "BA")
    user.click(panel.rois.tools["find wall"])
    application.red.click(LUMEN)
    user.wait()
    user.draw(panel.rois.tools["csf"], circle(np.add(LUMEN, (0, 4.3, 0)), 1, [(2, 0, 0), (0, 1, 0)]))
    user.draw(panel.rois.tools["parenchyma"], circle(np.add(LUMEN, (0, -9.7, 0)), 2))
    save_window(application, "measure.png", views_in_a_row=False)

    user.click(panel.radiomics.computeButton)
    user.click(panel.quality.brisqueButton)
    for section in (panel.scans, panel.denoise, panel.rois):
        unwrap(section.widget).setProperty("collapsed", True)
    squares = application.scene.GetFirstNodeByName("Squares")
    depth = squares.GetNthControlPointPositionWorld(squares.GetNumberOfControlPoints() // 2)[2]
    application.red.look_at((*LUMEN[:2], depth), 52)
    save_window(application, "radiomics.png", views_in_a_row=True)
    application.close_module()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
        demo(Path(temporary, "demo"))
        shutil.copyfile(Path(temporary, "demo", "demo.png"), FOLDER / "before-and-after.png")
