"""The private folder through which an application and its worker exchange one job."""

from __future__ import annotations

import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import VesselWallDenoiseError

PROGRESS_MARK = "progress "
_PREFIX = "VesselWallDenoise-job-"
_ABANDONED_AFTER_SECONDS = 3600
_STEP_BYTES = 8_000_000

Value = TypeVar("Value")
Steps = Generator[None, None, Value]
"""Work that yields after each short piece, so that an application can go on drawing, and returns a value."""


def run_through(steps: Steps[Value]) -> Value:
    """Take all the steps now."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


@dataclass(frozen=True)
class WorkerRequest:
    """What the application asks the worker to do."""

    task: Callable[..., Any]
    """A function of `tasks`. It is called with `arguments` and a `progress` callback."""
    arguments: dict[str, Any]
    needs_cleanup: bool = False
    """The task writes outside the job's folder, so a cancel has to let it tidy up."""


@dataclass(frozen=True)
class WorkerResponse:
    """What the task returned, or the expected failure that it raised, and the warnings that it logged."""

    value: Any = None
    error: VesselWallDenoiseError | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class JobFolder:
    """The folder holds patient images. Discarding it is also how a job is cancelled."""

    path: Path

    @classmethod
    def create(cls, parent: Path) -> JobFolder:
        job = cls(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)))
        (job.path / "wanted").touch()
        return job

    @property
    def is_cancelled(self) -> bool:
        return not (self.path / "wanted").exists()

    def put_request(self, request: WorkerRequest) -> Steps[None]:
        return self._put("request", request)

    def take_request(self) -> WorkerRequest:
        return run_through(self._take("request"))

    def put_response(self, response: WorkerResponse) -> None:
        run_through(self._put("response", response))

    def take_response(self) -> Steps[WorkerResponse | None]:
        """None if the worker died before it could answer."""
        return (yield from self._take("response")) if (self.path / "response").exists() else None

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def _put(self, name: str, value: object) -> Steps[None]:
        """The pickle comes first, and then its arrays, which are not copied in memory."""
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
        partial = self.path / "partial"
        with partial.open("wb") as file:
            pickle.dump((pickled, [array.raw().nbytes for array in arrays]), file)
            for array in arrays:
                for piece in _pieces(array.raw()):
                    file.write(piece)
                    yield
        partial.replace(self.path / name)

    def _take(self, name: str) -> Steps[Any]:
        with (self.path / name).open("rb") as file:
            pickled, sizes = pickle.load(file)
            arrays = [np.empty(size, np.uint8) for size in sizes]
            for array in arrays:
                for piece in _pieces(array.data):
                    file.readinto(piece)
                    yield
        (self.path / name).unlink()
        return pickle.loads(pickled, buffers=arrays)


def _pieces(memory: memoryview) -> list[memoryview]:
    return [memory[start : start + _STEP_BYTES] for start in range(0, len(memory), _STEP_BYTES)]


def discard_abandoned_jobs(parent: Path) -> None:
    """Remove what a power cut left behind. Younger folders may belong to another running application."""
    for folder in parent.glob(_PREFIX + "*"):
        if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            JobFolder(folder).discard()
