"""Runs one job at a time in the background, and reports back on Slicer's own thread."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import OutputError
from VesselWallDenoiseLib.worker.job import PROGRESS_MARK, Job, Outcome, Request

from .Process import Process

POLL_MILLISECONDS = 25
SHUTDOWN_MILLISECONDS = 3000


@dataclass
class _Run:
    process: Process
    onEnd: Callable[[Process], None]
    job: Job | None = None


class Runner:
    """Polls with a timer: QProcess's own signals are overloaded, and a failed start sends no `finished`."""

    def __init__(self, onProgress: Callable[[float], None]) -> None:
        self._onProgress = onProgress
        self._current: _Run | None = None
        self._cancelled: list[_Run] = []
        self._timer = qt.QTimer()
        self._timer.setInterval(POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    @property
    def isBusy(self) -> bool:
        return self._current is not None

    @property
    def hasProcesses(self) -> bool:
        return self.isBusy or bool(self._cancelled)

    def runJob(self, request: Request, onOutcome: Callable[[Outcome], None]) -> None:
        try:
            job = Job.create(Path(slicer.app.temporaryPath), request)
        except OSError as error:
            message = _("Slicer's temporary folder cannot be written: {cause}. Free some disk space.")
            raise OutputError(message.format(cause=error.strerror)) from error

        def onEnd(process: Process) -> None:
            died = _("The background process stopped: {cause}")
            onOutcome(job.take_outcome() or Outcome(error=died.format(cause=process.lastError())))

        try:
            self.runPython(["-m", "VesselWallDenoiseLib.worker", str(job.folder)], onEnd, job)
        except BaseException:
            job.discard()
            raise

    def runPython(
        self, arguments: list[str], onEnd: Callable[[Process], None], job: Job | None = None
    ) -> None:
        self.cancel()
        self._current = _Run(Process(arguments), onEnd, job)
        self._timer.start()

    def cancel(self) -> None:
        """A job ends within a second. An install is left to finish, since half of one would harm Slicer."""
        if run := self._current:
            self._current = None
            self._cancelled.append(run)
            _discard(run)

    def close(self) -> None:
        self.cancel()
        self._timer.stop()
        for run in self._cancelled:
            run.process.waitForEnd(SHUTDOWN_MILLISECONDS)
            _discard(run)
        self._cancelled.clear()

    def _poll(self) -> None:
        for ended in [run for run in self._cancelled if not run.process.isRunning]:
            self._cancelled.remove(ended)
            _discard(ended)  # again, since Windows keeps a file that the worker had open
        if run := self._current:
            for line in run.process.newLines():
                if line.startswith(PROGRESS_MARK):
                    with suppress(ValueError):  # some library's own chatter
                        self._onProgress(float(line.removeprefix(PROGRESS_MARK)))
            if not run.process.isRunning:
                self._current = None
                try:
                    run.onEnd(run.process)
                finally:
                    _discard(run)
        if not self.hasProcesses:
            self._timer.stop()


def _discard(run: _Run) -> None:
    if run.job:
        run.job.discard()
