"""Which scan is chosen, and keeping the slice views on it."""

from collections.abc import Callable

import slicer

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure.artery import CentreLine
from VesselWallDenoiseLib.worker.job import Steps

from ..jobs.Job import Job
from ..scene import ComparisonViews as comparison
from ..scene import checkedSpot, layouts, roiNames, rois, views, volumes
from ..scene.Artery import EDITS, Artery
from ..scene.ArteryCache import arteryCache
from ..scene.ArteryViews import ArteryViews
from ..scene.Contrast import Contrast
from ..scene.ParameterNode import Parameter, ParameterNode
from ..scene.Result import Result
from ..scene.rows import contoursFor, rowsOf, windowGroupsOf
from ..scene.SharedWindows import SharedWindows
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind, kindOf, scanOf, sourceOf, taggedNodes
from ..scene.volumes import Node
from ..scene.Workspace import Workspace

_MADE_FOR_VIEWING = (
    Kind.REMOVED_NOISE,
    Kind.NOISE_MAP,
    Kind.ALIGNED_REFERENCE,
    Kind.ALIGNED_POST,
    Kind.STRAIGHTENED,
)


class Display:
    """The panel acts on the chosen scan, so the views must never show another."""

    def __init__(self) -> None:
        self._views, self._windows = comparison.ComparisonViews(), SharedWindows()
        self._arteryViews = ArteryViews()
        self._straightening: Job | None = None
        self._shownScan: Node = None
        self._onScreen: list[Node] = []
        self.scanBeforeLoading: Node = None
        """If the chosen scan was taken from the views and not picked, the one that was chosen until then."""

    @property
    def scan(self) -> Node:
        return ParameterNode().getNode(Parameter.SCAN)

    @property
    def planes(self) -> str:
        return ParameterNode().get(Parameter.PLANES, layouts.PLANES[0])

    @property
    def showsReference(self) -> bool:
        return ParameterNode().get(Parameter.SHOW_REFERENCE, False)

    @property
    def showsArtery(self) -> bool:
        return bool(self.scan and ParameterNode(self.scan).get(Parameter.SHOW_ARTERY))

    def scanFor(self, companion: Node) -> Node:
        """The scan that the user means a reference or a scan after contrast for.

        Loading that volume has made it the chosen scan, so it may be the one that was chosen before.
        """
        wasLoaded = companion is self.scan and volumes.isInScene(self.scanBeforeLoading)
        return self.scanBeforeLoading if wasLoaded else self.scan

    def show(self, volume: Node) -> None:
        """Choose a scan for the panel, and put it in the views with its result below it.

        The ROIs of every other scan are hidden.

        Args:
            volume: A scan, or one of its results, which then is the result that is shown.

        Example:
            >>> logic.show(logic.denoise(scan).wait())
        """
        workspace = Workspace.of(volume)
        if volume is not workspace.scan and kindOf(volume) == Kind.RESULT:
            workspace.parameters.setNode(Parameter.RESULT, volume)
        if workspace.scan is not self.scan:
            ParameterNode().setNode(Parameter.SCAN, workspace.scan)
            self.scanBeforeLoading = None
        self._draw(workspace, takeLayout=True)

    def setPlanes(self, planes: str) -> None:
        """Show the chosen scan in the "Axial", "Sagittal" or "Coronal" plane, or in "Three planes"."""
        if planes not in layouts.CHOICES:
            raise InputError(f"There is no layout {planes!r}. Give one of {layouts.CHOICES}.")
        ParameterNode().set(Parameter.PLANES, planes)
        Workspace.of(self.scan).parameters.set(Parameter.SHOW_ARTERY, False)
        self.show(self.scan)

    def showReference(self, isShown: bool = True) -> None:
        """Add or remove the row of views that shows the chosen scan's reference, once it is registered."""
        ParameterNode().set(Parameter.SHOW_REFERENCE, isShown)
        self.show(self.scan)

    def showIfChosen(self, volume: Node) -> None:
        """For the end of a job: the reader may have gone on to another patient meanwhile."""
        if scanOf(volume) is self.scan:
            self.show(volume)

    def showUnlessOnScreen(self, result: Result) -> None:
        """So that a move of the slider is seen. A maximised view of the result stays."""
        if result.node not in _backgroundsOnScreen():
            self.showIfChosen(result.node)

    def showAlongArtery(self, scan: Node) -> None:
        """A maximised view stays, so that the reader can step through large cross-sections."""
        if scan is self.scan and layouts.showsArtery(views.layoutNode()):
            self._draw(Workspace(scan), takeLayout=False)
        else:
            self.show(scan)

    def followScene(self) -> None:
        """Bring the chosen scan, the views and what is drawn in them back into agreement.

        A volume that the user puts in a view, as by loading it, becomes the chosen scan.
        """
        blender.forgetDeleted()
        # When a shown volume is deleted, a view falls on a neighbour by itself. That is not a choice.
        wasDeleted = not all(map(volumes.isInScene, self._onScreen))
        for node in taggedNodes(*_MADE_FOR_VIEWING):
            if sourceOf(node) is None:
                views.removeVolume(node)
        for node in taggedNodes(*EDITS):
            if sourceOf(node) is None:
                slicer.mrmlScene.RemoveNode(node)
        if not (wasDeleted and self.scan is self._shownScan and self.scan):
            self._chooseFromViews()
        if self.scan:
            self._draw(Workspace(self.scan), takeLayout=False)
        else:
            rois.showOnlyRoisOf(None)
            self.leaveArteryViews()
            self._shownScan, self._onScreen = None, []
            self._windows.share()

    def showPlanes(self) -> None:
        """Leave the artery's views, in which a point cannot be placed or looked at."""
        if self.showsArtery:
            self.setPlanes(self.planes)
        self.hideUnregistered()

    def leaveArteryViews(self) -> None:
        """Only the open panel moves them along their artery, so other modules get the usual planes."""
        if layouts.showsArtery(views.layoutNode()):
            if self.scan:
                self._views.show(rowsOf(Workspace(self.scan)), self.planes, {})
            else:
                views.setLayout(layouts.layoutNumber(1, self.planes))
        self._arteryViews.hide()

    def hideUnregistered(self) -> None:
        """A point must not be placed by the look of a second scan as it is stored, which lies elsewhere."""
        workspace = Workspace.of(self.scan)
        for view in views.viewsOnScreen():
            if views.shownIn(view) in filter(None, [workspace.reference, Contrast(workspace).post]):
                views.setBackground(view, workspace.scan)

    def whenViewsChange(self, callback: Callable[[], None]) -> None:
        """The callback should lead to `followScene`, which keeps a scan whole and steps along an artery."""
        self._views.onChanged = callback

    def close(self) -> None:
        """Let go of every node, as the scene or the module is closing."""
        self._views.close()
        self._arteryViews.close()
        self._windows.share()
        self._shownScan, self._onScreen, self.scanBeforeLoading = None, [], None

    def _chooseFromViews(self) -> None:
        scan, parameters = self.scan, ParameterNode()
        for shown in _backgroundsOnScreen():
            if not (scan and _belongsTo(shown, Workspace(scan))):
                source = scanOf(shown)
                parameters.setNode(Parameter.SCAN, source if volumes.isGreyValueVolume(source) else None)
                self.scanBeforeLoading = scan
                return
            isNewChoice = self._onScreen and shown not in self._onScreen
            if isNewChoice and kindOf(shown) == Kind.RESULT and shown is not scan:
                ParameterNode(scan).setNode(Parameter.RESULT, shown)

    def _draw(self, workspace: Workspace, *, takeLayout: bool) -> None:
        scan, isNewScan = workspace.scan, workspace.scan is not self._shownScan
        self._shownScan = scan
        slicersViews = comparison.slicersViews()
        for view in views.allViews():
            shown, *overlays = views.layersOf(view)
            isOwn = scanOf(shown) is scan or (shown and not isNewScan and _belongsTo(shown, workspace))
            if isNewScan and any(each and not _belongsTo(each, workspace) for each in overlays):
                views.setLayers(view, shown)
            if not isOwn and view in slicersViews:
                views.setBackground(view, scan)
                if shown or isNewScan:
                    views.fit(view, scan)
        rows = rowsOf(workspace)
        takeLayout |= isNewScan
        if isNewScan:
            self._arteryViews.hide()
        self._showRows(workspace, rows, takeLayout=takeLayout)
        self._onScreen = _backgroundsOnScreen()
        self._windows.share(*windowGroupsOf(workspace))
        rois.adoptLoadedCurves(scan)
        if isNewScan:
            rois.showOnlyRoisOf(scan)
        roiNames.update(scan)
        checkedSpot.update(workspace)
        workspace.squares.updateOutlines()

    def _showRows(self, workspace: Workspace, rows: comparison.Rows, *, takeLayout: bool) -> None:
        artery = Artery.chosenFor(workspace.scan) if self.showsArtery else None
        result = arteryCache.last(artery)
        isShown = comparison.isOnScreen() or (takeLayout and (len(rows) > 1 or artery is not None))
        if not (isShown and artery and result):
            self._arteryViews.hide()
            if isShown:
                self._views.show(rows, self.planes, {}, endMaximised=takeLayout)
            return
        self._arteryViews.followScrolling(artery, result)
        shown = list(filter(None, rows.values()))
        due = [volume for volume in shown if not self._arteryViews.isStraightened(volume, result.line)]
        if due and (self._straightening is None or self._straightening.isDone):
            self._straightening = Job("", self._straighten(due, result.line), nodes=[artery.curve, *due])
        straightened = self._arteryViews.straightenedOf(shown)
        self._views.show(rows, layouts.ARTERY, straightened, endMaximised=takeLayout)
        self._arteryViews.show(artery, result, [contoursFor(node, workspace) for node in rows.values()])

    def _straighten(self, due: list[Node], line: CentreLine) -> Steps[None]:
        for volume in due:
            self._arteryViews.straighten(volume, line)
            yield
        self._straightening = None
        if self.scan and layouts.showsArtery(views.layoutNode()):
            self._draw(Workspace(self.scan), takeLayout=False)
        else:
            self._arteryViews.hide()


def _backgroundsOnScreen() -> list[Node]:
    return [shown for view in views.viewsOnScreen() if (shown := views.shownIn(view))]


def _belongsTo(volume: Node, workspace: Workspace) -> bool:
    """A refused reference or scan after contrast is probably another patient."""
    if volume is Contrast(workspace).post:
        return not Contrast(workspace).refusal
    return scanOf(volume) is workspace.scan or (volume is workspace.reference and not workspace.refusal)


display = Display()  # one for the application, as there is one set of views
