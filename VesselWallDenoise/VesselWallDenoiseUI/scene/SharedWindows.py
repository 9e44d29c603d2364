"""Volumes that are compared keep one window and level, whichever of them the reader adjusts."""

from typing import Any

import slicer
import vtk

from . import views
from .volumes import Node


class SharedWindows:
    def __init__(self) -> None:
        self._observers = slicer.util.VTKObservationMixin()
        self._groups: list[dict[Node, float]] = []
        self._isSharing = False

    def share(self, *groups: dict[Node, float]) -> None:
        """Each group gives, for each volume, the gain that brings it to the first one's scale and window."""
        displays = [
            {node.GetDisplayNode(): gain for node, gain in group.items() if node and node.GetDisplayNode()}
            for group in groups
        ]
        if displays == self._groups:
            return
        self._observers.removeObservers()
        self._groups = displays
        for group in filter(None, displays):
            self._onChanged(next(iter(group)))
            for display in group:
                self._observers.addObserver(display, vtk.vtkCommand.ModifiedEvent, self._onChanged)

    def _onChanged(self, display: Node, *_: Any) -> None:
        if self._isSharing or slicer.mrmlScene.IsBatchProcessing():
            return
        self._isSharing = True
        try:
            views.shareWindow(display, next(group for group in self._groups if display in group))
        finally:
            self._isSharing = False
