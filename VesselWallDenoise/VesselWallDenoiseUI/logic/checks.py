"""How far to trust a scan after denoising, and whether one spot in it is noise."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL, read_card
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import WorkerRequest

from ..jobs import packages
from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob
from ..scene import views, volumes
from ..scene.ParameterNode import Parameter
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from .denoising import modelArguments
from .Display import display

if TYPE_CHECKING:
    from VesselWallDenoiseLib.check.finding import FindingCheck
    from VesselWallDenoiseLib.check.scan import ScanCheck


def checkScan(scan: Node, model: str | Path = DEFAULT_MODEL) -> Job[ScanCheck]:
    """Find a scan's noise, the faintest spot and wall that survive full denoising, and any cautions.

    The job gives the library's ScanCheck, which is also stored in the scene. No result is needed.

    Args:
        scan: The original scan. A result stands for the scan that it was made from.
        model: As for `denoise`.

    Example:
        >>> check = logic.checkScan(scan).wait()
        >>> print(*check.sentences(), *check.cautions, sep="\\n")
    """
    workspace, card = Workspace.of(scan), read_card(model)
    cacheKey = workspace.scanKey()

    def store(check: ScanCheck) -> ScanCheck:
        record = check.to_record() | {"sentences": check.sentences()}
        workspace.parameters.store(Parameter.SCAN_CHECK, record, cacheKey)
        return check

    arguments = modelArguments(workspace.scan, card, volumes.frameOf(workspace.scan))
    request, needs = WorkerRequest(tasks.check_scan, arguments), packages.forModel(card)
    return WorkerJob(_("Checking the scan…"), request, store, nodes=[workspace.scan], needs=needs)


def checkFinding(scan: Node, point: ArrayLike, model: str | Path = DEFAULT_MODEL) -> Job[FindingCheck]:
    """Measure a spot in the original scan, and say how often the scan's noise alone makes one as strong.

    The job gives the library's FindingCheck. The last one is stored in the scene, and ringed in the views.

    Args:
        scan: The original scan. A result stands for the scan that it was made from.
        point: World RAS, in mm, within two acquired voxels of the spot.
        model: The model that tells noise from anatomy, as for `denoise`.

    Example:
        >>> logic.checkFinding(scan, (-12.0, 3.5, 40.2)).wait().chance < 0.05
        True
    """
    workspace, card = Workspace.of(scan), read_card(model)
    frame, cacheKey = volumes.frameOf(workspace.scan), workspace.scanKey()
    clearFinding(scan)  # the last spot's answer must not be read as this one's

    def store(finding: FindingCheck) -> FindingCheck:
        record = finding.to_record() | {"sentences": finding.sentences()}
        workspace.parameters.store(Parameter.FINDING_CHECK, record, cacheKey)
        if workspace.scan is display.scan:  # the spot's centre may lie a slice or two from the click
            views.scrollTo(volumes.pointsToWorld(finding.centre, frame)[0])
        return finding

    arguments = modelArguments(workspace.scan, card, frame)
    arguments["point"] = volumes.pointsToFrame(point, frame)[0].tolist()
    request, needs = WorkerRequest(tasks.check_finding, arguments), packages.forModel(card)
    return WorkerJob(_("Measuring the spot…"), request, store, nodes=[workspace.scan], needs=needs)


def clearFinding(scan: Node) -> None:
    """Forget the last answer of `checkFinding`, and remove its ring from the views."""
    Workspace.of(scan).parameters.set(Parameter.FINDING_CHECK, None)
