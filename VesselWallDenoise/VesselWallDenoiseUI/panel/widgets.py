"""Widgets as this panel wants them."""

import html
from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer

Widget = Any
_LAYOUT_REQUEST = 76  # QEvent.LayoutRequest


def button(text: str, tip: str, onClick: Callable[[], None], *, checkable: bool = False) -> Widget:
    made = qt.QPushButton(text)
    made.toolTip = tip
    made.checkable = checkable
    made.clicked.connect(lambda *_: onClick())
    return made


def checkBox(text: str, tip: str, onClick: Callable[[bool], None]) -> Widget:
    made = qt.QCheckBox(text)
    made.toolTip = tip
    made.clicked.connect(lambda *_: onClick(made.checked))
    return made


def boldFont(widget: Widget) -> Any:
    font = qt.QFont(widget.font)
    font.setBold(True)
    return font


def label(text: str = "") -> Widget:
    """Plain text, whatever a node's name holds."""
    made = qt.QLabel()
    made.textFormat = qt.Qt.PlainText
    made.wordWrap = True
    made.textInteractionFlags = qt.Qt.TextSelectableByMouse
    made.text = text
    if not text:  # showing it now, without a parent, would open a window
        made.visible = False
    return made


def say(target: Widget, text: str) -> None:
    """An empty label takes no room."""
    target.text = text
    target.visible = bool(text)


def plainTip(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def row(*widgets: Widget, stretched: int | None = None) -> Widget:
    """Words among the widgets become their captions. The widgets share the room, or one takes it all."""
    made = qt.QWidget()
    layout = qt.QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    for index, widget in enumerate(widgets):
        if isinstance(widget, str):
            layout.addWidget(qt.QLabel(widget), 0)
        else:
            layout.addWidget(widget, int(stretched in (None, index)))
    return made


def column(*widgets: Widget) -> Widget:
    made = qt.QWidget()
    stack(made, widgets).setContentsMargins(0, 0, 0, 0)
    return made


def fold(title: str, *widgets: Widget, collapsed: bool = True) -> Widget:
    """The widgets get a parent of their own, since CTK manages the visibility of its direct children."""
    made = ctk.ctkCollapsibleButton()
    made.text = title
    made.collapsedHeight = 0  # a small screen has no room for a blank strip below each folded bar
    stack(made, [column(*widgets)]).setContentsMargins(6, 6, 0, 6)
    made.collapsed = collapsed
    return made


def form(*rows: tuple[str, Widget]) -> Widget:
    made = qt.QWidget()
    layout = qt.QFormLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    for caption, widget in rows:
        layout.addRow(caption, widget)
    return made


def stack(parent: Widget, widgets: Any) -> Any:
    layout = qt.QVBoxLayout(parent)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def comboBox(tip: str) -> Widget:
    made = qt.QComboBox()
    made.toolTip = tip
    made.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon  # long names must not widen it
    return made


def arteryNameBox(tip: str) -> Widget:
    made = qt.QComboBox()
    made.editable = True
    made.addItems(["MCA", "BA", "ICA"])
    made.toolTip = tip
    return made


def offer(box: Widget, texts: list[str], current: int) -> None:
    """Set a combo box's items without telling its listeners."""
    blocked = box.blockSignals(True)
    if texts != [box.itemText(index) for index in range(box.count)]:
        box.clear()
        box.addItems(texts)
    box.currentIndex = current
    box.blockSignals(blocked)


def setQuietly(widget: Widget, name: str, value: Any) -> None:
    if getattr(widget, name) != value:
        blocked = widget.blockSignals(True)
        setattr(widget, name, value)
        widget.blockSignals(blocked)


def nodeSelector(nodeClass: str, tip: str, onChoice: Callable[[Any], None], *, none: str) -> Widget:
    """Reports the user's choices only. When its node is deleted, it falls on a neighbour by itself."""

    def activated(*_: Any) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            onChoice(made.currentNode())

    made = slicer.qMRMLNodeComboBox()
    made.nodeTypes = [nodeClass]
    made.showChildNodeTypes = False  # label maps and vector volumes are scalar volumes too
    made.addEnabled = False
    made.removeEnabled = False
    made.noneEnabled = True
    made.noneDisplay = none
    made.toolTip = tip
    made.setMRMLScene(slicer.mrmlScene)
    made.nodeActivated.connect(activated)
    return made


def select(selector: Widget, node: Any) -> None:
    if selector.currentNode() is not node:
        blocked = selector.blockSignals(True)
        selector.setCurrentNodeID(node.GetID() if node else "")
        selector.blockSignals(blocked)


def shortcut(key: str, target: Widget) -> Any:
    """The key clicks the button wherever the focus is, for as long as the button can be seen."""
    made = qt.QShortcut(target)
    made.key = qt.QKeySequence(key)
    made.context = qt.Qt.ApplicationShortcut
    made.autoRepeat = False
    made.activated.connect(lambda: target.click())
    return made


def reveal(*widgets: Widget) -> None:
    """Scroll Slicer's module panel just far enough to show the widgets, or else the first ones."""
    slicer.app.sendPostedEvents(None, _LAYOUT_REQUEST)
    area = widgets[0].parentWidget()
    while area and not area.inherits("QScrollArea"):
        area = area.parentWidget()
    for widget in reversed(widgets) if area else ():
        area.ensureWidgetVisible(widget, 0, 4)


def timer(onTimeout: Callable[[], None]) -> Any:
    """Fires once for each start. Keep a reference to it, or PythonQt deletes it."""
    made = qt.QTimer()
    made.setSingleShot(True)
    made.timeout.connect(lambda: onTimeout())
    return made
