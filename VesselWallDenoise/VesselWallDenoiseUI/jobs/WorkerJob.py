"""A job whose work is done in another process."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import MissingPackageError, OutputError, VesselWallDenoiseError
from VesselWallDenoiseLib.worker.job import PROGRESS_MARK, JobFolder, WorkerRequest, run_through

from . import packages
from .Job import Job, Value, unfinishedJobs
from .PythonProcess import PythonProcess


class WorkerJob(Job[Value]):
    def __init__(
        self,
        title: str,
        request: WorkerRequest,
        onFinished: Callable[[Any], Value | Generator[None, None, Value]],
        *,
        nodes: Sequence[Any] = (),
        needs: Mapping[str, str] | None = None,
    ) -> None:
        """Start the job.

        Args:
            title: As for Job.
            request: What the worker is to do. Its arrays are copied in steps: see `finishCopying`.
            onFinished: Puts the worker's answer into the scene, maybe in steps, and gives the job's value.
            nodes: As for Job.
            needs: Modules that the worker imports, each with the requirement to install if it is missing.
        """
        absent = packages.missing(needs or {})
        with _writingTemporaryFiles():
            self._folder = JobFolder.create(Path(slicer.app.temporaryPath))
        self._copying = self._copy(request)
        try:
            self._process = packages.install(absent) if absent else None
        except BaseException:
            self._folder.discard()
            raise
        super().__init__(title, self._run(title, onFinished, needs if absent else None), nodes=nodes)
        if absent:  # half an install would harm Slicer
            self.title, self.canCancel = _("Installing {packages}…").format(packages=", ".join(absent)), False

    def cancel(self) -> None:
        """The worker ends within a second. An install is left to finish."""
        self._copying.close()
        self._folder.discard()
        super().cancel()

    @property
    def _hasProcess(self) -> bool:
        """It is polled, because QProcess's signals are overloaded and a failed start sends no `finished`."""
        return self._process is not None and self._process.isRunning

    def _waitForProcess(self, milliseconds: int) -> None:
        if self._process:
            self._process.waitForEnd(milliseconds)

    def _copy(self, request: WorkerRequest) -> Generator[None, None, None]:
        with _writingTemporaryFiles():
            yield from self._folder.put_request(request)

    def _run(
        self, title: str, onFinished: Callable[[Any], Any], installing: Mapping[str, str] | None
    ) -> Generator[None, None, Value]:
        yield from self._copying
        if installing and self._process:
            yield from self._follow(self._process)
            if absent := packages.missing(installing):
                raise MissingPackageError(packages.installFailure(absent, self._process.lastError()))
            self.title, self.canCancel = title, True
            self._report(None)
        self._process = PythonProcess(["-m", "VesselWallDenoiseLib.worker", str(self._folder.path)])
        yield from self._follow(self._process)
        response = yield from self._folder.take_response()
        if response is None:
            died = _("The background process stopped: {cause}")
            raise VesselWallDenoiseError(died.format(cause=self._process.lastError()))
        if response.error:
            raise response.error
        self.warnings = response.warnings
        self._folder.discard()
        made = onFinished(response.value)
        return (yield from made) if isinstance(made, Generator) else made

    def _follow(self, process: PythonProcess) -> Iterator[None]:
        while True:
            for line in process.newLines():
                if line.startswith(PROGRESS_MARK):
                    with suppress(ValueError):  # another library printed a line that only looks like ours
                        self._report(float(line.removeprefix(PROGRESS_MARK)))
            if not process.isRunning:
                return
            yield

    def _release(self) -> None:
        super()._release()
        self._folder.discard()  # also after a cancel, since Windows keeps a file that the worker had open


def finishCopying() -> None:
    """Call this before changing a volume's voxels, so that no worker gets some old ones and some new."""
    for job in unfinishedJobs:
        if isinstance(job, WorkerJob):
            run_through(job._copying)


@contextmanager
def _writingTemporaryFiles() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = _("Slicer's temporary folder cannot be written: {cause}. Free some disk space.")
        raise OutputError(message.format(cause=error.strerror)) from error
