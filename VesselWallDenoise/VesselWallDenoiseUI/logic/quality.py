"""Looking at the noise: what was removed, what is left, and BRISQUE."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import BrisqueResult, brisque_record
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import WorkerRequest

from ..jobs.BackgroundJob import BackgroundJob
from ..scene import views, volumes
from ..scene.ParameterNode import Parameter
from ..scene.Result import Result
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, nodesOfKind, sourceOf, tag
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from .Display import display


def showRemovedNoise(result: Node, isShown: bool = True) -> Node:
    """Show the scan minus the result in the result's place, and give that volume; or delete it again.

    Example:
        >>> noise = slicer.util.arrayFromVolume(logic.showRemovedNoise(result))
    """
    made = Result.of(result)
    blender.finish()
    if made.removedNoise:
        views.removeVolume(made.removedNoise, result)
    noise = made.addRemovedNoise() if isShown else None
    hideNoiseMaps(made.scan)
    display.show(result)
    return noise


def showNoiseMaps(scan: Node) -> BackgroundJob[list[Node]]:
    """Show the SD in 5 x 5 voxels of the scan and of its shown result, in one window. Gives those volumes.

    Example:
        >>> ofScan, ofResult = logic.showNoiseMaps(scan).wait()
    """
    workspace = Workspace.of(scan)
    blender.finish()
    sources, cacheKey = workspace.shownPair, workspace.comparisonKey()
    names = [_("Original"), workspace.result and workspace.result.shortName]

    def add(maps: list[Volume]) -> list[Node]:
        if not cacheKey.matches(workspace.comparisonKey()):
            raise InputError(_("The volumes changed while they were being mapped. Try again."))
        top, nodes = volumes.highValue(maps[0].voxels), []
        for name, source, noise in zip(names, sources, maps, strict=False):
            for earlier in nodesOfKind(Kind.NOISE_MAP, source):
                views.removeVolume(earlier, source)
            nodes.append(volumes.addVolume(noise, _("Noise map ({name})").format(name=name), beside=source))
            nodes[-1].GetDisplayNode().SetWindowLevelMinMax(0, top)
            tag(nodes[-1], Kind.NOISE_MAP, source)
        workspace.parameters.set(Parameter.SHOW_NOISE_MAPS, True)
        display.showIfChosen(sources[-1])
        return nodes

    request = WorkerRequest(tasks.noise_maps, {"volumes": [volumes.storedVolume(node) for node in sources]})
    return BackgroundJob(_("Mapping the noise…"), request, add, nodes=sources)


def hideNoiseMaps(scan: Node) -> None:
    """Delete the noise maps that are shown, and put their volumes back in the views."""
    for node in Workspace.of(scan).noiseMaps:
        views.removeVolume(node, sourceOf(node))


def brisque(scan: Node) -> BackgroundJob[BrisqueResult]:
    """Score the scan, its results and its reference with BRISQUE, in one window and one crop.

    The job gives the library's BrisqueResult, which is also stored in the scene. Lower is better.

    Example:
        >>> logic.brisque(scan).wait().scores["Original"]
        35.9
    """
    workspace = Workspace.of(scan)
    request = WorkerRequest(tasks.brisque, {"scans": workspace.wholeScans()})
    cacheKey = workspace.comparisonKey()

    def store(result: BrisqueResult) -> BrisqueResult:
        workspace.parameters.store(Parameter.BRISQUE, brisque_record(result), cacheKey)
        return result

    return BackgroundJob(_("Scoring…"), request, store, nodes=list(workspace.namedVolumes().values()))
