"""Keep batches with different settings out of one folder at the same time."""

import random
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import OutputError
from ..io.outputs import output_errors

_PREFIX = ".vwdenoise-batch-"
_ATTEMPTS = 4


@contextmanager
def batch_lock(folder: Path, settings: str) -> Iterator[None]:
    """Hold `folder` for the block, together with any shards whose digest of `settings` is the same.

    Each run locks a hidden file of its own, which the system frees even if the run is killed. On a disk
    without locks nothing is held, and only the refusal to replace an output protects the other run.
    """
    own = folder / f"{_PREFIX}{settings[:8]}-{secrets.token_hex(3)}"
    lock = FileLock(own)
    with output_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        for _ in range(_ATTEMPTS):
            with suppress(OSError, NotImplementedError):
                lock.acquire(timeout=5)
            running = [file for file in folder.glob(f"{_PREFIX}*") if file != own and _is_held(file)]
            if all(file.name.startswith(_PREFIX + settings[:8]) for file in running):
                break
            lock.release()  # two that start together see each other, and one should go on
            time.sleep(random.uniform(0.02, 0.2))
        else:
            raise OutputError(
                f"Another batch with other settings is writing to {folder}. Wait, or choose another folder."
            )
        yield
    finally:
        lock.release()
        with suppress(OSError):
            own.unlink()


def _is_held(file: Path) -> bool:
    """The file of a run that was killed is removed."""
    with suppress(OSError, NotImplementedError):
        try:
            with FileLock(file, timeout=0):
                pass
        except Timeout:
            return True
        file.unlink()
    return False
