"""The volume that is being scored, in every slice view, under a name that says nothing."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.study.scoring.volumes import TISSUE_VALUE

from . import views, volumes
from .ComparisonViews import slicersViews
from .ScoringLayout import ScoringLayout
from .volumes import Node

WHITE = 2.2 * TISSUE_VALUE


class BlindedView:
    def __init__(self) -> None:
        self._node: Node = None
        self._layout: ScoringLayout | None = None

    @property
    def exists(self) -> bool:
        return volumes.isInScene(self._node)

    @property
    def isShown(self) -> bool:
        """Alone, in every view: a score must not be given by the look of another volume, or of none."""
        shown = {views.layersOf(view) for view in views.viewsOnScreen()}
        return self.exists and shown == {(self._node, None, None)}

    def show(self, node: Node) -> None:
        """Each starts with the same window, zoom and slice, so that none inherits a hint from the last."""
        self.clear()
        self._layout = self._layout or ScoringLayout()
        self._layout.prepare()
        self._node = volumes.addNode(node, _("Blinded volume"), white=WHITE)
        self._node.SetName(_("Blinded volume"))  # Slicer numbers a name that it has seen before
        for each in (node, node.GetDisplayNode()):
            each.SetSaveWithScene(False)
        for view in slicersViews():
            views.setLayers(view, self._node)
        self.fit()

    def fit(self) -> None:
        for view in slicersViews() if self.exists else ():
            views.fit(view, self._node)

    def clear(self) -> None:
        if self.exists:
            views.removeVolume(self._node)
        self._node = None

    def close(self) -> None:
        self.clear()
        if self._layout:
            self._layout.restore()
            self._layout = None
