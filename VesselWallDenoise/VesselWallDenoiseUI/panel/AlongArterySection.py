"""Step 4: follow an artery from two clicks, and read its stenosis, plaque and enhancement."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import VesselWallDenoiseError
from VesselWallDenoiseLib.measure.artery import ArteryResult, section_table, summary_table

from ..jobs.Job import Job
from ..logic import arteries
from ..logic.Display import display
from ..scene.Artery import OPEN_CURVE, Artery
from ..scene.ArteryCache import arteryCache
from ..scene.ParameterNode import Parameter
from ..scene.StrengthBlender import blender
from ..scene.volumes import Node
from . import arteryRows, widgets
from .ComparisonTable import ComparisonTable
from .CrossSectionControls import CrossSectionControls
from .fileDialogs import askForFile, exportCsv
from .Section import PanelContext, Section

TWO_CLICKS, MORE_POINTS = "follow from two clicks", "follow through more points"


class AlongArterySection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self._onChange = context.onChange
        self._measuring: Job | None = None
        self._keyOfRow: list[str] = []
        self._inTables: Artery | None = None
        self._isNew = False
        self.nameBox = widgets.arteryNameBox(_("The name for the next artery. Type any other."))
        tip = _("Then click in its dark lumen at each end, with healthy artery on both sides of the lesion.")
        more = _("Click points in their order along a long or winding artery, and right-click to finish.")
        self.tools = {
            TWO_CLICKS: self.mainButton(
                _("Follow an artery"), tip, lambda: self._pick(TWO_CLICKS), checkable=True
            ),
            MORE_POINTS: self.button(_("More points"), more, lambda: self._pick(MORE_POINTS), checkable=True),
        }
        self.hint, self.notes = widgets.label(), widgets.label()
        self.arteryBox = widgets.comboBox(_("The artery that is shown."))
        self.arteryBox.activated.connect(lambda *_: self.status.action(self._chooseArtery)())
        self.showButton = self.button(
            _("Show along it"),
            _("Show a cross-section and the straightened artery. Release it for the usual planes."),
            self._toggleViews,
            checkable=True,
        )
        self.deleteButton = self.button(_("Delete"), _("Remove this artery from the scene."), self._delete)
        self.table = ComparisonTable()
        self.table.widget.cellClicked.connect(lambda row, *_: self.status.action(self._goToRow)(row))
        self.crossSection = CrossSectionControls(self)
        self.summaryButton = self.button(_("Summary CSV…"), _("A row for each volume."), self._exportSummary)
        self.sectionsButton = self.button(_("Sections CSV…"), _("Every cross-section."), self._exportSections)
        self.reportButton = self.button(_("Report…"), _("One page with pictures and figures."), self._report)
        self.curveSelector = widgets.nodeSelector(
            OPEN_CURVE,
            _("Follow the lumen along a curve that you drew or loaded. The curve is not changed."),
            self.status.action(lambda curve: self._follow(curve) if curve else None),
            none=_("Choose an open curve"),
        )
        self.asDrawnBox = widgets.checkBox(
            _("Take my points as the centre line"),
            _("Do not search for the lumen between them, as for an artery that is blocked."),
            lambda _isChecked: None,
        )
        self.sameBox = widgets.checkBox(
            _("Use the result's contours in every volume"),
            _("Otherwise each volume is outlined by itself, which shows what denoising changed."),
            self.status.action(lambda isChecked: self.logic.setSameContours(self.scan, isChecked)),
        )
        self.centreButton = self.button(
            _("Centre the line again"),
            _("Search for the lumen near the points that you moved."),
            self._centre,
        )
        self._chooser = widgets.row(self.arteryBox, self.showButton, self.deleteButton, stretched=0)
        self._exports = widgets.row(self.summaryButton, self.sectionsButton, self.reportButton)
        self._answer = (self.table.widget, self.notes, self.crossSection.plot.widget)
        self._figures = widgets.column(
            *self._answer,
            self.crossSection.widget,
            self._exports,
        )
        advanced = (self.curveSelector, self.asDrawnBox, self.sameBox, self.centreButton)
        self.widget = widgets.fold(
            _("4. Along an artery"),
            widgets.row(self.nameBox, *self.tools.values()),
            self.hint,
            self.status.widget,
            self._chooser,
            self._figures,
            widgets.fold(_("Advanced"), *advanced),
            collapsed=False,
        )

    @property
    def artery(self) -> Artery | None:
        return Artery.chosenFor(self.scan)

    def startWhatIsDue(self) -> None:
        """Measure again after a change, once the user has let go. A progress bar would move the table."""
        artery = self.artery
        isBusy = (
            (self._measuring and not self._measuring.isDone) or blender.isUnfinished or self.status.isBusy
        )
        if artery and not (isBusy or artery.isBeingDragged or arteryCache.isCurrent(artery)):
            self._measuring = Job("", arteries.figuresOf(artery), nodes=[artery.scan, artery.curve])
            self._measuring.whenDone(self._onMeasured)

    def refresh(self) -> None:
        artery, every = self.artery, Artery.allOf(self.scan)
        self.showTools(self.tools)
        hints = {
            TWO_CLICKS: _("Click in the dark lumen at one end, and then at the other. Scroll in between."),
            MORE_POINTS: _("Click points along the lumen. Right-click to finish."),
        }
        widgets.say(self.hint, hints.get(self.placer.tool or "", ""))
        widgets.select(self.curveSelector, None)
        self.curveSelector.enabled = self.sameBox.enabled = self.canStart
        self.reportButton.enabled = self.centreButton.enabled = self.canStart and artery is not None
        self._chooser.visible = artery is not None
        if artery and (workspace := self.workspace):
            widgets.offer(self.arteryBox, [each.curve.GetName() for each in every], every.index(artery))
            self.showButton.checked = display.showsArtery
            self.sameBox.checked = bool(workspace.parameters.get(Parameter.SAME_CONTOURS))
        result, earlier, self._inTables = None, self._inTables, None
        try:
            result = arteryCache.current(artery) if artery else None
            self._inTables = artery if result or artery == earlier else None
        finally:  # numbers that are about to change are greyed out, and another artery's are hidden
            self._figures.visible = self._inTables is not None
            for widget in (self.table.widget, self.crossSection.table.widget, self._exports):
                widget.enabled = result is not None
        if artery and result:
            self._showFigures(artery, result)

    def close(self) -> None:
        super().close()
        self.crossSection.close()

    def _showFigures(self, artery: Artery, result: ArteryResult) -> None:
        summary, shortNames = summary_table(result), self.logic.workspace(artery.scan).shortNames()
        rows = arteryRows.rowsOf(summary, arteryRows.OF_THE_ARTERY, inAny=summary)
        self._keyOfRow = list(rows)
        self.table.show(list(result.scans), list(rows.values()), shortNames)
        widgets.say(self.notes, arteryRows.notesOf(summary, shortNames))
        self.crossSection.refresh(artery, result, shortNames)
        if self._isNew:
            self._isNew = False
            self.revealSoon(*self._answer)

    def _onMeasured(self, job: Job) -> None:
        if isinstance(job.error, VesselWallDenoiseError | None):  # a crash must not be tried again at once
            self._onChange()

    def _chosen(self) -> Node:
        return Artery.of(self.artery and self.artery.curve).curve

    def _pick(self, tool: str) -> None:
        if self.toggleTool(tool):
            self.placer.collect(
                tool, self.scan, self.status.action(self._follow), count=2 if tool == TWO_CLICKS else None
            )

    def _follow(self, path: Node) -> None:
        def show(artery: Node) -> None:
            if Artery(artery).scan is self.scan:
                self.logic.showArtery(artery)
                self._isNew = True

        name, follow = self.nameBox.currentText, not self.asDrawnBox.checked
        self.status.follow(self.logic.followArtery(self.scan, path, name, follow=follow), show)

    def _centre(self) -> None:
        self.status.follow(self.logic.centreArtery(self._chosen()))

    def _chooseArtery(self) -> None:
        self.logic.showArtery(Artery.allOf(self.scan)[self.arteryBox.currentIndex].curve)

    def _toggleViews(self) -> None:
        if self.showButton.checked:
            self.logic.showArtery(self._chosen())
        else:
            self.logic.hideArtery(self.scan)

    def _goToRow(self, row: int) -> None:
        if result := arteryCache.last(self.artery):
            summary = result.summary[arteries.shownColumn(self.scan, result)]
            self.logic.showArtery(self._chosen(), getattr(summary, arteryRows.placeOf(self._keyOfRow[row])))

    def _delete(self) -> None:
        self.logic.deleteArtery(self._chosen())

    def _exportSummary(self) -> None:
        if result := arteryCache.current(Artery(self._chosen())):
            exportCsv(self, summary_table(result), "artery.csv")

    def _exportSections(self) -> None:
        if result := arteryCache.current(Artery(self._chosen())):
            exportCsv(self, section_table(result), "artery-sections.csv")

    def _report(self) -> None:
        if chosen := askForFile(self, _("Save the report"), "artery.html", "HTML"):
            job = self.logic.exportArteryReport(self._chosen(), chosen.file, overwrite=chosen.mayReplace)
            self.status.follow(job, lambda file: _("The report was written to {file}").format(file=file))
