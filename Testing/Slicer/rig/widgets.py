"""Stand-ins for the CTK and MRML widgets, with the properties and slots that their headers declare."""

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import Property, Qt, Signal
from vtk.util.numpy_support import vtk_to_numpy


def _stored(kind, name, default):
    return Property(kind, lambda w: w.__dict__.get(name, default), lambda w, v: w.__dict__.update({name: v}))


def _fill(parent, *children):
    layout = QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)


class qSlicerAbstractModuleWidget(QtWidgets.QWidget):
    isEntered = _stored(bool, "_entered", False)


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    contentsCollapsed = Signal(bool)
    collapsedHeight = _stored(int, "_collapsed_height", 14)
    HEADER = 24

    def __init__(self):
        super().__init__()
        self._collapsed = False
        self.setContentsMargins(0, self.HEADER, 0, 0)
        self.setSizePolicy(QtWidgets.QSizePolicy.Preferred, QtWidgets.QSizePolicy.Maximum)
        self.clicked.connect(lambda: self._collapse(not self._collapsed))

    def _collapse(self, collapsed):
        self._collapsed = collapsed
        for child in self.findChildren(QtWidgets.QWidget, options=Qt.FindDirectChildrenOnly):
            child.setVisible(not collapsed)
        self.setMaximumHeight(self.HEADER if collapsed else 16777215)
        self.contentsCollapsed.emit(collapsed)

    collapsed = Property(bool, lambda self: self._collapsed, _collapse)

    def hitButton(self, position):
        return position.y() < self.HEADER

    def paintEvent(self, _event):
        painter = QtGui.QPainter(self)
        header = QtCore.QRect(0, 0, self.width(), self.HEADER)
        painter.fillRect(header, self.palette().mid().color().lighter(118))
        label = ("▸ " if self._collapsed else "▾ ") + self.text()
        painter.drawText(header.adjusted(6, 0, 0, 0), Qt.AlignVCenter, label)


class ctkSliderWidget(QtWidgets.QWidget):
    valueChanged = Signal(float)

    def __init__(self):
        super().__init__()
        self.slider, self.box = QtWidgets.QSlider(Qt.Horizontal), QtWidgets.QDoubleSpinBox()
        _fill(self, self.slider, self.box)
        self.slider.valueChanged.connect(self.box.setValue)
        self.box.valueChanged.connect(self._follow)

    def _follow(self, value):
        with QtCore.QSignalBlocker(self.slider):
            self.slider.setMaximum(round(self.box.maximum()))
            self.slider.setValue(round(value))
        self.valueChanged.emit(value)

    def _of_box(kind, name):
        return Property(kind, lambda w: w.box.property(name), lambda w, v: w.box.setProperty(name, v))

    value, maximum = _of_box(float, "value"), _of_box(float, "maximum")
    singleStep = _of_box(float, "singleStep")
    decimals, suffix = _of_box(int, "decimals"), _of_box(str, "suffix")


class qMRMLNodeComboBox(QtWidgets.QWidget):
    nodeActivated = Signal(object)
    nodeTypes = _stored("QStringList", "_types", [])
    showChildNodeTypes = _stored(bool, "_children", True)
    noneEnabled = _stored(bool, "_none", False)
    noneDisplay = _stored(str, "_none_text", "None")
    addEnabled = _stored(bool, "_add", True)
    removeEnabled = _stored(bool, "_remove", True)

    def __init__(self):
        super().__init__()
        self.box, self._scene, self._tags = QtWidgets.QComboBox(), None, []
        self.box.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        _fill(self, self.box)
        self.setEnabled(False)
        self.box.activated.connect(lambda: self.nodeActivated.emit(self.currentNode()))

    def setMRMLScene(self, scene):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent) if scene else ()
        self._scene, self._tags = scene, [scene.AddObserver(event, self._list) for event in events]
        self.setEnabled(scene is not None)
        self._list()

    def _offers(self, node):
        matches = node.IsA if self.showChildNodeTypes else node.GetClassName().__eq__
        return not node.GetHideFromEditors() and any(matches(kind) for kind in self.nodeTypes)

    def _list(self, *_):
        """As in Slicer, a box that has lost its node falls on a neighbour by itself."""
        place, identifier = self.box.currentIndex(), self.box.currentData()
        self.box.clear()
        if self.noneEnabled:
            self.box.addItem(self.noneDisplay, "")
        for node in filter(self._offers, self._scene.GetNodes() if self._scene else ()):
            self.box.addItem(node.GetName(), node.GetID())
        found = self.box.findData(identifier)
        self.box.setCurrentIndex(found if found >= 0 else min(max(place, 0), self.box.count() - 1))

    def currentNode(self):
        return self._scene.GetNodeByID(self.box.currentData() or "")

    def setCurrentNodeID(self, identifier):
        if not isinstance(identifier, str):
            raise TypeError("setCurrentNodeID takes a string")
        self._list()
        index = self.box.findData(identifier)
        self.box.setCurrentIndex(max(index, 0) if self.noneEnabled else index)
        self.nodeActivated.emit(self.currentNode())  # Slicer fakes a key press, which may do this


class qMRMLPlotView(QtWidgets.QWidget):
    """Draws nothing, but tells which lines Slicer would draw from the real MRML nodes."""

    def __init__(self):
        super().__init__()
        self._scene = self._view_node = None
        self._chart, self._view = vtk.vtkChartXY(), vtk.vtkContextView()
        self._view.GetScene().AddItem(self._chart)
        self._view.SetInteractor(vtk.vtkGenericRenderWindowInteractor())

    def setMRMLScene(self, scene):
        self._scene = scene

    def setMRMLPlotViewNode(self, node):
        self._view_node = node

    def chart(self):
        return self._chart

    def click_at(self, x):
        """Lay the x axis out as drawing would, and press the mouse above this value."""
        axis, mouse = self._chart.GetAxis(vtk.vtkAxis.BOTTOM), self._view.GetInteractor()
        axis.SetPoint1(50, 40)
        axis.SetPoint2(450, 40)
        axis.SetRange(0, 40)
        mouse.SetInteractorStyle(None)
        mouse.SetEventPosition(round(50 + 10 * x), 100)
        mouse.InvokeEvent("LeftButtonPressEvent")

    def chart_node(self):
        return self._view_node and self._scene.GetNodeByID(self._view_node.GetPlotChartNodeID())

    def lines(self):
        """Each series' name, with its x values, y values and colour. One without a name has its number."""
        chart, lines = self.chart_node(), {}
        for index in range(chart.GetNumberOfPlotSeriesNodes() if chart else 0):
            series = chart.GetNthPlotSeriesNode(index)
            assert series.GetPlotType() == slicer.vtkMRMLPlotSeriesNode.PlotTypeScatter
            table: vtk.vtkTable = series.GetTableNode().GetTable()
            columns = (table.GetColumnByName(n) for n in (series.GetXColumnName(), series.GetYColumnName()))
            lines[series.GetName() or index] = (*map(vtk_to_numpy, columns), series.GetColor())
        return lines
