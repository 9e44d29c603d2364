"""Slicer's plot view, inside the panel."""

import slicer

from ..scene.Chart import Chart, Lines
from ..scene.volumes import isInScene


class Plot:
    def __init__(self, xTitle: str, yTitle: str) -> None:
        self._chart = Chart(xTitle, yTitle)
        self.widget = slicer.qMRMLPlotView()
        self.widget.setFixedHeight(210)
        self.widget.setMRMLScene(slicer.mrmlScene)
        self.widget.visible = False

    def draw(self, lines: Lines, colourOrder: list[str]) -> None:
        self.widget.visible = bool(lines)
        if not isInScene(self._chart.viewNode):  # the view's bare pointers must go before their nodes do
            self.widget.setMRMLPlotViewNode(None)
        if lines:
            self._chart.draw(lines, colourOrder)
            self.widget.setMRMLPlotViewNode(self._chart.viewNode)

    def close(self) -> None:
        self.widget.setMRMLPlotViewNode(None)
        self._chart.remove()
