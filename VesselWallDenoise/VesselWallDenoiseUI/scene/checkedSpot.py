"""A ring in the views around the spot that Is this real? last measured."""

import numpy as np
import slicer

from . import rois, volumes
from .tags import Kind, nodeOfKind
from .Workspace import Workspace

_CLEARANCE_MM = 2.0  # so that the ring does not touch the spot


def update(workspace: Workspace) -> None:
    node, finding = nodeOfKind(Kind.CHECKED_SPOT, workspace.scan), workspace.findingCheck
    if finding is None:
        if node:
            slicer.mrmlScene.RemoveNode(node)
        return
    centre = volumes.pointsToWorld(finding["centre"], volumes.frameOf(workspace.scan))
    if node and np.allclose(rois.definedPoints(node), centre):
        return
    node = node or rois.addMarkup(
        rois.POINTS, "Checked spot", Kind.CHECKED_SPOT, workspace.scan, isHelper=True
    )
    slicer.util.updateMarkupsControlPointsFromArray(node, centre, world=True)
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetSelectedColor(0.2, 1, 1)
    display.SetGlyphType(display.Circle2D)
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(finding["diameter_mm"] + _CLEARANCE_MM)
