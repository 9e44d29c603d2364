"""A reader's pass through a study's blinded volumes, with the right one in the views at every step."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.study.scoring.session import ScoringSession
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import WorkerRequest, run_through

from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob
from ..scene import volumes
from ..scene.BlindedView import BlindedView
from ..scene.volumes import Node


class BlindedScoring:
    def __init__(self, folder: str, reader: str) -> None:
        self.session = ScoringSession(folder, reader)
        self.view = BlindedView()
        self._shownNumber = 0
        self._ahead: dict[int, Job[Node]] = {}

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
                ahead = self._ahead.get(session.number)
                node = (ahead and ahead.value) or run_through(volumes.newNode(session.volume()))
                self.view.show(node)
                self._readAhead(node)

    def close(self) -> None:
        self._readAhead(None)
        self.view.close()

    def _readAhead(self, shown: Node) -> None:
        """Load the next volume while she looks at this one, unless they are small enough to load at once."""
        for job in self._ahead.values():
            job.cancel()
        self._ahead, number = {}, self.session.number + 1
        if shown and number <= len(self.session.codes) and volumes.voxelsOf(shown).size > volumes.SLAB_VOXELS:
            request = WorkerRequest(tasks.blinded_volume, {"session": self.session, "number": number})
            self._ahead[number] = WorkerJob("", request, volumes.newNode)
