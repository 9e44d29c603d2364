"""The ROIs' names in the slice views.

Slicer writes a curve's name in its middle, which would cover a lumen. So the names are the labels of a
separate point list, with a point just outside each ROI.
"""

import numpy as np
import slicer

from VesselWallDenoiseLib.rois import Tissue, tissue_of

from . import rois, views
from .tags import Kind, nodeOfKind
from .volumes import Node

_WALL_MM = 2.0  # about how far a wall's outer contour lies from its lumen ROI


def update(scan: Node) -> None:
    """Move the names to where the scan's visible curves now are. Nothing is touched if they are in place."""
    curves = [curve for curve in rois.curvesOf(scan) if curve.GetDisplayVisibility()]
    labels = [(curve.GetName(), place) for curve in curves if (place := _placeBeside(curve)) is not None]
    setLabels(Kind.ROI_NAMES, scan, labels)


def setLabels(kind: Kind, scan: Node, labels: list[tuple[str, np.ndarray]]) -> Node:
    """Write words at world RAS places, and give the point list that holds them, if there are any."""
    node = nodeOfKind(kind, scan)
    if not labels:
        if node:
            slicer.mrmlScene.RemoveNode(node)
        return None
    node = node or _addPointList(kind, scan)
    names, places = zip(*labels, strict=True)
    shown = tuple(map(node.GetNthControlPointLabel, range(node.GetNumberOfControlPoints())))
    if shown != names or not np.allclose(rois.definedPoints(node), places):
        with slicer.util.NodeModify(node):
            slicer.util.updateMarkupsControlPointsFromArray(node, np.array(places), world=True)
            for index, name in enumerate(names):
                node.SetNthControlPointLabel(index, name)
    return node


def _placeBeside(curve: Node) -> np.ndarray | None:
    """Up and to the right of the curve. A lumen's name goes lower, and beyond its wall."""
    points = rois.definedPoints(curve)
    if len(points) < 3:
        return None
    middle = points.mean(axis=0)
    normal = np.linalg.svd(points - middle, full_matrices=False)[2][-1]
    facing, isLumen = np.abs(normal).argmax(), tissue_of(curve.GetName() or "") == Tissue.LUMEN
    direction = views.RIGHT[facing] + views.UP[facing] * (-0.5 if isLumen else 0.7)
    direction -= normal * (direction @ normal)
    direction /= np.linalg.norm(direction)
    return middle + direction * (((points - middle) @ direction).max() + _WALL_MM * isLumen)


def _addPointList(kind: Kind, scan: Node) -> Node:
    node = rois.addMarkup(rois.POINTS, kind.value, kind, scan, isHelper=True)
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetSelectedColor(1, 1, 0.8)
    display.SetGlyphScale(0.01)
    display.SetTextScale(2.4)
    display.SetPointLabelsVisibility(True)
    display.SetVisibility3D(False)
    return node
