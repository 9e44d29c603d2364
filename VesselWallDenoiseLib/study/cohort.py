"""Who is in a study: each person's scans, ROIs, paths and masks, matched by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..io import list_cohort_rois, list_cohorts


@dataclass(frozen=True)
class CohortFolders:
    """The folders that a study reads. Each has one entry a person."""

    fast: Path
    reference: Path | None = None
    rois: Path | None = None
    paths: Path | None = None
    masks: Path | None = None
    compared: Mapping[str, Path] = field(default_factory=dict)
    """By the arm's name, images that were made elsewhere."""

    @property
    def all(self) -> list[Path]:
        given = (self.fast, self.reference, self.rois, self.paths, self.masks, *self.compared.values())
        return [folder for folder in given if folder]


@dataclass(frozen=True)
class PersonFiles:
    """Where one person's files are stored. The fields are those of CohortFolders."""

    name: str
    fast: Path
    reference: Path | None
    rois: tuple[Path, ...]
    paths: tuple[Path, ...]
    masks: tuple[Path, ...]
    compared: Mapping[str, Path]

    @property
    def scans(self) -> list[Path]:
        return [self.fast, *filter(None, [self.reference]), *self.compared.values()]


def pair_people(folders: CohortFolders) -> tuple[list[PersonFiles], list[str]]:
    """The people who can be studied, and a sentence for everything that has no partner."""
    fast, reference = folders.fast, folders.reference
    fast_scans, *others = list_cohorts(fast, *filter(None, [reference]), *folders.compared.values())
    long_scans = others.pop(0) if reference else {}
    if reference and fast.samefile(reference):
        raise InputError(
            "--fast and --reference are the same folder. Give the long scans as --reference, or leave it out."
        )
    names = [name for name in fast_scans if name in long_scans or not reference]
    if not names:
        raise InputError(
            f"No scan in {fast} has a partner in {reference}: they begin with {next(iter(fast_scans))!r} and "
            f"{next(iter(long_scans))!r}. Give each person's two scans the same name."
        )
    unpaired = [
        f"{name}: the {own} scan has no {other} scan of the same name."
        for scans, own, other in ((fast_scans, "fast", "reference"), (long_scans, "reference", "fast"))
        for name in scans
        if name not in names
    ]

    def check_entries(entries: Mapping[str, object], folder: Path, kind: str) -> None:
        if entries.keys().isdisjoint(names):
            raise InputError(
                f"{folder} holds no {kind} with a person's name, such as {names[0]}. Rename them."
            )
        unpaired.extend(
            f"{name}: the {kind} belong to nobody in the study." for name in entries if name not in names
        )

    def drawn(folder: Path | None, kind: str) -> Mapping[str, list[Path]]:
        if not folder:
            return {}
        check_entries(entries := list_cohort_rois(folder, [*fast_scans, *long_scans]), folder, kind)
        return entries

    regions = [drawn(folders.rois, "ROIs"), drawn(folders.paths, "paths"), drawn(folders.masks, "masks")]
    compared = dict(zip(folders.compared, others, strict=True))
    for arm, images in compared.items():
        if any(folders.compared[arm].samefile(each) for each in (fast, reference) if each):
            raise InputError(f"The folder of {arm} is that of --fast or --reference. Give other images.")
        check_entries(images, folders.compared[arm], f"images of {arm}")
        unpaired.extend(f"{name}: there is no image of {arm}." for name in names if name not in images)
    people = []
    for name in names:
        rois, paths, masks = (tuple(each.get(name, ())) for each in regions)
        own = {arm: images[name] for arm, images in compared.items() if name in images}
        people.append(PersonFiles(name, fast_scans[name], long_scans.get(name), rois, paths, masks, own))
    return people, unpaired
