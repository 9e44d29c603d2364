"""The scan after contrast, for enhancement along an artery and a subtraction."""

from collections.abc import Callable
from functools import partial

from slicer.i18n import tr as _

from ..jobs.Job import Job
from ..logic import contrast as workflows
from ..logic.Display import display
from ..scene import volumes
from ..scene.Contrast import Contrast
from ..scene.StrengthBlender import blender
from ..scene.tags import Kind
from ..scene.volumes import Node
from . import widgets
from .Section import PanelContext, Section


class ContrastSection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self._stoppedFor: tuple[Node, Node] | None = None
        self.postSelector = widgets.nodeSelector(
            volumes.VOLUME_CLASS,
            _("The same sequence after contrast. It is registered, and denoised as each result was."),
            self.status.action(self._choosePost),
            none=_("None (optional)"),
        )
        self.stateLabel = widgets.label()
        self.showButton = self.button(
            _("Show subtraction"),
            _("Show the result, the same after contrast, and their difference."),
            self._toggleRows,
            checkable=True,
        )
        again = _("Click around it in a slice view, and right-click to finish. Click twice to remove it.")
        self.tools = {
            Kind.STALK: self.button(
                _("Pituitary stalk"),
                _("For the ratio of the wall to the stalk. ") + again,
                partial(self._draw, Kind.STALK, self.logic.newStalk),
                checkable=True,
            ),
            Kind.NORMALISING_ROI: self.button(
                _("Normalising tissue"),
                _("Tissue that does not enhance, in place of the brain around the artery. ") + again,
                partial(self._draw, Kind.NORMALISING_ROI, self.logic.newNormalisingRoi),
                checkable=True,
            ),
        }
        self.hint = widgets.label()
        self._controls = widgets.column(self.showButton, widgets.row(_("Draw:"), *self.tools.values()))
        self.widget = widgets.fold(
            _("Before and after contrast"),
            widgets.form((_("After contrast:"), self.postSelector)),
            self.stateLabel,
            self.status.widget,
            self._controls,
            self.hint,
        )

    def startWhatIsDue(self) -> None:
        """Keep it in step with the results. After a cancel or a failure, the user must ask."""
        workspace = self.workspace
        if not workspace or self.status.isBusy or blender.isUnfinished:
            return
        contrast = Contrast(workspace)
        if self._stoppedFor != (workspace.scan, contrast.post) and workflows.pendingWork(contrast):
            job = self.logic.prepareContrast(workspace.scan)
            self.status.follow(job)
            job.whenDone(partial(self._onPrepared, contrast))

    def refresh(self) -> None:
        workspace = self.workspace
        contrast = Contrast(workspace) if workspace else None
        widgets.select(self.postSelector, contrast and contrast.post)
        self.postSelector.enabled = contrast is not None
        self.showTools(self.tools)
        self._controls.visible = bool(contrast and contrast.alignment)
        self.showButton.checked = bool(contrast and contrast.isShown)
        hint = _("Click around it in a slice view. Right-click to finish.")
        widgets.say(self.hint, hint if self.placer.tool in self.tools else "")
        widgets.say(self.stateLabel, self._stateOf(contrast) if contrast and contrast.post else "")

    def _stateOf(self, contrast: Contrast) -> str:
        if refusal := contrast.refusal:
            return _("⚠ This scan is not used. {reason}").format(reason=refusal)
        if self._stoppedFor == (contrast.workspace.scan, contrast.post):
            return _("It is not ready. Choose it again to retry.")
        if not (alignment := contrast.alignment):
            return ""
        lines = [_("Registered: {how}.").format(how=alignment)]
        result = contrast.workspace.result
        if result and not contrast.twinOf(result) and not workflows.canDenoiseAlike(contrast, result):
            lines.append(f"⚠ {workflows.NOT_ALIKE}")
        return "\n".join(lines)

    def _onPrepared(self, contrast: Contrast, job: Job) -> None:
        if job.error and volumes.isInScene(contrast.workspace.scan):
            if contrast.refusal:
                self.status.say("")  # the label has it
            else:
                self._stoppedFor = contrast.workspace.scan, contrast.post
            self.widget.collapsed = False

    def _choosePost(self, volume: Node) -> None:
        self.status.reset()
        self._stoppedFor = None
        scan = display.scanFor(volume)
        self.logic.setPostContrast(scan, volume)
        self.logic.show(scan)
        display.hideUnregistered()

    def _toggleRows(self) -> None:
        self._stoppedFor = None
        workflows.setShown(self.scan, self.showButton.checked)

    def _draw(self, tool: Kind, newCurve: Callable[[Node], Node]) -> None:
        if self.toggleTool(tool):
            self.placer.draw(tool, newCurve(self.scan))
