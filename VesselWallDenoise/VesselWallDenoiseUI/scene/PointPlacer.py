"""The mouse placing points in the slice views, as from Slicer's own toolbar."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import slicer

from . import rois, views
from .tags import Kind, sourceOf
from .volumes import Node, isInScene


@dataclass(frozen=True)
class Click:
    worldRas: np.ndarray
    normal: np.ndarray | None
    """Of the slice view that was clicked. None after a click in a 3D view."""


class PointPlacer:
    """One tool at a time. Observers only take note: a node must not be removed inside its own event."""

    def __init__(self, onChange: Callable[[], None]) -> None:
        self._onChange = onChange
        self._clicks: list[Click] = []
        self._onClick: Callable[[Click], None] | None = None
        self._onFinished: Callable[[Node], None] | None = None
        self._count: int | None = None
        self.tool: str | None = None
        self.markup: Node = None

    def draw(self, tool: str, curve: Node, onFinished: Callable[[Node], None] | None = None) -> None:
        """Place the points of a curve, until a right click. It stays, unless it is handed to `onFinished`."""
        self._start(tool, curve, persistent=False)
        self._onFinished = onFinished

    def collect(
        self, tool: str, scan: Node, onFinished: Callable[[Node], None], *, count: int | None
    ) -> None:
        """Place this many points, or any number until a right click, and lend them to `onFinished`."""
        self._start(tool, _addPointer(scan), persistent=True)
        self._onFinished, self._count = onFinished, count

    def pick(self, tool: str, scan: Node, onClick: Callable[[Click], None], *, repeatedly: bool) -> None:
        pointer = _addPointer(scan)
        self._start(tool, pointer, persistent=repeatedly)
        self._onClick = onClick
        pointer.AddObserver(pointer.PointPositionDefinedEvent, self._noteClick)

    def update(self, scan: Node) -> None:
        """Act on the clicks since the last call, and tidy up if placing has ended."""
        if self.markup and not (isInScene(self.markup) and scan and sourceOf(self.markup) is scan):
            self.stop()
        clicks, self._clicks = self._clicks, []
        for click in clicks:
            if self._onClick:
                self._onClick(click)
        if self.markup and (not self._isActive() or self._isComplete()):
            if self._onFinished and self.markup.GetNumberOfDefinedControlPoints():
                self._onFinished(self.markup)
            self.stop()

    def stop(self) -> None:
        markup, isTemporary = self.markup, bool(self._onClick or self._onFinished)
        if markup and self._isActive():
            slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
        self.tool = self.markup = self._onClick = self._onFinished = self._count = None
        self._clicks = []
        if isInScene(markup) and (isTemporary or not markup.GetNumberOfDefinedControlPoints()):
            slicer.mrmlScene.RemoveNode(markup)

    def _start(self, tool: str, markup: Node, *, persistent: bool) -> None:
        self.stop()
        self.tool, self.markup = tool, markup
        slicer.modules.markups.logic().SetActiveList(markup)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        interaction.SetPlaceModePersistence(int(persistent))
        interaction.SetCurrentInteractionMode(interaction.Place)

    def _isComplete(self) -> bool:
        return self._count is not None and self.markup.GetNumberOfDefinedControlPoints() >= self._count

    def _isActive(self) -> bool:
        logic = slicer.app.applicationLogic()
        interaction = logic.GetInteractionNode()
        return (
            isInScene(self.markup)
            and interaction.GetCurrentInteractionMode() == interaction.Place
            and logic.GetSelectionNode().GetActivePlaceNodeID() == self.markup.GetID()
        )

    def _noteClick(self, pointer: Node, _event: str) -> None:
        self._clicks.append(Click(rois.definedPoints(pointer)[-1], views.normalUnderCursor()))
        self._onChange()


def _addPointer(scan: Node) -> Node:
    pointer = rois.addMarkup(rois.POINTS, "Pointer", Kind.POINTER, scan)
    pointer.SetSaveWithScene(False)
    pointer.GetDisplayNode().SetSaveWithScene(False)
    return pointer
