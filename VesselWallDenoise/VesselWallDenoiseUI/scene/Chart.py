"""A line chart as MRML nodes, in a scene of its own so that drawing it leaves the user's scene alone."""

from collections.abc import Mapping

import numpy as np
import slicer
from vtk.util.numpy_support import numpy_to_vtk

from .volumes import Node

# Okabe and Ito's colours, which colour-blind readers can tell apart. The first, grey, is the scan's.
COLOURS = [(0.45, 0.45, 0.45), (0, 0.45, 0.7), (0.84, 0.37, 0), (0, 0.62, 0.45), (0.8, 0.47, 0.65)]
FONT_SIZE = 12

Lines = Mapping[str, tuple[np.ndarray, np.ndarray]]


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

    def draw(self, lines: Lines, colourOrder: list[str]) -> None:
        """A line takes its colour from the place of its name in `colourOrder`."""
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

    def _addSeries(self) -> Node:
        table = self.scene.AddNode(slicer.vtkMRMLTableNode())
        series = self.scene.AddNode(slicer.vtkMRMLPlotSeriesNode())
        series.SetPlotType(slicer.vtkMRMLPlotSeriesNode.PlotTypeScatter)
        series.SetMarkerStyle(slicer.vtkMRMLPlotSeriesNode.MarkerStyleNone)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        return series
