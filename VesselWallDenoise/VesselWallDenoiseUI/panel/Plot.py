"""Slicer's plot view, inside the panel."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import slicer
import vtk

from ..scene.Chart import COLOURS, Chart, Line

Curves = Mapping[str, tuple[np.ndarray, np.ndarray]]
"""The x and the y values for each volume."""


class Plot:
    def __init__(self, xTitle: str, yTitle: str, *, height: int = 210) -> None:
        self._chart = Chart(xTitle, yTitle)
        self._observers = slicer.util.VTKObservationMixin()
        self._onClick: Callable[[float], None] | None = None
        self._lines: list[Line] = []
        self.widget = slicer.qMRMLPlotView()
        self.widget.setFixedHeight(height)
        self.widget.setMRMLScene(self._chart.scene)
        self.widget.setMRMLPlotViewNode(self._chart.viewNode)
        self.widget.chart().GetLegend().SetInline(False)  # inside the axes it would hide the wall's peak
        self.widget.visible = False

    def draw(
        self,
        solid: Curves,
        names: list[str],
        shortNames: Mapping[str, str],
        *,
        dashed: Curves | None = None,
        titles: tuple[str, str] | None = None,
    ) -> None:
        """Each volume's lines take their colour from the volume's place in `names`."""
        self.widget.visible = bool(solid)
        colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(names)}
        self._lines = [Line(shortNames.get(name, name), *xy, colours[name]) for name, xy in solid.items()]
        self._lines += [Line("", *xy, colours[name], isDashed=True) for name, xy in (dashed or {}).items()]
        if solid:
            self._chart.draw(self._lines + ([self._markAt(0)] if self._onClick else []), titles)

    def whenClicked(self, callback: Callable[[float], None]) -> None:
        """Call back with the x of a click. The plot then gets an upright line, which `mark` moves."""
        self._onClick, chart = callback, self.widget.chart()
        chart.SetInteractive(False)  # or the click would also pan it
        mouse = chart.GetScene().GetRenderer().GetRenderWindow().GetInteractor()
        self._observers.addObserver(mouse, vtk.vtkCommand.LeftButtonPressEvent, self._clicked, priority=1.0)

    def mark(self, x: float) -> None:
        self._chart.redraw(len(self._lines), self._markAt(x))

    def close(self) -> None:
        """The view holds bare pointers, which must go before their nodes do."""
        self._observers.removeObservers()
        self.widget.setMRMLPlotViewNode(None)
        self.widget.setMRMLScene(None)

    def _markAt(self, x: float) -> Line:
        """It also runs along zero from end to end, so that the axis covers places that have no value."""
        xs = np.hstack([x, *(line.x for line in self._lines)])
        ys = np.nan_to_num(np.hstack([0, *(line.y for line in self._lines)]))
        return Line("", (xs.min(), xs.max(), x, x, x), (0, 0, 0, ys.min(), ys.max() or 1), (0, 0, 0))

    def _clicked(self, mouse: Any, *_: Any) -> None:
        axis = self.widget.chart().GetAxis(vtk.vtkAxis.BOTTOM)
        pixels, values = (axis.GetPoint1()[0], axis.GetPoint2()[0]), (axis.GetMinimum(), axis.GetMaximum())
        if self._onClick and pixels[0] <= (pixel := mouse.GetEventPosition()[0]) <= pixels[1]:
            self._onClick(float(np.interp(pixel, pixels, values)))
