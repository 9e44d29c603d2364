"""A line chart as MRML nodes. They are drawn from other data, so they are not saved with the scene."""

from collections.abc import Mapping

import numpy as np
import slicer
from vtk.util.numpy_support import numpy_to_vtk

from .volumes import Node, isInScene

# Okabe and Ito's colours, which colour-blind readers can tell apart. The first, grey, is the scan's.
COLOURS = [(0.45, 0.45, 0.45), (0, 0.45, 0.7), (0.84, 0.37, 0), (0, 0.62, 0.45), (0.8, 0.47, 0.65)]
FONT_SIZE = 12

Lines = Mapping[str, tuple[np.ndarray, np.ndarray]]


def _addHidden(node: Node) -> Node:
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    return slicer.mrmlScene.AddNode(node)


class Chart:
    def __init__(self, xTitle: str, yTitle: str) -> None:
        self._titles = xTitle, yTitle
        self._chart: Node = None
        self._series: list[Node] = []
        self.viewNode: Node = None

    def draw(self, lines: Lines, colourOrder: list[str]) -> None:
        """A line takes its colour from the place of its name in `colourOrder`."""
        if not isInScene(self._chart):
            self._create()
        while len(self._series) < len(lines):
            self._series.append(self._addSeries())
        with slicer.util.NodeModify(self._chart):
            self._chart.RemoveAllPlotSeriesNodeIDs()
            for series, (name, columns) in zip(self._series, lines.items(), strict=False):
                table = series.GetTableNode().GetTable()
                table.Initialize()
                for title, values in zip("xy", columns, strict=True):
                    column = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
                    column.SetName(title)
                    table.AddColumn(column)
                table.Modified()
                series.SetName(name)
                series.SetColor(*COLOURS[colourOrder.index(name) % len(COLOURS)])
                self._chart.AddAndObservePlotSeriesNodeID(series.GetID())

    def remove(self) -> None:
        tables = [series.GetTableNode() for series in self._series]
        for node in filter(isInScene, [self.viewNode, self._chart, *self._series, *tables]):
            slicer.mrmlScene.RemoveNode(node)

    def _create(self) -> None:
        self._series = []
        chart = self._chart = _addHidden(slicer.vtkMRMLPlotChartNode())
        chart.SetTitleVisibility(False)
        chart.SetXAxisTitle(self._titles[0])
        chart.SetYAxisTitle(self._titles[1])
        chart.SetAxisTitleFontSize(FONT_SIZE)
        chart.SetLegendFontSize(FONT_SIZE)
        view = slicer.vtkMRMLPlotViewNode()
        view.SetAndObserveParentLayoutNodeID(chart.GetID())  # or Slicer would add it to its own views
        self.viewNode = _addHidden(view)
        view.SetPlotChartNodeID(chart.GetID())

    def _addSeries(self) -> Node:
        table = _addHidden(slicer.vtkMRMLTableNode())
        series = _addHidden(slicer.vtkMRMLPlotSeriesNode())
        series.SetPlotType(slicer.vtkMRMLPlotSeriesNode.PlotTypeScatter)
        series.SetMarkerStyle(slicer.vtkMRMLPlotSeriesNode.MarkerStyleNone)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        return series
