"""The module's own layouts: a row for each volume that is compared, and a column for each plane.

They have slice views of their own, so Slicer's Red, Yellow and Green stay as the user left them. This file
runs at every start of Slicer, so that a saved scene finds its layout: it imports nothing of ours.
"""

import itertools

import slicer

PLANES = ("Axial", "Sagittal", "Coronal")
THREE_PLANES = "Three planes"
CHOICES = (*PLANES, THREE_PLANES)
MOST_ROWS = 3
VIEW_GROUP = 7720  # moving the mouse with Shift held down jumps only the views of one group

_FIRST_LAYOUT = 77200  # saved scenes hold these numbers
_NUMBERS = dict(zip(itertools.product(range(1, MOST_ROWS + 1), CHOICES), itertools.count(_FIRST_LAYOUT)))
_COLOURS = {"Axial": "#F34A33", "Sagittal": "#EDD54C", "Coronal": "#6EB04B"}  # those of Slicer's own views


def layoutNumber(rows: int, choice: str) -> int:
    return _NUMBERS[rows, choice]


def isOurs(layout: int) -> bool:
    return layout in _NUMBERS.values()


def planesOf(choice: str) -> tuple[str, ...]:
    return PLANES if choice == THREE_PLANES else (choice,)


def viewName(row: int, plane: str) -> str:
    return f"Wall{plane}{row + 1}"  # short, since the Data Probe shows it


def register() -> None:
    """Tell Slicer of the layouts. Their views are made only when one is first shown."""
    if node := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        for (rows, choice), number in _NUMBERS.items():
            if not node.IsLayoutDescription(number):
                node.AddLayoutDescription(number, _description(rows, planesOf(choice)))


def _description(rows: int, planes: tuple[str, ...]) -> str:
    def layout(direction: str, items: list[str]) -> str:
        return f'<layout type="{direction}">{"".join(f"<item>{item}</item>" for item in items)}</layout>'

    # Columns, and not rows, so that the views of one plane have one width.
    return layout("horizontal", [layout("vertical", [_view(row, p) for row in range(rows)]) for p in planes])


def _view(row: int, plane: str) -> str:
    properties = {"orientation": plane, "viewcolor": _COLOURS[plane], "viewgroup": VIEW_GROUP}
    listed = "".join(f'<property name="{k}" action="default">{v}</property>' for k, v in properties.items())
    return f'<view class="vtkMRMLSliceNode" singletontag="{viewName(row, plane)}">{listed}</view>'
