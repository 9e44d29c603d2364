"""A scan's twin after contrast: how it is registered, its denoised versions, and what is drawn for it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from VesselWallDenoiseLib.measure import Alignment, Scan
from VesselWallDenoiseLib.rois import CurveRoi

from . import records, rois, volumes
from .ParameterNode import CacheKey, Parameter
from .Result import Result
from .StrengthBlender import blender
from .tags import Kind, nodeOfKind
from .volumes import Node
from .Workspace import Workspace


@dataclass(frozen=True)
class Contrast:
    workspace: Workspace

    @property
    def post(self) -> Node:
        """The post-contrast scan, as the user loaded it."""
        return self.workspace.parameters.getNode(Parameter.POST)

    @property
    def alignment(self) -> Alignment | None:
        """None until the post-contrast scan, as it now is, has been registered and accepted."""
        stored = self.post and self.workspace.loadIfCurrent(Parameter.POST_ALIGNMENT, self.alignmentKey)
        return records.alignmentFromRecord(stored) if stored else None

    @property
    def refusal(self) -> str | None:
        return self.post and self.workspace.loadIfCurrent(Parameter.POST_REFUSAL, self.alignmentKey)

    @property
    def isShown(self) -> bool:
        return bool(self.workspace.parameters.get(Parameter.SHOW_CONTRAST) and self.alignment)

    @property
    def subtraction(self) -> Node:
        """That of the shown result, if neither it nor its twin has changed since."""
        before = self.workspace.shownPair[-1]
        node = nodeOfKind(Kind.SUBTRACTION, before)
        isCurrent = (
            node
            and self.after(before)
            and self.workspace.loadIfCurrent(Parameter.SUBTRACTION, self.subtractionKey)
        )
        return node if isCurrent else None

    def alignmentKey(self) -> CacheKey:
        return self.workspace.keyOf([self.workspace.scan, self.post])

    def subtractionKey(self) -> CacheKey:
        result = self.workspace.result
        return self.alignmentKey().including(np.array([100 * result.strength if result else 0]))

    def twinOf(self, result: Result) -> Result | None:
        """The post-contrast scan, denoised by the model that made this result."""
        twin = result.twin
        return twin if twin and self.post and twin.scan is self.post and twin.isOfCurrentScan else None

    def after(self, before: Node) -> Node:
        """The volume that the scan or a result is compared with, or None while that is not ready.

        A denoised wall is never compared with a noisy one, whose noise floor would pass for enhancement.
        """
        if before is self.workspace.scan:
            return self.post
        twin = self.twinOf(Result(before))
        isReady = twin and twin.strength == Result(before).strength and not blender.readerOf(twin)
        return twin.node if twin and isReady else None

    def scans(self) -> dict[str, Scan]:
        """For each of the workspace's named volumes that has one, its registered twin."""
        if not (alignment := self.alignment):
            return {}
        frame = volumes.frameOf(self.workspace.scan)
        twins = {name: self.after(node) for name, node in self.workspace.namedVolumes().items()}
        return {name: Scan(volumes.volumeIn(frame, twin), alignment) for name, twin in twins.items() if twin}

    def roi(self, kind: Kind) -> CurveRoi | None:
        """The pituitary stalk or the normalising tissue, once its curve encloses something."""
        curve = nodeOfKind(kind, self.workspace.scan)
        if curve and curve.GetNumberOfDefinedControlPoints() == curve.GetNumberOfControlPoints() >= 3:
            return rois.readCurve(curve, volumes.frameOf(self.workspace.scan))
        return None
