"""A change of strength in two steps: what is on the screen at once, and the rest a slab at a time."""

from collections.abc import Callable

import numpy as np
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.inference.strength import blend, check_strength, removed_noise
from VesselWallDenoiseLib.measure.geometry.scans import Box
from VesselWallDenoiseLib.worker.job import Steps

from . import views
from .Result import Result
from .volumes import isInScene, slabsOf, voxelsOf


class StrengthBlender:
    """Holds each result's voxels at full strength, and the slabs that are still to be blended."""

    def __init__(self) -> None:
        self._atFullStrength: dict[Result, np.ndarray] = {}
        self._result: Result | None = None
        self._slabs: list[Box] = []

    @property
    def isUnfinished(self) -> bool:
        return self._result is not None

    def keep(self, result: Result, atFullStrength: np.ndarray) -> None:
        self.forgetDeleted()
        self._atFullStrength[result] = atFullStrength
        # Slicer sends no event before it saves, but it does give the storage node a file name.
        if storage := result.node.GetStorageNode():
            storage.AddObserver("ModifiedEvent", lambda *_: self.finish())

    def holds(self, result: Result) -> bool:
        return result in self._atFullStrength

    def forgetDeleted(self) -> None:
        """Free the memory of results that have left the scene."""
        for result in list(self._atFullStrength):
            if not (isInScene(result.node) and isInScene(result.scan)):
                del self._atFullStrength[result]
        if self._result not in self._atFullStrength:
            self._result, self._slabs = None, []

    def start(self, result: Result, strength: float) -> None:
        """Blend what the views show of the result. `advance` and `finish` do the rest."""
        check_strength(strength)
        if result != self._result:
            self.finish()
        result.checkUnchanged()
        if result not in self._atFullStrength:
            self.keep(result, _fullStrengthOf(result))
        self._write(result, strength, views.visibleBoxes(result.node))
        slicer.util.arrayFromVolumeModified(result.node)
        self._result, self._slabs = result, slabsOf(voxelsOf(result.node))

    def advance(self, slabs: int = 1) -> None:
        self.forgetDeleted()
        result, due, later = self._result, self._slabs[:slabs], self._slabs[slabs:]
        self._result, self._slabs = None, []  # so that a failure is not tried again for ever
        if result:
            result.checkUnchanged()
            self._write(result, result.strength, due)
            if later:
                self._result, self._slabs = result, later
            else:
                slicer.util.arrayFromVolumeModified(result.node)

    def finish(self) -> None:
        """Call this before the whole volume is read or saved."""
        self.advance(len(self._slabs))

    def finishInSteps(self) -> Steps[None]:
        while self.isUnfinished:
            self.advance()
            yield

    def readerOf(self, result: Result) -> Callable[[Box], np.ndarray] | None:
        """Gives the voxels that an unfinished result is about to have."""
        return self._blender(result, result.strength) if result == self._result else None

    def _blender(self, result: Result, strength: float) -> Callable[[Box], np.ndarray]:
        original, full = voxelsOf(result.scan), self._atFullStrength[result]
        return lambda box: blend(original[box], full[box], strength)

    def _write(self, result: Result, strength: float, boxes: list[Box]) -> None:
        blended, voxels = self._blender(result, strength), slicer.util.arrayFromVolume(result.node)
        for box in boxes:
            voxels[box] = blended(box)
        result.recordStrength(strength)


def _fullStrengthOf(result: Result) -> np.ndarray:
    """Undo the blend of a reopened result. A scene need not hold a second copy of every one."""
    if not result.strength:
        raise InputError(_("This result was saved at a strength of 0%. Click Denoise again."))
    voxels = voxelsOf(result.node)
    noise = removed_noise(voxelsOf(result.scan), voxels)
    noise *= 1 / result.strength - 1
    return np.subtract(voxels, noise, out=noise)


# One for the application, so that a script never measures a volume that the panel has half blended.
blender = StrengthBlender()
