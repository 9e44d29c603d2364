"""Blinded visual scoring of a study's volumes, on the scale of the paper's Table 2."""

from functools import partial

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.study.reading import DELINEATION, QUALITY, SCORES, Reading

from ..scene import views
from ..scene.BlindedView import BlindedView
from ..scene.Workspace import Workspace
from . import widgets
from .Section import Section

BACK_KEY = "Backspace"
TITLES = {
    QUALITY: _("Image quality and artefacts"),
    DELINEATION: _("Delineation of the vessel and its branches"),
}
MEANINGS = {
    QUALITY: (
        _("Poor, with a large artefact"),
        _("Moderate, with a moderate artefact"),
        _("Good, with a slight artefact"),
        _("Excellent, with no artefact"),
    ),
    DELINEATION: (
        _("Less than half of the vessel is visible"),
        _("More than half of the vessel is visible"),
        _("Adequate signal and contrast to lumen and CSF"),
        _("Excellent signal, sharp against lumen and CSF"),
    ),
}


class ScoringSection(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.reading: Reading | None = None
        self._view, self._shownNumber = BlindedView(), 0
        self.readerBox = qt.QLineEdit()
        self.readerBox.placeholderText = _("Your name or initials")
        self.readerBox.toolTip = _("The same name goes on where you stopped.")
        self.openButton = self.button(_("Score a study…"), _("The folder from vwdenoise study."), self._open)
        self.place, self.question = widgets.label(), widgets.label()
        self.question.font = widgets.boldFont(self.question)
        self.scoreButtons = [
            self.button(str(value), _("Or press its key."), partial(self._score, value), checkable=True)
            for value in SCORES
        ]
        self.backButton = self.button(
            _("Back"), _("Change the score before. Or press Backspace."), self._back
        )
        self.stopButton = self.button(_("Stop"), _("Every score is already saved."), self.stop)
        self._start = widgets.row(_("Reader"), self.readerBox, self.openButton)
        self._scale = widgets.column(self.question, *reversed(self.scoreButtons))
        self._scoring = widgets.column(self.place, self._scale, widgets.row(self.backButton, self.stopButton))
        self.widget = widgets.fold(_("Blinded scoring"), self._start, self._scoring, self.activity.widget)
        keys = {**{str(value): self.scoreButtons[value] for value in SCORES}, BACK_KEY: self.backButton}
        self.shortcuts = {key: widgets.shortcut(key, button) for key, button in keys.items()}
        self._layoutTimer = widgets.timer(self._view.fit)

    def refresh(self) -> None:
        reading, wasAtStart = self.reading, self._start.visible
        self._start.visible, self._scoring.visible = reading is None, reading is not None
        if reading is None:
            return
        if wasAtStart:  # or the focus passes to the Python console, which would take the keys
            self._scoring.setFocus()
        self._scale.visible, self.backButton.enabled = not reading.is_finished, not reading.is_at_start
        if reading.is_finished:
            done = _("All {count} volumes are scored. Run the study again to add the scores to its report.")
            widgets.say(self.place, done.format(count=len(reading.codes)))
            return
        place = _("Volume {number} of {count}. Press 0, 1, 2 or 3.")
        widgets.say(self.place, place.format(number=reading.number, count=len(reading.codes)))
        widgets.say(self.question, TITLES[reading.criterion])
        for value, button in zip(SCORES, self.scoreButtons, strict=True):
            button.text = f"{value}   {MEANINGS[reading.criterion][value]}"
            button.checked = reading.given(reading.criterion) == value

    def start(self, folder: str, reader: str) -> None:
        self.reading = Reading(folder, reader)
        self.workspace.placing.stop()
        self.workspace.changed()
        self._showVolume()

    def stop(self) -> None:
        self.forget()
        self.workspace.show()
        self.workspace.changed()

    def forget(self) -> None:
        self.reading = None
        self._layoutTimer.stop()
        self._view.close()

    def close(self) -> None:
        super().close()
        self.forget()

    def _open(self) -> None:
        if not self.readerBox.text.strip():
            raise InputError(_("Type your name or initials first."))
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("Choose the study's folder")):
            self.start(folder, self.readerBox.text)

    def _score(self, value: int) -> None:
        if self.reading is None or self.reading.is_finished:
            return
        if not self._view.isShown:
            self._showVolume()
            raise InputError(_("Nothing was scored: the views did not show the blinded volume. Look again."))
        self.reading.score(value)
        self._showVolume()

    def _back(self) -> None:
        if self.reading:
            self.reading.go_back()
            self._showVolume()

    def _showVolume(self) -> None:
        reading = self.reading
        if reading and (reading.number != self._shownNumber or not self._view.isShown):
            self._view.clear()  # first, so that a file that cannot be read leaves no other volume in view
            self._shownNumber = reading.number
            if not reading.is_finished:
                self._view.show(reading.volume())
                self._layoutTimer.start(views.LAYOUT_MILLISECONDS)
