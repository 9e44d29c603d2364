"""A PythonSlicer process that is read without ever waiting for it."""

import shutil
from pathlib import Path

import qt
from slicer.i18n import tr as _

import VesselWallDenoiseLib
from VesselWallDenoiseLib.errors import MissingPackageError


class PythonProcess:
    def __init__(self, arguments: list[str]) -> None:
        python = shutil.which("PythonSlicer")
        if not python:
            raise MissingPackageError(_("PythonSlicer was not found. Start Slicer with its own launcher."))
        self._partialLine = b""
        self._errors = b""
        self._process = qt.QProcess()
        # `-m` looks in the working directory first, so the worker runs this very library.
        self._process.setWorkingDirectory(str(Path(VesselWallDenoiseLib.__file__).parents[1]))
        self._process.start(python, ["-u", *arguments])

    @property
    def isRunning(self) -> bool:
        return self._process.state() != qt.QProcess.NotRunning

    def newLines(self) -> list[str]:
        *lines, self._partialLine = (self._partialLine + self._process.readAllStandardOutput().data()).split(
            b"\n"
        )
        return [line.decode(errors="replace") for line in lines]

    def lastError(self) -> str:
        """The end of what it wrote to standard error, which is where Python and pip name the cause."""
        self._errors += self._process.readAllStandardError().data()
        lines = self._errors.decode(errors="replace").splitlines()
        causes = [line for line in lines if line.strip() and not line.startswith("[notice]")]
        return causes[-1] if causes else self._process.errorString()

    def waitForEnd(self, milliseconds: int) -> None:
        self._process.waitForFinished(milliseconds)
