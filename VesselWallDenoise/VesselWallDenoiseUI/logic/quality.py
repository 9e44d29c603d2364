"""Looking at the noise: what was removed, what is left, and BRISQUE."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import BrisqueResult, Scan, brisque_record, noise_map
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Steps, WorkerRequest

from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob
from ..scene import views, volumes
from ..scene.ParameterNode import Parameter
from ..scene.Result import Result
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, nodesOfKind, sourceOf, tag
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from .Display import display


def showRemovedNoise(result: Node) -> Job[Node]:
    """Show the scan minus the result in the result's place. Gives that volume.

    Example:
        >>> noise = slicer.util.arrayFromVolume(logic.showRemovedNoise(result).wait())
    """
    made = Result.of(result)

    def steps() -> Steps[Node]:
        yield from blender.finishInSteps()
        hideRemovedNoise(result)
        noise = yield from made.addRemovedNoise()
        hideNoiseMaps(made.scan)
        display.showIfChosen(result)
        return noise

    return Job(_("Subtracting…"), steps(), nodes=[made.scan, result])


def hideRemovedNoise(result: Node) -> None:
    """Delete a result's removed noise, and put the result back in the views."""
    for node in nodesOfKind(Kind.REMOVED_NOISE, result):
        views.removeVolume(node, result)


def showNoiseMaps(scan: Node) -> Job[list[Node]]:
    """Show the SD in 5 x 5 voxels of the scan and of its shown result, in one window. Gives those volumes.

    Example:
        >>> ofScan, ofResult = logic.showNoiseMaps(scan).wait()
    """
    workspace = Workspace.of(scan)
    sources = workspace.shownPair
    names = [_("Original"), workspace.result and workspace.result.shortName]

    def steps() -> Steps[list[Node]]:
        yield from blender.finishInSteps()
        cacheKey, maps = workspace.comparisonKey(), []
        for source in sources:
            maps.append((yield from _noiseMapOf(volumes.storedVolume(source))))
        if not cacheKey.matches(workspace.comparisonKey()):
            raise InputError(_("The volumes changed while they were being mapped. Try again."))
        top = volumes.highValue(volumes.voxelsOf(maps[0]))
        for name, source, node in zip(names, sources, maps, strict=False):
            for earlier in nodesOfKind(Kind.NOISE_MAP, source):
                views.removeVolume(earlier, source)
            volumes.addNode(node, _("Noise map ({name})").format(name=name), beside=source, white=top)
            tag(node, Kind.NOISE_MAP, source)
        workspace.parameters.set(Parameter.SHOW_NOISE_MAPS, True)
        display.showIfChosen(sources[-1])
        return maps

    return Job(_("Mapping the noise…"), steps(), nodes=sources)


def _noiseMapOf(volume: Volume) -> Steps[Node]:
    """In this process, since taking the voxels to a worker and back would cost more than the map does."""
    return volumes.newNode(
        volume, lambda box: noise_map(volume.with_voxels(volume.voxels[box])).voxels, Scan(volume).slice_axis
    )


def hideNoiseMaps(scan: Node) -> None:
    """Delete the noise maps that are shown, and put their volumes back in the views."""
    for node in Workspace.of(scan).noiseMaps:
        views.removeVolume(node, sourceOf(node))


def brisque(scan: Node) -> Job[BrisqueResult]:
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

    return WorkerJob(_("Scoring…"), request, store, nodes=list(workspace.namedVolumes().values()))
