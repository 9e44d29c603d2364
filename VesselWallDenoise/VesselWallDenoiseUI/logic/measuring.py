"""A scan's ROIs, and SNR and the wall's measures in them."""

import numpy as np
import slicer
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Measurement, find_wall, measure_rois
from VesselWallDenoiseLib.measure.quality.independent_voxels import independent_voxels
from VesselWallDenoiseLib.rois import Tissue
from VesselWallDenoiseLib.worker.job import Steps

from ..jobs import packages
from ..jobs.Job import Job
from ..scene import rois, volumes
from ..scene.ParameterNode import Parameter
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, tag
from ..scene.volumes import Node
from ..scene.Workspace import Workspace


def findWall(scan: Node, point: ArrayLike, normal: ArrayLike | None, artery: str = "") -> tuple[Node, Node]:
    """Outline the wall and the lumen around a point in a dark lumen, and give the two closed curves.

    The search is in the shown result if there is one. Raises InputError if no wall encloses the point.

    Args:
        scan: The scan that the ROIs are for.
        point: World RAS, in mm.
        normal: The RAS normal of a plane that cuts across the artery.
        artery: The start of the ROIs' names. A second "MCA" becomes "MCA 2".

    Example:
        >>> wall, lumen = logic.findWall(scan, (-3, 1.8, -13.25), (0, 0, 1), "BA")
    """
    workspace = Workspace.of(scan)
    frame = volumes.frameOf(workspace.scan)
    blender.finish()
    found = find_wall(
        volumes.volumeIn(frame, workspace.shownPair[-1]), *volumes.placeInFrame(point, normal, frame)
    )
    names = _freeNames(workspace, [Tissue.WALL, Tissue.LUMEN], artery)
    wall, lumen = (
        rois.addCurve(name, workspace.scan, roi.points) for name, roi in zip(names, found, strict=True)
    )
    return wall, lumen


def newRoi(scan: Node, tissue: str, artery: str = "") -> Node:
    """Add an empty closed curve that is named for its tissue, and give it.

    Args:
        scan: The scan that the ROI is for.
        tissue: "wall", "lumen", "csf" or "parenchyma".
        artery: For a wall or a lumen, the start of its name, by which the two are paired.

    Example:
        >>> slicer.util.updateMarkupsControlPointsFromArray(logic.newRoi(scan, "csf"), points)
    """
    workspace = Workspace.of(scan)
    return rois.addCurve(_freeNames(workspace, [Tissue(tissue)], artery)[0], workspace.scan)


def addRoi(scan: Node, curve: Node) -> None:
    """Measure an existing closed curve on this scan, and on no other. Its name says what tissue it holds.

    Example:
        >>> logic.addRoi(scan, slicer.util.loadMarkups("BA wall.mrk.json"))
    """
    if not curve.IsA(rois.CURVE):
        raise InputError(_("An ROI must be a closed curve. For segments, use setSegmentation."))
    tag(curve, Kind.ROI, Workspace.of(scan).scan)


def deleteRoi(curve: Node) -> None:
    """Remove a curve from the scene."""
    slicer.mrmlScene.RemoveNode(curve)


def setSegmentation(scan: Node, segmentation: Node) -> None:
    """Measure on this scan each segment whose name holds wall, lumen, CSF or parenchyma. None stops that."""
    Workspace.of(scan).parameters.setNode(Parameter.SEGMENTATION, segmentation)
    if segmentation:
        segmentation.SetDisplayVisibility(True)  # it is hidden if another scan had it


def nameSegment(scan: Node, index: int, tissue: str, artery: str = "") -> None:
    """Rename the segment at `index` in the scan's segmentation so that it is measured. See `newRoi`."""
    workspace = Workspace.of(scan)
    (name,) = _freeNames(workspace, [Tissue(tissue)], artery)
    workspace.segmentation.GetSegmentation().GetNthSegment(index).SetName(name)


def measure(scan: Node) -> list[Measurement]:
    """Measure each of the scan's ROIs in the scan, in each of its results and in its registered reference.

    Gives the rows of the library's `measure_rois`, ROI by ROI. A number that cannot be given is None, and
    the row's `note` says why.

    Example:
        >>> {row.volume: row.snr for row in logic.measure(scan) if row.roi == "BA wall"}
        {'Original': 10.6, 'self-supervised 75%': 22.1}
    """
    workspace = Workspace.of(scan)
    found = rois.RoiReader().read(workspace.scan, workspace.segmentation)
    return measure_rois(workspace.scans(), list(found))


def prepare(scan: Node) -> Job[None]:
    """Do in steps what would make the first measurement of a scan slow. The library remembers it."""

    def steps() -> Steps[None]:
        yield from packages.importScipy()
        independent_voxels(np.ones((1, 1, 1), bool), volumes.volumeIn(volumes.frameOf(scan), scan))

    return Job(_("Preparing to measure…"), steps(), nodes=[scan])


def _freeNames(workspace: Workspace, tissues: list[Tissue], artery: str) -> list[str]:
    curves = [curve.GetName() for curve in rois.curvesOf(workspace.scan)]
    return rois.freeNames(tissues, artery, [*curves, *rois.segmentsOf(workspace.segmentation).values()])
