"""The arteries' last figures, and whether they still hold."""

from dataclasses import dataclass

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure.artery import (
    ArteryResult,
    Contours,
    artery_steps,
    centre_line,
    trace_artery,
)
from VesselWallDenoiseLib.worker.job import Steps

from . import volumes
from .Artery import Artery
from .Contrast import Contrast
from .ParameterNode import Parameter
from .tags import Kind
from .Workspace import Workspace


@dataclass(frozen=True)
class _Answer:
    state: tuple
    """All that it was measured from."""
    result: ArteryResult | InputError
    traced: dict[tuple, Contours]
    """Each image's contours before any correction, by the state of the image and of the line."""


class ArteryCache:
    def __init__(self) -> None:
        self._answers: dict[Artery, _Answer] = {}

    def last(self, artery: Artery | None) -> ArteryResult | None:
        """The last figures, which may be out of date. The views keep to them while the user edits."""
        answer = artery and self._answers.get(artery)
        return answer.result if answer and isinstance(answer.result, ArteryResult) else None

    def isCurrent(self, artery: Artery) -> bool:
        return artery in self._answers and self._answers[artery].state == self._inputs(artery)[0]

    def current(self, artery: Artery) -> ArteryResult | None:
        """None if the artery has to be measured again. Raises InputError if it cannot be measured."""
        if not self.isCurrent(artery):
            return None
        if isinstance(result := self._answers[artery].result, InputError):
            raise InputError(str(result))
        return result

    def measure(self, artery: Artery) -> Steps[None]:
        """If something changes between two steps, the answer is simply not current afterwards."""
        state, images, options = self._inputs(artery)
        scans, points = Workspace(artery.scan).scans(), artery.points
        earlier = self._answers[artery].traced if artery in self._answers else {}
        traced = {name: earlier[image] for name, image in images.items() if image in earlier}
        result: ArteryResult | InputError
        try:
            line = centre_line(next(iter(scans.values())), points, follow=False)
            for name in scans.keys() - traced.keys():
                traced[name] = trace_artery(scans[name], line)
                yield
            result = yield from artery_steps(scans, line, traced=traced, **options)
        except InputError as refusal:
            result = refusal
        self._answers[artery] = _Answer(state, result, {images[name]: each for name, each in traced.items()})

    def forgetDeleted(self) -> None:
        """A result holds its volumes' voxels, which would outlive them."""
        for artery in list(self._answers):
            if not (volumes.isInScene(artery.curve) and artery.scan):
                del self._answers[artery]

    def _inputs(self, artery: Artery) -> tuple[tuple, dict[str, tuple], dict]:
        """The whole state, each image's part of it, and the library's options."""
        workspace = Workspace(artery.scan)
        contrast, nodes, line = Contrast(workspace), workspace.namedVolumes(), artery.points.tobytes()
        images = {
            name: (line, nodes[name].GetImageData().GetMTime(), scan.to_world.tobytes(), scan.alignment.gain)
            for name, scan in workspace.scans().items()
        }
        posts = contrast.scans()
        stalk, normalise = (
            contrast.roi(kind) if posts else None for kind in (Kind.STALK, Kind.NORMALISING_ROI)
        )
        shown = workspace.nameOf(workspace.shownPair[-1])
        same = shown if workspace.parameters.get(Parameter.SAME_CONTOURS) else None
        edits = artery.edits
        state = (
            images,
            {
                name: (volumes.cachedVoxelChecksum(contrast.after(nodes[name])), post.to_world.tobytes())
                for name, post in posts.items()
            },
            [roi and roi.points.tobytes() for roi in (stalk, normalise)],
            same,
            edits,
        )
        options = {"post": posts or None, "stalk": stalk, "normalise": normalise, "same_contours": same}
        return state, images, options | {"edits": edits}


arteryCache = ArteryCache()  # one for the application, so that the views, the panel and scripts agree
