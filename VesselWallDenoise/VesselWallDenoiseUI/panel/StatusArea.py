"""What a section is doing: a progress bar with Cancel, and the last message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import Cancelled, VesselWallDenoiseError

from ..jobs.Job import Job
from ..logic.Display import display
from ..scene.volumes import Node
from . import widgets


class StatusArea:
    """Messages stay in the panel. Slicer's message boxes write to its log, and names may be a patient's."""

    def __init__(self, onChange: Callable[[], None]) -> None:
        self._onChange = onChange
        self._job: Job | None = None
        self._text, self._scan, self._isAboutJob = "", None, False
        self._lastsWhileFailing = self.hasFailed = False
        self.bar = qt.QProgressBar()
        self.cancelButton = widgets.button(_("Cancel"), _("Stop, and keep nothing."), self.cancel)
        self.message = widgets.label()
        self._progress = widgets.row(self.bar, self.cancelButton)
        self._progress.layout().setStretch(1, 0)
        self.widget = widgets.column(self._progress, self.message)
        self.refresh()

    @property
    def isBusy(self) -> bool:
        return self._job is not None

    @contextmanager
    def showingErrors(self, *, whileTheyLast: bool = False) -> Iterator[None]:
        """Show an expected failure as a message. With `whileTheyLast`, `clearPassingError` removes it."""
        try:
            yield
        except VesselWallDenoiseError as error:
            self.say(str(error), isError=True)
            self._lastsWhileFailing = whileTheyLast

    def clearPassingError(self) -> None:
        if self._lastsWhileFailing:
            self.say("")

    def action(self, act: Callable[..., object]) -> Callable[..., None]:
        """Wrap `act` for a widget to call: its failure is shown, and the panel is brought up to date."""

        def call(*arguments: Any) -> None:
            if not self.isBusy:
                self.say("")
            with self.showingErrors():
                act(*arguments)
            self._onChange()

        return call

    def say(self, text: str, *, isError: bool = False) -> None:
        self._text = f"⚠ {text}" if isError else text
        self._scan, self._isAboutJob = display.scan, False
        self.hasFailed, self._lastsWhileFailing = isError, False
        self.refresh()

    def follow(
        self, job: Job, onFinished: Callable[[Any], str | None] | None = None, *, scan: Node = None
    ) -> None:
        """Show a job's progress and its end.

        Args:
            job: It replaces any job that was being followed, which is cancelled.
            onFinished: Gets the job's value. It may give words to show, or follow another job.
            scan: The scan that the job is for, if that may not be the chosen one.
        """
        scan = scan or display.scan

        def tell(text: str, *, isError: bool = False) -> None:
            self.say(text, isError=isError)
            self._scan, self._isAboutJob = scan, scan is not None
            self.refresh()

        def showProgress(_job: Job) -> None:
            self.bar.setRange(0, 0 if job.progress is None else 100)  # without a range it only shows life
            self.bar.value = round(100 * (job.progress or 0))
            self.cancelButton.enabled = job.canCancel
            tell(job.title)

        def showEnd(_job: Job) -> None:
            if job is not self._job:
                return
            self._job = None
            if job.error:
                tell(str(job.error), isError=not isinstance(job.error, Cancelled))
            else:
                with self.showingErrors():
                    words = onFinished(job.value) if onFinished else None
                    if not self.isBusy:
                        tell("\n".join(filter(None, [*job.warnings, words])), isError=bool(job.warnings))
            self._onChange()

        self.reset()
        self._job = job
        showProgress(job)
        job.whenProgressed(showProgress)
        job.whenDone(showEnd)

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def reset(self) -> None:
        job, self._job = self._job, None
        if job:
            job.cancel()
        self.say("")

    def refresh(self) -> None:
        """Under another patient's scan, a job's message carries its scan's name, and any other is hidden."""
        text = self._text
        if text and self._scan is not None and self._scan is not display.scan:
            text = _named(self._scan, text) if self._isAboutJob else ""
        widgets.say(self.message, text)
        self._progress.visible = self.isBusy
        self.widget.visible = self.isBusy or bool(text)


def _named(scan: Node, text: str) -> str:
    return _("For {scan}: {message}").format(scan=scan.GetName(), message=text)
