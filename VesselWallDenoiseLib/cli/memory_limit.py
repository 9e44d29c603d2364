"""Work under a limit on the process's memory, as `ulimit` and some clusters set it."""

import os
import sys

from ..errors import InputError

_GB = 1 << 30


def fit_to_memory_limit() -> None:
    """Refuse a limit in which the libraries cannot load, and keep their buffers well inside any other.

    Call it before numpy is imported. OpenBLAS, in numpy and again in scipy, takes 32 MB for each thread, and
    if that is refused it tries again for ever.
    """
    if sys.platform == "win32":
        return
    import resource

    for kind, least in ((resource.RLIMIT_DATA, _GB // 2), (resource.RLIMIT_AS, _GB)):
        if (limit := resource.getrlimit(kind)[0]) == resource.RLIM_INFINITY:
            continue
        if limit < least:
            raise InputError(
                f"There is not enough memory: this process is limited to {limit >> 20} MB, and needs "
                f"{least >> 20} MB or more. Raise the limit, or ask the cluster for more memory."
            )
        if limit < (os.cpu_count() or 1) * _GB and "OMP_NUM_THREADS" not in os.environ:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", str(max(1, limit // _GB)))
