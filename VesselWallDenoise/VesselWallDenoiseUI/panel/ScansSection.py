"""Step 1: the scan, and a long reference scan if there is one."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Alignment
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Request

from ..scene import records, views, volumes
from ..scene.Settings import Basis
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import widgets
from .Section import Section

VOLUME = "vtkMRMLScalarVolumeNode"


class ScansSection(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._tried: Basis | None = None
        self.scanSelector = widgets.nodeSelector(
            VOLUME,
            _("The fast, noisy scan."),
            self.activity.action(self._chooseScan),
            none=_("Choose a scan"),
        )
        self.referenceSelector = widgets.nodeSelector(
            VOLUME,
            _("A long scan of the same head to compare with. It may have another grid, position and gain."),
            self.activity.action(self._chooseReference),
            none=_("None (optional)"),
        )
        self.alignmentLabel = widgets.label()
        self.sampleButton = self.button(
            _("Load a sample scan"), _("A simulated fast scan and its long reference."), self.loadSample
        )
        self.widget = widgets.fold(
            _("1. Scans"),
            widgets.form((_("Scan:"), self.scanSelector), (_("Reference:"), self.referenceSelector)),
            self.alignmentLabel,
            self.sampleButton,
            self.activity.widget,
            collapsed=False,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        if workspace.scan is None and (shown := views.shownIn(views.LEFT)) and shown.GetClassName() == VOLUME:
            workspace.choose(shown)
        widgets.select(self.scanSelector, workspace.scan)
        widgets.select(self.referenceSelector, workspace.reference)
        self.referenceSelector.enabled = workspace.scan is not None
        self.sampleButton.visible = workspace.scan is None
        self.sampleButton.enabled = not self.activity.isBusy
        widgets.say(self.alignmentLabel, "")
        if workspace.reference is None:
            return
        if alignment := workspace.alignment:
            widgets.say(self.alignmentLabel, _("Reference registered: {how}.").format(how=alignment))
        elif not (self._tried and self._tried.matches(workspace.alignmentBasis)):
            self._register()
        elif not self.activity.isBusy:
            widgets.say(self.alignmentLabel, _("The reference is not registered. Choose it again to retry."))

    def _chooseScan(self, volume: Node) -> None:
        self.activity.reset()
        self._tried = None
        self.workspace.choose(volume)
        self.workspace.show()

    def _chooseReference(self, volume: Node) -> None:
        self.activity.reset()
        self._tried = None
        if volume and volume in (self.workspace.scan, *(result.node for result in self.workspace.results)):
            raise InputError(_("The reference must be a separate scan. Choose another volume, or None."))
        self.workspace.settings.setNode("Reference", volume)
        self.workspace.show()  # loading the reference will have put it in every view

    def _register(self) -> None:
        scan, reference, settings = self.workspace.scan, self.workspace.reference, self.workspace.settings
        basis = self._tried = self.workspace.alignmentBasis

        def keep(alignment: Alignment) -> None:
            self._tried = None
            settings.remember("Alignment", records.alignmentToRecord(alignment), basis)

        pair = {"scan": scan, "reference": reference}
        arguments = {role: volumes.volumeIn(volumes.frameOf(scan), node) for role, node in pair.items()}
        self.activity.run(
            _("Registering the reference…"), Request(tasks.align, arguments), keep, [scan, reference]
        )

    def loadSample(self) -> None:
        self.activity.run(_("Simulating the sample…"), Request(tasks.sample, {}), self._showSample)

    def _showSample(self, sample: tuple[Volume, Volume]) -> None:
        scan = volumes.addVolume(sample[0], _("Simulated fast scan"))
        self.workspace.choose(scan)
        self.workspace.settings.setNode("Reference", volumes.addVolume(sample[1], _("Simulated long scan")))
        self.workspace.show()
