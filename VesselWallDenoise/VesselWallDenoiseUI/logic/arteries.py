"""Following an artery, measuring along it, and the user's corrections."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
import slicer
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.io import atomic_write
from VesselWallDenoiseLib.measure.artery import ArteryResult, CentreLine, centre_line
from VesselWallDenoiseLib.measure.artery.edits import Side
from VesselWallDenoiseLib.measure.artery.line import checked_points
from VesselWallDenoiseLib.measure.wall.polar import SECTION_MM
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Steps, WorkerRequest, run_through

from ..jobs import packages
from ..jobs.Job import Job, JobSteps, outcomeOf
from ..jobs.WorkerJob import WorkerJob
from ..scene import rois, views, volumes
from ..scene.Artery import COLOURS, EDITS, Artery, sideOf
from ..scene.ArteryCache import arteryCache
from ..scene.Contrast import Contrast
from ..scene.ParameterNode import Parameter
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, nodesOfKind
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import contrast
from .Display import display

_HANDLES = 12  # of a contour that is being corrected
_FIRST_GUESS_MM = {"inner": 1.0, "outer": 2.0}  # its radius, where none was found


def followArtery(scan: Node, path: ArrayLike | Node, name: str = "", *, follow: bool = True) -> Job[Node]:
    """Find the centre line through points in a lumen, and give it as an open curve that the user can edit.

    The search is in the shown result if there is one. The job fails with InputError if a point is not in a
    lumen, or if no lumen joins two points.

    Args:
        scan: The scan that the artery is for.
        path: Two or more world RAS points in their order along the artery, or an open curve through them.
        name: The curve's name. A second "BA" becomes "BA 2".
        follow: False takes the points as the centre line, as for an artery that is blocked.

    Example:
        >>> artery = logic.followArtery(scan, [(-3.2, 1.6, -15), (0.7, 2.2, 10)], "BA").wait()
    """
    workspace = Workspace.of(scan)
    if isinstance(path, slicer.vtkMRMLNode):
        path = rois.definedPoints(path)
    points = volumes.pointsToFrame(checked_points(path), volumes.frameOf(workspace.scan))

    def steps() -> JobSteps[Node]:
        line = yield from _findLine(workspace, points, follow=follow)
        artery = Artery.add(workspace.scan, _freeName(workspace, name), line.control_points())
        artery.curve.SetDisplayVisibility(display.scan in (None, workspace.scan))  # she may have gone on
        workspace.parameters.setNode(Parameter.ARTERY, artery.curve)
        _openAtTheLesion(artery, (yield from figuresOf(artery)))
        return artery.curve

    return Job(_("Following the artery…"), steps(), nodes=[workspace.scan])


def centreArtery(artery: Node) -> Job[Node]:
    """Search for the lumen again near the artery's points, after they were moved or added to. Edits stay."""
    own = Artery.of(artery)

    def steps() -> JobSteps[Node]:
        line = yield from _findLine(Workspace(own.scan), own.points, follow=True)
        own.setPoints(artery, line.control_points())
        return artery

    return Job(_("Following the artery…"), steps(), nodes=[own.scan, artery])


def measureArtery(artery: Node) -> Job[ArteryResult]:
    """Measure an artery in its scan, in each of its results and in its registered reference.

    A scan after contrast is first registered and denoised, if that is not done yet. The job gives the
    library's ArteryResult, whose places are LPS.

    Example:
        >>> {row.volume: row.stenosis_percent for row in logic.measureArtery(artery).wait().summary}
        {'Original': 47.1, 'self-supervised 75%': 50.3}
    """
    own = Artery.of(artery)

    def steps() -> JobSteps[ArteryResult]:
        if contrast.pendingWork(Contrast(Workspace(own.scan))):
            yield from outcomeOf(contrast.prepareContrast(own.scan))
        return (yield from figuresOf(own))

    return Job(_("Measuring the artery…"), steps(), nodes=[own.scan, artery])


def figuresOf(artery: Artery) -> Steps[ArteryResult]:
    """The figures of the scene as it is, with enhancement only where the scan after contrast is ready."""
    while (result := arteryCache.current(artery)) is None:
        yield from packages.importScipy()
        yield from blender.finishInSteps()
        yield from arteryCache.measure(artery)
    return result


def showArtery(artery: Node, distanceMm: float | None = None) -> None:
    """Show a cross-section with its contours beside the straightened artery. `hideArtery` goes back.

    The contours are those last measured. Without the panel, call `measureArtery` after an edit.

    Args:
        artery: A curve that `followArtery` gave. It becomes the one that the panel shows.
        distanceMm: Of the cross-section, from the curve's first point. By default it stays where it was.
    """
    own = Artery.of(artery)
    parameters = Workspace(own.scan).parameters
    parameters.setNode(Parameter.ARTERY, artery)
    parameters.set(Parameter.SHOW_ARTERY, True)
    if distanceMm is not None:
        own.showSection(_sectionAt(own, distanceMm)[1])
    display.showAlongArtery(own.scan)


def hideArtery(scan: Node) -> None:
    """Show the usual planes again, through the cross-section that was shown."""
    workspace = Workspace.of(scan)
    workspace.parameters.set(Parameter.SHOW_ARTERY, False)
    display.show(scan)
    artery = Artery.chosenFor(workspace.scan)
    if artery and (result := arteryCache.last(artery)):
        centre = result.line.points[artery.sectionOf(result.line)]
        views.scrollTo(volumes.pointsToWorld(centre, volumes.frameOf(workspace.scan))[0])


def correctContour(artery: Node, distanceMm: float, side: Side) -> Node:
    """Replace a contour by a closed curve, and give that. Move its points to correct the contour.

    The curve starts as the shown result's contour, and then counts in every volume.

    Args:
        artery: A curve that `followArtery` gave.
        distanceMm: Of the cross-section, from the curve's first point.
        side: "inner" or "outer".

    Example:
        >>> contour = logic.correctContour(artery, 12.5, "outer")
        >>> slicer.util.updateMarkupsControlPointsFromArray(contour, points)
    """
    own = Artery.of(artery)
    if side not in COLOURS:
        raise InputError(f"There is no contour {side!r}. Give 'inner' or 'outer'.")
    line, index = _sectionAt(own, distanceMm)
    if earlier := [curve for curve in own.correctionsIn(line, index) if sideOf(curve) == side]:
        return earlier[0]
    workspace = Workspace(own.scan)
    points = run_through(figuresOf(own)).outline(workspace.nameOf(workspace.shownPair[-1]), index, side)
    if points is None:
        angles = np.linspace(0, 2 * np.pi, _HANDLES, endpoint=False)
        points = line.plane(index).lift(_FIRST_GUESS_MM[side] * np.c_[np.cos(angles), np.sin(angles)])
    return own.addCorrection(side, points[:: len(points) // _HANDLES])


def resetContours(artery: Node, distanceMm: float) -> None:
    """Delete the corrections of one cross-section."""
    own = Artery.of(artery)
    for curve in own.correctionsIn(*_sectionAt(own, distanceMm)):
        slicer.mrmlScene.RemoveNode(curve)


def leaveOut(artery: Node, distanceMm: float, isLeftOut: bool = True) -> None:
    """Leave one cross-section out of every figure, or put it back."""
    own = Artery.of(artery)
    line, index = _sectionAt(own, distanceMm)
    own.mark(Kind.LEFT_OUT, list(own.edits.with_left_out(line.points[index], isLeftOut).left_out))


def setReferenceSection(artery: Node, distanceMm: float | None) -> None:
    """Choose the healthy cross-section that stenosis and remodelling compare with. None lets it be found."""
    own, centres = Artery.of(artery), []
    if distanceMm is not None:
        line, index = _sectionAt(own, distanceMm)
        centres.append(line.points[index])
    own.mark(Kind.REFERENCE_SECTION, centres)


def setSameContours(scan: Node, isSame: bool = True) -> None:
    """Measure every volume on the shown result's contours. By default each volume gets its own."""
    Workspace.of(scan).parameters.set(Parameter.SAME_CONTOURS, isSame)


def deleteArtery(artery: Node) -> None:
    """Remove an artery from the scene, with its corrections."""
    for node in [*(node for kind in EDITS for node in nodesOfKind(kind, Artery.of(artery).curve)), artery]:
        slicer.mrmlScene.RemoveNode(node)
    arteryCache.forgetDeleted()


def exportArteryReport(artery: Node, file: str | Path, *, overwrite: bool = False) -> Job[Path]:
    """Write the page of `vwdenoise artery --report`, and give its path.

    If matplotlib or Jinja2 is missing, the user is asked whether to install it.

    Example:
        >>> logic.exportArteryReport(artery, "basilar.html").wait()
    """
    own, file = Artery.of(artery), Path(file)

    def write(page: str) -> Path:
        with atomic_write(file, overwrite=overwrite) as draft:
            draft.write_text(page, encoding="utf-8")
        return file

    def steps() -> JobSteps[Path]:
        request = WorkerRequest(
            tasks.artery_report, {"result": (yield from outcomeOf(measureArtery(artery)))}
        )
        return (yield from outcomeOf(WorkerJob(title, request, write, needs=packages.FOR_REPORTS)))

    title = _("Drawing the report…")
    return Job(title, steps(), nodes=[own.scan, artery])


def shownColumn(scan: Node, result: ArteryResult) -> int:
    """The place of the shown result among the volumes that were measured."""
    workspace = Workspace(scan)
    return list(result.scans).index(workspace.nameOf(workspace.shownPair[-1]))


def _findLine(workspace: Workspace, points: np.ndarray, *, follow: bool) -> JobSteps[CentreLine]:
    yield from blender.finishInSteps()
    image = volumes.volumeIn(volumes.frameOf(workspace.scan), workspace.shownPair[-1])
    if not follow:
        return centre_line(image, points, follow=False)
    request = WorkerRequest(tasks.centre_line, {"scan": image, "points": points})
    job: Job[CentreLine] = WorkerJob(_("Following the artery…"), request, lambda line: line)
    yield from packages.importScipy()  # meanwhile
    return (yield from outcomeOf(job))


def _openAtTheLesion(artery: Artery, result: ArteryResult) -> None:
    """At the narrowest section, and turned so that the straightened view cuts through the thickest wall."""
    summary = result.summary[shownColumn(artery.scan, result)]
    artery.showSection(round((summary.narrowest_mm or 0) / SECTION_MM))
    if summary.thickest_mm is not None:
        around = result.contours[summary.volume].thickness_mm[round(summary.thickest_mm / SECTION_MM)]
        artery.turnTo(360 * around.argmax() / len(around))


def _sectionAt(artery: Artery, distanceMm: float) -> tuple[CentreLine, int]:
    line = CentreLine.through(artery.points)
    if not 0 <= distanceMm <= line.length_mm:
        message = _("There is no cross-section at {distance} mm. Give a distance from 0 to {length} mm.")
        raise InputError(message.format(distance=distanceMm, length=line.length_mm))
    return line, round(distanceMm / SECTION_MM)


def _freeName(workspace: Workspace, name: str) -> str:
    name, taken = name.strip() or _("Artery"), {each.curve.GetName() for each in Artery.allOf(workspace.scan)}
    names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(free for free in names if free not in taken)
