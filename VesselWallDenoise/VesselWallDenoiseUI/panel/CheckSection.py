"""How far to trust this scan, and whether a spot in its result is real."""

from collections.abc import Callable

from slicer.i18n import tr as _

from ..scene.PointPlacer import Click
from . import widgets
from .Section import PanelContext, Section

CHECK_FINDING = "check finding"


class CheckSection(Section):
    def __init__(self, context: PanelContext, chosenModel: Callable[[], str]) -> None:
        super().__init__(context)
        self._chosenModel = chosenModel
        self.scanButton = self.button(
            _("Check this scan"),
            _("Its noise, the faintest spot and wall that survive denoising, and any cautions."),
            self._checkScan,
        )
        tip = _("Then click a spot in the result. It is measured in the original.")
        self.tools = {CHECK_FINDING: self.button(_("Is this real?"), tip, self._pickSpot, checkable=True)}
        self.hint, self.verdict, self.aboutFinding = widgets.label(), widgets.label(), widgets.label()
        self.cautions, self.aboutScan = widgets.label(), widgets.label()
        self.verdict.font = self.cautions.font = widgets.boldFont(self.verdict)
        self._finding = widgets.column(self.verdict, self.aboutFinding)
        self._scanCheck = widgets.column(self.cautions, self.aboutScan)
        self.widget = widgets.fold(
            _("How far to trust it"),
            widgets.row(self.scanButton, *self.tools.values()),
            self.hint,
            self.status.widget,
            self._finding,
            self._scanCheck,
            collapsed=False,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        self.showTools(self.tools)
        self.scanButton.enabled = self.canStart
        widgets.say(self.hint, _("Click the spot in a slice view.") if self.placer.tool in self.tools else "")
        finding, check = (workspace.findingCheck, workspace.scanCheck) if workspace else (None, None)
        self._finding.visible, self._scanCheck.visible = bool(finding), bool(check)
        if finding:
            widgets.say(self.verdict, _("Ringed spot: {verdict}").format(verdict=finding["sentences"][0]))
            widgets.say(self.aboutFinding, " ".join(finding["sentences"][1:]))
        if check:
            cautions = "\n".join(f"⚠ {caution}" for caution in check["cautions"])
            widgets.say(self.cautions, cautions or _("This scan gets no caution."))
            heading = _("With the model {model} at 100%:").format(model=check["model"])
            widgets.say(self.aboutScan, "\n".join([heading, *check["sentences"]]))

    def _checkScan(self) -> None:
        job = self.logic.checkScan(self.scan, self._chosenModel())
        self.status.follow(job, lambda _check: self.revealSoon(self._scanCheck))

    def _pickSpot(self) -> None:
        if self.toggleTool(CHECK_FINDING):
            self.logic.clearFinding(self.scan)
            self.placer.pick(
                CHECK_FINDING, self.scan, self.status.action(self._checkFinding), repeatedly=False
            )

    def _checkFinding(self, click: Click) -> None:
        job = self.logic.checkFinding(self.scan, click.worldRas, self._chosenModel())
        self.status.follow(job, lambda _finding: self.revealSoon(self._finding))
