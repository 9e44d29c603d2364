"""Run one job: `python -m VesselWallDenoiseLib.worker FOLDER`."""

import _thread
import logging
import os
import sys
import threading
import warnings
from logging.handlers import BufferingHandler
from pathlib import Path

from ..errors import OUT_OF_MEMORY, VesselWallDenoiseError, is_out_of_memory
from .job import PROGRESS_MARK, JobFolder, WorkerRequest, WorkerResponse

_WATCH_SECONDS = 0.1
_GRACE_SECONDS = 0.4


def _print_line(line: str) -> None:
    os.write(sys.stdout.fileno(), f"\n{line}\n".encode())


def _stop_when_cancelled(job: JobFolder, request: WorkerRequest, is_over: threading.Event) -> None:
    """Watch from inside: PythonSlicer is a launcher, and killing it would leave this process running."""
    try:
        while not job.is_cancelled:
            _print_line("")  # fails once the application is gone
            if is_over.wait(_WATCH_SECONDS):
                return
    except OSError:
        job.discard()
    _thread.interrupt_main()
    if not (request.needs_cleanup or is_over.wait(_GRACE_SECONDS)):  # a long call into C sees no interrupt
        job.discard()
        os._exit(1)


def _run_task(request: WorkerRequest) -> WorkerResponse:
    log = BufferingHandler(capacity=sys.maxsize)
    log.setLevel(logging.WARNING)
    logging.getLogger("VesselWallDenoiseLib").addHandler(log)
    try:
        value = request.task(
            **request.arguments, progress=lambda done: _print_line(f"{PROGRESS_MARK}{done:.3f}")
        )
    except VesselWallDenoiseError as error:
        return WorkerResponse(error=error)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return WorkerResponse(error=VesselWallDenoiseError(OUT_OF_MEMORY))
    return WorkerResponse(value, warnings=tuple(dict.fromkeys(record.getMessage() for record in log.buffer)))


def main(folder: str) -> None:
    warnings.filterwarnings("ignore", module="pydicom")  # they quote headers, and so patient data
    job = JobFolder(Path(folder))
    try:
        request = job.take_request()
        is_over = threading.Event()
        watcher = threading.Thread(target=_stop_when_cancelled, args=(job, request, is_over), daemon=True)
        watcher.start()
        try:
            job.put_response(_run_task(request))
        finally:  # else it would take the clean-up after a crash for Cancel, and hide the cause
            is_over.set()
            watcher.join()
    except BaseException:
        job.discard()
        raise


if __name__ == "__main__":
    main(sys.argv[1])
