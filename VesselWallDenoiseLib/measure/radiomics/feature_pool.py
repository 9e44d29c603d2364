"""Features of many squares, on every core. PyRadiomics holds the GIL, so that takes processes.

They are plain child processes, because `multiprocessing` runs a script's top level again in each of its
own. Pixels travel through pipes and never touch the disk, and a child ends when its pipe closes.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from .features import features_of, require_pyradiomics

_SQUARES_WORTH_A_PROCESS = 40
_MOST_PROCESSES = 8


def features_of_all(
    squares: list[np.ndarray], progress: Callable[[float], None] | None = None
) -> list[dict[str, float]]:
    """`features_of` each, in order. `progress` is called in this thread, and may raise Cancelled."""
    waiting = deque(range(len(squares)))
    done: dict[int, dict[str, float]] = {}
    children = min(_cores(), _MOST_PROCESSES, len(squares) // _SQUARES_WORTH_A_PROCESS) - 1
    with ThreadPoolExecutor(max(children, 1)) as threads:
        for _ in range(children):
            threads.submit(_delegate, squares, waiting, done)
        try:
            for index in _drain(waiting):
                done[index] = features_of(squares[index])
                if progress:
                    progress(len(done) / len(squares))
        finally:
            waiting.clear()
    # What a child took and did not finish is done here, where an error can be seen.
    features = [done.get(index) or features_of(square) for index, square in enumerate(squares)]
    if progress:
        progress(1.0)
    return features


def serve() -> None:
    """The child's side: one square in, its features out."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    require_pyradiomics()
    answer = None  # says that the imports are over
    with suppress(EOFError):
        while True:
            pickle.dump(answer, answers)
            answers.flush()
            answer = features_of(pickle.load(sys.stdin.buffer))


def _delegate(squares: list[np.ndarray], waiting: deque[int], done: dict[int, dict[str, float]]) -> None:
    # Slicer puts PyRadiomics and this library on the path at run time.
    path = os.pathsep.join([str(Path(__file__).parents[3]), *filter(None, sys.path)])
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        assert child.stdin and child.stdout
        pickle.load(child.stdout)
        for index in _drain(waiting):
            pickle.dump(squares[index], child.stdin)
            child.stdin.flush()
            done[index] = pickle.load(child.stdout)


def _drain(waiting: deque[int]) -> Iterator[int]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
