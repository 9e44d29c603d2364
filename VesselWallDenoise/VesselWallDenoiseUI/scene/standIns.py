"""A second scan as the views show it: where registration puts it, with its own voxels untouched."""

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Alignment

from . import views, volumes
from .tags import Kind, nodeOfKind, tag
from .volumes import Node


def update(kind: Kind, scan: Node, volume: Node, alignment: Alignment | None) -> Node:
    """Add, move or remove the stand-in for `volume`, and give it. It shares that volume's voxels.

    Putting a transform on the volume itself would change the user's input.
    """
    node = nodeOfKind(kind, scan)
    if node and not (volume and alignment and _scalarsOf(node) is _scalarsOf(volume)):
        views.removeVolume(node)
        node = None
    if not (volume and alignment):
        return None
    frame = volumes.frameOf(scan)
    toWorld = volumes.volumeIn(frame, volume).index_to_world
    indexToRas = volumes.RAS_TO_LPS @ np.linalg.solve(np.reshape(alignment.matrix, (4, 4)), toWorld)
    if node is None:
        image = vtk.vtkImageData()
        image.ShallowCopy(volume.GetImageData())
        name = _("Registered reference") if kind == Kind.ALIGNED_REFERENCE else _("Registered post-contrast")
        node = volumes.addUnsavedVolume(name, image, indexToRas, like=scan)
        tag(node, kind, scan)
    present = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(present)
    if not np.allclose(slicer.util.arrayFromVTKMatrix(present), indexToRas):
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(indexToRas))
    if node.GetParentTransformNode() is not frame:
        node.SetAndObserveTransformNodeID(frame and frame.GetID())
    return node


def _scalarsOf(node: Node) -> vtk.vtkDataArray:
    return node.GetImageData().GetPointData().GetScalars()
