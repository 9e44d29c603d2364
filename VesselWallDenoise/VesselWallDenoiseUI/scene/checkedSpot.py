"""A ring in the views around the spot that Is this real? last measured."""

import slicer
import vtk

from . import rois, volumes
from .tags import Kind, nodeOfKind
from .Workspace import Workspace

_COLOUR = (0.2, 1.0, 1.0)
_CLEARANCE_MM = 1.0  # so that the ring does not touch the spot


def update(workspace: Workspace) -> None:
    node, finding = nodeOfKind(Kind.CHECKED_SPOT, workspace.scan), workspace.findingCheck
    if finding is None:
        if node:
            slicer.mrmlScene.RemoveNode(node)
        return
    (centre,) = volumes.pointsToWorld(finding["centre"], volumes.frameOf(workspace.scan))
    radius = finding["diameter_mm"] / 2 + _CLEARANCE_MM
    drawnFor = str([*centre, radius])
    if not (node and node.GetAttribute("DrawnFor") == drawnFor):
        sphere = vtk.vtkSphereSource()
        sphere.SetCenter(*centre)
        sphere.SetRadius(radius)
        sphere.SetThetaResolution(32)
        sphere.SetPhiResolution(32)
        sphere.Update()
        node = node or rois.addOutlineModel(Kind.CHECKED_SPOT, workspace.scan, _COLOUR)
        node.SetAndObservePolyData(sphere.GetOutput())
        node.SetAttribute("DrawnFor", drawnFor)
