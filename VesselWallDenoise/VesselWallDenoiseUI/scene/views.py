"""Slicer's slice views, whichever layout they are in. A view here is its vtkMRMLSliceLogic."""

import itertools
from typing import Any

import numpy as np
import slicer

from VesselWallDenoiseLib.measure.geometry.scans import Box, Scan, transformed

from . import layouts, volumes
from .volumes import Node

View = Any

# The directions on the screen in Slicer's usual views, in RAS, for each axis that a view can face.
RIGHT = np.array([(0, -1, 0), (-1, 0, 0), (-1, 0, 0)])
UP = np.array([(0, 0, 1), (0, 0, 1), (0, 1, 0)])


def allViews() -> list[View]:
    """Every slice view that Slicer has made, those outside the present layout too."""
    return list(slicer.app.applicationLogic().GetSliceLogics() or ())


def viewsOnScreen() -> list[View]:
    return [view for view in allViews() if view.GetSliceNode() and view.GetSliceNode().IsMappedInLayout()]


def layoutNode() -> Node:
    """None if Slicer has no main window."""
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def setLayout(layout: int) -> None:
    """A maximised view would stay on top of any layout, so that ends too."""
    if node := layoutNode():
        with slicer.util.NodeModify(node):
            if node.GetNumberOfMaximizedViewNodes():
                node.RemoveAllMaximizedViewNodes()
            node.SetViewArrangement(layout)


def shownIn(view: View) -> Node:
    return view.GetBackgroundLayer().GetVolumeNode()


def layersOf(view: View) -> tuple[Node, ...]:
    """The background, the foreground and the label map."""
    layers = (view.GetBackgroundLayer(), view.GetForegroundLayer(), view.GetLabelLayer())
    return tuple(layer.GetVolumeNode() for layer in layers)


def setLayers(view: View, background: Node, foreground: Node = None, label: Node = None) -> None:
    composite = view.GetSliceCompositeNode()
    setters = (composite.SetBackgroundVolumeID, composite.SetForegroundVolumeID, composite.SetLabelVolumeID)
    for setVolume, node in zip(setters, (background, foreground, label), strict=True):
        setVolume(node.GetID() if volumes.isInScene(node) else None)


def setBackground(view: View, volume: Node) -> None:
    setLayers(view, volume, *layersOf(view)[1:])


def removeVolume(volume: Node, replacement: Node = None) -> None:
    """Take it out of the views first: a view's selector would fall on a neighbour, maybe another patient."""
    for view in allViews():
        if volume in (layers := layersOf(view)):
            background, *overlays = (None if each is volume else each for each in layers)
            setLayers(view, replacement if layers[0] is volume else background, *overlays)
    for node in (volume, volume.GetDisplayNode(), volume.GetStorageNode()):
        if volumes.isInScene(node):
            slicer.mrmlScene.RemoveNode(node)


def fit(view: View, volume: Node) -> None:
    """Show the middle of the view's volume, whole, on one of its own slices."""
    view.GetSliceNode().RotateToVolumePlane(volume)
    view.FitSliceToAll()
    view.SnapSliceOffsetToIJK()  # between two slices, interpolation would smooth the noise


def setHeight(sliceNode: Node, millimetres: float, depth: float | None = None) -> None:
    """Zoom so that this much is seen from top to bottom. Slicer keeps that figure when a view is resized."""
    width, height = sliceNode.GetDimensions()[:2]
    depth = depth or sliceNode.GetFieldOfView()[2]
    sliceNode.SetFieldOfView(millimetres * width / max(height, 1), millimetres, depth)


def heightToShowWhole(sliceNode: Node, volume: Node) -> float:
    """The least field of view, from top to bottom in mm, that holds the volume's width and its height."""
    bounds = np.zeros(6)
    volume.GetSliceBounds(bounds, _inverse(sliceNode.GetSliceToRAS()))
    width, height = np.diff(bounds.reshape(3, 2))[:2, 0]
    columns, rows = sliceNode.GetDimensions()[:2]
    return float(max(height, width * rows / max(columns, 1)))


def _inverse(matrix: Any) -> Any:
    return slicer.util.vtkMatrixFromArray(np.linalg.inv(slicer.util.arrayFromVTKMatrix(matrix)))


def copyPosition(source: Node, target: Node) -> None:
    """Give one slice node the plane, the pan and the zoom of another."""
    planes = [slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()) for node in (source, target)]
    states = [(node.GetXYZOrigin(), node.GetFieldOfView()[1]) for node in (source, target)]
    if states[0] != states[1] or not np.array_equal(*planes):
        with slicer.util.NodeModify(target):
            target.GetSliceToRAS().DeepCopy(source.GetSliceToRAS())
            target.SetXYZOrigin(*source.GetXYZOrigin())
            setHeight(target, *source.GetFieldOfView()[1:])
            target.UpdateMatrices()


def shareWindow(changed: Node, gains: dict[Node, float]) -> None:
    """Give every display node the window of one. Two windows would make one image look cleaner than it is.

    `gains` has, for each display node, the factor that brings its volume's values to the common scale.
    """
    common = np.array([changed.GetWindow(), changed.GetLevel()]) * gains[changed]
    for display, gain in gains.items():
        if not np.allclose((display.GetWindow(), display.GetLevel()), common / gain, rtol=1e-9, atol=0):
            with slicer.util.NodeModify(display):
                display.AutoWindowLevelOff()
                display.SetWindowLevel(*(common / gain))


def visibleBoxes(volume: Node) -> list[Box]:
    """For each view that shows the volume, the block of voxels that it draws from."""
    frame, scan = volume.GetParentTransformNode(), Scan(volumes.storedVolume(volume))
    boxes = []
    for view in viewsOnScreen():
        if volume in layersOf(view):
            node = view.GetSliceNode()
            pixels = itertools.product((0, node.GetDimensions()[0]), (0, node.GetDimensions()[1]), [0], [1])
            corners = np.array([node.GetXYToRAS().MultiplyPoint(pixel)[:3] for pixel in pixels])
            boxes.append(scan.box_around(transformed(scan.to_index, volumes.pointsToFrame(corners, frame))))
    return [box for box in boxes if box]


def normalUnderCursor() -> np.ndarray | None:
    """The world RAS normal of the slice view that the mouse is in, if it is in one."""
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    view = crosshair and crosshair.GetCursorPositionXYZ([0.0, 0.0, 0.0])
    return slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2] if view else None


def _planesOnScreen() -> list[View]:
    """An artery's views keep to their artery."""
    return [view for view in viewsOnScreen() if not layouts.isOfAnArtery(view.GetSliceNode().GetLayoutName())]


def lookAt(worldRas: np.ndarray) -> None:
    for view in _planesOnScreen():
        view.GetSliceNode().JumpSliceByCentering(*worldRas)


def scrollTo(worldRas: np.ndarray) -> None:
    """Show the slices through a point, without panning."""
    for view in _planesOnScreen():
        view.GetSliceNode().JumpSliceByOffsetting(*worldRas)
        view.SnapSliceOffsetToIJK()
