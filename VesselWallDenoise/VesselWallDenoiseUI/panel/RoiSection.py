"""Step 3: place ROIs, and read SNR and the wall's measures in every volume."""

from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Measurement, find_wall, measure_rois, measurement_table
from VesselWallDenoiseLib.rois import CurveRoi, Roi, Tissue

from ..scene import rois, views, volumes
from ..scene.Measurer import Measurer
from ..scene.Placing import Click
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import widgets
from .Grid import Grid, exportCsv
from .Plot import Plot
from .roiLines import linesOf
from .Section import Section
from .SegmentControls import SegmentControls

FIND_WALL = "find wall"


class RoiSection(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._reader = rois.RoiReader()
        self._measurer = Measurer()
        self._nodes: dict[Roi, Node] = {}
        self._roiOfLine: list[Roi] = []
        self._selected: tuple[Node, str] | None = None
        self.measurements: list[Measurement] = []

        self.arteryBox = qt.QComboBox()
        self.arteryBox.editable = True
        self.arteryBox.addItems(["MCA", "BA", "ICA"])
        self.arteryBox.toolTip = _("The name for the next wall and lumen. Type any other.")
        tip = _("Then click inside a dark lumen, in a view that cuts across the artery.")
        self.tools = {FIND_WALL: self.mainButton(_("Click in a lumen"), tip, self._pickLumen, checkable=True)}
        tissues = {
            Tissue.WALL: _("Wall"),
            Tissue.LUMEN: _("Lumen"),
            Tissue.CSF: _("CSF"),
            Tissue.PARENCHYMA: _("Parenchyma"),
        }
        tip = _("Click around it in any slice view, and right-click to finish.")
        for tissue, text in tissues.items():
            self.tools[tissue] = self.button(text, tip, partial(self._draw, tissue), checkable=True)
        self.hint = widgets.label()
        self.grid = Grid()
        self.grid.widget.cellClicked.connect(lambda row, *_: self.activity.action(self._select)(row))
        self.plotTitle = widgets.label()
        self.plot = Plot(_("mm from the lumen ROI"), _("Signal"))
        self.deleteButton = self.button(_("Delete ROI"), _("Click its row first."), self._delete)
        self.exportButton = self.button(_("Export CSV…"), _("Every measure, unrounded."), self._export)
        self._tableButtons = widgets.row(self.deleteButton, self.exportButton)
        self.segments = SegmentControls(self, tissues, lambda tissue: self._freeNames([tissue])[0])
        self.widget = widgets.fold(
            _("3. SNR and wall"),
            widgets.row(_("Artery:"), self.arteryBox, self.tools[FIND_WALL]),
            widgets.row(_("Or draw:"), *(self.tools[tissue] for tissue in tissues)),
            self.hint,
            self.activity.widget,
            self.grid.widget,
            self._tableButtons,
            self.plotTitle,
            self.plot.widget,
            self.segments.widget,
            collapsed=False,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        self.showTools(self.tools)
        hints = dict.fromkeys(self.tools, _("Click around it in a slice view. Right-click to finish."))
        hints[FIND_WALL] = _("Click inside the dark lumen, in a view that cuts across the artery.")
        widgets.say(self.hint, hints.get(workspace.placing.tool or "", ""))
        self.segments.refresh()
        self._nodes, byRoi = {}, {}
        try:
            if scan := workspace.scan:
                self._nodes = self._reader.read(
                    scan, workspace.segmentation, without=workspace.placing.markup
                )
            byRoi = self._measurer.measure(workspace, list(self._nodes))
        finally:  # no old number may stay on show
            self._showMeasurements(byRoi)

    def close(self) -> None:
        super().close()
        self.plot.close()

    def _showMeasurements(self, byRoi: dict[Roi, list[Measurement]]) -> None:
        self.measurements = [row for rows in byRoi.values() for row in rows]
        names = list(dict.fromkeys(row.volume for row in self.measurements))
        lines = [(roi, line) for roi, rows in byRoi.items() for line in linesOf(rows)]
        self._roiOfLine = [roi for roi, _line in lines]
        self.grid.show(names, [line for _roi, line in lines])
        self._tableButtons.visible = bool(lines)
        selected = self._selectedRoi()
        self.deleteButton.enabled = isinstance(selected, CurveRoi)

        walls = [roi for roi, rows in byRoi.items() if any(row.profile for row in rows)]
        wall = next(
            (roi for roi in walls if selected and roi.artery == selected.artery), walls[-1] if walls else None
        )
        profiles = {row.volume: row.profile for row in byRoi[wall] if row.profile} if wall else {}
        widgets.say(self.plotTitle, _("Profile across {roi}:").format(roi=wall.name) if wall else "")
        self.plot.draw({name: (each.distance_mm, each.intensity) for name, each in profiles.items()}, names)

    def _selectedRoi(self) -> Roi | None:
        return next((roi for roi, node in self._nodes.items() if (node, roi.name) == self._selected), None)

    def _select(self, row: int) -> None:
        roi = self._roiOfLine[row]
        self._selected = self._nodes[roi], roi.name
        if isinstance(roi, CurveRoi) and len(roi.points):
            views.lookAt(rois.definedPoints(self._nodes[roi]).mean(axis=0))

    def _delete(self) -> None:
        if isinstance(roi := self._selectedRoi(), CurveRoi):
            slicer.mrmlScene.RemoveNode(self._nodes[roi])

    def _freeNames(self, tissues: list[Tissue]) -> list[str]:
        curves = [curve.GetName() for curve in rois.curvesOf(self.workspace.scan)]
        taken = [*curves, *rois.segmentsOf(self.workspace.segmentation).values()]
        return rois.freeNames(tissues, self.arteryBox.currentText, taken)

    def _draw(self, tissue: Tissue) -> None:
        if self.takeTool(tissue):
            self.workspace.placing.draw(
                tissue, rois.addCurve(self._freeNames([tissue])[0], self.workspace.scan)
            )

    def _pickLumen(self) -> None:
        if self.takeTool(FIND_WALL):
            onClick = self.activity.action(self._findWall)
            self.workspace.placing.pick(FIND_WALL, self.workspace.scan, onClick, repeatedly=False)

    def _findWall(self, click: Click) -> None:
        workspace = self.workspace
        frame = volumes.frameOf(workspace.scan)
        workspace.blending.finish()
        clearest = workspace.result.node if workspace.result else workspace.scan
        found = find_wall(volumes.volumeIn(frame, clearest), *click.inFrame(frame))
        for name, curve in zip(self._freeNames([Tissue.WALL, Tissue.LUMEN]), found, strict=True):
            rois.addCurve(name, workspace.scan, curve.points)
        self._selected = None

    def _export(self) -> None:
        table = measurement_table(measure_rois(self.workspace.scans(), list(self._nodes)))
        self.activity.say(exportCsv(self.widget, table, "snr.csv"))
