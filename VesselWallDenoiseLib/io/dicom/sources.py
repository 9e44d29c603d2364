"""DICOM files wherever they lie: plain, gzipped, or in a zip archive."""

import gzip
import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from ...errors import InputError
from ..files.streams import GZIP_MAGIC
from ..folders import is_hidden
from ..formats import PREAMBLE_BYTES, is_dicom, is_zip

DicomFile = Path | zipfile.Path

_BUFFER_BYTES = 1 << 18  # pydicom often steps back, which would make a packed stream start again
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def with_archives_opened(files: Iterable[Path]) -> Iterator[DicomFile]:
    """The files, with each zip replaced by the DICOM files in it. Nothing is unpacked to disk."""
    for file in files:
        yield from dicom_in_zip(file) if is_zip(file) else [file]


def dicom_in_zip(path: Path) -> list[zipfile.Path]:
    """The DICOM files in a zip archive, in order of name."""
    try:
        archive = zipfile.ZipFile(path)
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        if any(member.flag_bits & 1 or member.compress_type not in _METHODS for member in members):
            raise InputError(f"{path} has a password or an unusual compression. Unpack it first.")
        names = [PurePosixPath(member.filename) for member in members]
        files = [
            zipfile.Path(archive, member.filename)
            for member, name in zip(members, names, strict=True)
            if not member.is_dir() and not any(is_hidden(Path(part)) for part in name.parts)
        ]
        return [file for file in files if is_dicom(file)]  # type: ignore[arg-type]
    except zipfile.BadZipFile:
        raise damaged(path) from None
    except OSError as error:
        raise damaged(path, error.strerror) from None


def on_disk(file: DicomFile) -> Path:
    """The absolute path of the file, or of the archive that holds it."""
    return Path(str(file.root.filename) if isinstance(file, zipfile.Path) else file).absolute()


@contextmanager
def open_dicom(file: DicomFile) -> Iterator[Any]:
    """A binary stream of the file's unpacked content."""
    with ExitStack() as streams:
        stream: Any = streams.enter_context(file.open("rb"))
        start = stream.read(PREAMBLE_BYTES + 4)
        stream.seek(0)
        if start.startswith(GZIP_MAGIC) and not start.endswith(b"DICM"):
            stream = streams.enter_context(gzip.open(stream))
        yield stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream, _BUFFER_BYTES)


def damaged(file: DicomFile, reason: str | None = None) -> InputError:
    """The error for a file that cannot be read, with the system's reason if it gave one."""
    return InputError(
        f"{file} cannot be read: {reason or 'it is damaged or cut short'}. Copy or export it again."
    )
