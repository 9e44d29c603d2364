"""The whole panel: the steps from top to bottom, redrawn from the scene whenever it changes."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.worker.job import discard_abandoned_jobs

from ..jobs.Job import stopAll, unfinishedJobs
from ..logic import VesselWallDenoiseLogic
from ..logic.Display import display
from ..scene import tags
from ..scene.ArteryCache import arteryCache
from ..scene.PointPlacer import PointPlacer
from ..scene.SceneObserver import SceneObserver
from ..scene.StrengthBlender import blender
from . import widgets
from .AlongArterySection import AlongArterySection
from .CheckSection import CheckSection
from .ContrastSection import ContrastSection
from .DenoiseSection import DenoiseSection
from .QualitySection import QualitySection
from .RadiomicsSection import RadiomicsSection
from .RoiSection import RoiSection
from .ScansSection import ScansSection
from .ScoringSection import ScoringSection
from .Section import PanelContext


class Panel:
    def __init__(self, layout: Any, logic: VesselWallDenoiseLogic) -> None:
        discard_abandoned_jobs(Path(slicer.app.temporaryPath))
        self._isShown = self._isUpdating = False
        self._timer = widgets.timer(self.update)
        self.placer = PointPlacer(self._updateSoon)
        context = PanelContext(logic, self.placer, self._updateSoon)
        self.scans = ScansSection(context)
        self.denoise = DenoiseSection(context)
        self.checks = CheckSection(context, self.denoise.chosenModel)
        self.rois = RoiSection(context)
        self.artery = AlongArterySection(context)
        self.contrast = ContrastSection(context)
        self.radiomics = RadiomicsSection(context, lambda: self.denoise.radiomicsModel)
        self.quality = QualitySection(context)
        self.scoring = ScoringSection(context)
        steps = (
            self.scans,
            self.denoise,
            self.checks,
            self.rois,
            self.artery,
            self.contrast,
            self.radiomics,
            self.quality,
        )
        self.sections = (*steps, self.scoring)
        self.notice = widgets.label()
        self._steps = widgets.column(*(section.widget for section in steps))
        disclaimer = widgets.label(_("For research only. Not a medical device."))
        whole = widgets.column(self.notice, self._steps, self.scoring.widget, disclaimer)
        whole.layout().addStretch(1)
        # Or Slicer's scroll area squeezes it after a visit to another module, and widgets overlap.
        whole.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Minimum)
        layout.addWidget(whole)
        layout.addStretch(1)
        self._observer = SceneObserver(self._onSceneChanged, self._onSceneClosing)
        display.whenViewsChange(self._updateSoon)

    @property
    def isIdle(self) -> bool:
        """Nothing is running, and the panel shows the scene as it is."""
        isDrawing = self._timer.active or any(section.isScrolling for section in self.sections)
        return not (unfinishedJobs or isDrawing or blender.isUnfinished)

    def enter(self) -> None:
        self._isShown = True
        self.update()
        if display.scan and self._showsSteps():  # another module may have changed the views or the layout
            with self.scans.status.showingErrors(whileTheyLast=True):
                display.show(display.scan)

    def exit(self) -> None:
        self._isShown = False
        self.placer.stop()
        blender.finish()
        with self.scans.status.showingErrors(whileTheyLast=True):
            display.leaveArteryViews()

    def close(self) -> None:
        self._observer.close()
        self.placer.stop()
        for section in self.sections:
            section.close()
        stopAll()
        display.close()
        display.whenViewsChange(lambda: None)
        self._timer.stop()

    def update(self) -> None:
        """Act on what has happened in the scene, and then show it."""
        if slicer.mrmlScene.IsBatchProcessing():  # its end brings us back
            return
        blender.forgetDeleted()
        arteryCache.forgetDeleted()
        for section in self.sections:
            section.status.clearPassingError()
        if self._isShown and self._showsSteps():
            self._isUpdating = True
            try:
                self.placer.update(display.scan)
                with self.scans.status.showingErrors(whileTheyLast=True):
                    display.followScene()
                for section in self.sections:
                    with section.status.showingErrors(whileTheyLast=True):
                        section.startWhatIsDue()
            finally:
                self._isUpdating = False
        self._observer.update()
        if self._isShown:
            self.refresh()

    def refresh(self) -> None:
        """Show the scene as it is. This changes no node and starts no job."""
        isTooNew = tags.isFromNewerRelease()
        showsSteps = self._steps.visible = self._showsSteps()
        self.scoring.widget.visible = not isTooNew
        tooNew = _("This scene was saved by a newer release of Vessel Wall Denoise. Update the extension.")
        widgets.say(self.notice, tooNew if isTooNew else "")
        if not isTooNew:
            for section in self.sections if showsSteps else [self.scoring]:
                with section.status.showingErrors(whileTheyLast=True):
                    section.refresh()
                section.status.refresh()

    def _showsSteps(self) -> bool:
        """During blinded scoring they would take the blinded volume for a scan."""
        return self.scoring.scoring is None and not tags.isFromNewerRelease()

    def _onSceneChanged(self) -> None:
        if not self._isUpdating:  # the refresh that follows will show the panel's own changes
            self._updateSoon()

    def _updateSoon(self) -> None:
        """A drag sends many events for each frame. The timer is not restarted, so the table keeps up."""
        if not self._timer.active:
            self._timer.start(0)

    def _onSceneClosing(self) -> None:
        self.placer.stop()
        self.scoring.end()
        for section in self.sections:
            section.status.reset()
        display.close()
        self._updateSoon()
