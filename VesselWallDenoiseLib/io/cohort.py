"""A cohort: a folder with one scan a person."""

import unicodedata
from pathlib import Path

from ..errors import InputError
from .formats import files_under, image_extension, is_dicom, scan_name


def list_cohort(folder: str | Path) -> dict[str, Path]:
    """Each person's image file, enhanced DICOM file or DICOM folder, by name and in order of name.

    Hidden entries and other files, such as notes and JSON sidecars, are passed over.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder with one scan a person.")
    entries = [f for f in files_under(folder, nested=False) if image_extension(f) or _is_dicom_volume(f)]
    entries += [entry for entry in folder.iterdir() if entry.is_dir() and not entry.name.startswith(".")]
    scans: dict[str, Path] = {}
    for entry in sorted(entries):
        name = entry.name if entry.is_dir() else scan_name(entry)
        if name in scans:
            raise InputError(f"{scans[name]} and {entry} have the same name. Keep one scan a person.")
        scans[name] = entry
    if not scans:
        raise InputError(f"{folder} holds no scan. Give a folder of NIfTI, NRRD, MetaImage or DICOM scans.")
    return dict(sorted(scans.items()))


def list_cohorts(*folders: str | Path) -> list[dict[str, Path]]:
    """`list_cohort` of each folder, with each person's name spelt as it was first found."""
    spellings: dict[str, str] = {}
    cohorts: list[dict[str, Path]] = [{} for _ in folders]
    for folder, scans in zip(folders, cohorts, strict=True):
        for name, scan in list_cohort(folder).items():
            if (other := scans.setdefault(spellings.setdefault(name_key(name), name), scan)) != scan:
                raise InputError(f"{other} and {scan} have the same name. Keep one scan a person.")
    return cohorts


def name_key(name: str) -> str:
    """Alike for names that differ only in letter case, spaces, or how a system stores an accent."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _is_dicom_volume(file: Path) -> bool:
    if not is_dicom(file):
        return False
    from .dicom.stacks import find_stacks, is_whole_in_one_file

    stacks = find_stacks([file])
    if stacks and not is_whole_in_one_file(stacks[0].frames[0]):
        raise InputError(
            f"{file.parent} holds DICOM slices. Put each person's series in a folder of its own."
        )
    return bool(stacks)
