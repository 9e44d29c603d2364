"""Calls back whenever something that the panel shows may have changed."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from . import views
from .volumes import Node
from .Workspace import Workspace

_MODIFIED = vtk.vtkCommand.ModifiedEvent
_MOVED = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
_EVENTS = {
    "vtkMRMLVolumeNode": (_MODIFIED, _MOVED, slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent),
    "vtkMRMLMarkupsNode": (
        _MODIFIED,
        _MOVED,
        slicer.vtkMRMLMarkupsNode.PointAddedEvent,
        slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
        slicer.vtkMRMLMarkupsNode.PointRemovedEvent,
    ),
    "vtkMRMLSegmentationNode": (
        _MOVED,
        slicer.vtkSegmentation.SegmentAdded,
        slicer.vtkSegmentation.SegmentModified,
        slicer.vtkSegmentation.SegmentRemoved,
        slicer.vtkSegmentation.SourceRepresentationModified,
    ),
    "vtkMRMLSliceCompositeNode": (_MODIFIED,),
    "vtkMRMLInteractionNode": (slicer.vtkMRMLInteractionNode.InteractionModeChangedEvent,),
    "vtkMRMLSelectionNode": (slicer.vtkMRMLSelectionNode.ActivePlaceNodeIDChangedEvent,),
}


_ALWAYS = _EVENTS.keys() - {"vtkMRMLVolumeNode", "vtkMRMLSegmentationNode"}


class Watcher:
    def __init__(self, workspace: Workspace, onClosing: Callable[[], None]) -> None:
        self._workspace, self._onClosing = workspace, onClosing
        self._ofScene = slicer.util.VTKObservationMixin()
        self._ofNodes = slicer.util.VTKObservationMixin()
        self._watched: list[Node] = []
        self._displays: list[Node] = []
        self._sharingWindow = False
        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self._ofScene.addObserver(scene, event, self._changed)
        self._ofScene.addObserver(scene, scene.StartCloseEvent, self._closing)

    def update(self) -> None:
        """Follow the nodes that matter now."""
        workspace = self._workspace
        windowed = [workspace.scan, *(result.node for result in workspace.results)]
        displays = [node.GetDisplayNode() for node in windowed if node and node.GetDisplayNode()]
        storages = list(filter(None, (result.node.GetStorageNode() for result in workspace.results)))
        others = [workspace.reference, workspace.segmentation, *storages]
        always = [node for node in slicer.mrmlScene.GetNodes() if any(map(node.IsA, _ALWAYS))]
        watched = list(dict.fromkeys(filter(None, [*windowed, *others, *always, *displays])))
        if watched == self._watched:
            return
        self._ofNodes.removeObservers()
        self._watched, self._displays = watched, displays
        for node in watched:
            for event in (event for kind, events in _EVENTS.items() if node.IsA(kind) for event in events):
                self._ofNodes.addObserver(node, event, self._changed)
        for storage in storages:
            self._ofNodes.addObserver(storage, _MODIFIED, self._saving)
        for display in displays:
            self._ofNodes.addObserver(display, _MODIFIED, self._windowChanged)

    def close(self) -> None:
        self._ofScene.removeObservers()
        self._forgetNodes()

    def _forgetNodes(self) -> None:
        self._ofNodes.removeObservers()
        self._watched, self._displays = [], []

    def _changed(self, *_: Any) -> None:
        self._workspace.changed()

    def _closing(self, *_: Any) -> None:
        self._forgetNodes()
        self._onClosing()

    def _saving(self, *_: Any) -> None:
        """Slicer sends no event before it saves, but it does give the storage node a file name."""
        self._workspace.blending.finish()

    def _windowChanged(self, display: Node, _event: str) -> None:
        if not self._sharingWindow:
            self._sharingWindow = True
            try:
                views.shareWindow(display, self._displays)
            finally:
                self._sharingWindow = False
