"""What is drawn over the artery's views: the contours, and marks along the straightened artery."""

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure.artery import ArteryResult
from VesselWallDenoiseLib.measure.wall.polar import SECTION_MM

from . import ComparisonViews as comparison
from . import layouts, roiNames, rois, volumes
from .Artery import COLOURS, LINE_COLOUR, Artery, sideOf
from .tags import Kind, nodesOfKind, taggedNodes
from .volumes import Node

STRAIGHT_START_MM = 2000.0
"""The straightened artery lies this far up, where no ROI of a real head can be drawn over it."""
_MARK_MM = (4.0, 6.0)  # from the centre line


def draw(artery: Artery, result: ArteryResult, names: list[str], up: np.ndarray) -> None:
    """`names` has an image's name for each row, and `up` is upwards in the straightened views."""
    index, frame, own = artery.sectionOf(result.line), volumes.frameOf(artery.scan), comparison.ownViews()
    corrections = artery.correctionsIn(result.line, index)
    _showOnly(corrections)
    depth = result.line.tangents[index] * SECTION_MM / 4
    for row, name in enumerate(names):
        for side, colour in COLOURS.items():
            strokes = np.empty((0, 2, 3))
            # After a change of strength, the result has a new name until it is measured again.
            points = result.outline(name, index, side) if name in result.scans else None
            if points is not None and side not in map(sideOf, corrections):
                strokes = _dashedWhere(points, getattr(result.contours[name], f"{side}_bridged")[index])
            corners = np.concatenate([strokes - depth, strokes[:, ::-1] + depth], axis=1)
            _setModel(
                artery,
                f"{side} {row}",
                colour,
                volumes.pointsToWorld(corners, frame),
                own[row, layouts.ACROSS],
            )
    level = np.array([0, 0, STRAIGHT_START_MM + index * SECTION_MM])
    ticks, depth = np.multiply.outer(np.outer((1, -1), _MARK_MM), up) + level, np.cross(up, (0, 0, 1))
    _setModel(artery, "place", LINE_COLOUR, np.concatenate([ticks - depth, ticks[:, ::-1] + depth], axis=1))

    shown = names[min(1, len(names) - 1)]
    summary = next((each for each in result.summary if each.volume == shown), result.summary[0])
    places = {_("Narrowest"): (summary.narrowest_mm, 1), _("Healthy"): (summary.reference_mm, -1)}
    labels = [
        (label, side * _MARK_MM[0] * up + (0, 0, STRAIGHT_START_MM + distance))
        for label, (distance, side) in places.items()
        if distance is not None
    ]
    if node := roiNames.setLabels(Kind.ARTERY_LABELS, artery.scan, labels):
        node.GetDisplayNode().SetGlyphScale(2)


def clear() -> None:
    _showOnly([])
    for node in taggedNodes(Kind.ARTERY_OUTLINE, Kind.ARTERY_LABELS):
        slicer.mrmlScene.RemoveNode(node)


def _showOnly(corrections: list[Node]) -> None:
    """Slicer would also draw those of the sections beside this one."""
    for curve in taggedNodes(Kind.CORRECTION):
        curve.SetDisplayVisibility(curve in corrections)


def _dashedWhere(points: np.ndarray, isBridged: np.ndarray) -> np.ndarray:
    """The strokes (n, 2, 3) of a closed contour. A bridged part gets only every other one."""
    strokes = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
    return strokes[~isBridged | (np.arange(len(points)) % 2 == 0)]


def _setModel(artery: Artery, role: str, colour: tuple, corners: np.ndarray, view: Node = None) -> None:
    """Strips that stand across a slice, which draws them as lines. Each has four world RAS corners."""
    models = (each for each in nodesOfKind(Kind.ARTERY_OUTLINE, artery.scan) if each.GetName() == role)
    model = next(models, None) or rois.addOutlineModel(Kind.ARTERY_OUTLINE, artery.scan, colour)
    corners = corners.reshape(-1, 3)
    if model.GetAttribute("DrawnFor") != (drawnFor := f"{hash(corners.tobytes())}"):
        points, strips, surface = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
        for corner in corners:
            points.InsertNextPoint(corner)
        for first in range(0, len(corners), 4):
            strips.InsertNextCell(4, range(first, first + 4))
        surface.SetPoints(points)
        surface.SetPolys(strips)
        model.SetName(role)
        model.SetAttribute("DrawnFor", drawnFor)
        model.SetAndObservePolyData(surface)
        if view:
            model.GetDisplayNode().SetDisplayableOnlyInView(view.GetSliceNode().GetID())
