"""Tell formats apart: image files by their name, DICOM by its first bytes."""

import gzip
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO

# The module of `files` that reads each extension.
READERS = {
    **dict.fromkeys((".nii", ".nii.gz", ".nii.bz2", ".mgz", ".mgh", ".mgh.gz", ".hdr", ".hdr.gz"), "nifti"),
    **dict.fromkeys((".mnc", ".mnc.gz", ".par", ".head"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".mha", ".mhd", ".vtk", ".gipl", ".gipl.gz"), "itk"),
}
WRITTEN_EXTENSIONS = (".nii", ".nii.gz", ".nrrd", ".mha")
# A header and its data file cannot appear in one step, so these are read but not written.
SINGLE_FILE_FORM = {".nhdr": ".nrrd", ".mhd": ".mha", ".hdr": ".nii"}
DATA_EXTENSIONS = {".hdr": (".img", ".img.gz"), ".par": (".rec",), ".head": (".brik", ".brik.gz")}
PREAMBLE_BYTES = 128
_DICOM_EXTENSION = re.compile(r"\.(dcm|ima)(\.gz)?$", re.I)
# Raw voxels can begin as a DICOM file without a preamble does.
_RAW_EXTENSION = re.compile(r"\.(img|z?raw|rec|brik|npy|mat|h5|dat|bin)(\.gz)?$", re.I)


def image_extension(path: Path) -> str:
    """The extension of an image file in small letters, or "" for any other name.

    Example:
        >>> image_extension(Path("scan.v2.Nii.gz"))
        '.nii.gz'
    """
    return next((extension for extension in READERS if path.name.lower().endswith(extension)), "")


def written_extension(path: Path) -> str:
    """The extension that a batch gives the result of this image file: its own, if we write that format."""
    extension = image_extension(path)
    return extension if extension in WRITTEN_EXTENSIONS else SINGLE_FILE_FORM.get(extension, ".nii.gz")


def scan_name(path: str | Path) -> str:
    """A scan's file or folder name, without its extension.

    Example:
        >>> scan_name("fast/p01.nii.gz")
        'p01'
    """
    path = Path(path).absolute()
    if extension := image_extension(path):
        return path.name[: -len(extension)]
    return re.sub(r"\.(dcm(\.gz)?|zip)$", "", path.name, flags=re.I)


def file_beside(path: Path, stem: str, extensions: Iterable[str]) -> Path | None:
    """The file in the folder of `path` that has this stem and one of the extensions, in either case."""
    names = (stem + form for e in extensions for form in (e, e.upper(), e.upper().replace(".GZ", ".gz")))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def header_of(path: Path) -> Path:
    """The header of a data file such as `scan.img`; any other path is given back."""
    for header, extensions in DATA_EXTENSIONS.items():
        for extension in filter(path.name.lower().endswith, extensions):
            return file_beside(path, path.name[: -len(extension)], (header, f"{header}.gz")) or path
    return path


def is_markups(path: Path) -> bool:
    """Whether its name is that of a file of Slicer's curves or points."""
    return path.name.lower().endswith((".mrk.json", ".fcsv"))


def is_zip(path: Path) -> bool:
    """Whether its name is that of a zip archive, as a PACS exports a study."""
    return path.name.lower().endswith(".zip")


def is_dicom(file: Path) -> bool:
    """Whether it is a DICOM file, plain or gzipped.

    Also true of a file that should be DICOM and is not, so that a damaged slice is not passed over.
    """
    if image_extension(file):
        return False
    if _DICOM_EXTENSION.search(file.name):
        return True
    try:
        with file.open("rb") as stream:
            start = _unpacked_start(stream)
    except (OSError, EOFError, zlib.error):
        return not Path(file.name.removesuffix(".gz")).suffix[1:].isalpha()
    if not start:  # a copy that broke off; discs also carry empty files, but with names such as LOCKFILE
        return file.name[-1].isdecimal()
    # Older archives leave out the preamble, and begin with a low element of group 2 or 8.
    is_bare = start[:2] in (b"\2\0", b"\x08\0") and start[3:4] == b"\0"
    return start[PREAMBLE_BYTES:] == b"DICM" or (is_bare and not _RAW_EXTENSION.search(file.name))


def _unpacked_start(stream: IO[bytes]) -> bytes:
    start = stream.read(PREAMBLE_BYTES + 4)
    if start[:2] != b"\x1f\x8b" or start[PREAMBLE_BYTES:] == b"DICM":
        return start
    stream.seek(0)
    return gzip.open(stream).read(PREAMBLE_BYTES + 4)
