"""Find the scans in a folder."""

from pathlib import Path

from ..errors import InputError
from .formats import image_extension, scan_name

# Enough of a file to tell DICOM, with or without its preamble, from the notes that lie beside scans.
PREAMBLE_BYTES = 128


def is_dicom(file: Path) -> bool:
    with file.open("rb") as stream:
        start = stream.read(PREAMBLE_BYTES + 4)
    # Older archives leave out the preamble, and begin with a low element of group 2 or 8.
    return start[PREAMBLE_BYTES:] == b"DICM" or (start[:2] in (b"\2\0", b"\x08\0") and start[3:4] == b"\0")


def list_cohort(folder: str | Path) -> dict[str, Path]:
    """One scan a person, by name and in order of name: image files, DICOM files and DICOM folders.

    Hidden entries and other files, such as notes and JSON sidecars, are passed over.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder with one scan a person.")
    scans: dict[str, Path] = {}
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            name = entry.name
        elif image_extension(entry):
            name = scan_name(entry)
        elif is_dicom(entry):
            name = entry.stem if entry.suffix.lower() == ".dcm" else entry.name
        else:
            continue
        if name in scans:
            raise InputError(f"{scans[name]} and {entry} have the same name. Keep one scan a person.")
        scans[name] = entry
    if not scans:
        raise InputError(f"{folder} holds no scan. Give a folder of NIfTI, NRRD, MetaImage or DICOM scans.")
    return dict(sorted(scans.items()))
