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

PROGRESS_MARK = "progress "
_PREFIX = "VesselWallDenoise-job-"
_ABANDONED_AFTER_SECONDS = 3600


@dataclass(frozen=True)
class Request:
    task: Callable[..., Any]
    """A function of `tasks`. It is called with `arguments` and a `progress` callback."""
    arguments: dict[str, Any]
    must_unwind: bool = False
    """The task writes outside the job's folder, so a cancel has to let it tidy up."""


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """The folder holds patient images. Discarding it is also how a job is cancelled."""

    folder: Path

    @classmethod
    def create(cls, parent: Path, request: Request) -> Job:
        job = cls(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)))
        try:
            (job.folder / "wanted").touch()
            job._put("request", request)
        except BaseException:
            job.discard()
            raise
        return job

    @property
    def is_wanted(self) -> bool:
        return (self.folder / "wanted").exists()

    def take_request(self) -> Request:
        return self._take("request")

    def put_outcome(self, outcome: Outcome) -> None:
        self._put("outcome", outcome)

    def take_outcome(self) -> Outcome | None:
        """None if the worker died before it could answer."""
        return self._take("outcome") if (self.folder / "outcome").exists() else None

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _put(self, name: str, value: object) -> None:
        partial = self.folder / "partial"
        with partial.open("wb") as file:
            pickle.dump(value, file, protocol=5)  # 5 writes arrays without copying them
        partial.replace(self.folder / name)

    def _take(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            value = pickle.load(file)
        (self.folder / name).unlink()
        return value


def discard_abandoned_jobs(parent: Path) -> None:
    """Remove what a power cut left behind. Younger folders may belong to another running application."""
    for folder in parent.glob(_PREFIX + "*"):
        if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            Job(folder).discard()
