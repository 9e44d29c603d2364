"""Slicer's views, cleared of other work for blinded scoring and then put back as they were."""

import slicer
import vtk

from . import views
from .ComparisonViews import slicersViews
from .views import View
from .volumes import Node, isInScene

_OVERLAYS = (
    "vtkMRMLMarkupsDisplayNode",
    "vtkMRMLModelDisplayNode",
    "vtkMRMLSegmentationDisplayNode",
    "vtkMRMLTransformDisplayNode",
    "vtkMRMLVolumeRenderingDisplayNode",
)


class _SavedView:
    def __init__(self, view: View) -> None:
        self._view, node = view, view.GetSliceNode()
        self._layers = views.layersOf(view)
        self._plane = vtk.vtkMatrix4x4()
        self._plane.DeepCopy(node.GetSliceToRAS())
        self._pan, self._zoom = node.GetXYZOrigin(), node.GetFieldOfView()[1:]

    def restore(self) -> None:
        views.setLayers(self._view, *self._layers)
        node = self._view.GetSliceNode()
        node.GetSliceToRAS().DeepCopy(self._plane)
        node.SetXYZOrigin(*self._pan)
        views.setHeight(node, *self._zoom)
        node.UpdateMatrices()


class ScoringLayout:
    """Every reader starts from the same three planes, whatever she did before."""

    def __init__(self) -> None:
        self._layout = views.layoutNode().GetViewArrangement()
        self._saved = [_SavedView(view) for view in slicersViews()]
        self._hidden: list[Node] = []

    def prepare(self) -> None:
        """An outline from other work could mark a person or a method, and would cover the wall."""
        views.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        for view in slicersViews():
            view.GetSliceNode().SetOrientationToDefault()
        for display in list(slicer.mrmlScene.GetNodes()):
            isOverlay = any(map(display.IsA, _OVERLAYS)) and display.GetVisibility()
            if isOverlay and not slicer.vtkMRMLSliceLogic.IsSliceModelDisplayNode(display):
                display.SetVisibility(False)
                self._hidden.append(display)

    def restore(self) -> None:
        for display in filter(isInScene, self._hidden):
            display.SetVisibility(True)
        for view in self._saved:
            view.restore()
        views.setLayout(self._layout)
