"""One long step, taken in pieces that are too short to freeze Slicer."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, TypeVar

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import Cancelled, VesselWallDenoiseError

TURN_SECONDS = 0.03  # how long a job works before Slicer may draw and handle the mouse
POLL_MILLISECONDS = 25

Value = TypeVar("Value")
JobSteps = Generator["Job | None", None, Value]

unfinishedJobs: list[Job] = []  # also keeps a job alive when its caller lets go of it


class Job(Generic[Value]):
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

    canCancel = True

    def __init__(self, title: str, steps: JobSteps[Value], *, nodes: Sequence[Any] = ()) -> None:
        """Start the job.

        Args:
            title: See above.
            steps: Yields after each short piece of work, and returns the job's value. It waits for another
                job through `outcomeOf`. A thread would not do: Slicer's event loop keeps Python's lock.
            nodes: The job is cancelled if one of these leaves the scene.
        """
        self.title = title
        self.progress: float | None = None
        self.isDone = False
        self.value: Value | None = None
        self.error: Exception | None = None
        self.warnings: tuple[str, ...] = ()
        self._steps, self._nodes = steps, nodes
        self._awaited: Job | None = None
        self._onProgress: list[Callable[[Job], object]] = []
        self._onDone: list[Callable[[Job], object]] = []
        unfinishedJobs.append(self)
        qt.QTimer.singleShot(0, self._takeTurn)

    def wait(self) -> Value:
        """Give the job's value, or raise its error. Slicer stays responsive meanwhile."""
        while not self.isDone:
            self._waitForProcess(POLL_MILLISECONDS)
            slicer.app.processEvents()
        if self.error:
            raise self.error
        return self.value  # type: ignore[return-value]

    def whenDone(self, callback: Callable[[Job], object]) -> None:
        """Call back with this job once it has finished, has failed, or was cancelled."""
        if self.isDone:
            callback(self)
        else:
            self._onDone.append(callback)

    def whenProgressed(self, callback: Callable[[Job], object]) -> None:
        """Call back with this job whenever its title or its progress changes."""
        self._onProgress.append(callback)

    def cancel(self) -> None:
        """Stop, and keep nothing of what is unfinished."""
        if self._awaited:
            self._awaited.cancel()
        self._end(Cancelled(_("Cancelled.")))

    @property
    def _hasProcess(self) -> bool:
        return False

    def _waitForProcess(self, milliseconds: int) -> None:
        if self._awaited:
            self._awaited._waitForProcess(milliseconds)

    def _takeTurn(self) -> None:
        """The next turn is asked for only at the end, since a step may let Slicer handle events."""
        if any(node.GetScene() is None for node in self._nodes):
            self.cancel()
        deadline = time.monotonic() + TURN_SECONDS
        try:
            while not self.isDone:
                self._await(next(self._steps))
                if self._awaited or self._hasProcess or time.monotonic() > deadline:
                    break
        except StopIteration as end:
            self.value = end.value
            self._end(None)
        except Exception as error:
            self._end(error)
            if not isinstance(error, VesselWallDenoiseError):
                raise
        finally:
            if self.isDone and not self._hasProcess:
                self._release()
            else:
                pause = POLL_MILLISECONDS if self._awaited or self._hasProcess else 0
                qt.QTimer.singleShot(pause, self._takeTurn)

    def _await(self, job: Job | None) -> None:
        """Show another job's title, progress and warnings as this one's."""

        def takeWarnings(done: Job) -> None:
            self.warnings += done.warnings

        if job and job is not self._awaited:
            job.whenDone(takeWarnings)
        self._awaited = job
        if job and (job.title, job.progress) != (self.title, self.progress):
            self.title, self.canCancel = job.title, job.canCancel
            self._report(job.progress)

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
        """Let go of every volume now, and not when Python next looks for garbage."""
        self._steps.close()
        self._nodes, self._awaited, self._onProgress, self._onDone = (), None, [], []
        if self in unfinishedJobs:
            unfinishedJobs.remove(self)


def outcomeOf(job: Job[Value]) -> JobSteps[Value]:
    """For the steps of another job: `value = yield from outcomeOf(job)`."""
    while not job.isDone:
        yield job
    return job.wait()


def stopAll() -> None:
    """Cancel every job and wait for its process, as Slicer is about to quit or to reload the module."""
    jobs = list(unfinishedJobs)
    for job in jobs:
        job.cancel()
    for job in jobs:
        job._waitForProcess(3000)
        job._release()
