"""Outputs that appear whole or not at all, and never in the place of an input."""

import glob
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import OutputError

# File browsers leave these behind. A folder that holds nothing else counts as empty.
BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def folder_entries(folder: Path) -> list[Path]:
    return sorted(e for e in folder.iterdir() if e.name not in BROWSER_FILES and not e.name.startswith("._"))


def check_output(
    path: str | Path, *, folder: bool = False, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> None:
    """Raise OutputError unless a file (or a folder) may be written at `path`. Call it before long work."""
    path = Path(path)
    with _explained(path):
        target = path.resolve()
        if target.exists():
            _check_apart(path, inputs)
            if target.is_dir() != folder:
                found, wanted = ("file", "folder") if folder else ("folder", "file")
                raise OutputError(f"{path} is a {found}, and the output is a {wanted}. Choose another name.")
            if folder and (target == Path.cwd() or os.path.ismount(target)):
                raise OutputError(f"{path} is the current folder or a drive. Name a new folder inside it.")
            if not overwrite and (not folder or folder_entries(target)):
                raise OutputError(f"{path} already exists. Choose another name, or use --overwrite.")
        parent = next(parent for parent in target.parents if parent.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise OutputError(
                f"Cannot write {path}: {parent} is not a writable folder. Choose another place."
            )


@contextmanager
def whole_file(
    path: str | Path, *, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> Iterator[Path]:
    """Give a draft path of the same name to write to. It becomes `path` if the block ends well."""
    check_output(path, overwrite=overwrite, inputs=inputs)
    with _draft_of(Path(path)) as (draft, target):
        yield draft
        _flush(draft)
        check_output(path, overwrite=overwrite)  # another program may have taken the name meanwhile
        draft.replace(target)


@contextmanager
def whole_folder(
    path: str | Path,
    *,
    overwrite: bool = False,
    inputs: Iterable[str | Path] = (),
    is_earlier_output: Callable[[Path], bool] = lambda entry: False,
) -> Iterator[Path]:
    """Give an empty draft folder to fill. It becomes `path` if the block ends well.

    Even with `overwrite`, a folder is replaced only if each of its entries is written anew or passes
    `is_earlier_output`, so a mistyped name cannot wipe unrelated files.
    """
    check_output(path, folder=True, overwrite=overwrite, inputs=inputs)
    with _draft_of(Path(path)) as (draft, target):
        draft.mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        check_output(path, folder=True, overwrite=overwrite)
        check_replaceable(Path(path), lambda entry: (draft / entry.name).exists() or is_earlier_output(entry))
        earlier = draft.with_name(f"{draft.name}.earlier")
        try:
            if target.exists():
                target.rename(earlier)
            draft.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)


def check_replaceable(folder: Path, is_earlier_output: Callable[[Path], bool]) -> None:
    with _explained(folder):
        if folder.is_dir() and not all(map(is_earlier_output, folder_entries(folder))):
            raise OutputError(f"{folder} holds files that are not an earlier result. Choose another folder.")


def overlap(first: Path, second: Path) -> bool:
    """Whether the two are one place, or one holds the other. Some disks ignore letter case."""
    first, second = (Path(str(path.resolve()).casefold()) for path in (first, second))
    return first.is_relative_to(second) or second.is_relative_to(first)


def _check_apart(existing: Path, inputs: Iterable[str | Path]) -> None:
    """Files are compared by identity, so links and another letter case do not hide an input."""
    given = [Path(each).resolve() for each in inputs]
    for place in {*given, *(parent for each in given for parent in each.parents)}:
        if place.exists() and place.samefile(existing):
            raise OutputError(
                f"{existing} is or holds an input, which is never replaced. Choose another name."
            )


@contextmanager
def _draft_of(path: Path) -> Iterator[tuple[Path, Path]]:
    """A draft path and the final one, on the same disk so that the last step is a rename."""
    target = path.resolve()
    prefix = f".{target.name[:48]}.partial-"
    if len(target.name) > 48:  # file systems limit a name's length
        prefix += f"{zlib.crc32(os.fsencode(target.name)):08x}"
    workspace = target.with_name(prefix + secrets.token_hex(4))
    with _explained(path):
        try:
            workspace.mkdir(parents=True)
            # A run that was killed outright could not clear its draft. Moving it first means that a run
            # which is still alive fails, and does not publish a folder with files missing.
            for stale in set(target.parent.glob(glob.escape(prefix) + "?" * 8)) - {workspace}:
                with suppress(OSError):
                    shutil.rmtree(stale.rename(workspace / stale.name))
            yield workspace / path.absolute().name, target
        finally:
            shutil.rmtree(workspace, ignore_errors=True)


def _flush(file: Path) -> None:
    """Network drives report a full disk only now, and a power cut must not leave a name with no content."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"Cannot write {path}: {cause}. Check the free space and permissions.") from error
