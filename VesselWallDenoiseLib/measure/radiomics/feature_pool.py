"""Features of many squares, on every core. PyRadiomics holds the GIL, so that takes processes."""

import itertools
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

import numpy as np

from ...numerics.cores import usable_cores
from .features import features_of

_SQUARES_WORTH_A_PROCESS = 60
_SQUARES_AT_ONCE = 12
_MOST_PROCESSES = 8
_QUEUED_FOR_A_CHILD = 2


class _Child(SpawnProcess):
    """A process that is safe to start from any script, and that never outlives its parent."""

    def start(self) -> None:
        # A spawned child runs the main script again, unless it cannot see that there is one.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main

    def run(self) -> None:
        threading.Thread(target=self._end_with_parent, daemon=True).start()
        super().run()

    @staticmethod
    def _end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)


class _ChildContext(SpawnContext):
    Process = _Child


def features_of_all(
    squares: list[np.ndarray], progress: Callable[[float], None] | None = None
) -> list[dict[str, float]]:
    """`features_of` each square, in order. An error in a child is raised here, with the child's traceback.

    Args:
        squares: 2D arrays, each with its margin. They travel through pipes and never touch the disk.
        progress: Gets the share that is done, in this thread, and may raise Cancelled.
    """
    children = min(usable_cores(), _MOST_PROCESSES, len(squares) // _SQUARES_WORTH_A_PROCESS) - 1
    if multiprocessing.current_process().daemon:  # a worker of the user's own pool may have no children
        children = 0
    by_shape = sorted(range(len(squares)), key=lambda index: squares[index].shape)
    batches = []
    for _, alike in itertools.groupby(by_shape, lambda index: squares[index].shape):
        indices = list(alike)
        batches += [
            indices[start : start + _SQUARES_AT_ONCE] for start in range(0, len(indices), _SQUARES_AT_ONCE)
        ]
    results: list[list[dict[str, float]] | Future] = []
    pool = ProcessPoolExecutor(children, _ChildContext()) if children > 0 else None
    try:
        queued: list[Future] = []
        for batch in batches:
            pixels = [squares[index] for index in batch]
            queued = [future for future in queued if not future.done()]
            if pool and len(queued) < _QUEUED_FOR_A_CHILD * children:
                queued.append(pool.submit(features_of, pixels))
                results.append(queued[-1])
            else:  # this process works too, which hides the children's slow start
                results.append(features_of(pixels))
            if progress:
                progress(len(results) / len(batches))
        done = (each.result() if isinstance(each, Future) else each for each in results)
        found = dict(zip(by_shape, itertools.chain.from_iterable(done), strict=True))
        return [found[index] for index in range(len(squares))]
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
