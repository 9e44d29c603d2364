"""Making a result, changing its strength, and deleting it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL, SHIPPED, ModelCard, read_card
from VesselWallDenoiseLib.inference.strength import blend, check_strength
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Steps, WorkerRequest

from ..jobs import packages
from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob, finishCopying
from ..scene import views, volumes
from ..scene.Result import Result
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, kindOf, nodesOfKind
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import quality


def denoise(
    scan: Node, model: str | Path = DEFAULT_MODEL, *, strength: float = 1.0, matchNoise: bool = False
) -> Job[Node]:
    """Add a denoised volume to the scan's study, and give it. The scan is not changed.

    If ONNX Runtime is missing, the user is asked whether to install it. The job's `warnings` tell of a scan
    that was denoised before.

    Args:
        scan: A grey-value volume node. A result stands for the scan that it was made from.
        model: The name of a shipped model, or the folder of a trained one.
        strength: From 0 (the scan) to 1 (fully denoised). See `setStrength`.
        matchNoise: Leave as much noise as the scan's reference has, which suits radiomics.

    Example:
        >>> result = logic.denoise(scan, strength=0.75).wait()
    """
    workspace = Workspace.of(scan)
    check_strength(strength)
    if matchNoise and (workspace.reference is None or workspace.refusal):
        raise InputError(workspace.refusal or _("This scan has no reference. Choose one first."))
    return start(workspace.scan, model, strength, workspace.reference if matchNoise else None)


def start(scan: Node, model: str | Path, strength: float, match: Node) -> Job[Node]:
    """As `denoise`, leaving the noise of the volume `match` if there is one."""
    card = read_card(model)
    original, checksum = volumes.voxelsOf(scan), volumes.voxelChecksum(scan)

    def add(denoised: Volume) -> Steps[Node]:
        full = denoised.voxels
        node = yield from volumes.newNode(denoised, lambda box: blend(original[box], full[box], strength))
        if volumes.voxelChecksum(scan) != checksum:
            raise InputError(_("The scan changed while it was being denoised. Click Denoise again."))
        node.CopyOrientation(scan)
        result = Result.add(scan, node, denoised.provenance, card.purpose, strength)
        if card.folder.parent != SHIPPED:
            result.recordModelFolder(card.folder.resolve())
        blender.keep(result, full)
        return node

    arguments = modelArguments(scan, card, scan.GetParentTransformNode())
    arguments["match"] = volumes.storedVolume(match) if match else None
    request = WorkerRequest(tasks.denoise, arguments)
    return WorkerJob(_("Denoising…"), request, add, nodes=[scan], needs=packages.forModel(card))


def modelArguments(scan: Node, card: ModelCard, frame: Node) -> dict[str, Any]:
    """What every task that runs a model takes: the scan as it lies in `frame`, its file, and the model."""
    volume = volumes.volumeIn(frame, scan)
    if kindOf(scan) == Kind.RESULT:  # its own scan was deleted
        volume = replace(volume, provenance=Result(scan).provenance)
    file = next(filter(Path.is_file, volumes.sourceFiles(scan)), None)
    return {"scan": volume, "file": file, "model": str(card.folder.resolve())}


def setStrength(result: Node, strength: float) -> None:
    """Mix a result with its scan, without running the network again.

        voxels = strength * fully denoised + (1 - strength) * scan

    Args:
        result: A volume that `denoise` gave.
        strength: From 0 to 1.

    Example:
        >>> logic.setStrength(result, 0.5)
    """
    previewStrength(result, strength)
    blender.finish()


def previewStrength(result: Node, strength: float) -> None:
    """As `setStrength`, but only for the voxels on the screen, which is quick enough for a slider.

    The rest follows before the logic reads the volume, and before the scene is saved.
    """
    made = Result.of(result)
    finishCopying()
    blender.start(made, strength)
    quality.hideRemovedNoise(result)  # these three show the strength before
    for subtraction in nodesOfKind(Kind.SUBTRACTION, result):
        views.removeVolume(subtraction)
    if result in Workspace(made.scan).shownPair:
        quality.hideNoiseMaps(made.scan)


def deleteResult(result: Node) -> None:
    """Remove a result from the scene, with its twin after contrast and all that was made from it."""
    made = Result.of(result)
    scan = made.scan
    if made.twin and made.twin.scan:
        deleteResult(made.twin.node)
    for kind in (Kind.REMOVED_NOISE, Kind.NOISE_MAP, Kind.SUBTRACTION):
        for node in nodesOfKind(kind, result):
            views.removeVolume(node, scan)
    views.removeVolume(result, scan)
    blender.forgetDeleted()
