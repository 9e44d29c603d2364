"""Take the screenshots of the manual. `make_pictures.py` runs this inside Slicer."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from PIL import Image
from VesselWallDenoiseUI.scene import views
from VesselWallDenoiseUI.SelfTest import SAMPLE_ARTERY, SAMPLE_LUMEN

FOLDER = Path(__file__).parent
LUMEN = np.array(SAMPLE_LUMEN)

slicer.util.selectModule("VesselWallDenoise")
widget = slicer.util.getModuleWidget("VesselWallDenoise")
panel, logic, window = widget.panel, widget.logic, slicer.util.mainWindow()


def rest() -> None:
    idle_rounds = 0
    while idle_rounds < 50:
        slicer.app.processEvents()
        time.sleep(0.01)
        idle_rounds = idle_rounds + 1 if panel.isIdle else 0


def click(button: Any) -> None:
    button.click()
    rest()


def look_at(point: np.ndarray, height_mm: float) -> None:
    views.lookAt(point)
    for view in views.viewsOnScreen():
        views.setHeight(view.GetSliceNode(), height_mm)


def save(name: str, *open_sections: Any) -> None:
    for section in panel.sections:
        section.widget.collapsed = section not in open_sections
    rest()
    slicer.util.forceRenderAllViews()
    window.grab().save(str(FOLDER / name))
    with_palette(Image.open(FOLDER / name)).save(FOLDER / name, optimize=True)


def with_palette(picture: Image.Image) -> Image.Image:
    """128 even greys and 128 colours. A palette that is fitted to the whole window would band the scans."""
    pixels = np.array(picture.convert("RGB"))
    is_colour = np.ptp(pixels, axis=-1) > 0
    colours = Image.fromarray(pixels[is_colour][None]).quantize(128)
    indices = pixels[..., 0] // 2
    indices[is_colour] = 128 + np.array(colours)[0]
    small = Image.fromarray(indices)
    small.putpalette([*np.linspace(0, 255, 128, dtype=int).repeat(3).tolist(), *colours.getpalette()])
    return small


def add_ellipse(
    scan: Any, tissue: str, middle: tuple[float, float], width_mm: float, height_mm: float
) -> None:
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    points = np.c_[width_mm * np.cos(angles), height_mm * np.sin(angles), 0 * angles] + (*middle, LUMEN[2])
    slicer.util.updateMarkupsControlPointsFromArray(logic.newRoi(scan, tissue), points)


window.resize(1366, 900)
slicer.util.setDataProbeVisible(False)
slicer.util.setPythonConsoleVisible(False)
slicer.util.setStatusBarVisible(False)
window.findChild("QDockWidget", "PanelDockWidget").setFixedWidth(460)

head = slicer.util.loadVolume(os.environ["HEAD_SCAN"], {"name": "T1"})
rest()
click(panel.denoise.denoiseButton)
click(panel.checks.scanButton)
logic.setPlanes("Three planes")
bounds = np.zeros(6)
head.GetRASBounds(bounds)
look_at(bounds.reshape(3, 2).mean(axis=1), 75)
save("denoise.png", panel.scans, panel.denoise, panel.checks)

slicer.mrmlScene.Clear(0)
rest()
click(panel.scans.sampleButton)
click(panel.denoise.denoiseButton)
sample = panel.scans.scan
panel.rois.arteryBox.currentText = "BA"
logic.findWall(sample, LUMEN, (0, 0, 1), "BA")
add_ellipse(sample, "csf", (5, 2.5), 2.5, 1.3)
add_ellipse(sample, "parenchyma", (0, -9), 2.5, 1.8)
look_at(np.add(LUMEN, (2, -5, 0)), 21)
save("measure.png", panel.rois)

artery = logic.followArtery(sample, SAMPLE_ARTERY, "BA").wait()
logic.setPostContrast(sample, slicer.util.getNode("Simulated scan after contrast"))
logic.showContrast(sample).wait()
logic.showArtery(artery)
panel.artery.nameBox.currentText = "BA"
save("artery.png", panel.artery)
logic.deleteArtery(artery)
logic.setPostContrast(sample, None)

click(panel.radiomics.computeButton)
logic.showReference()
squares = logic.workspace(sample).squares.places()
look_at(np.array([0, -12, squares[len(squares) // 2, 0, 2]]), 36)
save("radiomics.png", panel.radiomics)
