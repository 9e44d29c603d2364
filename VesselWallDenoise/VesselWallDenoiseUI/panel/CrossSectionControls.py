"""Going along an artery by its plot or a slider, and one cross-section's figures and corrections."""

from collections.abc import Callable, Mapping
from functools import partial

import ctk
import numpy as np
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Table
from VesselWallDenoiseLib.measure.artery import ArteryResult, section_table
from VesselWallDenoiseLib.measure.artery.edits import Side, section_at
from VesselWallDenoiseLib.measure.wall.polar import SECTION_MM

from ..scene.Artery import Artery
from ..scene.volumes import Node
from . import arteryRows, widgets
from .ComparisonTable import ComparisonTable
from .Plot import Plot
from .Section import Section

_ALONG = _("mm along the artery")
# For each choice: the titles of the axes, and the keys of the solid and the dashed lines.
PLOTS = {
    _("Diameter and thickness"): (
        (_("mm along it. Solid: lumen. Dashed: wall"), _("mm")),
        "lumen_diameter_mm",
        "max_thickness_mm",
    ),
    _("Areas"): (
        (_("mm along it. Solid: lumen. Dashed: outer"), _("mm²")),
        "lumen_area_mm2",
        "outer_area_mm2",
    ),
    _("Wall index"): ((_ALONG, _("Wall index")), "normalised_wall_index", None),
    _("Enhancement"): ((_ALONG, _("Enhancement")), "enhancement_ratio", None),
}


class CrossSectionControls:
    def __init__(self, section: Section) -> None:
        self._section, self._logic = section, section.logic
        self._artery: Node = None
        self._plotted: tuple = ()
        self._sections = Table([], [])
        self.plotBox = widgets.comboBox(_("What is plotted. Click in the plot to go to that cross-section."))
        self.plotBox.addItems(list(PLOTS))
        self.plotBox.activated.connect(lambda *_: section.status.action(lambda: None)())
        self.plot = Plot(_ALONG, "", height=160)
        self.plot.whenClicked(section.status.action(self._goTo))
        self.slider = ctk.ctkSliderWidget()
        self.slider.decimals = 1
        self.slider.singleStep = SECTION_MM
        self.slider.suffix = " mm"
        self.slider.toolTip = _("The cross-section that is shown. The mouse wheel in its view steps too.")
        self.slider.valueChanged.connect(section.status.action(self._goTo))
        tip = _("Then drag the contour's points in the cross-section. It counts in every volume.")
        self.correctButtons = {
            "inner": section.button(_("Correct inner"), tip, partial(self._correct, "inner")),
            "outer": section.button(_("Correct outer"), tip, partial(self._correct, "outer")),
        }
        self.resetButton = section.button(
            _("Undo corrections"), _("Go back to the contours that were found here."), self._reset
        )
        self.leaveOutBox = self._checkBox(
            _("Leave it out"), _("It then counts in no figure."), self._leaveOut
        )
        self.referenceBox = self._checkBox(
            _("Use as the healthy reference"),
            _("Stenosis and remodelling compare with it. Untick it to let the reference be found."),
            self._setReference,
        )
        self.table = ComparisonTable()
        self.notes = widgets.label()
        self.widget = widgets.column(  # the plot goes above, with the whole artery's figures
            widgets.row(_("Section:"), self.slider),
            widgets.row(_("Plot:"), self.plotBox),
            widgets.row(*self.correctButtons.values(), self.resetButton),
            widgets.row(self.leaveOutBox, self.referenceBox),
            self.table.widget,
            self.notes,
        )

    def refresh(self, artery: Artery, result: ArteryResult, shortNames: Mapping[str, str]) -> None:
        self._artery, index, names = artery.curve, artery.sectionOf(result.line), list(result.scans)
        widgets.setQuietly(self.slider, "maximum", result.line.length_mm)
        widgets.setQuietly(self.slider, "value", index * SECTION_MM)
        if self._plotted != (plotted := (result, self.plotBox.currentText)):
            self._plotted, self._sections = plotted, section_table(result)
            self._drawPlot(result, shortNames)
        self.plot.mark(index * SECTION_MM)
        here = Table(self._sections.keys, self._sections.records[index :: len(result.line.points)])
        rows = arteryRows.rowsOf(here, arteryRows.OF_A_SECTION, inAny=self._sections)
        self.table.show(names, list(rows.values()), shortNames)
        widgets.say(self.notes, arteryRows.notesOf(here, shortNames))
        edits = artery.edits
        self.resetButton.enabled = bool(artery.correctionsIn(result.line, index))
        self.leaveOutBox.checked = any(section_at(result.line, point) == index for point in edits.left_out)
        self.referenceBox.checked = bool(
            edits.reference and section_at(result.line, edits.reference) == index
        )

    def close(self) -> None:
        self.plot.close()

    def _checkBox(self, text: str, tip: str, act: Callable[[bool], None]) -> widgets.Widget:
        return widgets.checkBox(text, tip, self._section.status.action(act))

    def _drawPlot(self, result: ArteryResult, shortNames: Mapping[str, str]) -> None:
        def lines(key: str | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
            values = {name: [getattr(row, key) for row in result.of(name)] for name in result.scans if key}
            return {name: (result.line.distance_mm, np.array(each, float)) for name, each in values.items()}

        titles, solid, dashed = PLOTS[self.plotBox.currentText]
        self.plot.draw(lines(solid), list(result.scans), shortNames, dashed=lines(dashed), titles=titles)

    def _goTo(self, distanceMm: float) -> None:
        self._logic.showArtery(self._artery, float(np.clip(distanceMm, 0, self.slider.maximum)))

    def _correct(self, side: Side) -> None:
        self._logic.correctContour(self._artery, self.slider.value, side)
        self._logic.showArtery(self._artery)

    def _reset(self) -> None:
        self._logic.resetContours(self._artery, self.slider.value)

    def _leaveOut(self, isChecked: bool) -> None:
        self._logic.leaveOut(self._artery, self.slider.value, isChecked)

    def _setReference(self, isChecked: bool) -> None:
        self._logic.setReferenceSection(self._artery, self.slider.value if isChecked else None)
