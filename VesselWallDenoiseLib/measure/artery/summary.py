"""The figures of a whole artery from those of its sections, and the choice of the healthy reference."""

import numpy as np

from ..wall.contours import Contours
from ..wall.polar import SECTION_MM
from .results import ArterySection, ArterySummary

_REFERENCE_SECTIONS = 2  # to each side of the reference; one section alone is noisy
_LOOK_AHEAD = round(3.0 / SECTION_MM)
_THICKENED_MM = 0.12
_AS_THICK_MM = 0.2


def choose_reference(sections: list[ArterySection]) -> tuple[int | None, list[str]]:
    """The nearest place to the narrowest section where the wall is thin and the lumen widens no more.

    Returns:
        Its index, and a doubt if there is no such place.
    """
    diameters = _column(sections, "lumen_diameter_mm")
    if np.isnan(diameters).all():
        return None, []
    narrowest = int(np.nanargmin(diameters))
    diameters, thickness = _local_median(diameters), _local_median(_column(sections, "mean_thickness_mm"))
    has_wall = np.isfinite(thickness)
    usual = np.percentile(thickness[has_wall], 20) if has_wall.any() else np.inf
    is_healthy = np.isfinite(diameters) & ~(thickness > usual + _THICKENED_MM)
    usual_diameter = np.median(diameters[is_healthy])
    is_healthy &= (diameters >= 0.9 * usual_diameter) & (diameters <= 1.15 * usual_diameter)  # no aneurysm
    # A reference without a wall gives no remodelling ratio, so it is the second choice.
    for allowed in (is_healthy & has_wall, is_healthy):
        for index in np.argsort(np.abs(np.arange(len(sections)) - narrowest), kind="stable"):
            ahead = diameters[index :: 1 if index >= narrowest else -1][:_LOOK_AHEAD]
            if (
                abs(index - narrowest) > 2 * _REFERENCE_SECTIONS
                and allowed[_around(index)].all()
                and np.nanmin(diameters[_around(index)]) >= 0.96 * np.nanmedian(ahead)
            ):
                return int(index), []
    doubt = "No healthy stretch was found for the reference, so the stenosis is in doubt. Lengthen the path."
    return int(np.nanargmin(np.abs(diameters - usual_diameter))), [doubt]


def summarise(
    sections: list[ArterySection], contours: Contours, reference: int | None, notes: list[str]
) -> ArterySummary:
    """One image's summary. `reference` is a section's index, and `notes` are added to its own."""
    keys = ("lumen_diameter_mm", "outer_area_mm2", "max_thickness_mm")
    diameters, areas, thickness = (_column(sections, key) for key in keys)
    figures: dict[str, float | None] = {}
    own = []
    if np.isnan(diameters).all():
        own.append("No figures: no section shows a lumen inside a brighter wall.")
    else:
        narrowest = int(np.nanargmin(diameters))
        figures |= {"least_diameter_mm": float(diameters[narrowest]), "narrowest_mm": narrowest * SECTION_MM}
        if reference is None or (healthy := _median(diameters[_around(reference)])) is None:
            own.append("No stenosis or remodelling: no lumen is measured at the reference. Move it.")
        else:
            figures |= {"reference_diameter_mm": healthy, "reference_mm": reference * SECTION_MM}
            figures["stenosis_percent"] = float(100 * (1 - diameters[narrowest] / healthy))
            if (area := _median(areas[_around(reference)])) and np.isfinite(areas[narrowest]):
                figures["remodelling_ratio"] = float(areas[narrowest] / area)
            else:
                place = "narrowest section" if area else "reference"
                own.append(f"No remodelling ratio: the {place} has no outer contour.")
        if missing := sum(row.lumen_area_mm2 is None and not row.left_out for row in sections):
            own.append(
                f"No lumen is outlined in {missing} of {len(sections)} sections, and a tighter stenosis "
                "could lie there."
            )
    if np.isfinite(thickness).any():
        thickest = sections[index := int(np.nanargmax(thickness))]
        if contours.outer_bridged[index, contours.thickness_mm[index].argmax()]:
            own.append(
                "The greatest thickness lies where the outer contour is bridged, so it is an estimate."
            )
        shared = ("max_thickness_mm", "eccentricity", "normalised_wall_index")
        figures |= {key: getattr(thickest, key) for key in shared} | {"thickest_mm": thickest.distance_mm}
        # An even wall may be thickest, by chance, where the scan after contrast does not reach.
        covered = np.where(np.isfinite(_column(sections, "enhancement_ratio")), thickness, -np.inf)
        if covered.max() > thickness[index] - _AS_THICK_MM:
            row = sections[int(covered.argmax())]
            figures |= {"enhancement_ratio": row.enhancement_ratio, "stalk_ratio": row.stalk_ratio}
    if contours.is_in_fluid:
        own.append("No wall figures: the bright rim is CSF, as on a T2-weighted scan. Use a T1 or PD scan.")
    elif missing := int(np.count_nonzero(np.isfinite(diameters) & np.isnan(thickness))):
        own.append(f"Too little of the wall is seen in {missing} of {len(sections)} sections.")
    if not contours.is_black_blood:
        own.append("The blood is not black in this scan, so its signal may be read as wall or narrowing.")
    return ArterySummary(sections[0].volume, sections[-1].distance_mm, **figures, note=" ".join(own + notes))


def _column(sections: list[ArterySection], key: str) -> np.ndarray:
    return np.array([getattr(section, key) for section in sections], dtype=float)


def _around(index: int) -> slice:
    return slice(max(index - _REFERENCE_SECTIONS, 0), index + _REFERENCE_SECTIONS + 1)


def _median(values: np.ndarray) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None


def _local_median(values: np.ndarray) -> np.ndarray:
    """NaN stays NaN."""
    return np.array(
        [np.nan if np.isnan(value) else _median(values[_around(index)]) for index, value in enumerate(values)]
    )
