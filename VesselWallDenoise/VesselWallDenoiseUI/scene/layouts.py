"""The module's own layouts: a row for each volume that is compared, and a column for each plane.

They have slice views of their own, so Slicer's Red, Yellow and Green stay as the user left them. This file
runs at every start of Slicer, so that a saved scene finds its layout: it imports nothing of ours.
"""

import itertools
from typing import Any

import slicer

PLANES = ("Axial", "Sagittal", "Coronal")
THREE_PLANES = "Three planes"
CHOICES = (*PLANES, THREE_PLANES)
ARTERY = "Along an artery"
ACROSS, ALONG = "Across", "Along"
COLUMNS = (*PLANES, ACROSS, ALONG)
MOST_ROWS = 3

_VIEW_GROUP = 7720
_FIRST_LAYOUT = 77200  # saved scenes hold these numbers
_ROWS = range(1, MOST_ROWS + 1)
_LAYOUTS = [*itertools.product(_ROWS, CHOICES), *itertools.product(_ROWS, [ARTERY])]
_NUMBERS = dict(zip(_LAYOUTS, itertools.count(_FIRST_LAYOUT)))
_COLOURS = {"Axial": "#F34A33", "Sagittal": "#EDD54C", "Coronal": "#6EB04B"}  # those of Slicer's own views


def layoutNumber(rows: int, choice: str) -> int:
    return _NUMBERS[rows, choice]


def isOurs(layout: int) -> bool:
    return layout in _NUMBERS.values()


def showsArtery(layoutNode: Any) -> bool:
    return layoutNode is not None and layoutNode.GetViewArrangement() in (_NUMBERS[n, ARTERY] for n in _ROWS)


def planesOf(choice: str) -> tuple[str, ...]:
    return {THREE_PLANES: PLANES, ARTERY: (ACROSS, ALONG)}.get(choice, (choice,))


def viewGroup(column: str) -> int:
    """Moving the mouse with Shift held down jumps only the views of one group."""
    return _VIEW_GROUP + {ACROSS: 1, ALONG: 2}.get(column, 0)


def isOfAnArtery(name: str) -> bool:
    return name in (viewName(row, column) for row in range(MOST_ROWS) for column in (ACROSS, ALONG))


def viewName(row: int, plane: str) -> str:
    return f"Wall{plane}{row + 1}"  # short, since the Data Probe shows it


def register() -> None:
    """Tell Slicer of the layouts. Their views are made only when one is first shown."""
    if node := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        for (rows, choice), number in _NUMBERS.items():
            if not node.IsLayoutDescription(number):
                node.AddLayoutDescription(number, _description(rows, planesOf(choice)))


def _description(rows: int, planes: tuple[str, ...]) -> str:
    """Columns, and not rows, so that the views of one plane have one width."""
    columns = ""
    for plane in planes:
        items = "".join(f"<item>{_view(row, plane)}</item>" for row in range(rows))
        width = 2000 if plane == ALONG else 1000
        columns += f'<item splitSize="{width}"><layout type="vertical">{items}</layout></item>'
    return f'<layout type="horizontal" split="{str(ALONG in planes).lower()}">{columns}</layout>'


def _view(row: int, plane: str) -> str:
    properties = {
        "orientation": plane if plane in PLANES else PLANES[0],
        "viewcolor": _COLOURS.get(plane, "#7FD4D4"),
        "viewgroup": viewGroup(plane),
    }
    listed = "".join(f'<property name="{k}" action="default">{v}</property>' for k, v in properties.items())
    return f'<view class="vtkMRMLSliceNode" singletontag="{viewName(row, plane)}">{listed}</view>'
