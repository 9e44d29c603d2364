"""A reader's pass through a study's blinded volumes, with the right one in the views at every step."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.study.scoring.session import ScoringSession

from ..scene.BlindedView import BlindedView


class BlindedScoring:
    def __init__(self, folder: str, reader: str) -> None:
        self.session = ScoringSession(folder, reader)
        self.view = BlindedView()
        self._shownNumber = 0

    def score(self, value: int) -> None:
        """Save the score of the volume in view, and go on."""
        if self.session.is_finished:
            return
        if not self.view.isShown:
            self.showVolume()
            raise InputError(_("Nothing was scored: the views did not show the blinded volume. Look again."))
        self.session.score(value)
        self.showVolume()

    def goBack(self) -> None:
        self.session.go_back()
        self.showVolume()

    def showVolume(self) -> None:
        session = self.session
        if session.number != self._shownNumber or not self.view.isShown:
            self.view.clear()  # first, so that a file that cannot be read leaves no other volume in view
            self._shownNumber = session.number
            if not session.is_finished:
                self.view.show(session.volume())
