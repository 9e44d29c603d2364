"""The volume that is being scored, in every slice view, under a name that says nothing."""

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.study.reading import TISSUE_VALUE
from VesselWallDenoiseLib.volume import Volume

from . import volumes
from .volumes import Node

WHITE = 2.2 * TISSUE_VALUE


class BlindedView:
    def __init__(self) -> None:
        self._node: Node = None

    @property
    def exists(self) -> bool:
        return volumes.isInScene(self._node)

    @property
    def isShown(self) -> bool:
        """Alone, in every view: a score must not be given by the look of another volume."""
        return self.exists and all(
            view.GetBackgroundLayer().GetVolumeNode() is self._node
            and not view.GetForegroundLayer().GetVolumeNode()
            for view in slicer.app.applicationLogic().GetSliceLogics()
        )

    def show(self, volume: Volume) -> None:
        """Each starts with the same window, zoom and slice, so that none inherits a hint from the last."""
        self.clear()
        self._node = volumes.addVolume(volume, _("Blinded volume"))
        display = self._node.GetDisplayNode()
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0, WHITE)
        for node in (self._node, display):
            node.SetSaveWithScene(False)
        for view in slicer.app.applicationLogic().GetSliceLogics():
            layers = view.GetSliceCompositeNode()
            layers.SetBackgroundVolumeID(self._node.GetID())
            layers.SetForegroundVolumeID(None)
            layers.SetLabelVolumeID(None)
            view.GetSliceNode().RotateToVolumePlane(self._node)
            view.FitSliceToAll()
            view.SnapSliceOffsetToIJK()  # between two slices, interpolation would smooth the noise

    def clear(self) -> None:
        if self.exists:
            display = self._node.GetDisplayNode()
            slicer.mrmlScene.RemoveNode(self._node)
            if volumes.isInScene(display):
                slicer.mrmlScene.RemoveNode(display)
        self._node = None
