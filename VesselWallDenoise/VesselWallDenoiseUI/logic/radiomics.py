"""Squares, and the concordance of their radiomic features with the reference's."""

from pathlib import Path

from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError, MissingPackageError
from VesselWallDenoiseLib.measure import (
    RadiomicsResult,
    Scan,
    Table,
    radiomics_record,
    tile_region,
    values_table,
)
from VesselWallDenoiseLib.rois import Roi, SquareRoi
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import WorkerRequest

from ..jobs import packages
from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob
from ..scene import rois, volumes
from ..scene.ParameterNode import Parameter
from ..scene.volumes import Node
from ..scene.Workspace import Workspace


def proposeSquares(scan: Node) -> Job[Node]:
    """Add the squares that `concordance` would choose by itself, and give the point list of their centres.

    Example:
        >>> logic.proposeSquares(scan).wait().GetNumberOfControlPoints()
        100
    """
    workspace = Workspace.of(scan)
    if len(workspace.squares.places()):
        raise InputError(_("There are squares already, and new ones might overlap them. Click Clear first."))
    images, name, reference = _comparison(workspace)

    def add(squares: list[SquareRoi]) -> Node:
        workspace.squares.add(squares)
        return workspace.squares.points

    request = WorkerRequest(
        tasks.choose_squares, {"images": images or {name: reference}, "reference": reference}
    )
    return WorkerJob(_("Looking for uniform tissue…"), request, add, nodes=[workspace.scan])


def addSquare(scan: Node, centre: ArrayLike, normal: ArrayLike | None) -> None:
    """Add a square of 40 x 40 voxels around `centre` (world RAS, mm), in the slice that faces `normal`."""
    workspace = Workspace.of(scan)
    place = volumes.placeInFrame(centre, normal, volumes.frameOf(workspace.scan))
    workspace.squares.add([SquareRoi("square", *place)])


def tileRegion(scan: Node, curve: Node) -> None:
    """Fill a closed curve with squares. Raises InputError if none fits."""
    workspace = Workspace.of(scan)
    frame = volumes.frameOf(workspace.scan)
    workspace.squares.add(tile_region(volumes.volumeIn(frame, workspace.scan), rois.readCurve(curve, frame)))


def clearSquares(scan: Node) -> None:
    """Delete all the scan's squares."""
    Workspace.of(scan).squares.clear()


def concordance(scan: Node) -> Job[RadiomicsResult]:
    """Lin's CCC of 465 radiomic features across the squares, for the scan and each result.

    They are compared with the registered reference. Without one, the results are compared with the scan.
    Without squares, some are proposed and added. The job gives the library's RadiomicsResult, and its
    tables are stored in the scene. It needs PyRadiomics.

    Example:
        >>> logic.concordance(scan).wait().volumes["Original"].reproducible
        4
    """
    workspace = Workspace.of(scan)
    _requirePyRadiomics(_("CCC"))
    images, name, reference = _comparison(workspace)
    if not images:
        raise InputError(_("There is nothing to compare. Click Denoise, or choose a reference."))
    squares, cacheKey = workspace.squares, workspace.comparisonKey()
    places, isAgainstOriginal = squares.places(), workspace.reference is None

    def store(result: RadiomicsResult) -> RadiomicsResult:
        used = places
        if not len(places):
            squares.add(result.squares)
            used = squares.places()[-len(result.squares) :]
        record = radiomics_record(result) | {"against_original": isAgainstOriginal}
        workspace.parameters.store(Parameter.CONCORDANCE, record, cacheKey.including(used))
        return result

    arguments = {"images": images, "reference": reference, "reference_name": name}
    request = WorkerRequest(tasks.concordance, arguments | {"rois": squares.read() or None})
    nodes = list(workspace.namedVolumes().values())
    return WorkerJob(_("Computing features…"), request, store, nodes=nodes)


def features(scan: Node, settings: str | Path | None = None) -> Job[Table]:
    """PyRadiomics' features of a plaque or any other mask, in the scan, its results and its reference.

    The masks are the scan's closed curves, and every segment of its segmentation, whatever its name. The job
    gives a row for each mask and volume, as `vwdenoise radiomics --masks --values` writes them.

    Args:
        scan: The original scan.
        settings: A PyRadiomics parameter file. By default the features are the paper's.

    Example:
        >>> logic.setSegmentation(scan, slicer.util.getNode("plaque"))
        >>> logic.exportCsv(logic.features(scan).wait(), "plaque.csv")
    """
    workspace = Workspace.of(scan)
    _requirePyRadiomics(_("Computing features"))
    frame, segmentation = volumes.frameOf(workspace.scan), workspace.segmentation
    masks: list[Roi] = [rois.readCurve(curve, frame) for curve in rois.curvesOf(workspace.scan)]
    masks += [rois.readSegment(segmentation, each, frame) for each in rois.segmentsOf(segmentation)]
    if not masks:
        raise InputError(_("There is no mask. In step 3, draw an ROI or choose a segmentation."))
    arguments = {
        "images": workspace.wholeScans(),
        "masks": masks,
        "settings": settings and Path(settings).absolute(),
    }
    request, madeWith = WorkerRequest(tasks.features, arguments), workspace.madeWith()
    nodes = list(workspace.namedVolumes().values())
    return WorkerJob(
        _("Computing features…"), request, lambda rows: values_table(rows).made_with(madeWith), nodes=nodes
    )


def _requirePyRadiomics(step: str) -> None:
    if not packages.isInstalled("radiomics"):
        message = _("{step} needs PyRadiomics, which comes with the SlicerRadiomics extension.")
        raise MissingPackageError(message.format(step=step))


def _comparison(workspace: Workspace) -> tuple[dict[str, Scan], str, Scan]:
    """The volumes to compare, and the name and the volume that they are compared with."""
    images = workspace.wholeScans()
    name = list(images)[-1 if workspace.reference else 0]
    return images, name, images.pop(name)
