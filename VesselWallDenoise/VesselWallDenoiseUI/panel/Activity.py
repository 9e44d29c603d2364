"""What a section is doing: a progress bar with Cancel, and the last message."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import VesselWallDenoiseError
from VesselWallDenoiseLib.worker.job import Outcome, Request

from ..jobs import packages
from ..jobs.Process import Process
from ..jobs.Runner import Runner
from ..scene.volumes import Node, isInScene
from . import widgets


class Activity:
    """Messages stay in the panel. Slicer's message boxes write to its log, and names may be a patient's."""

    def __init__(self, onChange: Callable[[], None]) -> None:
        self._onChange = onChange
        self._redrawFailed = False
        self._about: Sequence[Node] = ()
        self.runner = Runner(self._showProgress)
        self.bar = qt.QProgressBar()
        self.cancelButton = widgets.button(_("Cancel"), _("Stop, and keep nothing."), self.cancel)
        self.message = widgets.label()
        self._progress = widgets.row(self.bar, self.cancelButton)
        self._progress.layout().setStretch(1, 0)
        self.widget = widgets.column(self._progress, self.message)
        self.say("")

    @property
    def isBusy(self) -> bool:
        return self.runner.isBusy

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Show an expected failure as a message."""
        try:
            yield
        except VesselWallDenoiseError as error:
            self.say(str(error), isError=True)

    def redraw(self, refresh: Callable[[], None]) -> None:
        """A failure to show the scene is told only for as long as it lasts."""
        if self._redrawFailed:
            self.say("")
        try:
            refresh()
        except VesselWallDenoiseError as error:
            self.say(str(error), isError=True)
            self._redrawFailed = True

    def action(self, act: Callable[..., None]) -> Callable[..., None]:
        """`act` as a widget calls it."""

        def call(*arguments: Any) -> None:
            if not self.isBusy:
                self.say("")
            with self.explaining():
                act(*arguments)
            self._onChange()

        return call

    def say(self, text: str, *, isError: bool = False) -> None:
        self.hasFailed, self._redrawFailed = isError, False
        self._show(f"⚠ {text}" if isError else text)

    def run(
        self, title: str, request: Request, onDone: Callable[[Any], None], about: Sequence[Node] = ()
    ) -> None:
        """The job is dropped if a node that it is `about` leaves the scene."""

        def onOutcome(outcome: Outcome) -> None:
            self.say(
                outcome.error or "\n".join(outcome.warnings), isError=bool(outcome.error or outcome.warnings)
            )
            if outcome.error is None and all(map(isInScene, about)):
                with self.explaining():
                    onDone(outcome.value)
            self._onChange()

        self.runner.runJob(request, onOutcome)
        self._begin(title, about, canCancel=True)

    def withPackages(self, needs: Mapping[str, str], then: Callable[[], None]) -> None:
        """Call `then` once the packages are there, asking first if any must be installed."""

        def onEnd(process: Process) -> None:
            if absent := packages.missing(needs):
                self.say(packages.installFailure(absent, process.lastError()), isError=True)
            else:
                self.action(then)()
            self._onChange()

        if not (absent := packages.missing(needs)):
            then()
        elif packages.askToInstall(absent):
            self.runner.runPython(packages.pipArguments(absent), onEnd)
            self._begin(_("Installing {packages}…").format(packages=", ".join(absent)), (), canCancel=False)
        else:
            self.say(
                _("Nothing was installed. This step needs {packages}.").format(packages=", ".join(absent))
            )

    def cancel(self) -> None:
        self.reset()
        self.say(_("Cancelled."))

    def reset(self) -> None:
        self.runner.cancel()
        self._about = ()
        self.say("")
        self._onChange()

    def cancelIfOrphaned(self) -> None:
        if self.isBusy and not all(map(isInScene, self._about)):
            self.cancel()

    def _begin(self, title: str, about: Sequence[Node], *, canCancel: bool) -> None:
        self._about = about
        self.bar.setRange(0, 0)  # it only shows life, until a share is known
        self.cancelButton.enabled = canCancel
        self.say(title)
        self._onChange()

    def _showProgress(self, done: float) -> None:
        self.bar.setRange(0, 100)
        self.bar.value = round(100 * done)

    def _show(self, text: str) -> None:
        widgets.say(self.message, text)
        self._progress.visible = self.isBusy
        self.widget.visible = self.isBusy or bool(text)
