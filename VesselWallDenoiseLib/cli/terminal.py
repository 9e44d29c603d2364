"""What any command needs of its terminal: a progress bar, a clean stop, safe text and JSON."""

import json
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..provenance import MadeWith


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


@contextmanager
def warnings_about(subject: Callable[[], object]) -> Iterator[None]:
    """In the block, start each of the library's warnings with what `subject` gives at that moment."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            start = f"{subject()}: " if subject() else ""
            print(printable(start + record.getMessage()), file=sys.stderr)

    logger, handler = logging.getLogger("VesselWallDenoiseLib"), Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def print_json(content: dict[str, Any], made_with: MadeWith) -> None:
    """Print one line of JSON: `format_version`, the software's version and the models, then `content`."""
    from ..measure.tables import JSON_FORMAT_VERSION

    start = {"format_version": JSON_FORMAT_VERSION, **made_with.record()}
    print(json.dumps(start | content, allow_nan=False))


def printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
