"""The radiologist's path through the real panel, for what only the Slicer application can confirm."""

import sys
import tempfile
import time
import unittest
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import qt
import SimpleITK as sitk
import slicer
import vtk

from VesselWallDenoiseLib.io.files.itk import itk_name
from VesselWallDenoiseLib.measure import FEWEST_SQUARES, propose_squares
from VesselWallDenoiseLib.study.scoring.scores import read_scores
from VesselWallDenoiseLib.study.scoring.volumes import list_for_reading, volume_file

from .jobs import packages
from .logic.Display import display
from .panel import preferences
from .panel.AlongArterySection import TWO_CLICKS
from .panel.CheckSection import CHECK_FINDING
from .panel.RoiSection import FIND_WALL
from .scene import ComparisonViews as comparison
from .scene import layouts, rois, views, volumes
from .scene.ArteryCache import arteryCache
from .scene.tags import Kind, nodeOfKind
from .scene.volumes import Node
from .scene.Workspace import Workspace

PATIENCE_SECONDS = 600  # the first run installs ONNX Runtime
SETTLING_SECONDS = 0.25  # Qt lays widgets out only after the event that showed them
# What the sample was drawn with. The places are RAS.
SAMPLE_WALL_MM, SAMPLE_STENOSIS, SAMPLE_ENHANCEMENT = 0.8, 55, 0.8
SAMPLE_SPOT, SAMPLE_LUMEN = (6, -9, 0.25), (-3, 1.8, -13.25)
SAMPLE_ARTERY = ((-3.2, 1.6, -15), (0.7, 2.2, 10))


class SelfTest:
    """It adds the sample to the open scene, and removes nothing that was there."""

    def __init__(self, case: unittest.TestCase) -> None:
        self._case = case
        slicer.util.selectModule("VesselWallDenoise")
        self._panel = slicer.util.getModuleWidget("VesselWallDenoise").panel

    @property
    def _workspace(self) -> Workspace:
        return Workspace.of(display.scan)

    @property
    def _pair(self) -> list[Node]:
        return self._workspace.shownPair

    @property
    def _figures(self) -> Any:
        artery = self._panel.artery.artery
        self._case.assertIsNotNone(artery, "No artery was followed.")
        return arteryCache.current(artery)

    def run(self) -> None:
        """Slicer only prints an error in a slot or an observer. Here it fails the test."""
        escaped, usualHook = [], sys.excepthook

        def note(*error: Any) -> None:
            escaped.append(error[1])
            usualHook(*error)

        sys.excepthook = note
        try:
            with preferences.setAside():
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
        self._showThreePlanesAndReference()
        self._loadAnotherPatient()
        self._checkScanAndSpot()
        self._measureWall()
        self._followArtery()
        self._goAlongArtery()
        self._measureEnhancement()
        self._visitAnotherModule()
        self._scoreQuality()
        self._scoreBlind()
        self._computeConcordance()
        self._deleteResult()

    def _denoise(self) -> None:
        views.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        red = slicer.mrmlScene.GetSingletonNode("Red", "vtkMRMLSliceNode")
        views.layoutNode().AddMaximizedViewNode(red)
        self._click(self._panel.denoise.denoiseButton)
        self._checkRows(self._pair)
        top = comparison.ownViews()[0, "Axial"].GetSliceNode()
        self._case.assertAlmostEqual(top.GetSliceOffset(), red.GetSliceOffset(), msg="The slice was lost.")
        self._case.assertEqual(self._panel.denoise.result.slider.value, 75)
        reference = volumes.voxelsOf(self._workspace.reference)
        before, after = (np.std(volumes.voxelsOf(node) - reference) for node in self._pair)
        self._case.assertLess(after, before, "The result is no nearer to the long scan than the input is.")

    def _cancel(self) -> None:
        self._panel.denoise.denoiseButton.click()
        self._click(self._panel.denoise.status.cancelButton)
        self._case.assertEqual(len(self._workspace.results), 1)

    def _changeStrength(self) -> None:
        controls = self._panel.denoise.result
        controls.slider.value = 100.0
        self._rest()
        original, full = (volumes.voxelsOf(node).copy() for node in self._pair)
        controls.slider.value = 50.0
        self._rest()
        np.testing.assert_allclose(volumes.voxelsOf(self._pair[1]), (original + full) / 2, atol=0.01)
        self._click(controls.noiseButton)
        self._checkRows([self._pair[0], nodeOfKind(Kind.REMOVED_NOISE, self._pair[1])])
        controls.slider.value = 100.0
        self._rest()
        self._checkRows(self._pair)

    def _showThreePlanesAndReference(self) -> None:
        display.setPlanes(layouts.THREE_PLANES)
        self._click(self._panel.denoise.result.referenceButton)
        self._checkRows([*self._pair, nodeOfKind(Kind.ALIGNED_REFERENCE, display.scan)], layouts.PLANES)
        self._click(self._panel.denoise.result.referenceButton)
        views.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self._rest()
        planes = sorted(view.GetSliceNode().GetOrientation() for view in views.viewsOnScreen())
        self._case.assertEqual(planes, sorted(layouts.PLANES), "Four-Up has lost a plane.")
        display.setPlanes("Axial")
        self._rest()

    def _loadAnotherPatient(self) -> None:
        first = display.scan
        second = volumes.addVolume(
            replace(volumes.storedVolume(first), origin=(90.0, 0, 0)), "Second patient"
        )
        slicer.app.applicationLogic().GetSelectionNode().SetActiveVolumeID(second.GetID())
        slicer.app.applicationLogic().PropagateVolumeSelection()  # as loading a file does
        self._rest()
        self._case.assertIs(self._panel.scans.scanSelector.currentNode(), second)
        self._checkRows([second])
        display.show(first)
        views.removeVolume(second)
        self._rest()
        self._checkRows(self._pair)

    def _checkScanAndSpot(self) -> None:
        section = self._panel.checks
        self._click(section.scanButton)
        self._case.assertIn("SNR", section.aboutScan.text)
        self._clickWith(section.tools[CHECK_FINDING], SAMPLE_SPOT)
        self._case.assertIn("This is not noise", section.verdict.text, "That spot is a lesion.")
        self._checkOnScreen(section.verdict)

    def _clickWith(self, tool: Any, *points: tuple[float, ...]) -> None:
        """Places the points by code, where a user would click."""
        view = comparison.ownViews()[1, "Axial"].GetSliceNode()
        self._click(tool)
        slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode").SetCursorPositionXYZ([1, 1, 0], view)
        for point in points:
            self._panel.placer.markup.AddControlPointWorld(*point)
            self._rest()
        self._panel.placer.stop()

    def _measureWall(self) -> None:
        section = self._panel.rois
        self._clickWith(section.tools[FIND_WALL], SAMPLE_LUMEN)
        original, denoised, reference = section.measurements[:3]
        self._case.assertGreater(denoised.snr, original.snr)
        self._case.assertAlmostEqual(reference.thickness_mm, SAMPLE_WALL_MM, delta=0.15)
        names = nodeOfKind(Kind.ROI_NAMES, display.scan)
        self._case.assertEqual(names.GetNthControlPointLabel(0), original.roi)
        self._checkOnScreen(section.table.widget)
        self._case.assertFalse(section.plot.widget.chart().GetLegend().GetInline())

    def _followArtery(self) -> None:
        section = self._panel.artery
        self._clickWith(section.tools[TWO_CLICKS], *SAMPLE_ARTERY)
        for row in self._figures.summary[1:]:
            self._case.assertAlmostEqual(row.stenosis_percent, SAMPLE_STENOSIS, delta=8)
        self._checkOnScreen(section.table.widget)
        self._checkArteryViews(self._pair, self._figures.summary[1].narrowest_mm)

    def _goAlongArtery(self) -> None:
        controls = self._panel.artery.crossSection
        controls.slider.value = 3.0
        self._rest()
        self._checkArteryViews(self._pair, 3)
        across = comparison.ownViews()[1, layouts.ACROSS]
        across.SetSliceOffset(across.GetSliceOffset() + across.GetLowestVolumeSliceSpacing()[2])  # the wheel
        self._rest()
        self._case.assertEqual(abs(controls.slider.value - 3), 0.5)
        if slicer.app.layoutManager():  # or the plot has not been drawn, and its axis has no place
            chart = controls.plot.widget.chart()
            axis, mouse = (
                chart.GetAxis(vtk.vtkAxis.BOTTOM),
                chart.GetScene().GetRenderer().GetRenderWindow().GetInteractor(),
            )
            pixel = np.interp(
                20, (axis.GetMinimum(), axis.GetMaximum()), (axis.GetPoint1()[0], axis.GetPoint2()[0])
            )
            mouse.SetEventPosition(round(pixel), round(axis.GetPoint1()[1]) + 20)
            mouse.LeftButtonPressEvent()
            mouse.LeftButtonReleaseEvent()
            self._rest()
            self._checkArteryViews(self._pair, 20)
        self._click(controls.referenceBox)
        self._case.assertEqual(self._figures.summary[0].reference_mm, controls.slider.value)
        self._click(controls.correctButtons["outer"])
        self._case.assertTrue(any(row.corrected for row in self._figures.sections))

    def _measureEnhancement(self) -> None:
        section, logic = self._panel.contrast, self._panel.contrast.logic
        scans = slicer.mrmlScene.GetNodesByClass(volumes.VOLUME_CLASS)
        post = [node for node in scans if node.GetName().startswith("Simulated scan after contrast")][-1]
        logic.setPostContrast(display.scan, post)
        self._rest()
        self._case.assertAlmostEqual(
            self._figures.summary[1].enhancement_ratio, SAMPLE_ENHANCEMENT, delta=0.12
        )
        self._click(section.showButton)
        before = self._pair[1]
        rows = [before, nodeOfKind(Kind.ALIGNED_POST, display.scan), nodeOfKind(Kind.SUBTRACTION, before)]
        self._checkArteryViews(rows, self._panel.artery.crossSection.slider.value)
        self._click(self._panel.artery.showButton)
        self._checkRows(rows)
        logic.setPostContrast(display.scan, None)
        self._rest()
        self._checkRows(self._pair)

    def _visitAnotherModule(self) -> None:
        slicer.util.selectModule("Data")
        for view in views.viewsOnScreen():  # as the Segment Editor does
            views.setBackground(view, display.scan)
        slicer.util.selectModule("VesselWallDenoise")
        self._panel.quality.widget.collapsed = False
        self._rest()
        self._checkRows(self._pair)
        table, button = self._panel.rois.table.widget, self._panel.rois.exportButton
        bottom = table.mapToGlobal(qt.QPoint(0, table.height)).y()
        self._case.assertLessEqual(bottom, button.mapToGlobal(qt.QPoint(0, 0)).y(), "Widgets overlap.")

    def _scoreQuality(self) -> None:
        quality = self._panel.quality
        self._click(quality.brisqueButton)
        self._case.assertEqual(len(quality.table.names), 3)
        self._click(quality.mapButton)
        self._checkRows(self._workspace.noiseMaps)
        first, second = (node.GetDisplayNode() for node in self._workspace.noiseMaps)
        second.SetWindowLevel(123, 45)
        self._case.assertEqual(first.GetWindow(), 123, "The noise maps do not share a window.")
        self._click(quality.mapButton)

    def _scoreBlind(self) -> None:
        """These scores are nobody's opinion, and go with their folder."""
        scoring, codes = self._panel.scoring, [16 * "0", 16 * "1"]
        wall = rois.curvesOf(display.scan)[0]
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as name:
            folder = Path(name)
            for code in codes:
                with itk_name(volume_file(folder, code)) as file:
                    sitk.WriteImage(volumes.storedVolume(display.scan).to_sitk(), file)
            list_for_reading(folder, codes, seed=0)
            try:
                scoring.start(name, "Self-test")
                self._rest()
                self._case.assertFalse(wall.GetDisplayVisibility())
                for key in ("0", "Backspace", "1", "2"):
                    self._case.assertEqual(scoring.shortcuts[key].key.toString(), key)
                    scoring.shortcuts[key].activated()
                    self._rest()
                self._case.assertEqual([score.value for score in read_scores(folder)], [1, 2])
                shown = [views.shownIn(view).GetName() for view in views.viewsOnScreen()]
                self._case.assertEqual(shown, 3 * ["Blinded volume"])
            finally:
                scoring.end()
        self._rest()
        self._case.assertTrue(wall.GetDisplayVisibility())
        self._checkRows(self._pair)

    def _computeConcordance(self) -> None:
        if not packages.isInstalled("radiomics"):
            print("PyRadiomics is not installed, so CCC was not tested.")
            return
        self._workspace.squares.add(propose_squares(volumes.storedVolume(display.scan), FEWEST_SQUARES))
        self._click(self._panel.radiomics.computeButton)
        self._case.assertTrue(self._workspace.results[-1].suitsRadiomics)
        self._case.assertEqual(len(self._panel.radiomics.view.record["features"]), 3 * 465)
        self._click(self._panel.denoise.result.deleteButton)

    def _deleteResult(self) -> None:
        scan = display.scan
        slicer.mrmlScene.RemoveNode(self._pair[1])  # as the Data module does
        self._rest()
        self._checkRows([scan])

    def _checkOnScreen(self, widget: Any) -> None:
        seen = widget.visibleRegion().boundingRect().height()
        self._case.assertEqual(seen, widget.height, "The answer is off the screen.")

    def _checkArteryViews(self, expected: list[Node], distanceMm: float) -> None:
        """Each row shows its volume across the artery at this distance, and the whole of it straightened."""
        own, line = comparison.ownViews(), self._figures.line
        self._case.assertEqual(len(views.viewsOnScreen()), 2 * len(expected))
        index = np.searchsorted(line.distance_mm, distanceMm)
        centre, tangent = volumes.pointsToWorld([line.points[index], line.tangents[index]], None)
        for row, volume in enumerate(expected):
            across, along = (own[row, column] for column in (layouts.ACROSS, layouts.ALONG))
            self._case.assertIsNotNone(volume)
            self._case.assertIs(views.shownIn(across), volume)
            self._case.assertIs(views.shownIn(along), nodeOfKind(Kind.STRAIGHTENED, volume))
            plane = slicer.util.arrayFromVTKMatrix(across.GetSliceNode().GetSliceToRAS())
            np.testing.assert_allclose(plane[:3, 3], centre, atol=1e-3)
            self._case.assertAlmostEqual(abs(plane[:3, 2] @ tangent), 1)
            self._case.assertGreater(along.GetSliceNode().GetFieldOfView()[0], line.length_mm)
            displays = [views.shownIn(view).GetDisplayNode() for view in (across, along)]
            self._case.assertAlmostEqual(displays[0].GetWindow(), displays[1].GetWindow())

    def _checkRows(self, expected: list[Node], planes: tuple[str, ...] = ("Axial",)) -> None:
        """The views on the screen show these volumes, whole, with one slice and one zoom in each column."""
        own = comparison.ownViews()
        self._case.assertEqual(len(views.viewsOnScreen()), len(expected) * len(planes))
        for plane in planes:
            column = [own[row, plane] for row in range(len(expected))]
            self._case.assertEqual(list(map(views.shownIn, column)), expected)
            nodes = [view.GetSliceNode() for view in column]
            self._case.assertTrue(all(node.IsMappedInLayout() for node in nodes))
            self._case.assertEqual({node.GetOrientation() for node in nodes}, {plane})
            self._case.assertEqual(
                len({(node.GetSliceOffset(), node.GetFieldOfView()[1]) for node in nodes}), 1
            )
            scales = [np.linalg.norm(slicer.util.arrayFromVTKMatrix(n.GetXYToRAS())[:3, 0]) for n in nodes]
            self._case.assertLess(np.ptp(scales), 0.015 * scales[0], "The rows are drawn at different zooms.")
            needed = views.heightToShowWhole(nodes[0], expected[0])
            self._case.assertGreater(nodes[0].GetFieldOfView()[1], 0.99 * needed, "The scan is cropped.")

    def _click(self, button: Any) -> None:
        self._case.assertTrue(button.enabled, f"{button.text} is greyed out.")
        button.click()
        self._rest()

    def _rest(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        busyAt = time.monotonic()
        while time.monotonic() < busyAt + SETTLING_SECONDS:
            self._case.assertLess(time.monotonic(), deadline, "The panel did not come to rest.")
            slicer.app.processEvents()
            time.sleep(0.01)
            if not self._panel.isIdle:
                busyAt = time.monotonic()
        for section in self._panel.sections:
            self._case.assertFalse(section.status.hasFailed, section.status.message.text)
