"""The figures that a study gives for each person and method."""

from dataclasses import dataclass

from ...measure.radiomics.features import GROUPS
from ...rois import Tissue
from ..scoring.questions import DELINEATION, QUALITY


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
    """Its column in the ROI table."""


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
VISUAL = {
    kind: OutcomeMeasure(f"score_{kind.replace(' ', '_')}", f"{kind.capitalize()}, 0-3", 2)
    for kind in (QUALITY, DELINEATION)
}

OF_ROIS = [*NOISES, *SNRS, *WALL]
ALL = [*NOISES, *SNRS, BRISQUE, *WALL, *MEAN_CCC.values(), REPRODUCIBLE, LESIONS, *REMOVED, *VISUAL.values()]
