"""A cohort is a folder with one scan a person. People are paired across folders by name, only here."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from .folders import files_under, folder_entries, is_hidden
from .formats import image_extension, is_dicom, is_markups, is_zip, scan_name
from .scans import scan_files

_ROI_ENDING = re.compile(r"([-_ ](label(map)?s?|masks?|rois?|seg(mentation)?))*(\.seg|\.mrk\.json|\.fcsv)?$")


def name_key(name: str) -> str:
    """Alike for names that differ only in letter case, spaces, or how a system stores an accent.

    Example:
        >>> name_key("Anna  MÜLLER")
        'anna müller'
    """
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def find_person(people: Iterable[str], name: str) -> str | None:
    """The one of `people` whom `name` means, or None.

    Example:
        >>> find_person(["P01", "P02"], "p02")
        'P02'
    """
    key = name_key(name)
    return next((person for person in people if name_key(person) == key), None)


def list_cohort(folder: str | Path) -> dict[str, Path]:
    """Each person's image file, enhanced DICOM file, DICOM folder or zip, by name and in order of name.

    Hidden entries and other files, such as notes and JSON sidecars, are passed over.

    Example:
        list_cohort("fast")  # {"p01": Path("fast/p01.nii.gz"), "p02": Path("fast/p02")}
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder with one scan a person.")
    entries = [f for f in files_under(folder, nested=False) if image_extension(f) or _is_dicom_volume(f)]
    entries += [entry for entry in folder.iterdir() if not is_hidden(entry) and entry.is_dir()]
    scans: dict[str, tuple[str, Path]] = {}
    for entry in sorted(entries):
        name = entry.name if entry.is_dir() else scan_name(entry)
        if (other := scans.setdefault(name_key(name), (name, entry))[1]) != entry:
            raise InputError(f"{other} and {entry} have the same name. Keep one scan a person.")
    for archive in filter(is_zip, files_under(folder, nested=False)):
        from .dicom.sources import dicom_in_zip

        if name_key(scan_name(archive)) not in scans and dicom_in_zip(archive):  # or it was unpacked here
            scans[name_key(scan_name(archive))] = (scan_name(archive), archive)
    if not scans:
        raise InputError(f"{folder} holds no scan. Give a folder of NIfTI, NRRD, MetaImage or DICOM scans.")
    return dict(sorted(scans.values()))


def list_cohorts(*folders: str | Path) -> list[dict[str, Path]]:
    """`list_cohort` of each folder, with each person's name spelt as it was first found.

    Example:
        fast, reference = list_cohorts("fast", "long")
        pairs = [(fast[name], reference[name]) for name in fast if name in reference]
    """
    spellings: dict[str, str] = {}
    return [
        {spellings.setdefault(name_key(name), name): scan for name, scan in list_cohort(folder).items()}
        for folder in folders
    ]


def list_cohort_rois(folder: Path, people: Iterable[str]) -> dict[str, list[Path]]:
    """Each person's ROI files and folders. What is nobody's stands under its own file name.

    Args:
        folder: Holds entries such as `NAME/`, `NAME-label.nrrd`, `NAME.seg.nrrd` and `NAME.mrk.json`.
        people: The names, as `list_cohorts` gives them.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one with an ROI file or folder for each person.")
    by_key = {name_key(person): person for person in people}
    found: dict[str, list[Path]] = {}
    for entry in folder_entries(folder):
        if is_hidden(entry):
            continue
        if folder_entries(entry) if entry.is_dir() else (image_extension(entry) or is_markups(entry)):
            key = name_key(scan_name(entry))
            person = by_key.get(key) or by_key.get(_ROI_ENDING.sub("", key), entry.name)
            found.setdefault(person, []).append(entry)
    return found


def file_stamps(path: Path) -> list[tuple[str, int, int]]:
    """The name, bytes and time of change in ns of each file of a scan. No voxel is read."""
    files = [file for file in scan_files(path) if file.exists()]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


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
