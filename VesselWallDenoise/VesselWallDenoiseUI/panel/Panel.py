"""The whole panel: the steps from top to bottom, redrawn from the scene whenever it changes."""

from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.worker.job import discard_abandoned_jobs

from ..scene import stored
from ..scene.Watcher import Watcher
from ..scene.Workspace import Workspace
from . import widgets
from .DenoiseSection import DenoiseSection
from .QualitySection import QualitySection
from .RadiomicsSection import RadiomicsSection
from .RoiSection import RoiSection
from .ScansSection import ScansSection
from .ScoringSection import ScoringSection


class Panel:
    def __init__(self, layout: Any) -> None:
        discard_abandoned_jobs(Path(slicer.app.temporaryPath))
        self._isShown = False
        self._timer = widgets.timer(self.refresh)
        self.workspace = Workspace(self._refreshSoon)
        self.scans = ScansSection(self.workspace)
        self.denoise = DenoiseSection(self.workspace)
        self.rois = RoiSection(self.workspace)
        self.radiomics = RadiomicsSection(self.workspace)
        self.quality = QualitySection(self.workspace)
        self.scoring = ScoringSection(self.workspace)
        steps = (self.scans, self.denoise, self.rois, self.radiomics, self.quality)
        self.sections = (*steps, self.scoring)
        self.notice = widgets.label()
        self._steps = widgets.column(*(section.widget for section in steps))
        layout.addWidget(widgets.column(self.notice, self._steps, self.scoring.widget))
        layout.addWidget(widgets.label(_("For research only. Not a medical device.")))
        layout.addStretch(1)
        self._watcher = Watcher(self.workspace, self._onSceneClosing)

    @property
    def isIdle(self) -> bool:
        """Nothing is running, and the panel shows the scene as it is."""
        working = any(section.activity.runner.hasProcesses for section in self.sections)
        return not (working or self._timer.active or self.workspace.blending.isUnfinished)

    def enter(self) -> None:
        self._isShown = True
        self.refresh()

    def exit(self) -> None:
        self._isShown = False
        self.workspace.placing.stop()
        self.workspace.blending.finish()

    def close(self) -> None:
        self._watcher.close()
        self.workspace.placing.stop()
        for section in self.sections:
            section.close()
        self._timer.stop()

    def refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():  # its end brings us back
            return
        self.workspace.blending.forgetDeleted()
        for section in self.sections:
            section.activity.cancelIfOrphaned()
        isTooNew = stored.isFromNewerRelease()
        self._steps.visible = not isTooNew and self.scoring.reading is None
        self.scoring.widget.visible = not isTooNew
        tooNew = _("This scene was saved by a newer release of Vessel Wall Denoise. Update the extension.")
        widgets.say(self.notice, tooNew if isTooNew else "")
        if isTooNew:
            return
        if self._isShown:
            self.workspace.placing.update(self.workspace.scan)
            # The steps would take the blinded volume for a scan.
            for section in [self.scoring] if self.scoring.reading else self.sections:
                section.activity.redraw(section.refresh)
        self._watcher.update()

    def _refreshSoon(self) -> None:
        """A drag sends many events for each frame. The timer is not restarted, so the table keeps up."""
        if not self._timer.active:
            self._timer.start(0)

    def _onSceneClosing(self) -> None:
        self.workspace.placing.stop()
        self.scoring.forget()
        for section in self.sections:
            section.activity.reset()
