"""Slicer's plot view, inside the panel."""

from collections.abc import Mapping

import slicer

from ..scene.Chart import Chart, Lines


class Plot:
    def __init__(self, xTitle: str, yTitle: str) -> None:
        self._chart = Chart(xTitle, yTitle)
        self.widget = slicer.qMRMLPlotView()
        self.widget.setFixedHeight(210)
        self.widget.setMRMLScene(self._chart.scene)
        self.widget.setMRMLPlotViewNode(self._chart.viewNode)
        self.widget.chart().GetLegend().SetInline(False)  # inside the axes it would hide the wall's peak
        self.widget.visible = False

    def draw(self, lines: Lines, names: list[str], shortNames: Mapping[str, str]) -> None:
        """Each volume's line takes its colour from the volume's place in `names`."""
        self.widget.visible = bool(lines)
        if lines:
            shortened = {shortNames.get(name, name): line for name, line in lines.items()}
            self._chart.draw(shortened, [shortNames.get(name, name) for name in names])

    def close(self) -> None:
        """The view holds bare pointers, which must go before their nodes do."""
        self.widget.setMRMLPlotViewNode(None)
        self.widget.setMRMLScene(None)
