"""Two linked slice views: the scan on the left and its result on the right."""

import itertools
from typing import Any

import numpy as np
import slicer

from VesselWallDenoiseLib.measure.geometry.scans import Box, Scan, transformed

from . import volumes
from .stored import scanOf
from .volumes import Node

LEFT, RIGHT = "Red", "Yellow"
LAYOUT_MILLISECONDS = 100  # in a new layout the views get their sizes, and so their zooms, only later


def allViews() -> list[Any]:
    """The logic of every slice view that Slicer has made, those outside the present layout too."""
    return list(slicer.app.applicationLogic().GetSliceLogics() or ())


def _view(name: str) -> Any:
    """The view's slice logic, or None when Slicer has no main window."""
    return slicer.app.applicationLogic().GetSliceLogicByLayoutName(name)


def shownIn(name: str) -> Node:
    view = _view(name)
    return view and view.GetBackgroundLayer().GetVolumeNode()


def show(name: str, volume: Node) -> None:
    if view := _view(name):
        layers = view.GetSliceCompositeNode()
        layers.SetBackgroundVolumeID(volume.GetID() if volume else None)
        layers.SetForegroundVolumeID(None)


def replaceEverywhere(old: Node, new: Node) -> None:
    for view in allViews():
        if old and view.GetBackgroundLayer().GetVolumeNode() is old:
            view.GetSliceCompositeNode().SetBackgroundVolumeID(new.GetID())


def showScan(scan: Node) -> None:
    """Put the scan on the left. If it is there already, the reader keeps her slice and zoom."""
    view = _view(LEFT)
    wasThere = scanOf(shownIn(LEFT)) is scan
    show(LEFT, scan)
    if view is None or wasThere:
        return
    view.GetSliceNode().RotateToVolumePlane(scan)
    view.FitSliceToAll()
    view.SnapSliceOffsetToIJK()  # between two slices, interpolation would smooth the noise


def showSideBySide(left: Node, right: Node) -> None:
    if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        layout.SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)
    show(LEFT, left)
    show(RIGHT, right)
    alignRightWithLeft()
    for view in filter(None, map(_view, (LEFT, RIGHT))):
        view.GetSliceCompositeNode().SetLinkedControl(True)
        view.GetSliceCompositeNode().SetHotLinkedControl(True)


def alignRightWithLeft() -> None:
    if _view(LEFT) and _view(RIGHT):
        left, right = _view(LEFT).GetSliceNode(), _view(RIGHT).GetSliceNode()
        right.GetSliceToRAS().DeepCopy(left.GetSliceToRAS())
        right.SetXYZOrigin(*left.GetXYZOrigin())
        millimetresPerPixel = left.GetFieldOfView()[0] / left.GetDimensions()[0]
        width, height = (pixels * millimetresPerPixel for pixels in right.GetDimensions()[:2])
        right.SetFieldOfView(width, height, left.GetFieldOfView()[2])
        right.UpdateMatrices()


def shareWindow(display: Node, others: list[Node]) -> None:
    """Two windows would make one image look cleaner than it is."""
    window = (display.GetWindow(), display.GetLevel())
    for other in others:
        if (other.GetWindow(), other.GetLevel()) != window:
            with slicer.util.NodeModify(other):
                other.AutoWindowLevelOff()
                other.SetWindowLevel(*window)


def visibleBoxes(volume: Node) -> list[Box]:
    """For each view that shows the volume, the block of voxels that it draws from."""
    frame, grid = volume.GetParentTransformNode(), Scan(volumes.storedVolume(volume))
    boxes = []
    for view in allViews():
        if volume in (view.GetBackgroundLayer().GetVolumeNode(), view.GetForegroundLayer().GetVolumeNode()):
            node = view.GetSliceNode()
            pixels = itertools.product((0, node.GetDimensions()[0]), (0, node.GetDimensions()[1]), [0], [1])
            corners = np.array([node.GetXYToRAS().MultiplyPoint(pixel)[:3] for pixel in pixels])
            boxes.append(grid.box_around(transformed(grid.to_index, volumes.pointsToFrame(corners, frame))))
    return [box for box in boxes if box]


def normalUnderCursor() -> np.ndarray | None:
    """The world RAS normal of the slice view that the mouse is in, if it is in one."""
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    view = crosshair and crosshair.GetCursorPositionXYZ([0.0, 0.0, 0.0])
    return slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2] if view else None


def lookAt(worldRas: np.ndarray) -> None:
    for view in filter(None, map(_view, (LEFT, RIGHT))):
        view.GetSliceNode().JumpSliceByCentering(*worldRas)
