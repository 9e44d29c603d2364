"""What can be done with a result: its strength, the noise that it lost, and its export."""

import itertools
from pathlib import Path
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Request

from ..scene import noiseMaps, views
from ..scene.Result import Result
from . import widgets
from .Section import Section

REST_MILLISECONDS = 250


class ResultControls:
    def __init__(self, section: Section) -> None:
        self._workspace, self._activity = section.workspace, section.activity
        action = self._activity.action
        self.resultBox = widgets.comboBox(_("The result that is shown on the right."))
        self.resultBox.activated.connect(lambda *_: action(self._chooseResult)())
        self.slider = ctk.ctkSliderWidget()
        self.slider.decimals = 0
        self.slider.maximum = 100.0
        self.slider.suffix = " %"
        self.slider.toolTip = _("0% is the original scan, and 100% is fully denoised.")
        self.slider.valueChanged.connect(action(self._setStrength))
        self.noiseButton = section.button(
            _("Show removed noise"),
            _("What denoising took away. It should show no anatomy."),
            self._toggleRemovedNoise,
            checkable=True,
        )
        self.exportButton = section.button(
            _("Export DICOM…"),
            _("Write a derived series that a PACS files beside the original."),
            self._export,
        )
        self._choice = widgets.form((_("Result:"), self.resultBox))
        self.widget = widgets.column(
            self._choice,
            widgets.form((_("Strength:"), self.slider)),
            widgets.row(self.noiseButton, self.exportButton),
        )
        self._blendTimer = widgets.timer(self._blendMore)
        self._layoutTimer = widgets.timer(views.alignRightWithLeft)

    def refresh(self) -> None:
        results, result = self._workspace.results, self._workspace.result
        self.widget.visible = result is not None
        if result is not None:
            self._choice.visible = len(results) > 1
            widgets.offer(self.resultBox, [each.node.GetName() for each in results], results.index(result))
            widgets.setQuietly(self.slider, "value", float(round(100 * result.strength)))
            self.noiseButton.checked = result.removedNoise is not None
            self.exportButton.enabled = not self._activity.isBusy

    def showSideBySide(self) -> None:
        self._workspace.show()
        self._layoutTimer.start(views.LAYOUT_MILLISECONDS)

    def close(self) -> None:
        self._blendTimer.stop()
        self._layoutTimer.stop()

    def _result(self) -> Result:
        if result := self._workspace.result:
            return result
        raise InputError(_("There is no result yet. Click Denoise."))

    def _chooseResult(self) -> None:
        self._workspace.choose(self._workspace.results[self.resultBox.currentIndex].node)
        self.showSideBySide()

    def _setStrength(self, percent: float) -> None:
        result = self._result()
        if result.removedNoise or noiseMaps.areShown():  # those show another strength
            result.dropRemovedNoise()
            self.showSideBySide()
        self._workspace.blending.start(result, percent / 100)
        self._blendTimer.start(REST_MILLISECONDS)

    def _blendMore(self) -> None:
        with self._activity.explaining():
            self._workspace.blending.advance()
        if self._workspace.blending.isUnfinished:
            self._blendTimer.start(0)

    def _toggleRemovedNoise(self) -> None:
        result = self._result()
        if result.removedNoise:
            result.dropRemovedNoise()
        else:
            self._workspace.blending.finish()
            result.addRemovedNoise()
        self.showSideBySide()

    def _export(self) -> None:
        self._workspace.blending.finish()
        self._result().forExport()  # refuse before asking for a folder
        if parent := qt.QFileDialog.getExistingDirectory(
            self.widget, _("Choose where to put the new series")
        ):
            names = (f"Denoised DICOM {number}" for number in itertools.count(1))
            folder = next(Path(parent, name) for name in names if not Path(parent, name).exists())

            def tell(_nothing: Any) -> None:
                self._activity.say(_("The series was written to {folder}").format(folder=folder))

            arguments = {"volume": self._result().forExport(), "folder": folder}
            self._activity.run(_("Exporting…"), Request(tasks.export, arguments, must_unwind=True), tell)
