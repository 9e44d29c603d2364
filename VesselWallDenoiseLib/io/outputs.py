"""Outputs that appear whole or not at all, and never in the place of an input."""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import OutputError
from ..provenance import short_digest
from .folders import folder_entries

# On Windows a virus scanner or an indexer holds a new file for a moment, and renaming it is refused.
RETRY_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8)


def check_output(
    path: str | Path, *, folder: bool = False, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> None:
    """Raise OutputError unless `path` may be written. Call it before long work.

    Args:
        path: Where the output will be.
        folder: The output is a folder. An empty one may exist already.
        overwrite: An earlier output may be replaced.
        inputs: Files and folders that are never replaced, whatever link or spelling leads to them.
    """
    path = Path(path)
    with output_errors(path):
        target = path.resolve()
        if target.exists():
            _check_not_an_input(path, inputs)
            if target.is_dir() != folder:
                found, wanted = ("file", "folder") if folder else ("folder", "file")
                raise OutputError(f"{path} is a {found}, and the output is a {wanted}. Choose another name.")
            if folder and (target == Path.cwd() or os.path.ismount(target)):
                raise OutputError(f"{path} is the current folder or a drive. Name a new folder inside it.")
            if not overwrite and (not folder or folder_entries(target)):
                raise OutputError(f"{path} already exists. Choose another name, or use --overwrite.")
        parent = next((parent for parent in target.parents if parent.exists()), Path(target.anchor))
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise OutputError(
                f"Cannot write {path}: {parent} is not a writable folder. Choose another place."
            )


@contextmanager
def atomic_write(
    path: str | Path, *, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> Iterator[Path]:
    """Give a draft file with the same extension to write to. It becomes `path` if the block ends well.

    The arguments are those of `check_output`.

    Example:
        with atomic_write("table.csv") as draft:
            draft.write_bytes(content)
    """
    check_output(path, overwrite=overwrite, inputs=inputs)
    suffixes = Path(path).suffixes
    extension = "".join(suffixes[-2:] if Path(path).suffix.lower() in (".gz", ".json") else suffixes[-1:])
    with _draft_of(Path(path), extension.lower()) as (draft, target):
        yield draft
        _retry(_flush, draft)
        check_output(path, overwrite=overwrite)  # another program may have taken the name meanwhile
        _retry(draft.replace, target)


@contextmanager
def atomic_write_folder(
    path: str | Path,
    *,
    overwrite: bool = False,
    inputs: Iterable[str | Path] = (),
    is_earlier_output: Callable[[Path], bool] = lambda entry: False,
) -> Iterator[Path]:
    """Give an empty draft folder to fill. It becomes `path` if the block ends well.

    Even with `overwrite`, a folder is replaced only if each of its entries is written anew or passes
    `is_earlier_output`, so a mistyped name cannot wipe unrelated files.

    Example:
        with atomic_write_folder("model") as draft:
            (draft / "card.json").write_bytes(content)
    """
    check_output(path, folder=True, overwrite=overwrite, inputs=inputs)
    with _draft_of(Path(path)) as (draft, target):
        draft.mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _retry(_flush, file)
        check_output(path, folder=True, overwrite=overwrite)
        check_replaceable(Path(path), lambda entry: (draft / entry.name).exists() or is_earlier_output(entry))
        earlier = draft.with_name(f"{draft.name}~")
        try:
            if target.exists():
                _retry(target.rename, earlier)
            _retry(draft.rename, target)
        finally:
            if earlier.exists() and not target.exists():
                _retry(earlier.rename, target)
            _remove(earlier)


def refresh_file(path: Path, content: bytes) -> None:
    """Give a small file this content in one step, though other runs may be doing the same."""
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    try:
        with atomic_write(path, overwrite=True) as draft:
            draft.write_bytes(content)
    except OutputError as error:
        if not isinstance(
            error.__cause__, FileNotFoundError
        ):  # a later run took the draft, and writes its own
            raise


def check_replaceable(folder: Path, is_earlier_output: Callable[[Path], bool]) -> None:
    """Raise OutputError if `folder` holds an entry that fails `is_earlier_output`."""
    with output_errors(folder):
        if folder.is_dir() and not all(map(is_earlier_output, folder_entries(folder))):
            raise OutputError(f"{folder} holds files that are not an earlier result. Choose another folder.")


def overlap(first: Path, second: Path) -> bool:
    """Whether the two are one place, or one holds the other. Some disks ignore letter case."""
    first, second = (Path(str(path.resolve()).casefold()) for path in (first, second))
    return first.is_relative_to(second) or second.is_relative_to(first)


@contextmanager
def output_errors(path: Path) -> Iterator[None]:
    """Turn the system's errors in the block into an OutputError that names `path`."""
    try:
        yield
    except OSError as error:
        step = "Check the free space and permissions"
        if isinstance(error, PermissionError):
            step = "Close any program that has it open, and check the permissions"
        raise OutputError(f"Cannot write {path}: {error.strerror or error}. {step}.") from error


def _check_not_an_input(existing: Path, inputs: Iterable[str | Path]) -> None:
    """Files are compared by identity, so links and another letter case do not hide an input."""
    given = [Path(each).resolve() for each in inputs]
    for place in {*given, *(parent for each in given for parent in each.parents)}:
        if place.exists() and place.samefile(existing):
            raise OutputError(
                f"{existing} is or holds an input, which is never replaced. Choose another name."
            )


@contextmanager
def _draft_of(path: Path, extension: str = "") -> Iterator[tuple[Path, Path]]:
    """A draft path and the final one, side by side so that the last step is a rename.

    The draft's name is short, because Windows limits a whole path to 260 characters.
    """
    target = path.resolve()
    prefix = f".part{short_digest(target.name)[:6]}"
    draft = target.with_name(prefix + secrets.token_hex(2) + extension)
    with output_errors(path):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A run that was killed outright could not clear its draft. Moving it first means that a run
            # which is still alive fails, and does not publish a folder with files missing.
            for stale in list(target.parent.glob(f"{prefix}????*")):
                with suppress(OSError):
                    _remove(stale.rename(draft))
            yield draft, target
        finally:
            _remove(draft)


def _remove(path: Path) -> None:
    with suppress(OSError):
        _retry(shutil.rmtree if path.is_dir() else Path.unlink, path)


def _retry(action: Callable[[Path], object], path: Path) -> None:
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            action(path)
            return
        time.sleep(seconds)
    action(path)


def _flush(file: Path) -> None:
    """Network drives report a full disk only now, and a power cut must not leave a name with no content."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())
