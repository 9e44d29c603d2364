"""The figures that a study gives for each person and method."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...errors import InputError
from ...measure.radiomics.features import GROUPS
from ...rois import Tissue
from ..scoring.questions import PAPER_QUESTIONS, Question


@dataclass(frozen=True)
class OutcomeMeasure:
    """One figure that is compared between methods, such as the wall's SNR."""

    key: str
    """Its name in the column `outcome` of the CSV files."""
    title: str
    decimals: int
    tissue: Tissue | None = None
    """The ROI that it needs."""
    column: str = ""
    """Its column in the table of ROIs or of arteries."""
    is_score: bool = False
    """Scores are ordinal, and so get rank tests."""


def _of_roi(tissue: Tissue, column: str, title: str, decimals: int) -> OutcomeMeasure:
    return OutcomeMeasure(f"{tissue}_{column}", title, decimals, tissue, column)


_TISSUES = {Tissue.WALL: "Wall", Tissue.CSF: "CSF", Tissue.PARENCHYMA: "Parenchyma"}
NOISES = [_of_roi(tissue, "noise", f"{name} noise, % of tissue", 1) for tissue, name in _TISSUES.items()]
SNRS = [_of_roi(tissue, "snr", f"{name} SNR", 1) for tissue, name in _TISSUES.items()]
BRISQUE = OutcomeMeasure("brisque", "BRISQUE", 1)
THICKNESS = _of_roi(Tissue.WALL, "thickness_mm", "Wall thickness (FWHM), mm", 2)
EDGE = _of_roi(Tissue.WALL, "edge_width_mm", "Wall edge width, mm", 2)
WALL = [
    THICKNESS,
    EDGE,
    _of_roi(Tissue.WALL, "cnr_lumen", "Wall-lumen CNR", 1),
    _of_roi(Tissue.WALL, "cnr_csf", "Wall-CSF CNR", 1),
]
ARTERY_THICKNESS, STENOSIS, PLAQUE, *_ = ARTERY = [
    OutcomeMeasure(f"artery_{column}", title, decimals, column=column)
    for column, title, decimals in (
        ("median_thickness_mm", "Wall thickness along the artery, mm", 2),
        ("stenosis_percent", "Stenosis, %", 1),
        ("max_thickness_mm", "Greatest wall thickness, mm", 2),
        ("least_diameter_mm", "Least lumen diameter, mm", 2),
        ("normalised_wall_index", "Normalised wall index", 3),
        ("remodelling_ratio", "Remodelling ratio", 2),
        ("eccentricity", "Eccentricity", 2),
    )
]
AGREEMENT = [THICKNESS, *ARTERY, EDGE]
MEAN_CCC = {
    group: OutcomeMeasure(f"ccc_{group.replace(' ', '_')}", f"Mean CCC, {group}", 2) for group in GROUPS
}
REPRODUCIBLE = OutcomeMeasure("reproducible_features", "Features of 465 with CCC above 0.8", 0)
LESIONS = OutcomeMeasure("lesion_retention", "Lesion contrast kept, %", 1)
REMOVED_SD, REMOVED_MEAN, REMOVED_ANATOMY, REMOVED_FADING = REMOVED = [
    OutcomeMeasure("removed_sd", "SD of the removed noise, % of tissue", 1),
    OutcomeMeasure("removed_mean", "Mean of the removed noise, % of tissue", 2),
    OutcomeMeasure("removed_anatomy", "Its correlation with the reference's detail", 3),
    OutcomeMeasure("removed_fading", "Contrast that edges lost with it, %", 1),
]

OF_ROIS = [*NOISES, *SNRS, *WALL]
MEASURED = [*NOISES, *SNRS, BRISQUE, *WALL, *ARTERY, *MEAN_CCC.values(), REPRODUCIBLE, LESIONS, *REMOVED]


def of_question(question: Question) -> OutcomeMeasure:
    """The readers' score for one question."""
    name, is_papers = question.name, question in PAPER_QUESTIONS
    key = f"score_{name.replace(' ', '_')}" if is_papers else f"score: {name}"
    title = f"{name.capitalize() if is_papers else name} (0-{question.scores[-1]})"
    return OutcomeMeasure(key, title, 2, is_score=True)


def check_margins(margins: Mapping[str, float]) -> None:
    """Raise InputError unless each is a positive number for an outcome that has limits of agreement."""
    keys = [outcome.key for outcome in AGREEMENT]
    for key, margin in margins.items():
        if key not in keys or not 0 < margin < float("inf"):
            raise InputError(
                f"The margin {key}={margin} needs a positive number, and one of: {', '.join(keys)}."
            )
