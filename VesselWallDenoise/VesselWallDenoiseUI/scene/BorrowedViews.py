"""Slicer's views, cleared of other work for a blinded reading and then put back as they were."""

from typing import Any

import slicer
import vtk

from .views import allViews
from .volumes import Node, isInScene

_OVERLAYS = (
    "vtkMRMLMarkupsDisplayNode",
    "vtkMRMLModelDisplayNode",
    "vtkMRMLSegmentationDisplayNode",
    "vtkMRMLTransformDisplayNode",
    "vtkMRMLVolumeRenderingDisplayNode",
)


def isAnyOnScreen() -> bool:
    return any(view.GetSliceNode().IsMappedInLayout() for view in allViews())


def layersOf(view: Any) -> tuple[Node, ...]:
    layers = (view.GetBackgroundLayer(), view.GetForegroundLayer(), view.GetLabelLayer())
    return tuple(layer.GetVolumeNode() for layer in layers)


def setLayers(composite: Node, *volumes: Node) -> None:
    """The background, the foreground and the label map."""
    background, foreground, label = (node.GetID() if isInScene(node) else None for node in volumes)
    composite.SetBackgroundVolumeID(background)
    composite.SetForegroundVolumeID(foreground)
    composite.SetLabelVolumeID(label)


class _SavedView:
    def __init__(self, view: Any) -> None:
        self._node, self._composite = view.GetSliceNode(), view.GetSliceCompositeNode()
        self._layers = layersOf(view)
        self._plane = vtk.vtkMatrix4x4()
        self._plane.DeepCopy(self._node.GetSliceToRAS())
        self._pan, self._zoom = self._node.GetXYZOrigin(), self._node.GetFieldOfView()

    def restore(self) -> None:
        setLayers(self._composite, *self._layers)
        self._node.GetSliceToRAS().DeepCopy(self._plane)
        self._node.SetXYZOrigin(*self._pan)
        self._node.SetFieldOfView(*self._zoom)
        self._node.UpdateMatrices()


class BorrowedViews:
    """Every reader starts from the same three planes, whatever she did before."""

    def __init__(self) -> None:
        self._layout = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
        self._arrangement = self._layout.GetViewArrangement()
        self._saved = [_SavedView(view) for view in allViews()]
        self._hidden: list[Node] = []
        self._layout.SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        for view in allViews():
            view.GetSliceNode().SetOrientationToDefault()

    def makeReady(self) -> None:
        """An outline from other work could mark a person or a method, and would cover the wall."""
        if not isAnyOnScreen():
            self._layout.SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        for display in list(slicer.mrmlScene.GetNodes()):
            isOverlay = any(map(display.IsA, _OVERLAYS)) and display.GetVisibility()
            if isOverlay and not slicer.vtkMRMLSliceLogic.IsSliceModelDisplayNode(display):
                display.SetVisibility(False)
                self._hidden.append(display)

    def giveBack(self) -> None:
        for display in filter(isInScene, self._hidden):
            display.SetVisibility(True)
        self._layout.SetViewArrangement(self._arrangement)
        for view in self._saved:
            view.restore()
