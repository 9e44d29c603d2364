"""A scan's long reference scan, and the sample that comes with one."""

from dataclasses import replace

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Alignment, alignment_record
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import WorkerRequest

from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob
from ..scene import volumes
from ..scene.ParameterNode import Parameter
from ..scene.volumes import Node
from ..scene.Workspace import Workspace


def loadSample() -> Job[Node]:
    """Add a simulated fast scan of a diseased basilar artery, with a long scan as its reference, and give it.

    A third volume, "Simulated scan after contrast", is added for `setPostContrast`.

    Example:
        >>> scan = logic.loadSample().wait()
    """

    def add(sample: tuple[Volume, Volume, Volume]) -> Node:
        scan = volumes.addVolume(sample[0], _("Simulated fast scan"))
        setReference(scan, volumes.addVolume(sample[1], _("Simulated long scan")))
        volumes.addVolume(sample[2], _("Simulated scan after contrast"))
        return scan

    return WorkerJob(_("Simulating the sample…"), WorkerRequest(tasks.sample, {}), add)


def setReference(scan: Node, reference: Node) -> None:
    """Choose the long scan that `scan` is compared with. It counts once `register` has accepted it.

    Args:
        scan: The fast scan.
        reference: A separate scan of the same head on any grid, or None for no reference.
    """
    workspace = Workspace.of(scan)
    if reference and Workspace.of(reference) == workspace:
        raise InputError(_("The reference must be a separate scan. Choose another volume, or None."))
    workspace.parameters.setNode(Parameter.REFERENCE, reference)
    workspace.parameters.set(Parameter.REFUSAL, None)


def register(scan: Node, reference: Node = None) -> Job[Alignment]:
    """Register the reference to the scan rigidly, and match its gain. Neither volume is changed.

    The job gives the library's Alignment, and fails with InputError if the two are not the same head.
    Either answer is stored in the scene.

    Args:
        scan: The fast scan.
        reference: Its long scan. Leave it out to register the one that was chosen before.

    Example:
        >>> logic.register(scan, longScan).wait().shift_mm
        2.5
    """
    workspace = Workspace.of(scan)
    if reference:
        setReference(scan, reference)
    if workspace.reference is None:
        raise InputError(_("This scan has no reference. Choose one first."))
    pair = {"scan": workspace.scan, "reference": workspace.reference}
    cacheKey, earlier = workspace.alignmentKey(), workspace.alignment

    def store(answer: Alignment | InputError) -> Alignment:
        if isinstance(answer, InputError):
            workspace.parameters.store(Parameter.REFUSAL, str(answer), cacheKey)
            raise answer
        if earlier:  # figures that are stored in the scene rest on it, so it is checked and not replaced
            answer = replace(earlier, anatomy_correlation=answer.anatomy_correlation)
        workspace.parameters.set(Parameter.REFUSAL, None)
        workspace.parameters.store(Parameter.ALIGNMENT, alignment_record(answer), cacheKey)
        return answer

    frame = volumes.frameOf(workspace.scan)
    request = WorkerRequest(tasks.align, {role: volumes.volumeIn(frame, node) for role, node in pair.items()})
    return WorkerJob(_("Registering the reference…"), request, store, nodes=list(pair.values()))
