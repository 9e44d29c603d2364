"""A line chart as MRML nodes, in a scene of its own so that drawing it leaves the user's scene alone."""

from dataclasses import dataclass

import numpy as np
import slicer
from numpy.typing import ArrayLike
from vtk.util.numpy_support import numpy_to_vtk

from .volumes import Node

# Okabe and Ito's colours, which colour-blind readers can tell apart. The first, grey, is the scan's.
COLOURS = [(0.45, 0.45, 0.45), (0, 0.45, 0.7), (0.84, 0.37, 0), (0, 0.62, 0.45), (0.8, 0.47, 0.65)]
FONT_SIZE = 12


@dataclass(frozen=True)
class Line:
    name: str
    """A line without one is not in the legend."""
    x: ArrayLike
    y: ArrayLike
    colour: tuple[float, ...]
    isDashed: bool = False


class Chart:
    def __init__(self, xTitle: str, yTitle: str) -> None:
        self.scene = slicer.vtkMRMLScene()
        self._series: list[Node] = []
        chart = self._chart = self.scene.AddNode(slicer.vtkMRMLPlotChartNode())
        chart.SetTitleVisibility(False)
        chart.SetXAxisTitle(xTitle)
        chart.SetYAxisTitle(yTitle)
        chart.SetAxisTitleFontSize(FONT_SIZE)
        chart.SetLegendFontSize(FONT_SIZE)
        self.viewNode = self.scene.AddNode(slicer.vtkMRMLPlotViewNode())
        self.viewNode.SetPlotChartNodeID(chart.GetID())

    def draw(self, lines: list[Line], titles: tuple[str, str] | None = None) -> None:
        while len(self._series) < len(lines):
            self._series.append(self._addSeries())
        with slicer.util.NodeModify(self._chart):
            if titles:
                self._chart.SetXAxisTitle(titles[0])
                self._chart.SetYAxisTitle(titles[1])
            self._chart.RemoveAllPlotSeriesNodeIDs()
            for index, line in enumerate(lines):
                self.redraw(index, line)
                self._chart.AddAndObservePlotSeriesNodeID(self._series[index].GetID())

    def redraw(self, index: int, line: Line) -> None:
        series = self._series[index]
        with slicer.util.NodeModify(series):
            table = series.GetTableNode().GetTable()
            table.Initialize()
            for title, values in (("x", line.x), ("y", line.y)):
                column = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
                column.SetName(title)
                table.AddColumn(column)
            table.Modified()
            series.SetName(line.name)
            series.SetColor(*line.colour)
            series.SetLineStyle(series.LineStyleDash if line.isDashed else series.LineStyleSolid)

    def _addSeries(self) -> Node:
        table = self.scene.AddNode(slicer.vtkMRMLTableNode())
        series = self.scene.AddNode(slicer.vtkMRMLPlotSeriesNode())
        series.SetPlotType(slicer.vtkMRMLPlotSeriesNode.PlotTypeScatter)
        series.SetMarkerStyle(slicer.vtkMRMLPlotSeriesNode.MarkerStyleNone)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        return series
