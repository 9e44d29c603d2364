"""The reference as the views show it: where registration puts it, with its own voxels untouched."""

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from . import views, volumes
from .tags import Kind, nodeOfKind, tag
from .volumes import Node
from .Workspace import Workspace


def update(workspace: Workspace, *, isWanted: bool) -> Node:
    """Add, move or remove the stand-in that the views show, and give it. It shares the reference's voxels.

    Putting a transform on the reference itself would change the user's input.
    """
    node = nodeOfKind(Kind.ALIGNED_REFERENCE, workspace.scan)
    alignment = workspace.alignment if isWanted else None
    if node and not (alignment and _scalarsOf(node) is _scalarsOf(workspace.reference)):
        views.removeVolume(node)
        node = None
    if alignment is None:
        return None
    frame = volumes.frameOf(workspace.scan)
    toWorld = volumes.volumeIn(frame, workspace.reference).index_to_world
    indexToRas = volumes.RAS_TO_LPS @ np.linalg.solve(np.reshape(alignment.matrix, (4, 4)), toWorld)
    if node is None:
        image = vtk.vtkImageData()
        image.ShallowCopy(workspace.reference.GetImageData())
        node = volumes.addUnsavedVolume(_("Registered reference"), image, indexToRas, like=workspace.scan)
        tag(node, Kind.ALIGNED_REFERENCE, workspace.scan)
    present = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(present)
    if not np.allclose(slicer.util.arrayFromVTKMatrix(present), indexToRas):
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(indexToRas))
    if node.GetParentTransformNode() is not frame:
        node.SetAndObserveTransformNodeID(frame and frame.GetID())
    return node


def _scalarsOf(node: Node) -> vtk.vtkDataArray:
    return node.GetImageData().GetPointData().GetScalars()
