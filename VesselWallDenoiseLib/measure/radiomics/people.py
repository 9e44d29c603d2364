"""Lin's CCC of each feature across people, with one pair of values a person."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..geometry.scans import REFERENCE, Scan
from .ccc import Concordance, concordance
from .mask_features import FeatureValues

FEWEST_PEOPLE = 3
ADVISED_PEOPLE = 30
SQUARES = "mean of squares"
TISSUE_LEVEL = 100
_SAME_UNITS = 1.25


@dataclass(frozen=True, eq=False)
class PeopleConcordance:
    """How well one image's features of one ROI agree with the reference's, across people."""

    roi: str
    volume: str
    people: int
    features: list[str] = field(repr=False)
    concordance: Concordance = field(repr=False)


def on_common_scale(scans: Mapping[str, Scan], level: float) -> dict[str, Scan]:
    """One person's scans times one factor, which brings her fast scan's tissue `level` to 100.

    MR units differ between people. Left in, that difference alone would make intensities seem to agree.
    """
    factor = TISSUE_LEVEL / (level or TISSUE_LEVEL)
    return {
        name: replace(scan, alignment=replace(scan.alignment, gain=factor * scan.alignment.gain))
        for name, scan in scans.items()
    }


def mean_of_squares(rows: Iterable[FeatureValues]) -> list[FeatureValues]:
    """For each image, one row with each feature's mean over a person's squares."""
    by_volume: dict[str, list[FeatureValues]] = {}
    for row in rows:
        by_volume.setdefault(row.volume, []).append(row)
    means = []
    for volume, squares in by_volume.items():
        values = np.mean([list(each.features.values()) for each in squares], axis=0).tolist()
        features = dict(zip(squares[0].features, values, strict=True))
        means.append(
            FeatureValues(volume, SQUARES, sum(s.voxels for s in squares), squares[0].gain, features)
        )
    return means


def concordance_across_people(
    people: Mapping[str, Iterable[FeatureValues]], reference: str = REFERENCE
) -> list[PeopleConcordance]:
    """One CCC a feature for each ROI name and image that three or more people have. See `concordance`.

    ROIs are matched by name, in any letter case. If nobody has more than one mask, their names do not
    matter. Several ROIs of one name in one person are averaged. Only features that everyone has are used.

    Args:
        people: By person, the rows of `radiomics_features`.
        reference: The name of the image to agree with.

    Example:
        >>> concordance_across_people({"a": rows_a, "b": rows_b, "c": rows_c})[0].people  # doctest: +SKIP
    """
    listed = {person: list(rows) for person, rows in people.items()}
    masks = [{row.roi for row in rows} - {SQUARES} for rows in listed.values()]
    pooled = all(len(each) <= 1 for each in masks) and len(set().union(*masks)) > 1
    found: dict[tuple[str, str], dict[str, list[tuple[dict, dict]]]] = {}
    for person, rows in listed.items():
        by_image: dict[tuple[str, str], list[dict[str, float]]] = {}
        for row in rows:
            roi = "mask" if pooled and row.roi != SQUARES else row.roi.casefold()
            by_image.setdefault((roi, row.volume), []).append(row.features)
        for (roi, volume), own in by_image.items():
            pairs = list(filter(all, zip(own, by_image.get((roi, reference), ()), strict=False)))
            if pairs and volume != reference:
                found.setdefault((roi, volume), {})[person] = pairs
    results = []
    for (roi, volume), by_person in sorted(found.items(), key=lambda item: item[0][0]):
        sides = [side for pairs in by_person.values() for pair in pairs for side in pair]
        names = [name for name in sides[0] if all(name in side for side in sides)]
        if len(by_person) >= FEWEST_PEOPLE and names:
            values = np.array(
                [
                    np.mean([[[side[name] for name in names] for side in pair] for pair in pairs], axis=0)
                    for pairs in by_person.values()
                ]
            )
            results.append(
                PeopleConcordance(roi, volume, len(values), names, concordance(*values.swapaxes(0, 1)))
            )
    return results


def cautions_across_people(
    results: list[PeopleConcordance], settings: Mapping[str, Any] | None, tissue_levels: list[float]
) -> list[str]:
    """What a reader of these CCCs should know. `settings` are the user's own, if any were used."""
    if not results:
        return [f"CCC across people needs {FEWEST_PEOPLE} people who have an ROI of the same name."]
    notes = []
    if (fewest := min(each.people for each in results)) < ADVISED_PEOPLE:
        notes.append(f"With {fewest} people each CCC is uncertain; {ADVISED_PEOPLE} or more are advised.")
    spread = max(tissue_levels) / (min(tissue_levels) or np.inf)
    if settings and not (settings.get("setting") or {}).get("normalize") and spread > _SAME_UNITS:
        notes.append(
            f"The people's tissue levels differ by a factor of up to {spread:.1f}, which alone raises the "
            "CCC of features that depend on intensity. Set normalize in the settings."
        )
    return notes
