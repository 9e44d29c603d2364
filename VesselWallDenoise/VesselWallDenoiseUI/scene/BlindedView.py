"""The volume that is being scored, in every slice view, under a name that says nothing."""

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.study.reading import TISSUE_VALUE
from VesselWallDenoiseLib.volume import Volume

from . import volumes
from .BorrowedViews import BorrowedViews, isAnyOnScreen, layersOf, setLayers
from .views import allViews
from .volumes import Node

WHITE = 2.2 * TISSUE_VALUE


class BlindedView:
    def __init__(self) -> None:
        self._node: Node = None
        self._borrowed: BorrowedViews | None = None

    @property
    def exists(self) -> bool:
        return volumes.isInScene(self._node)

    @property
    def isShown(self) -> bool:
        """Alone, in every view: a score must not be given by the look of another volume, or of none."""
        alone = (self._node, None, None)
        return self.exists and isAnyOnScreen() and all(layersOf(view) == alone for view in allViews())

    def show(self, volume: Volume) -> None:
        """Each starts with the same window, zoom and slice, so that none inherits a hint from the last."""
        self.clear()
        self._borrowed = self._borrowed or BorrowedViews()
        self._borrowed.makeReady()
        self._node = volumes.addVolume(volume, _("Blinded volume"))
        display = self._node.GetDisplayNode()
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0, WHITE)
        for node in (self._node, display):
            node.SetSaveWithScene(False)
        for view in allViews():
            setLayers(view.GetSliceCompositeNode(), self._node, None, None)
        self.fit()

    def fit(self) -> None:
        for view in allViews() if self.exists else ():
            view.GetSliceNode().RotateToVolumePlane(self._node)
            view.FitSliceToAll()
            view.SnapSliceOffsetToIJK()  # between two slices, interpolation would smooth the noise

    def clear(self) -> None:
        if self.exists:
            for view in allViews():  # first, or the view's volume selector would fall on a neighbour
                setLayers(view.GetSliceCompositeNode(), None, None, None)
            display = self._node.GetDisplayNode()
            slicer.mrmlScene.RemoveNode(self._node)
            if volumes.isInScene(display):
                slicer.mrmlScene.RemoveNode(display)
        self._node = None

    def close(self) -> None:
        self.clear()
        if self._borrowed:
            self._borrowed.giveBack()
            self._borrowed = None
