"""One long step that runs in another process, and reports back on Slicer's own thread."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import Cancelled, MissingPackageError, OutputError, VesselWallDenoiseError
from VesselWallDenoiseLib.worker.job import PROGRESS_MARK, JobFolder, WorkerRequest

from . import packages
from .PythonProcess import PythonProcess

POLL_MILLISECONDS = 25
SHUTDOWN_MILLISECONDS = 3000

Value = TypeVar("Value")

_jobsWithProcesses: list[BackgroundJob] = []  # also keeps a job alive when its caller lets go of it


class BackgroundJob(Generic[Value]):
    """It starts at once. A script calls `wait`; a panel gives a callback to `whenDone`.

    Attributes:
        title: What is being done, in words for the user.
        progress: The share that is done, from 0 to 1, or None while that is unknown.
        isDone: The job has finished, has failed, or was cancelled.
        value: What the job made, once it has finished.
        error: Why it failed, or None.
        warnings: Sentences that the user should read beside the value.

    Example:
        >>> job = logic.denoise(scan)
        >>> job.whenDone(lambda job: print(job.error or job.value.GetName()))
    """

    def __init__(
        self,
        title: str,
        request: WorkerRequest,
        onFinished: Callable[[Any], Value],
        *,
        nodes: Sequence[Any] = (),
        needs: Mapping[str, str] | None = None,
    ) -> None:
        """Start the job.

        Args:
            title: See above.
            request: What the worker is to do. Its arguments are copied now.
            onFinished: Puts the worker's answer into the scene, and gives the job's value.
            nodes: The job is cancelled if one of these leaves the scene.
            needs: Modules that the worker imports, each with the requirement to install if it is missing.
        """
        self.progress: float | None = None
        self.isDone = False
        self.value: Value | None = None
        self.error: Exception | None = None
        self.warnings: tuple[str, ...] = ()
        self._title, self._onFinished, self._nodes, self._needs = title, onFinished, nodes, needs or {}
        self._onProgress: list[Callable[[BackgroundJob], None]] = []
        self._onDone: list[Callable[[BackgroundJob], None]] = []
        self._installing = packages.missing(self._needs)
        try:
            self._folder = JobFolder.create(Path(slicer.app.temporaryPath), request)
        except OSError as error:
            message = _("Slicer's temporary folder cannot be written: {cause}. Free some disk space.")
            raise OutputError(message.format(cause=error.strerror)) from error
        try:
            self._process = packages.install(self._installing) if self._installing else self._startWorker()
        except BaseException:
            self._folder.discard()
            raise
        _jobsWithProcesses.append(self)
        # A timer polls, because QProcess's signals are overloaded and a failed start sends no `finished`.
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._poll)
        self._timer.start(POLL_MILLISECONDS)

    @property
    def title(self) -> str:
        if self._installing:
            return _("Installing {packages}…").format(packages=", ".join(self._installing))
        return self._title

    @property
    def isInstalling(self) -> bool:
        return bool(self._installing)

    def wait(self) -> Value:
        """Give the job's value, or raise its error. Slicer stays responsive meanwhile."""
        while not self.isDone:
            self._process.waitForEnd(POLL_MILLISECONDS)
            slicer.app.processEvents()
        if self.error:
            raise self.error
        return self.value  # type: ignore[return-value]

    def whenDone(self, callback: Callable[[BackgroundJob], None]) -> None:
        """Call back with this job once it has finished, has failed, or was cancelled."""
        if self.isDone:
            callback(self)
        else:
            self._onDone.append(callback)

    def whenProgressed(self, callback: Callable[[BackgroundJob], None]) -> None:
        """Call back with this job whenever its title or its progress changes."""
        self._onProgress.append(callback)

    def cancel(self) -> None:
        """The worker ends within a second. An install is left to finish, as half of one would harm Slicer."""
        self._folder.discard()
        self._end(Cancelled(_("Cancelled.")))

    def _startWorker(self) -> PythonProcess:
        return PythonProcess(["-m", "VesselWallDenoiseLib.worker", str(self._folder.path)])

    def _poll(self) -> None:
        if any(node.GetScene() is None for node in self._nodes):
            self.cancel()
        for line in self._process.newLines():
            if line.startswith(PROGRESS_MARK) and not self.isDone:
                with suppress(ValueError):  # another library printed a line that only looks like ours
                    self._report(float(line.removeprefix(PROGRESS_MARK)))
        if self._process.isRunning:
            return
        try:
            if self._installing and not self.isDone:
                self._startAfterInstall()
                return
            self._timer.stop()  # before `onFinished`, which may let Slicer handle events
            if not self.isDone:
                self.value = self._onFinished(self._takeAnswer())
        except Exception as error:
            self._release()
            self._end(error)
            if not isinstance(error, VesselWallDenoiseError):
                raise
        else:
            self._release()
            self._end(None)

    def _startAfterInstall(self) -> None:
        if absent := packages.missing(self._needs):
            raise MissingPackageError(packages.installFailure(absent, self._process.lastError()))
        self._installing = []
        self._process = self._startWorker()
        self._report(None)

    def _takeAnswer(self) -> Any:
        response = self._folder.take_response()
        if response is None:
            died = _("The background process stopped: {cause}")
            raise VesselWallDenoiseError(died.format(cause=self._process.lastError()))
        if response.error:
            raise response.error
        self.warnings = response.warnings
        return response.value

    def _report(self, progress: float | None) -> None:
        self.progress = progress
        for callback in self._onProgress:
            callback(self)

    def _end(self, error: Exception | None) -> None:
        if not self.isDone:
            self.isDone, self.error = True, error
            for callback in self._onDone:
                callback(self)

    def _release(self) -> None:
        self._timer.stop()
        self._folder.discard()  # also after a cancel, since Windows keeps a file that the worker had open
        if self in _jobsWithProcesses:
            _jobsWithProcesses.remove(self)


def isAnyProcessRunning() -> bool:
    """True also while the worker of a cancelled job is still ending."""
    return bool(_jobsWithProcesses)


def stopAll() -> None:
    """Cancel every job and wait for its process, as Slicer is about to quit or to reload the module."""
    jobs = list(_jobsWithProcesses)
    for job in jobs:
        job.cancel()
    for job in jobs:
        job._process.waitForEnd(SHUTDOWN_MILLISECONDS)
        job._release()
