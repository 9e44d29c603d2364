"""Between Slicer's volume nodes (RAS, under transforms) and the library's Volume (LPS)."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from slicer.i18n import tr as _
from vtk.util.numpy_support import get_vtk_array_type

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure.geometry.scans import Box, transformed
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker.job import Steps, run_through

Node = Any
VOLUME_CLASS = "vtkMRMLScalarVolumeNode"
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])  # its own inverse
SLAB_VOXELS = 2_000_000  # worked on in about as long as one frame of the screen lasts
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T

_checksums: dict[int, str] = {}


def isInScene(node: Node) -> bool:
    return node is not None and node.GetScene() is not None


def isGreyValueVolume(node: Node) -> bool:
    """Label maps and vector volumes are subclasses of the scalar volume, so `IsA` would pass them."""
    return node is not None and node.GetClassName() == VOLUME_CLASS


def frameOf(scan: Node) -> Node:
    """The transform node in whose coordinates a scan is measured, or None for the world's.

    A warped scan has no regular grid in the world, so there the ROIs are taken to the scan instead.
    """
    parent = scan.GetParentTransformNode()
    return parent if parent and not parent.IsTransformToWorldLinear() else None


def transformBetween(source: Node, target: Node) -> Any:
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    return transform


def matrixToFrame(node: Node, frame: Node) -> np.ndarray:
    if node.GetParentTransformNode() is frame:
        return np.eye(4)
    linear = vtk.vtkTransform()
    general = transformBetween(node.GetParentTransformNode(), frame)
    if not slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(general, linear):
        message = _("{name} is warped relative to the scan. Give both the same transform, or harden it.")
        raise InputError(message.format(name=node.GetName()))
    return slicer.util.arrayFromVTKMatrix(linear.GetMatrix())


def pointsToFrame(worldRas: ArrayLike, frame: Node) -> np.ndarray:
    """World RAS points as LPS points of the frame."""
    return _moved(worldRas, None, frame) * RAS_TO_LPS.diagonal()[:3]


def pointsToWorld(frameLps: ArrayLike, frame: Node) -> np.ndarray:
    return _moved(np.asarray(frameLps) * RAS_TO_LPS.diagonal()[:3], frame, None)


def placeInFrame(worldRas: ArrayLike, normal: ArrayLike | None, frame: Node) -> tuple[np.ndarray, np.ndarray]:
    """A point and the normal of a plane through it, in the frame's LPS."""
    if normal is None:
        raise InputError(_("That click was not in a slice view. Click in one."))
    point, ahead = pointsToFrame(np.array([worldRas, np.add(worldRas, normal)]), frame)
    return point, ahead - point


def _moved(points: ArrayLike, source: Node, target: Node) -> np.ndarray:
    points = np.asarray(points, float).reshape(-1, 3)
    if source is target:
        return points
    transform = transformBetween(source, target)
    return np.reshape([transform.TransformPoint(point) for point in points], (-1, 3))


def voxelsOf(node: Node) -> np.ndarray:
    """A view of the node's voxels that cannot be written to."""
    image = node.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None or image.GetNumberOfScalarComponents() != 1:
        raise InputError(_("{name} holds no grey-value image. Choose another.").format(name=node.GetName()))
    voxels = slicer.util.arrayFromVolume(node)
    voxels.flags.writeable = False
    return voxels


def volumeOnGrid(voxels: np.ndarray, indexToRas: np.ndarray) -> Volume:
    matrix = RAS_TO_LPS @ indexToRas
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    direction = (matrix[:3, :3] / spacing).ravel()
    return Volume(voxels, tuple(spacing.tolist()), tuple(matrix[:3, 3].tolist()), tuple(direction.tolist()))


def volumeIn(frame: Node, node: Node) -> Volume:
    """The node as it lies in the frame. The voxels are shared with the node, so use it at once."""
    return volumeOnGrid(voxelsOf(node), _indexToRas(frame, node))


def cornersIn(frame: Node, node: Node) -> np.ndarray:
    """The LPS places (8, 3) of the volume's corner voxels."""
    corners = _CORNERS * np.subtract(voxelsOf(node).shape[::-1], 1)
    return transformed(RAS_TO_LPS @ _indexToRas(frame, node), corners)


def _indexToRas(frame: Node, node: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return matrixToFrame(node, frame) @ np.reshape(matrix.GetData(), (4, 4))


def storedVolume(node: Node) -> Volume:
    """The node as the scanner stored it, whatever transform it is shown under."""
    return volumeIn(node.GetParentTransformNode(), node)


def slabsOf(voxels: np.ndarray, axis: int = 0) -> list[Box]:
    length, whole = voxels.shape[axis], (slice(None),) * 3
    step = max(1, SLAB_VOXELS * length // voxels.size)
    return [(*whole[:axis], slice(at, at + step), *whole[axis + 1 :]) for at in range(0, length, step)]


def newNode(
    volume: Volume, voxelsIn: Callable[[Box], np.ndarray] | None = None, axis: int = 0
) -> Steps[Node]:
    """A node with a copy of the volume, for `addNode`.

    With `voxelsIn`, the volume gives only the grid. That function gives the voxels of each slab along `axis`.
    """
    node, image = slicer.vtkMRMLScalarVolumeNode(), vtk.vtkImageData()
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ volume.index_to_world))
    image.SetDimensions(volume.voxels.shape[::-1])
    image.AllocateScalars(vtk.VTK_FLOAT if voxelsIn else get_vtk_array_type(volume.voxels.dtype), 1)
    node.SetAndObserveImageData(image)
    voxels = slicer.util.arrayFromVolume(node)
    for box in slabsOf(voxels, axis):
        voxels[box] = voxelsIn(box) if voxelsIn else volume.voxels[box]
        yield
    return node


def addVolume(volume: Volume, name: str) -> Node:
    """Copy a small volume into the scene at once."""
    return addNode(run_through(newNode(volume)), name)


def addNode(node: Node, name: str, *, beside: Node = None, white: float | None = None) -> Node:
    """Add it under the transform and in the study of `beside`. A clone of that would claim its DICOM UIDs.

    Its window goes from 0 to `white`, or else is that of `beside`, or else Slicer chooses one.
    """
    node.SetName(slicer.mrmlScene.GenerateUniqueName(name))
    slicer.mrmlScene.AddNode(node)
    _addDisplay(node, beside, white)
    if beside:
        node.SetAndObserveTransformNodeID(beside.GetTransformNodeID())
        _fileBeside(node, beside)
    return node


def addUnsavedVolume(name: str, image: Any, indexToRas: np.ndarray, *, like: Node = None) -> Node:
    """A volume that only shows `image`, a vtkImageData. It is in no saved scene and no patient's study."""
    node = slicer.vtkMRMLScalarVolumeNode()
    node.SetSaveWithScene(False)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(indexToRas))
    node.SetAndObserveImageData(image)
    slicer.mrmlScene.AddNode(node)
    node.SetName(name)
    _addDisplay(node, like)
    node.GetDisplayNode().SetSaveWithScene(False)
    return node


def _addDisplay(node: Node, like: Node, white: float | None = None) -> None:
    display = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeDisplayNode")
    display.SetDefaultColorMap()
    if model := like and like.GetDisplayNode():
        display.AutoWindowLevelOff()  # before it sees the voxels, which it would scan for a window
        display.SetWindowLevel(model.GetWindow(), model.GetLevel())
        display.SetInterpolate(model.GetInterpolate())
        display.SetAndObserveColorNodeID(model.GetColorNodeID())
    if white:
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0, white)
    node.SetAndObserveDisplayNodeID(display.GetID())


def _fileBeside(node: Node, sibling: Node) -> None:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if siblingItem := hierarchy.GetItemByDataNode(sibling):
        study = hierarchy.GetItemParent(siblingItem)
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.SetItemParent(item, study)
        else:
            hierarchy.CreateItem(study, node)


def voxelChecksum(node: Node) -> str:
    """Tells whether the voxels were replaced. It ignores slice order, which Slicer may reverse on loading."""
    voxels = voxelsOf(node)
    step = max(1, round((voxels.size / 2**17) ** 0.5))
    slices = sorted(zlib.crc32(sample.tobytes()) for sample in voxels[:, ::step, ::step])
    return f"{voxels.shape} {zlib.crc32(repr(slices).encode()):08x}"


def cachedVoxelChecksum(node: Node) -> str:
    """The same, taken again only once VTK has been told of a change to the voxels."""
    stamp = node.GetImageData().GetMTime()  # no two objects share one
    if stamp not in _checksums:
        if len(_checksums) > 64:
            _checksums.clear()
        _checksums[stamp] = voxelChecksum(node)
    return _checksums[stamp]


def highValue(voxels: np.ndarray) -> float:
    """A magnitude that few voxels exceed, for the top of a window."""
    sample = np.abs(voxels.ravel()[:: 1 + 2 * (voxels.size // 200_000)])
    return float(np.percentile(np.nan_to_num(sample, posinf=0), 99.5)) or 1.0


def sourceFiles(node: Node) -> tuple[Path, ...]:
    """The files that the node was loaded from, through the DICOM module or directly. Some may be gone."""
    if uids := node.GetAttribute("DICOM.instanceUIDs"):
        names = [slicer.dicomDatabase.fileForInstance(uid) for uid in uids.split()]
    elif (storage := node.GetStorageNode()) and storage.GetFileName():
        names = [storage.GetFullNameFromNthFileName(n) for n in range(-1, storage.GetNumberOfFileNames())]
    else:
        names = []
    return tuple(dict.fromkeys(map(Path, names)))


def dicomFiles(node: Node) -> tuple[Path, ...]:
    from pydicom.misc import is_dicom

    files, fromDatabase = sourceFiles(node), node.GetAttribute("DICOM.instanceUIDs")
    if files and all(file.is_file() for file in files) and (fromDatabase or is_dicom(files[0])):
        return files
    if fromDatabase:
        raise InputError(_("The scan's files are not in Slicer's DICOM database. Import them again."))
    raise InputError(_("The scan was not loaded from DICOM. Save the result with File > Save Data."))
