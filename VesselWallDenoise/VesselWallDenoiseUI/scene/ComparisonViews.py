"""The views of the module's layouts: what each row shows, and the rows scrolling and zooming as one."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from . import layouts, views
from .views import View
from .volumes import Node

_QUEUED_SIGNAL = 43  # QEvent.MetaCall

Rows = dict[str, Node]
"""From top to bottom, each row's caption and its volume."""


def isOnScreen() -> bool:
    node = views.layoutNode()
    return node is not None and layouts.isOurs(node.GetViewArrangement())


def ownViews() -> dict[tuple[int, str], View]:
    """Those that have been made so far, by row and plane."""
    find = slicer.app.applicationLogic().GetSliceLogicByLayoutName
    places = ((row, plane) for row in range(layouts.MOST_ROWS) for plane in layouts.COLUMNS)
    return {place: view for place in places if (view := find(layouts.viewName(*place)))}


def slicersViews() -> list[View]:
    """Red, Yellow, Green and any other that is not ours."""
    own = list(ownViews().values())
    return [view for view in views.allViews() if view not in own]


class ComparisonViews:
    """Slicer's link button would also share the volume and the orientation, so the views are linked here."""

    def __init__(self) -> None:
        self._observers = slicer.util.VTKObservationMixin()
        self._linked: list[Node] = []
        self._isCopying = False
        self.onChanged: Callable[[], None] = lambda: None
        """Should call `show` again soon. A zoom that is set inside the view's own event is not drawn."""
        self._sizes: dict[Node, tuple[int, ...]] = {}
        self._scanIn: dict[Node, Node] = {}
        self._fitted: dict[Node, tuple[Node, float]] = {}

    def show(
        self, rows: Rows, choice: str, straightened: dict[Node, Node], *, endMaximised: bool = True
    ) -> None:
        """Switch to the layout with these rows, in the planes of `choice`.

        `straightened` gives, for a row's volume, the one to show along the artery.
        """
        if views.layoutNode() is None:
            return
        layouts.register()
        scan = next(iter(rows.values()))
        before = {place: views.shownIn(view) for place, view in ownViews().items()}
        sources = [] if isOnScreen() else [v for v in views.viewsOnScreen() if views.shownIn(v) is scan]
        layout = layouts.layoutNumber(len(rows), choice)
        if endMaximised or views.layoutNode().GetViewArrangement() != layout:
            views.setLayout(layout)
        own = ownViews()
        if len(own) > len(before):
            # A new view's slider has queued a move to offset 0, which must not come after ours.
            slicer.app.sendPostedEvents(None, _QUEUED_SIGNAL)
        for (row, column), view in own.items():
            caption, volume = [*rows.items(), ("", None), ("", None)][row]
            self._fill(view, column, caption, straightened.get(volume) if column == layouts.ALONG else volume)
            _showOffset(view, slider=column in layouts.PLANES, box=choice != layouts.THREE_PLANES)
            if row and column not in layouts.PLANES:
                self._alignColumnWith(own[0, column].GetSliceNode())
        for plane in layouts.PLANES:
            if top := own.get((0, plane)):
                if before.get((0, plane)) is not scan:
                    top.GetSliceNode().SetOrientation(plane)
                    views.fit(top, scan)
                self._noteIfWhole(top.GetSliceNode(), scan)
                self._keepWhole(top.GetSliceNode())
                self._takeSliceFrom(sources, top)
                self._alignColumnWith(top.GetSliceNode())
        self._link([view.GetSliceNode() for view in own.values()])

    def close(self) -> None:
        self._link([])
        self._sizes.clear()
        self._scanIn.clear()
        self._fitted.clear()

    def _fill(self, view: View, column: str, caption: str, volume: Node) -> None:
        view.GetSliceNode().SetLayoutLabel(caption)
        view.GetSliceNode().SetViewGroup(layouts.viewGroup(column))  # closing the scene resets it
        view.GetSliceCompositeNode().SetInteractionFlagsModifier(0)  # a view's menu changes only that view
        views.setBackground(view, volume)

    def _noteIfWhole(self, node: Node, scan: Node) -> None:
        """A scan that is new to the view is kept whole, unless a saved scene has it zoomed in."""
        if self._scanIn.get(node) is not scan:
            self._scanIn[node] = scan
            if (height := node.GetFieldOfView()[1]) > 0.98 * views.heightToShowWhole(node, scan):
                self._fitted[node] = scan, height

    def _takeSliceFrom(self, sources: list[View], view: View) -> None:
        """The reader keeps the slice that she had reached in Slicer's own views."""
        node = view.GetSliceNode()
        for source in (each.GetSliceNode() for each in sources):
            if _facesTheSameWay(source, node):
                node.JumpSliceByOffsetting(*slicer.util.arrayFromVTKMatrix(source.GetSliceToRAS())[:3, 3])

    def _link(self, sliceNodes: list[Node]) -> None:
        if sliceNodes != self._linked:
            self._observers.removeObservers()
            self._linked = sliceNodes
            for node in sliceNodes:
                self._observers.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._onMoved)

    def _onMoved(self, moved: Node, *_: Any) -> None:
        if not (self._isCopying or slicer.mrmlScene.IsBatchProcessing()):
            self._alignColumnWith(moved)
            if layouts.isOfAnArtery(moved.GetLayoutName()):
                self.onChanged()
            elif moved in self._fitted and self._sizes.get(moved) != moved.GetDimensions():
                self._sizes[moved] = moved.GetDimensions()
                self.onChanged()

    def _keepWhole(self, node: Node) -> None:
        """Views get their sizes only after a change of layout. Until the reader zooms, the scan fits."""
        scan, height = self._fitted.pop(node, (None, None))
        if scan and scan.GetScene() and height == node.GetFieldOfView()[1]:
            height = views.heightToShowWhole(node, scan)
            self._fitted[node] = scan, height
            views.setHeight(node, height)

    def _alignColumnWith(self, moved: Node) -> None:
        nodes = {place: view.GetSliceNode() for place, view in ownViews().items()}
        column = next((plane for (_row, plane), node in nodes.items() if node is moved), None)
        self._isCopying = True
        try:
            for (_row, plane), node in nodes.items():
                if plane == column and node is not moved:
                    views.copyPosition(moved, node)
        finally:
            self._isCopying = False


def _showOffset(view: View, *, slider: bool, box: bool) -> None:
    """With these boxes, three views in a row would make Slicer's window wider than a small screen.

    An artery's views have no slider, since their planes are not parallel.
    """
    if manager := slicer.app.layoutManager():
        controller = manager.sliceWidget(view.GetSliceNode().GetLayoutName()).sliceController()
        if (offset := controller.sliceOffsetSlider()).spinBoxVisible != box:
            offset.spinBoxVisible = box
        if not slider:
            offset.visible = False


def _facesTheSameWay(first: Node, second: Node) -> bool:
    one, other = (slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())[:3, 2] for node in (first, second))
    return abs(one @ other) > 0.999
