"""Where a file's bytes are: packed or plain, and in which data files."""

import bz2
import gzip
import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
CHUNK_BYTES = 1 << 22
MAX_HEADER_BYTES = 1 << 22
MAX_DATA_FILES = 100_000


def open_unpacked(path: Path, open_gzip: Callable[..., Any] = gzip.open) -> io.BufferedIOBase:
    """The file's content. Its first bytes say whether it is packed, since a name can mislead."""
    with path.open("rb") as stream:
        start = stream.read(3)
    if start.startswith(GZIP_MAGIC):
        return open_gzip(path)
    return bz2.open(path) if start == b"BZh" else path.open("rb")


def verify_checksum(stream: io.BufferedIOBase) -> None:
    """Read to the end, which is where gzip and bzip2 notice damage."""
    while stream.read(CHUNK_BYTES):
        pass


def named_data_files(header: Path, name: str, listed: Iterable[str]) -> list[Path]:
    """The files that a NRRD or MetaImage header names.

    Args:
        header: Names are relative to its folder.
        name: One name, a pattern with its range such as "slice%03d.raw 1 80 1", or "LIST".
        listed: The lines that follow "LIST".
    """
    words = name.split()
    if words[0] == "LIST":
        names = [line.strip() for line in listed if line.strip()]
    elif "%" in words[0] and len(words) > 2 and all(word.lstrip("-").isdecimal() for word in words[1:]):
        first, last, step = map(int, [*words[1:], "1"][:3])
        numbers = range(first, last + (1 if step > 0 else -1), step)
        names = [words[0] % number for number in numbers[:MAX_DATA_FILES]]
    else:
        names = [name]
    return [header.parent / each for each in names]


def check_data_files(header: Path, files: Iterable[Path]) -> None:
    """Raise InputError for the first of `files` that is not there."""
    for file in files:
        if not file.is_file():
            raise InputError(f"{header} needs its data file {file.name}, which is missing. Copy that too.")
