"""Step 6: the paper's noise map, and BRISQUE."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import BrisqueResult, brisque_table

from ..scene.ParameterNode import Parameter
from . import widgets
from .ComparisonTable import ComparisonTable, Row
from .fileDialogs import exportCsv
from .Section import PanelContext, Section


class QualitySection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self._scores: BrisqueResult | None = None
        self.mapButton = self.button(
            _("Show noise maps"),
            _("The SD of the 5 x 5 voxels around each voxel."),
            self._toggleMaps,
            checkable=True,
        )
        self.brisqueButton = self.button(_("Compute BRISQUE"), _("A score of image quality."), self._score)
        self.exportButton = self.button(_("Export CSV…"), _("The scores, unrounded."), self._export)
        self.summary = widgets.label()
        self.table = ComparisonTable()
        self.widget = widgets.fold(
            _("6. Noise map and BRISQUE"),
            widgets.row(self.mapButton, self.brisqueButton),
            self.status.widget,
            self.summary,
            self.table.widget,
            self.exportButton,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        self.mapButton.enabled = self.brisqueButton.enabled = self.canStart
        self.mapButton.checked = bool(workspace and workspace.noiseMaps)
        self._scores = None
        try:
            self._scores = workspace.brisque if workspace else None
        finally:  # no old number may stay on show
            self._showScores()

    def _showScores(self) -> None:
        workspace, scores = self.workspace, self._scores
        self.exportButton.visible = scores is not None
        if not (workspace and scores):
            isStale = workspace and workspace.parameters.has(Parameter.BRISQUE)
            stale = _("The volumes have changed. Click Compute BRISQUE again.")
            widgets.say(self.summary, stale if isStale else "")
            self.table.show([], [])
            return
        text = _("Lower is better. One window and one {size:.0f} mm crop for all, on {slices} slices.")
        text = text.format(size=scores.crop_mm, slices=scores.slices)
        widgets.say(self.summary, "\n".join([text, *scores.notes]))
        names, cells = map(list, zip(*brisque_table(scores).only(["volume", "brisque"]).cells(), strict=True))
        self.table.show(names, [Row("BRISQUE", cells, isHeading=True)], workspace.shortNames())

    def _toggleMaps(self) -> None:
        if self.mapButton.checked:
            self.status.follow(self.logic.showNoiseMaps(self.scan))
        else:
            self.logic.hideNoiseMaps(self.scan)

    def _score(self) -> None:
        self.status.follow(self.logic.brisque(self.scan))

    def _export(self) -> None:
        if self._scores:
            exportCsv(self, brisque_table(self._scores), "brisque.csv")
