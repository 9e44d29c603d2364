"""Who is in a study: the fast scans, long scans and ROIs, matched by name."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..io import list_cohorts, name_key, scan_name
from ..io.formats import SINGLE_FILE_FORM, files_under, image_extension
from ..io.outputs import folder_entries

_ROI_ENDING = re.compile(r"([-_ ](label(map)?s?|masks?|rois?|seg(mentation)?))*(\.seg|\.mrk\.json)?$")


@dataclass(frozen=True)
class PersonFiles:
    name: str
    fast: Path
    reference: Path
    rois: tuple[Path, ...]

    def stamp(self) -> list[object]:
        """Changes when any of the person's files does, and needs none of them read."""
        return [
            [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _files_of(path)]
            for path in (self.fast, self.reference, *self.rois)
        ]


def _files_of(path: Path) -> list[Path]:
    files = list(files_under(path)) if path.is_dir() else [path]
    if image_extension(path) in SINGLE_FILE_FORM:  # its voxels lie in another file
        files += [
            each for each in files_under(path.parent, nested=False) if each.name.startswith(f"{path.stem}.")
        ]
    return [file for file in files if file.exists()]


def pair_people(fast: Path, reference: Path, rois: Path | None) -> tuple[list[PersonFiles], list[str]]:
    """The people who have both scans, and a sentence for everything that has no partner."""
    fast_scans, long_scans = list_cohorts(fast, reference)
    if fast.samefile(reference):
        raise InputError("--fast and --reference are the same folder. Give the long scans as --reference.")
    drawn = _list_rois(rois, [*fast_scans, *long_scans]) if rois else {}
    people = [
        PersonFiles(name, scan, long_scans[name], tuple(drawn.get(name, ())))
        for name, scan in fast_scans.items()
        if name in long_scans
    ]
    if not people:
        raise InputError(
            f"No scan in {fast} has a partner in {reference}: they begin with {next(iter(fast_scans))!r} and "
            f"{next(iter(long_scans))!r}. Give each person's two scans the same name."
        )
    if rois and not any(person.rois for person in people):
        raise InputError(f"{rois} holds no ROIs with a person's name, such as {people[0].name}. Rename them.")
    paired = {person.name for person in people}
    unpaired = [
        f"{name}: {problem}"
        for names, problem in (
            (fast_scans, "the fast scan has no reference scan of the same name."),
            (long_scans, "the reference scan has no fast scan of the same name."),
            (drawn, "the ROIs have no pair of scans of the same name."),
        )
        for name in names
        if name not in paired
    ]
    return people, unpaired


def _list_rois(folder: Path, people: list[str]) -> dict[str, list[Path]]:
    """By person; what is nobody's stands under its own name."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one with an ROI file or folder for each person.")
    by_key = {name_key(person): person for person in people}
    found: dict[str, list[Path]] = {}
    for entry in sorted(folder.glob("[!.]*")):
        is_file = image_extension(entry) or entry.name.lower().endswith(".mrk.json")
        if folder_entries(entry) if entry.is_dir() else is_file:
            key = name_key(scan_name(entry))
            person = by_key.get(key) or by_key.get(_ROI_ENDING.sub("", key), entry.name)
            found.setdefault(person, []).append(entry)
    return found
