"""Calls back whenever something that the panel shows may have changed."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from .volumes import Node

_MODIFIED = vtk.vtkCommand.ModifiedEvent
_MOVED = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
_EVENTS = {
    "vtkMRMLVolumeNode": (_MODIFIED, _MOVED, slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent),
    "vtkMRMLMarkupsNode": (
        _MODIFIED,
        _MOVED,
        slicer.vtkMRMLDisplayableNode.DisplayModifiedEvent,
        slicer.vtkMRMLMarkupsNode.PointAddedEvent,
        slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
        slicer.vtkMRMLMarkupsNode.PointEndInteractionEvent,
        slicer.vtkMRMLMarkupsNode.PointPositionDefinedEvent,
        slicer.vtkMRMLMarkupsNode.PointRemovedEvent,
    ),
    "vtkMRMLSegmentationNode": (
        _MOVED,
        slicer.vtkSegmentation.SegmentAdded,
        slicer.vtkSegmentation.SegmentModified,
        slicer.vtkSegmentation.SegmentRemoved,
        slicer.vtkSegmentation.SourceRepresentationModified,
    ),
    "vtkMRMLScriptedModuleNode": (_MODIFIED,),
    "vtkMRMLSliceCompositeNode": (_MODIFIED,),
    "vtkMRMLLayoutNode": (_MODIFIED,),
    "vtkMRMLInteractionNode": (slicer.vtkMRMLInteractionNode.InteractionModeChangedEvent,),
    "vtkMRMLSelectionNode": (slicer.vtkMRMLSelectionNode.ActivePlaceNodeIDChangedEvent,),
}


class SceneObserver:
    def __init__(self, onChange: Callable[[], None], onClosing: Callable[[], None]) -> None:
        self._onChange, self._onClosing = onChange, onClosing
        self._ofScene = slicer.util.VTKObservationMixin()
        self._ofNodes = slicer.util.VTKObservationMixin()
        self._observed: list[Node] = []
        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self._ofScene.addObserver(scene, event, self._changed)
        self._ofScene.addObserver(scene, scene.StartCloseEvent, self._closing)

    def update(self) -> None:
        """Observe the nodes that are in the scene now."""
        nodes = [node for node in slicer.mrmlScene.GetNodes() if any(map(node.IsA, _EVENTS))]
        if nodes == self._observed:
            return
        self._ofNodes.removeObservers()
        self._observed = nodes
        for node in nodes:
            for event in (event for kind, events in _EVENTS.items() if node.IsA(kind) for event in events):
                self._ofNodes.addObserver(node, event, self._changed)

    def close(self) -> None:
        self._ofScene.removeObservers()
        self._forgetNodes()

    def _forgetNodes(self) -> None:
        self._ofNodes.removeObservers()
        self._observed = []

    def _changed(self, *_: Any) -> None:
        self._onChange()

    def _closing(self, *_: Any) -> None:
        self._forgetNodes()
        self._onClosing()
