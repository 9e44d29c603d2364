"""An artery in the scene: an open curve along its centre line, and the user's edits as markups beside it.

Only these are saved. The figures are measured again when the scene is opened.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure.artery import ArteryEdits, CentreLine
from VesselWallDenoiseLib.measure.artery.edits import Side, section_at
from VesselWallDenoiseLib.rois import Tissue

from . import rois, volumes
from .ParameterNode import Parameter, ParameterNode
from .tags import Kind, key, kindOf, nodeOfKind, nodesOfKind, sourceOf, tag
from .volumes import Node

OPEN_CURVE = "vtkMRMLMarkupsCurveNode"
EDITS = (Kind.CORRECTION, Kind.LEFT_OUT, Kind.REFERENCE_SECTION)
COLOURS: dict[Side, tuple[float, ...]] = {
    "inner": rois.COLOURS[Tissue.LUMEN],
    "outer": rois.COLOURS[Tissue.WALL],
}
LINE_COLOUR = (0.2, 0.9, 0.9)
_POINT_MM = 0.3


@dataclass(frozen=True)
class Artery:
    """Its points are LPS, in the scan's frame."""

    curve: Node

    @classmethod
    def add(cls, scan: Node, name: str, points: np.ndarray) -> Artery:
        curve = _addCurve(OPEN_CURVE, name, Kind.ARTERY, scan, LINE_COLOUR)
        artery = cls(curve)
        artery.setPoints(curve, points)
        return artery

    @classmethod
    def of(cls, curve: Node) -> Artery:
        """Raises InputError unless the node is an artery whose scan is still in the scene."""
        if not (volumes.isInScene(curve) and kindOf(curve) == Kind.ARTERY and sourceOf(curve)):
            raise InputError(_("This is no artery of a scan in the scene. Click Follow an artery."))
        return cls(curve)

    @classmethod
    def allOf(cls, scan: Node) -> list[Artery]:
        return [cls(curve) for curve in nodesOfKind(Kind.ARTERY, scan)]

    @classmethod
    def chosenFor(cls, scan: Node) -> Artery | None:
        """The one that the panel and the views show."""
        if not (arteries := cls.allOf(scan)):
            return None
        chosen = cls(ParameterNode(scan).getNode(Parameter.ARTERY))
        return chosen if chosen in arteries else arteries[-1]

    @property
    def scan(self) -> Node:
        return sourceOf(self.curve)

    @property
    def points(self) -> np.ndarray:
        """The control points of the centre line."""
        return self._pointsOf(self.curve)

    @property
    def turnDegrees(self) -> float:
        """How far the straightened artery is turned about its centre line."""
        return float(self.curve.GetAttribute(key("Turn")) or 0)

    @property
    def corrections(self) -> list[Node]:
        return nodesOfKind(Kind.CORRECTION, self.curve)

    @property
    def edits(self) -> ArteryEdits:
        edits = ArteryEdits()
        for curve in self.corrections:
            if len(points := self._pointsOf(curve)) >= 3:
                edits = edits.with_contour(sideOf(curve), points)
        for point in self._pointsOf(nodeOfKind(Kind.LEFT_OUT, self.curve)):
            edits = edits.with_left_out(point)
        return edits.with_reference(
            next(iter(self._pointsOf(nodeOfKind(Kind.REFERENCE_SECTION, self.curve))), None)
        )

    @property
    def isBeingDragged(self) -> bool:
        return any(node.GetAttribute("Markups.MovingInSliceView") for node in (self.curve, *self.corrections))

    def sectionOf(self, line: CentreLine) -> int:
        """The index of the cross-section that is shown."""
        return min(int(self.curve.GetAttribute(key("Section")) or 0), len(line.points) - 1)

    def showSection(self, index: int) -> None:
        self.curve.SetAttribute(key("Section"), str(index))

    def turnTo(self, degrees: float) -> None:
        self.curve.SetAttribute(key("Turn"), str(round(degrees) % 360))

    def correctionsIn(self, line: CentreLine, index: int) -> list[Node]:
        middles = ((curve, self._pointsOf(curve)) for curve in self.corrections)
        return [curve for curve, at in middles if len(at) and section_at(line, at.mean(axis=0)) == index]

    def addCorrection(self, side: Side, points: np.ndarray) -> Node:
        curve = _addCurve(
            rois.CURVE, f"{self.curve.GetName()} {side} contour", Kind.CORRECTION, self.scan, COLOURS[side]
        )
        tag(curve, Kind.CORRECTION, self.curve)
        curve.SetAttribute(key("Side"), side)
        self.setPoints(curve, points)
        return curve

    def mark(self, kind: Kind, points: list) -> None:
        """Keep the sections that are left out, or the reference, as a hidden list of their centres."""
        if node := nodeOfKind(kind, self.curve):
            slicer.mrmlScene.RemoveNode(node)
        if points:
            words = _("sections left out") if kind == Kind.LEFT_OUT else _("healthy reference")
            node = rois.addMarkup(rois.POINTS, f"{self.curve.GetName()} {words}", kind, self.scan)
            tag(node, kind, self.curve)
            node.SetDisplayVisibility(False)
            self.setPoints(node, np.array(points))

    def setPoints(self, markup: Node, points: np.ndarray) -> None:
        world = volumes.pointsToWorld(points, volumes.frameOf(self.scan))
        with slicer.util.NodeModify(markup):
            slicer.util.updateMarkupsControlPointsFromArray(markup, world, world=True)

    def _pointsOf(self, markup: Node) -> np.ndarray:
        return volumes.pointsToFrame(rois.definedPoints(markup) if markup else [], volumes.frameOf(self.scan))


def sideOf(correction: Node) -> Side:
    return correction.GetAttribute(key("Side"))


def _addCurve(nodeClass: str, name: str, kind: Kind, scan: Node, colour: tuple[float, ...]) -> Node:
    curve = rois.addMarkup(nodeClass, name, kind, scan)
    display = curve.GetDisplayNode()
    display.SetSelectedColor(*colour)
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(_POINT_MM)
    display.SetLineColorFadingEnd(2.5)  # mm from the slice; more would draw a bend across the cross-section
    return curve
