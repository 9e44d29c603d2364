"""The scan after contrast: registering it, denoising it alike, and subtracting the scan before."""

from functools import partial

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Alignment, Scan, alignment_record
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Steps, WorkerRequest

from ..jobs.Job import Job, JobSteps, outcomeOf
from ..jobs.WorkerJob import WorkerJob, finishCopying
from ..scene import rois, views, volumes
from ..scene.Contrast import Contrast
from ..scene.ParameterNode import Parameter
from ..scene.Result import Result
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, nodesOfKind, tag
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import denoising
from .Display import display

NOT_ALIKE = _(
    "The model or the reference that made this result is no longer here, so the scan after contrast cannot "
    "be denoised alike. Click Denoise again."
)

_preparing: dict[Node, Job] = {}


def setPostContrast(scan: Node, post: Node) -> None:
    """Choose the scan after contrast that `scan` is compared with. Neither volume is changed.

    Args:
        scan: The scan before contrast.
        post: The same sequence after contrast, on any grid and with any gain, or None for no such scan.

    Example:
        >>> logic.setPostContrast(scan, post)
        >>> logic.measureArtery(artery).wait().summary[1].enhancement_ratio
        0.8
    """
    workspace = Workspace.of(scan)
    if post and (Workspace.of(post) == workspace or post is workspace.reference):
        raise InputError(
            _("The scan after contrast must be a separate scan. Choose another volume, or None.")
        )
    if post and Workspace.of(post).scan is not post:
        raise InputError(_("Choose the scan after contrast as it was acquired. It will be denoised for you."))
    if running := _preparing.get(workspace.scan):
        running.cancel()
    workspace.parameters.setNode(Parameter.POST, post)
    workspace.parameters.set(Parameter.POST_REFUSAL, None)
    _deleteSubtractions(workspace)


def prepareContrast(scan: Node) -> Job[Alignment]:
    """Register the scan after contrast, and denoise it as each result was. What is done is not repeated.

    The job gives the library's Alignment, and fails with InputError if the two are not the same head.

    Example:
        >>> logic.prepareContrast(scan).wait().shift_mm
        2.5
    """
    contrast = Contrast(Workspace.of(scan))
    scan = contrast.workspace.scan
    if contrast.post is None:
        raise InputError(_("This scan has no scan after contrast. Choose one first."))

    def steps() -> JobSteps[Alignment]:
        while pending := pendingWork(contrast):
            yield from pending()
        if not contrast.alignment:
            raise InputError(contrast.refusal or _("This scan has no scan after contrast. Choose one first."))
        return contrast.alignment

    if scan not in _preparing:  # the panel and a script may both ask, and must not each add a volume
        job = _preparing[scan] = Job(
            _("Preparing the scan after contrast…"), steps(), nodes=[scan, contrast.post]
        )
        job.whenDone(lambda _job: _preparing.pop(scan))
    return _preparing[scan]


def pendingWork(contrast: Contrast) -> partial[JobSteps[None]] | None:
    """The next thing that `prepareContrast` has to do, if there is any."""
    if contrast.post is None or contrast.refusal:
        return None
    if not contrast.alignment:
        return partial(_register, contrast)
    for result in contrast.workspace.results:
        if not contrast.after(result.node) and (contrast.twinOf(result) or canDenoiseAlike(contrast, result)):
            return partial(_denoiseAlike, contrast, result)
    if contrast.isShown and contrast.after(contrast.workspace.shownPair[-1]) and not contrast.subtraction:
        return partial(_subtract, contrast)
    return None


def canDenoiseAlike(contrast: Contrast, result: Result) -> bool:
    return bool(result.modelFolder and (contrast.workspace.reference or not result.provenance.is_matched))


def showContrast(scan: Node) -> Job[Node]:
    """Show the result, its twin after contrast, and their difference in three rows. Gives that difference.

        subtraction = gain * after - before

    The gain is the registration's. Without a result, the two scans are used as they are.

    Example:
        >>> difference = slicer.util.arrayFromVolume(logic.showContrast(scan).wait())
    """
    contrast = Contrast(Workspace.of(scan))
    preparing = prepareContrast(scan)
    setShown(scan, True)

    def steps() -> JobSteps[Node]:
        yield from outcomeOf(preparing)
        if contrast.subtraction is None:
            raise InputError(NOT_ALIKE)
        display.showIfChosen(scan)
        return contrast.subtraction

    return Job(preparing.title, steps())


def hideContrast(scan: Node) -> None:
    """Show the original above the result again. The subtraction stays until the strength changes."""
    setShown(scan, False)


def setShown(scan: Node, isShown: bool) -> None:
    Workspace.of(scan).parameters.set(Parameter.SHOW_CONTRAST, isShown)
    display.show(scan)


def newStalk(scan: Node) -> Node:
    """Add an empty closed curve for the pituitary stalk, in place of any earlier one, and give it.

    Once it has points, each artery gets the ratio of its wall to the stalk after contrast.

    Example:
        >>> slicer.util.updateMarkupsControlPointsFromArray(logic.newStalk(scan), points)
    """
    return _newCurve(Kind.STALK, _("Pituitary stalk"), Workspace.of(scan).scan)


def newNormalisingRoi(scan: Node) -> Node:
    """The same for the tissue that both scans are divided by, in place of the brain around the artery."""
    return _newCurve(Kind.NORMALISING_ROI, _("Normalising tissue"), Workspace.of(scan).scan)


def _newCurve(kind: Kind, name: str, scan: Node) -> Node:
    for earlier in nodesOfKind(kind, scan):
        slicer.mrmlScene.RemoveNode(earlier)
    return rois.addMarkup(rois.CURVE, name, kind, scan)


def _register(contrast: Contrast) -> JobSteps[None]:
    workspace, cacheKey = contrast.workspace, contrast.alignmentKey()

    def store(answer: Alignment | InputError) -> None:
        if isinstance(answer, InputError):
            workspace.parameters.store(Parameter.POST_REFUSAL, str(answer), cacheKey)
        else:
            workspace.parameters.store(Parameter.POST_ALIGNMENT, alignment_record(answer), cacheKey)

    frame = volumes.frameOf(workspace.scan)
    pair = {"scan": volumes.volumeIn(frame, workspace.scan), "post": volumes.volumeIn(frame, contrast.post)}
    request = WorkerRequest(tasks.align_post, pair)
    yield from outcomeOf(WorkerJob(_("Registering the scan after contrast…"), request, store))


def _denoiseAlike(contrast: Contrast, result: Result) -> JobSteps[None]:
    yield from blender.finishInSteps()
    twin = contrast.twinOf(result)
    if twin and (twin.strength or blender.holds(twin)):
        finishCopying()
        blender.start(twin, result.strength)
        yield from blender.finishInSteps()
        return
    match = contrast.workspace.reference if result.provenance.is_matched else None
    job = denoising.start(contrast.post, str(result.modelFolder), result.strength, match)
    job.title = _("Denoising the scan after contrast…")
    made = yield from outcomeOf(job)
    if result.twin and result.twin.scan:
        denoising.deleteResult(result.twin.node)
    result.setTwin(made)
    if not volumes.isInScene(result.node):
        denoising.deleteResult(made)
    elif not contrast.twinOf(result):
        raise InputError(_("The scan after contrast changed while it was being denoised."))


def _subtract(contrast: Contrast) -> JobSteps[None]:
    yield from blender.finishInSteps()
    workspace, cacheKey, alignment = contrast.workspace, contrast.subtractionKey(), contrast.alignment
    before, frame = workspace.shownPair[-1], volumes.frameOf(workspace.scan)
    if not (alignment and (after := contrast.after(before))):  # the slider was moved meanwhile
        return

    def add(difference: Volume) -> Steps[None]:
        node = yield from volumes.newNode(difference)
        if not volumes.isInScene(before):
            return
        node.CopyOrientation(before)
        _deleteSubtractions(workspace)
        name = _("Subtraction of {scan}").format(scan=workspace.scan.GetName())
        volumes.addNode(node, name, beside=before, white=volumes.highValue(volumes.voxelsOf(before)))
        tag(node, Kind.SUBTRACTION, before)
        workspace.parameters.store(Parameter.SUBTRACTION, True, cacheKey)

    pair = {"scan": volumes.volumeIn(frame, before), "post": Scan(volumes.volumeIn(frame, after), alignment)}
    job: Job[None] = WorkerJob(_("Subtracting…"), WorkerRequest(tasks.subtract, pair), add)
    yield from outcomeOf(job)


def _deleteSubtractions(workspace: Workspace) -> None:
    for source in (workspace.scan, *(result.node for result in workspace.results)):
        for node in nodesOfKind(Kind.SUBTRACTION, source):
            views.removeVolume(node)
