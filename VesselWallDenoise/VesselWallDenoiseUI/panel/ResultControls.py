"""What can be done with a result: its strength, how it is shown, its export and its deletion."""

import itertools
from pathlib import Path

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError

from ..logic.Display import display
from ..scene import layouts
from ..scene.Result import Result
from ..scene.StrengthBlender import blender
from . import preferences, widgets
from .Section import Section

REST_MILLISECONDS = 250


class ResultControls:
    def __init__(self, section: Section) -> None:
        self._section, self._logic, self._status = section, section.logic, section.status
        action = self._status.action
        self.resultBox = widgets.comboBox(_("The result that is shown below the original."))
        self.resultBox.activated.connect(lambda *_: action(self._chooseResult)())
        self.deleteButton = section.button(_("Delete"), _("Remove this result from the scene."), self._delete)
        self.exportButton = section.button(
            _("Export DICOM…"),
            _("Write a derived series, and add it to Slicer's DICOM database to be sent to a PACS."),
            self._export,
        )
        self.slider = ctk.ctkSliderWidget()
        self.slider.decimals = 0
        self.slider.maximum = 100.0
        self.slider.suffix = " %"
        self.slider.toolTip = _("0% is the original scan, and 100% is fully denoised.")
        self.slider.valueChanged.connect(action(self._setStrength))
        self.planesBox = widgets.comboBox(_("The planes in which the original is shown above the result."))
        self.planesBox.addItems([_("Axial"), _("Sagittal"), _("Coronal"), _("Three planes")])
        self.planesBox.activated.connect(lambda *_: action(self._choosePlanes)())
        self.referenceButton = section.button(
            _("Show reference"),
            _("Add a row with the registered reference."),
            lambda: self._logic.showReference(not display.showsReference),
            checkable=True,
        )
        self.noiseButton = section.button(
            _("Show removed noise"),
            _(
                "What denoising took away. It should show no wall or lesion. An even brightness over air, "
                "CSF and lumens is expected: it is the noise floor that dark areas have lost."
            ),
            self._toggleRemovedNoise,
            checkable=True,
        )
        self.widget = widgets.column(
            widgets.row(_("Result:"), self.resultBox, self.exportButton, self.deleteButton, stretched=1),
            widgets.row(_("Strength:"), self.slider),
            widgets.row(self.planesBox, self.referenceButton, self.noiseButton),
        )
        self._blendTimer = widgets.timer(self._blendMore)

    def refresh(self) -> None:
        workspace = self._section.workspace
        result = workspace and workspace.result
        self.widget.visible = result is not None
        if workspace and result:
            widgets.offer(
                self.resultBox, list(workspace.shortNames().values()), workspace.results.index(result)
            )
            widgets.setQuietly(self.slider, "value", float(round(100 * result.strength)))
            widgets.setQuietly(self.planesBox, "currentIndex", layouts.CHOICES.index(display.planes))
            self.referenceButton.enabled = workspace.alignment is not None
            self.referenceButton.checked = self.referenceButton.enabled and display.showsReference
            self.noiseButton.checked = result.removedNoise is not None and not workspace.noiseMaps
            self.exportButton.enabled = self.noiseButton.enabled = not self._status.isBusy

    def close(self) -> None:
        self._blendTimer.stop()

    def _result(self) -> Result:
        if result := self._logic.workspace(self._section.scan).result:
            return result
        raise InputError(_("There is no result yet. Click Denoise."))

    def _chooseResult(self) -> None:
        scan = self._section.scan
        self._logic.hideNoiseMaps(scan)
        self._logic.show(self._logic.workspace(scan).results[self.resultBox.currentIndex].node)

    def _choosePlanes(self) -> None:
        self._logic.setPlanes(layouts.CHOICES[self.planesBox.currentIndex])

    def _delete(self) -> None:
        self._logic.deleteResult(self._result().node)

    def _setStrength(self, percent: float) -> None:
        result = self._result()
        if not (result.removedNoise or self._logic.workspace(result.scan).noiseMaps):
            display.showUnlessOnScreen(result)
        self._logic.previewStrength(result.node, percent / 100)
        self._blendTimer.start(REST_MILLISECONDS)
        if not result.suitsRadiomics:  # CCC should not inherit a strength that was chosen by eye
            preferences.setOpeningStrength(str(result.provenance.model), percent / 100)

    def _blendMore(self) -> None:
        with self._status.showingErrors():
            blender.advance()
        if blender.isUnfinished:
            self._blendTimer.start(0)

    def _toggleRemovedNoise(self) -> None:
        if self.noiseButton.checked:
            self._status.follow(self._logic.showRemovedNoise(self._result().node))
        else:
            self._logic.hideRemovedNoise(self._result().node)

    def _export(self) -> None:
        result = self._result()
        result.forExport()  # refuse before asking for a folder
        caption = _("Choose where to put the new series")
        if parent := qt.QFileDialog.getExistingDirectory(self.widget, caption, slicer.app.defaultScenePath):
            names = (f"Denoised DICOM {number}" for number in itertools.count(1))
            folder = next(Path(parent, name) for name in names if not Path(parent, name).exists())
            job = self._logic.exportDicom(result.node, folder)
            written = _("The series was written to {folder}").format(folder=folder)
            inDatabase = _("It is also in Slicer's DICOM database, ready for Send to DICOM server.")
            self._status.follow(job, lambda _folder: written if job.warnings else f"{written}\n{inDatabase}")
