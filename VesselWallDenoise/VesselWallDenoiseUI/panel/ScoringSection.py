"""Blinded visual scoring of a study's volumes, on the scale of the paper's Table 2."""

from collections.abc import Callable
from functools import partial

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.study.scoring.questions import MOST_ANSWERS

from ..logic.BlindedScoring import BlindedScoring
from ..scene import views
from . import widgets
from .Section import LAYOUT_MILLISECONDS, PanelContext, Section

BACK_KEY = "Backspace"


class ScoringSection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self.scoring: BlindedScoring | None = None
        self._onChange = context.onChange
        self.readerBox = qt.QLineEdit()
        self.readerBox.placeholderText = _("Your name or initials")
        self.readerBox.toolTip = _("The same name goes on where you stopped.")
        self.openButton = self.button(_("Score a study…"), _("The folder from vwdenoise study."), self._open)
        self.place, self.question = widgets.label(), widgets.label()
        self.question.font = widgets.boldFont(self.question)
        self.scoreButtons = [
            self.button(str(value), _("Or press its key."), partial(self._score, value), checkable=True)
            for value in range(MOST_ANSWERS)
        ]
        self.backButton = self.button(
            _("Back"), _("Change the score before. Or press Backspace."), self._back
        )
        self.stopButton = self.button(_("Stop"), _("Every score is already saved."), self.end)
        self._start = widgets.row(_("Reader"), self.readerBox, self.openButton)
        self._scale = widgets.column(self.question, *reversed(self.scoreButtons))
        self._scoring = widgets.column(self.place, self._scale, widgets.row(self.backButton, self.stopButton))
        self.widget = widgets.fold(_("Blinded scoring"), self._start, self._scoring, self.status.widget)
        keys = {
            **{str(value): button for value, button in enumerate(self.scoreButtons)},
            BACK_KEY: self.backButton,
        }
        self.shortcuts = {key: widgets.shortcut(key, button) for key, button in keys.items()}
        self._layoutTimer = widgets.timer(lambda: self.scoring.view.fit() if self.scoring else None)

    def refresh(self) -> None:
        session, wasAtStart = self.scoring.session if self.scoring else None, self._start.visible
        self._start.visible, self._scoring.visible = session is None, session is not None
        if session is None:
            return
        if wasAtStart:  # or the focus passes to the Python console, which would take the keys
            self._scoring.setFocus()
        self._scale.visible, self.backButton.enabled = not session.is_finished, not session.is_at_start
        if session.is_finished:
            done = _("All {count} volumes are scored. Run the study again to add the scores to its report.")
            widgets.say(self.place, done.format(count=len(session.codes)))
            return
        question, place = session.question, _("Volume {number} of {count}. Press 0 to {last}.")
        numbers = {"number": session.number, "count": len(session.codes), "last": question.scores[-1]}
        widgets.say(self.place, place.format(**numbers))
        widgets.say(self.question, _(question.title))
        for value, button in enumerate(self.scoreButtons):
            button.visible = button.enabled = value in question.scores
            if value in question.scores:  # a single & would mark a shortcut
                button.text = f"{value}   {_(question.meanings[value])}".replace("&", "&&")
                button.checked = session.given(question.name) == value

    def start(self, folder: str, reader: str) -> None:
        self.scoring = BlindedScoring(folder, reader)
        self.placer.stop()
        self._onChange()
        self._step(self.scoring.showVolume)

    def end(self) -> None:
        self._layoutTimer.stop()
        if self.scoring:
            self.scoring.close()
        self.scoring = None
        self._onChange()

    def close(self) -> None:
        super().close()
        self.end()

    def _open(self) -> None:
        if not self.readerBox.text.strip():
            raise InputError(_("Type your name or initials first."))
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("Choose the study's folder")):
            self.start(folder, self.readerBox.text)

    def _score(self, value: int) -> None:
        if self.scoring:
            self._step(partial(self.scoring.score, value))

    def _back(self) -> None:
        if self.scoring:
            self._step(self.scoring.goBack)

    def _step(self, step: Callable[[], None]) -> None:
        """After a change of layout the views get their sizes only later, so the volume is fitted again."""
        layout = views.layoutNode()
        before = layout.GetMTime()
        try:
            step()
        finally:
            if layout.GetMTime() != before:
                self._layoutTimer.start(LAYOUT_MILLISECONDS)
