"""Step 5: the paper's noise map, and BRISQUE."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import BrisqueResult, brisque_table
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Request

from ..scene import noiseMaps, records, volumes
from ..scene.Workspace import Workspace
from . import widgets
from .Grid import Grid, Line, exportCsv
from .Section import Section

STORED_AS = "Brisque"


class QualitySection(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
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
        self.grid = Grid()
        self.widget = widgets.fold(
            _("5. Noise map and BRISQUE"),
            widgets.row(self.mapButton, self.brisqueButton),
            self.activity.widget,
            self.summary,
            self.grid.widget,
            self.exportButton,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        self.mapButton.enabled = self.brisqueButton.enabled = (
            workspace.scan is not None and not self.activity.isBusy
        )
        self.mapButton.checked = noiseMaps.areShown()
        self._scores, isStale = None, False
        try:
            if workspace.scan and workspace.settings.has(STORED_AS):
                stored = workspace.settings.recall(STORED_AS, workspace.comparisonBasis())
                self._scores, isStale = stored and records.brisqueFromRecord(stored), stored is None
        finally:
            self._showScores(isStale=isStale)

    def _showScores(self, *, isStale: bool) -> None:
        self.exportButton.visible = self._scores is not None
        if self._scores is None:
            widgets.say(
                self.summary, _("The volumes have changed. Click Compute BRISQUE again.") if isStale else ""
            )
            self.grid.show([], [])
            return
        text = _("Lower is better. One window and one {size:.0f} mm crop for all, on {slices} slices.")
        widgets.say(self.summary, text.format(size=self._scores.crop_mm, slices=self._scores.slices))
        names, scores = map(list, zip(*brisque_table(self._scores).cells(), strict=True))
        self.grid.show(names, [Line("BRISQUE", scores, isHeading=True)])

    def _toggleMaps(self) -> None:
        workspace = self.workspace
        if noiseMaps.areShown():
            workspace.show()
            return
        workspace.blending.finish()
        shown = [workspace.scan, workspace.result and workspace.result.node]
        named = {name: node for name, node in workspace.named().items() if node in shown}

        def show(maps: list[Volume]) -> None:
            workspace.choose(shown[0])
            workspace.show()
            noiseMaps.replace(named, maps)

        request = Request(
            tasks.noise_maps, {"volumes": [volumes.storedVolume(node) for node in named.values()]}
        )
        self.activity.run(_("Mapping the noise…"), request, show, list(named.values()))

    def _score(self) -> None:
        workspace = self.workspace
        request = Request(tasks.brisque, {"scans": workspace.wholeScans()})
        settings, basis = workspace.settings, workspace.comparisonBasis()

        def keep(result: BrisqueResult) -> None:
            settings.remember(STORED_AS, records.brisqueToRecord(result), basis)

        self.activity.run(_("Scoring…"), request, keep, list(workspace.named().values()))

    def _export(self) -> None:
        if self._scores:
            self.activity.say(exportCsv(self.widget, brisque_table(self._scores), "brisque.csv"))
