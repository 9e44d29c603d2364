"""Step 3: place ROIs, and read SNR and the wall's measures in every volume."""

from collections.abc import Mapping
from functools import partial

from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Measurement, measurement_table
from VesselWallDenoiseLib.measure.quality.snr import lumen_of
from VesselWallDenoiseLib.rois import CurveRoi, Roi, Tissue

from ..logic.Display import display
from ..scene import rois, views
from ..scene.MeasurementCache import MeasurementCache
from ..scene.PointPlacer import Click
from ..scene.volumes import Node
from . import widgets
from .ComparisonTable import ComparisonTable
from .fileDialogs import exportCsv
from .Plot import Plot
from .roiRows import rowsOf
from .Section import PanelContext, Section
from .SegmentControls import SegmentControls

FIND_WALL = "find wall"


class RoiSection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self._reader = rois.RoiReader()
        self._cache = MeasurementCache()
        self._nodes: dict[Roi, Node] = {}
        self._roiOfRow: list[Roi] = []
        self._selected: tuple[Node, str] | None = None
        self._newCurve: Node = None
        self.measurements: list[Measurement] = []

        self.arteryBox = widgets.arteryNameBox(_("The name for the next wall and lumen. Type any other."))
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
        self.table = ComparisonTable(mostLines=10)
        self.table.widget.cellClicked.connect(lambda row, *_: self.status.action(self._select)(row))
        self.detailsBox = widgets.checkBox(
            _("Details"), _("Also show edge, signal, noise, voxels and lumens."), lambda _: context.onChange()
        )
        self.plotTitle = widgets.label()
        self.plot = Plot(_("mm from the lumen ROI"), _("Signal"))
        self.deleteButton = self.button(_("Delete ROI"), _("Click its row first."), self._delete)
        self.exportButton = self.button(_("Export CSV…"), _("Every measure, unrounded."), self._export)
        self._tableButtons = widgets.row(self.detailsBox, self.deleteButton, self.exportButton)
        self.segments = SegmentControls(self, tissues, lambda: self.arteryBox.currentText)
        self._tableArea = widgets.column(self.table.widget, self._tableButtons)
        self.widget = widgets.fold(
            _("3. SNR and wall"),
            widgets.row(_("Artery:"), self.arteryBox, self.tools[FIND_WALL]),
            widgets.row(_("Or draw:"), *(self.tools[tissue] for tissue in tissues)),
            self.hint,
            self.status.widget,
            self._tableArea,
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
        widgets.say(self.hint, hints.get(self.placer.tool or "", ""))
        self.segments.refresh()
        self._nodes, byRoi = {}, {}
        try:
            if workspace:
                self._nodes = self._reader.read(self.scan, workspace.segmentation, without=self.placer.markup)
                byRoi = self._cache.measure(workspace, list(self._nodes))
        finally:  # no old number may stay on show
            self.measurements = [each for ofRoi in byRoi.values() for each in ofRoi]
            names = list(dict.fromkeys(each.volume for each in self.measurements))
            shortNames = workspace.shortNames() if workspace else {}
            self._showTable(byRoi, names, shortNames)
            self._showProfile(byRoi, names, shortNames)

    def close(self) -> None:
        super().close()
        self.plot.close()

    def _showTable(
        self, byRoi: dict[Roi, list[Measurement]], names: list[str], shortNames: Mapping[str, str]
    ) -> None:
        withDetails = self.detailsBox.checked
        # A wall's lumen only supplies its noise, so it is a detail.
        folded = set() if withDetails else set(self._lumenOfEachWall().values())
        rows = [
            (roi, row)
            for roi, measurements in byRoi.items()
            if roi not in folded
            for row in rowsOf(measurements, shortNames, withDetails=withDetails)
        ]
        self._roiOfRow = [roi for roi, _row in rows]
        self.table.show(names, [row for _roi, row in rows], shortNames)
        self._tableArea.visible = bool(rows)
        self.deleteButton.enabled = isinstance(self._selectedRoi(), CurveRoi)
        curves = [self._nodes[roi] for roi in self._roiOfRow]
        if self._newCurve in curves:
            self.table.scrollToRow(curves.index(self._newCurve))
            self.revealSoon(self._tableArea)
            self._newCurve = None

    def _showProfile(
        self, byRoi: dict[Roi, list[Measurement]], names: list[str], shortNames: Mapping[str, str]
    ) -> None:
        selected = self._selectedRoi()
        walls = [roi for roi, measurements in byRoi.items() if any(each.profile for each in measurements)]
        wall = next(
            (roi for roi in walls if selected and roi.artery == selected.artery), walls[-1] if walls else None
        )
        profiles = {each.volume: each.profile for each in byRoi[wall] if each.profile} if wall else {}
        widgets.say(self.plotTitle, _("Profile across {roi}:").format(roi=wall.name) if wall else "")
        lines = {name: (profile.distance_mm, profile.intensity) for name, profile in profiles.items()}
        self.plot.draw(lines, names, shortNames)

    def _lumenOfEachWall(self) -> dict[Roi, Roi | None]:
        every = list(self._nodes)
        return {roi: lumen_of(roi, every) for roi in every if roi.tissue == Tissue.WALL}

    def _selectedRoi(self) -> Roi | None:
        return next((roi for roi, node in self._nodes.items() if (node, roi.name) == self._selected), None)

    def _select(self, row: int) -> None:
        roi = self._roiOfRow[row]
        self._selected = self._nodes[roi], roi.name
        if isinstance(roi, CurveRoi) and len(roi.points):
            display.showPlanes()
            views.lookAt(rois.definedPoints(self._nodes[roi]).mean(axis=0))

    def _delete(self) -> None:
        """A wall takes its lumen along while that has no row of its own, and no other wall needs it."""
        roi, lumens = self._selectedRoi(), self._lumenOfEachWall()
        lumen = lumens.pop(roi, None) if roi and not self.detailsBox.checked else None
        for each in (roi, None if lumen in lumens.values() else lumen):
            if isinstance(each, CurveRoi):
                self.logic.deleteRoi(self._nodes[each])

    def _draw(self, tissue: Tissue) -> None:
        if self.toggleTool(tissue):
            self._newCurve = self.logic.newRoi(self.scan, tissue, self.arteryBox.currentText)
            self.placer.draw(tissue, self._newCurve)

    def _pickLumen(self) -> None:
        if self.toggleTool(FIND_WALL):
            self.placer.pick(FIND_WALL, self.scan, self.status.action(self._findWall), repeatedly=False)

    def _findWall(self, click: Click) -> None:
        artery = self.arteryBox.currentText
        self._newCurve, _lumen = self.logic.findWall(self.scan, click.worldRas, click.normal, artery)
        self._selected = None

    def _export(self) -> None:
        exportCsv(self, measurement_table(self.logic.measure(self.scan)), "snr.csv")
