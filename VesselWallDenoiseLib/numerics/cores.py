"""How many cores this process may use."""

import os


def usable_cores() -> int:
    """The cores that a cluster's scheduler or `taskset` has left to this process, or else all of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
