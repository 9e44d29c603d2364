"""Who is in a study: the fast scans, long scans and ROIs, matched by name."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..io import list_cohort, scan_name
from ..io.formats import files_under, image_extension

_SLICER_ENDING = re.compile(r"\.(seg|mrk\.json)$", re.IGNORECASE)


@dataclass(frozen=True)
class Person:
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
    if path.is_dir():
        files = list(files_under(path))
    else:  # a header's voxels lie in a file of the same stem
        files = [
            file for file in files_under(path.parent, nested=False) if file.name.startswith(f"{path.stem}.")
        ]
    return [file for file in files or [path] if file.exists()]


def pair_people(fast: Path, reference: Path, rois: Path | None) -> tuple[list[Person], list[str]]:
    """The people who have both scans, and a sentence for everything that has no partner."""
    fast_scans, long_scans = list_cohort(fast), list_cohort(reference)
    if fast.samefile(reference):
        raise InputError("--fast and --reference are the same folder. Give the long scans as --reference.")
    drawn = _list_rois(rois) if rois else {}
    people = [
        Person(name, scan, long_scans[name], tuple(drawn.get(name, ())))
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


def _list_rois(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one with an ROI file or folder for each person.")
    found: dict[str, list[Path]] = {}
    for entry in sorted(folder.glob("[!.]*")):
        if entry.is_dir():
            found.setdefault(entry.name, []).append(entry)
        elif image_extension(entry) or entry.name.lower().endswith(".mrk.json"):
            found.setdefault(_SLICER_ENDING.sub("", scan_name(entry)), []).append(entry)
    return found
