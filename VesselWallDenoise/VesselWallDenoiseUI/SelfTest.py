"""The radiologist's path through the real panel, for what only the Slicer application can confirm."""

import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from VesselWallDenoiseLib.measure import FEWEST_SQUARES, Scan, propose_squares
from VesselWallDenoiseLib.study import reading

from .jobs import packages
from .panel.RoiSection import FIND_WALL
from .scene import rois, views, volumes
from .scene.Squares import Squares

PATIENCE_SECONDS = 600  # the first run installs ONNX Runtime
SAMPLE_WALL_MM = 0.8


def _viewsOnScreen() -> set[str]:
    nodes = (view.GetSliceNode() for view in views.allViews())
    return {node.GetLayoutName() for node in nodes if node.IsMappedInLayout()}


class SelfTest:
    """It adds the sample to the open scene, and removes nothing that was there."""

    def __init__(self, case: unittest.TestCase) -> None:
        self._case = case
        slicer.util.selectModule("VesselWallDenoise")
        self._panel = slicer.util.getModuleWidget("VesselWallDenoise").panel
        self._workspace = self._panel.workspace

    def run(self) -> None:
        """Slicer only prints an error in a slot or an observer. Here it fails the test."""
        escaped, usualHook = [], sys.excepthook

        def note(*error: Any) -> None:
            escaped.append(error[1])
            usualHook(*error)

        sys.excepthook = note
        try:
            self._walk()
        finally:
            sys.excepthook = usualHook
        self._case.assertEqual(escaped, [])

    def _walk(self) -> None:
        self._panel.scans.loadSample()
        self._rest()
        self._case.assertIsNotNone(self._workspace.alignment, "The sample's reference was not registered.")
        self._denoise()
        self._cancel()
        self._changeStrength()
        self._measureWall()
        self._scoreQuality()
        self._scoreBlind()
        if packages.isInstalled("radiomics"):
            scan = self._workspace.scan
            Squares(scan).add(propose_squares(volumes.storedVolume(scan), FEWEST_SQUARES))
            self._click(self._panel.radiomics.computeButton)
            self._case.assertEqual(len(self._panel.radiomics.view.record["features"]), 2 * 465)
        else:
            print("PyRadiomics is not installed, so CCC was not tested.")

    def _denoise(self) -> None:
        self._click(self._panel.denoise.denoiseButton)
        self._case.assertEqual(len(self._workspace.results), 1)
        self._case.assertEqual(_viewsOnScreen(), {views.LEFT, views.RIGHT})
        self._case.assertIs(views.shownIn(views.LEFT), self._workspace.scan)
        self._case.assertIs(views.shownIn(views.RIGHT), self._workspace.result.node)
        reference = volumes.voxelsOf(self._workspace.reference)
        before, after = (np.std(voxels - reference) for voxels in self._voxels())
        self._case.assertLess(after, before, "The result is no nearer to the long scan than the input is.")

    def _cancel(self) -> None:
        self._panel.denoise.denoiseButton.click()
        self._click(self._panel.denoise.activity.cancelButton)
        self._case.assertEqual(len(self._workspace.results), 1)

    def _changeStrength(self) -> None:
        original, full = (voxels.copy() for voxels in self._voxels())
        self._panel.denoise.result.slider.value = 50.0
        self._rest()
        np.testing.assert_allclose(self._voxels()[1], (original + full) / 2, atol=0.01)
        self._click(self._panel.denoise.result.noiseButton)
        self._case.assertIs(views.shownIn(views.RIGHT), self._workspace.result.removedNoise)
        self._panel.denoise.result.slider.value = 100.0
        self._rest()

    def _measureWall(self) -> None:
        """Places the point by code, where a user would click."""
        scan = volumes.storedVolume(self._workspace.scan)
        middle = scan.index_to_world @ [*(size // 2 for size in scan.voxels.shape[::-1]), 1]
        view = slicer.mrmlScene.GetSingletonNode(views.LEFT, "vtkMRMLSliceNode")
        view.SetOrientationToAxial()
        self._click(self._panel.rois.tools[FIND_WALL])
        slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode").SetCursorPositionXYZ([1, 1, 0], view)
        self._workspace.placing.markup.AddControlPointWorld(*volumes.pointsToWorld(middle[:3], None)[0])
        self._rest()
        self._workspace.placing.stop()
        self._case.assertEqual(len(rois.curvesOf(self._workspace.scan)), 2)
        original, denoised, reference = self._panel.rois.measurements[:3]
        self._case.assertGreater(denoised.snr, original.snr)
        self._case.assertAlmostEqual(reference.thickness_mm, SAMPLE_WALL_MM, delta=0.15)

    def _scoreQuality(self) -> None:
        self._click(self._panel.quality.brisqueButton)
        self._case.assertEqual(len(self._panel.quality.grid.headings), 3)

    def _scoreBlind(self) -> None:
        """These scores are nobody's opinion, and go with their folder."""
        scoring, code = self._panel.scoring, 16 * "0"
        scan = volumes.storedVolume(self._workspace.scan)
        wall = rois.curvesOf(self._workspace.scan)[0]
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as name:
            folder = Path(name)
            reading.write_blinded(
                Scan(scan), float(np.median(scan.voxels)), reading.volume_file(folder, code)
            )
            reading.list_for_reading(folder, [code], seed=0)
            try:
                scoring.start(name, "Self-test")
                self._rest()
                self._case.assertLessEqual({"Red", "Yellow", "Green"}, _viewsOnScreen())
                self._case.assertFalse(wall.GetDisplayVisibility())
                for key in ("0", "Backspace", "1", "2"):
                    self._case.assertEqual(scoring.shortcuts[key].key.toString(), key)
                    scoring.shortcuts[key].activated()
                    self._rest()
                self._case.assertEqual([score.value for score in reading.read_scores(folder)], [1, 2])
            finally:
                scoring.stop()
        self._rest()
        self._case.assertTrue(wall.GetDisplayVisibility())
        self._case.assertIs(views.shownIn(views.RIGHT), self._workspace.result.node)

    def _voxels(self) -> list[np.ndarray]:
        return [volumes.voxelsOf(node) for node in (self._workspace.scan, self._workspace.result.node)]

    def _click(self, button: Any) -> None:
        self._case.assertTrue(button.enabled, f"{button.text} is greyed out.")
        button.click()
        self._rest()

    def _rest(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._panel.isIdle:
            self._case.assertLess(time.monotonic(), deadline, "The panel did not come to rest.")
            slicer.app.processEvents()
            time.sleep(0.01)
        for section in self._panel.sections:
            self._case.assertFalse(section.activity.hasFailed, section.activity.message.text)
