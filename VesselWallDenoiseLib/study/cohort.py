"""Who is in a study: the fast scans, long scans and ROIs, matched by name."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..io import list_cohort_rois, list_cohorts


@dataclass(frozen=True)
class PersonFiles:
    """Where one person's scans and ROIs are stored."""

    name: str
    fast: Path
    reference: Path
    rois: tuple[Path, ...]


def pair_people(fast: Path, reference: Path, rois: Path | None) -> tuple[list[PersonFiles], list[str]]:
    """The people who have both scans, and a sentence for everything that has no partner."""
    fast_scans, long_scans = list_cohorts(fast, reference)
    if fast.samefile(reference):
        raise InputError("--fast and --reference are the same folder. Give the long scans as --reference.")
    drawn = list_cohort_rois(rois, [*fast_scans, *long_scans]) if rois else {}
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
