"""The private folder through which an application and its worker exchange one job."""

from __future__ import annotations

import pickle
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import VesselWallDenoiseError

PROGRESS_MARK = "progress "
_PREFIX = "VesselWallDenoise-job-"
_ABANDONED_AFTER_SECONDS = 3600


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
    def create(cls, parent: Path, request: WorkerRequest) -> JobFolder:
        job = cls(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)))
        try:
            (job.path / "wanted").touch()
            job._put("request", request)
        except BaseException:
            job.discard()
            raise
        return job

    @property
    def is_cancelled(self) -> bool:
        return not (self.path / "wanted").exists()

    def take_request(self) -> WorkerRequest:
        return self._take("request")

    def put_response(self, response: WorkerResponse) -> None:
        self._put("response", response)

    def take_response(self) -> WorkerResponse | None:
        """None if the worker died before it could answer."""
        return self._take("response") if (self.path / "response").exists() else None

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def _put(self, name: str, value: object) -> None:
        partial = self.path / "partial"
        with partial.open("wb") as file:
            pickle.dump(value, file, protocol=5)  # 5 writes arrays without copying them
        partial.replace(self.path / name)

    def _take(self, name: str) -> Any:
        with (self.path / name).open("rb") as file:
            value = pickle.load(file)
        (self.path / name).unlink()
        return value


def discard_abandoned_jobs(parent: Path) -> None:
    """Remove what a power cut left behind. Younger folders may belong to another running application."""
    for folder in parent.glob(_PREFIX + "*"):
        if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            JobFolder(folder).discard()
