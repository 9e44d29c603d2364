"""Radiomics of a cohort whose images are on disk: each person's feature values, and CCC across people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .. import measure
from ..errors import InputError
from ..io import list_cohort_rois, list_cohorts, read_masks, read_volume
from ..measure.geometry.scans import REFERENCE, Scan
from ..measure.radiomics.features import require_pyradiomics
from ..measure.radiomics.people import cautions_across_people, mean_of_squares, on_common_scale
from ..measure.radiomics.settings import Settings, read_settings
from ..measure.radiomics.square_choice import check_square_count
from ..numerics.levels import tissue_level
from ..provenance import Provenance


@dataclass
class CohortRadiomics:
    """What `cohort_radiomics` found."""

    values: dict[str, list[measure.FeatureValues]] = field(default_factory=dict)
    """By person."""
    concordances: list[measure.PeopleConcordance] = field(default_factory=list)
    """Empty without a reference, or with fewer than three people."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each of these people has no values."""
    notes: list[str] = field(default_factory=list)
    provenances: dict[str, dict[str, Provenance]] = field(default_factory=dict, repr=False)
    """By person, and then by image."""


def cohort_radiomics(
    images: Mapping[str, str | Path],
    masks: str | Path | None = None,
    *,
    reference: str | Path | None = None,
    settings: Settings | None = None,
    squares: int = 100,
    register: bool = True,
    progress: Callable[[float], None] | None = None,
) -> CohortRadiomics:
    """Each person's features in her masks, and each feature's CCC against the reference across the people.

    Without `settings`, each person's images are first scaled so that her first image's tissue level is 100.

    Args:
        images: By any name, folders with one scan a person. The masks were drawn on those of the first.
        masks: A folder with a mask file or folder for each person. Without it, each person's value is the
            mean over proposed squares, which needs a reference.
        reference: A folder of long scans. Each is registered and matched in gain.
        settings: A PyRadiomics parameter file, or its content. See `radiomics_features`.
        squares: The most squares a person.
        register: False takes each reference as it is. Another person's head is still refused.
        progress: Gets the share that is done, from 0 to 1, and may raise Cancelled.

    Example:
        >>> result = cohort_radiomics({"denoised": "out"}, "plaques", reference="long")  # doctest: +SKIP
        >>> result.concordances[0].concordance.reproducible  # doctest: +SKIP
    """
    require_pyradiomics()
    check_square_count(squares)
    if not images or (reference and REFERENCE in images) or not (masks or reference):
        raise InputError(
            f"Give masks or a reference, and folders of images that are not called {REFERENCE!r}."
        )
    content = None if settings is None else read_settings(settings)
    folders = {**images, **({REFERENCE: reference} if reference else {})}
    listed = dict(zip(folders, list_cohorts(*folders.values()), strict=True))
    people = sorted({person for scans in listed.values() for person in scans})
    drawn = list_cohort_rois(Path(masks), people) if masks else {}
    result, levels = CohortRadiomics(), []
    result.notes += [f"{name} in {masks} is nobody's mask." for name in drawn if name not in people]
    for number, person in enumerate(people, 1):
        absent = [str(folders[name]) for name, scans in listed.items() if person not in scans]
        if absent or (masks and person not in drawn):
            result.notes.append(
                f"{person} is left out: {next(iter(absent), masks)} has nothing of that name."
            )
            continue
        try:
            volumes = {name: read_volume(scans[person]) for name, scans in listed.items()}
            scans, first = {name: Scan(each) for name, each in volumes.items()}, next(iter(volumes.values()))
            if reference:
                alignment = measure.align(first, volumes[REFERENCE])
                scans[REFERENCE] = Scan(volumes[REFERENCE], alignment) if register else scans[REFERENCE]
            level = tissue_level(first.voxels)
            scans = on_common_scale(scans, level) if content is None else scans
            if masks:
                regions = [roi for path in drawn[person] for roi in read_masks(path, named=False)]
                result.values[person] = measure.radiomics_features(scans, regions, settings=content)
            else:
                long = scans.pop(REFERENCE)
                found = measure.radiomics_concordance(scans, long, count=squares, settings=content)
                result.values[person] = mean_of_squares(found.values)
            result.provenances[person] = {name: each.provenance for name, each in volumes.items()}
            levels.append(level)
        except InputError as error:
            result.failed[person] = str(error)
        if progress:
            progress(number / len(people))
    if not result.values:
        reasons = [*(f"{person}: {why}" for person, why in result.failed.items()), *result.notes]
        raise InputError(f"Nobody could be measured. {reasons[0]}")
    if reference:
        result.concordances = measure.concordance_across_people(result.values)
        result.notes += cautions_across_people(result.concordances, content, levels)
    return result
