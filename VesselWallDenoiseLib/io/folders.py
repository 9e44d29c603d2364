"""List folders as users have them, with what operating systems and file browsers leave in them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import InputError

_BROWSER_FILES = {".ds_store", "thumbs.db", "desktop.ini"}
_SYSTEM_FOLDERS = {
    *("$recycle.bin", "recycler", "system volume information", "found.000"),  # Windows
    *("__macosx", "lost+found", "@eadir", "#recycle", "#snapshot", "@recycle"),  # macOS, Linux, file servers
}


def is_browser_file(path: Path) -> bool:
    """Whether a file browser left it behind. A folder that holds nothing else counts as empty."""
    return path.name.lower() in _BROWSER_FILES or path.name.startswith("._")


def is_hidden(path: Path) -> bool:
    """Whether it is hidden or the system's own, such as a recycle bin. It is never a person or a scan."""
    return path.name.startswith(".") or path.name.lower() in _SYSTEM_FOLDERS | _BROWSER_FILES


def folder_entries(folder: Path) -> list[Path]:
    """The files and folders in `folder` but for a browser's own, in order of name."""
    return sorted(entry for entry in folder.iterdir() if not is_browser_file(entry))


def files_under(
    folder: Path,
    *,
    nested: bool = True,
    leave_out: tuple[Path, ...] = (),
    on_skip: Callable[[Path, InputError | None], None] | None = None,
) -> Iterator[Path]:
    """The files that are not hidden, in order of name. Links are followed, but not in a circle.

    Args:
        folder: Where to look.
        nested: Look in its subfolders too.
        leave_out: Resolved paths of subfolders not to enter.
        on_skip: Is told of each hidden entry, and of each folder that cannot be read, with the error.
            Without it, that error is raised.
    """
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as cause:
        error = InputError(f"Cannot read {folder}: {cause.strerror}. Check its permissions.")
        if not on_skip:
            raise error from cause
        on_skip(folder, error)
        return
    leave_out = (*leave_out, folder.resolve())
    for entry in entries:
        path = folder / entry.name
        if is_hidden(path):
            if on_skip and not is_browser_file(path):
                on_skip(path, None)
        elif os.path.isdir(entry):  # noqa: PTH112 - Path.is_dir raises for a link that may not be followed
            if nested and path.resolve() not in leave_out:
                yield from files_under(path, leave_out=leave_out, on_skip=on_skip)
        elif entry.is_symlink() or entry.is_file():
            yield path
