"""Step 1: the scan, and a long reference scan if there is one."""

from slicer.i18n import tr as _

from ..logic.Display import display
from ..scene import volumes
from ..scene.ParameterNode import CacheKey
from ..scene.volumes import Node
from . import widgets
from .Section import PanelContext, Section


class ScansSection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self._triedToRegister: CacheKey | None = None
        self.scanSelector = widgets.nodeSelector(
            volumes.VOLUME_CLASS,
            _("The fast, noisy scan. The views always show it."),
            self.status.action(self._chooseScan),
            none=_("Load a scan"),
        )
        self.referenceSelector = widgets.nodeSelector(
            volumes.VOLUME_CLASS,
            _("A long scan of the same head to compare with. It may have another grid, position and gain."),
            self.status.action(self._chooseReference),
            none=_("None (optional)"),
        )
        self.alignmentLabel = widgets.label()
        self.sampleButton = self.button(
            _("Load a sample scan"),
            _("A simulated fast scan, its long reference, and a scan after contrast."),
            self.loadSample,
        )
        self.widget = widgets.fold(
            _("1. Scans"),
            widgets.form((_("Scan:"), self.scanSelector), (_("Reference:"), self.referenceSelector)),
            self.alignmentLabel,
            self.sampleButton,
            self.status.widget,
            collapsed=False,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        widgets.select(self.scanSelector, self.scan)
        widgets.select(self.referenceSelector, workspace and workspace.reference)
        self.referenceSelector.enabled = workspace is not None
        self.sampleButton.visible = workspace is None
        self.sampleButton.enabled = not self.status.isBusy
        widgets.say(self.alignmentLabel, self._stateOfReference())

    def startWhatIsDue(self) -> None:
        """Register a reference that is new or has moved. After a cancel or a crash, the user must ask."""
        workspace = self.workspace
        if not (workspace and workspace.needsRegistration):
            self._triedToRegister = None
        elif not (cacheKey := workspace.alignmentKey()).matches(self._triedToRegister):
            self._triedToRegister = cacheKey
            job = self.logic.register(workspace.scan)
            self.status.follow(job)
            job.whenDone(lambda _job: self._leaveRefusalToLabel())

    def loadSample(self) -> None:
        self.status.follow(self.logic.loadSample(), self.logic.show)

    def _leaveRefusalToLabel(self) -> None:
        if (workspace := self.workspace) and workspace.refusal:
            self.status.say("")

    def _stateOfReference(self) -> str:
        workspace = self.workspace
        if not (workspace and workspace.reference):
            return ""
        if refusal := workspace.refusal:
            return _("⚠ The reference is not used. {reason}").format(reason=refusal)
        if alignment := workspace.alignment:
            return _("Reference registered: {how}.").format(how=alignment)
        return "" if self.status.isBusy else _("The reference is not registered. Choose it again to retry.")

    def _chooseScan(self, volume: Node) -> None:
        if volume:
            self.logic.show(volume)
            display.scanBeforeLoading = None

    def _chooseReference(self, volume: Node) -> None:
        self.status.reset()
        self._triedToRegister = None
        scan = display.scanFor(volume)
        self.logic.setReference(scan, volume)
        self.logic.show(scan)
        display.hideUnregistered()
