"""What `denoise` and `batch` share: their options, the progress bar, and a clean stop."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from ..errors import InputError


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


ModelOption = Annotated[
    str, typer.Option(metavar="NAME|FOLDER", help="A name from `vwdenoise models`, or a model's folder.")
]
StrengthOption = Annotated[
    float | None,
    typer.Option(metavar="0..1", help="0 leaves the scan as it is; 1, the default, denoises in full."),
]
SeriesOption = Annotated[
    str | None,
    typer.Option(
        metavar="N|TEXT",
        help="Which DICOM volume: its place in the list, '#' and its series number, or part of its name.",
    ),
]
DeviceOption = Annotated[Device, typer.Option(help="Where the network runs.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace earlier outputs, never an input.")
]


def chosen_strength(strength: float | None, *, is_matched: bool) -> float:
    from ..inference.strength import check_strength

    if strength is None:
        return 1.0
    if is_matched:
        raise InputError("--match sets how much noise is left. Give --match or --strength, not both.")
    check_strength(strength)
    return strength


def stop_cleanly_when_killed() -> None:
    """A scheduler's kill, or a closed terminal, then clears the drafts as Ctrl-C does."""
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as by nohup
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """A callback for the share that is done. There is none outside a terminal, so logs stay plain."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)
