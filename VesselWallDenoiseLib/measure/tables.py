"""Results as tables and as JSON. The panel and the command line show and export the same ones."""

import csv
import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..provenance import MadeWith
from .geometry.scans import Alignment
from .quality.brisque import BrisqueResult
from .quality.snr import Measurement
from .radiomics.ccc import REPRODUCIBLE_ABOVE, Concordance, ccc_by_group
from .radiomics.features import group_of
from .radiomics.reproducibility import RadiomicsResult

Record = dict[str, Any]
"""One row: text, numbers and None, by column key. Fit for JSON."""

JSON_FORMAT_VERSION = 1
"""Users' programs read these records, so a key may be added but never renamed."""

HEADINGS = {
    "volume": "Volume",
    "roi": "ROI",
    "tissue": "Tissue",
    "voxels": "Voxels",
    "signal": "Signal",
    "signal_kind": "Signal is",
    "noise": "Noise",
    "snr": "SNR",
    "cnr_lumen": "CNR lumen",
    "cnr_csf": "CNR CSF",
    "thickness_mm": "FWHM mm",
    "edge_width_mm": "Edge mm",
    "mean": "Mean",
    "sd": "SD",
    "normality_p": "Normality p",
    "gain": "Gain",
    "note": "Note",
    "reference": "Against",
    "group": "Group",
    "features": "Features",
    "undefined": "Undefined",
    "mean_ccc": "Mean CCC",
    "sd_ccc": "SD",
    "reproducible": f"Above {REPRODUCIBLE_ABOVE}",
    "squares": "Squares",
    "person": "Person",
    "people": "People",
    "feature": "Feature",
    "ccc": "CCC",
    "ccc_low": "95% low",
    "ccc_high": "95% high",
    "brisque": "BRISQUE",
    "distance_mm": "At mm",
    "centre_l": "L",
    "centre_p": "P",
    "centre_s": "S",
    "length_mm": "Length mm",
    "lumen_diameter_mm": "Lumen mm",
    "lumen_area_mm2": "Lumen mm2",
    "outer_area_mm2": "Outer mm2",
    "normalised_wall_index": "Wall index",
    "mean_thickness_mm": "Mean wall mm",
    "max_thickness_mm": "Max wall mm",
    "eccentricity": "Eccentricity",
    "wall_signal": "Wall signal",
    "enhancement_ratio": "Enhancement",
    "stalk_ratio": "Wall / stalk",
    "bridged_share": "Bridged",
    "left_out": "Left out",
    "corrected": "Corrected",
    "stenosis_percent": "Stenosis %",
    "remodelling_ratio": "Remodelling",
    "least_diameter_mm": "Least lumen mm",
    "reference_diameter_mm": "Reference lumen mm",
    "narrowest_mm": "Narrowest at mm",
    "thickest_mm": "Thickest at mm",
    "reference_mm": "Reference at mm",
}
_MEASUREMENT_KEYS = (
    *("volume", "roi", "tissue", "voxels", "signal", "noise", "snr", "cnr_lumen", "cnr_csf", "thickness_mm"),
    *("edge_width_mm", "mean", "sd", "normality_p", "gain", "note", "signal_kind"),
    *("max_thickness_mm", "eccentricity"),
)
_FORMATS = {
    **dict.fromkeys(("snr", "cnr_lumen", "cnr_csf", "brisque"), ".1f"),
    **dict.fromkeys(("thickness_mm", "edge_width_mm", "mean_ccc", "sd_ccc"), ".2f"),
    **dict.fromkeys(("ccc", "ccc_low", "ccc_high"), ".3f"),
    **dict.fromkeys(("distance_mm", "length_mm", "narrowest_mm", "thickest_mm", "reference_mm"), ".1f"),
    **dict.fromkeys(("lumen_area_mm2", "outer_area_mm2", "centre_l", "centre_p", "centre_s"), ".1f"),
    **dict.fromkeys(("lumen_diameter_mm", "least_diameter_mm", "reference_diameter_mm"), ".2f"),
    **dict.fromkeys(
        ("mean_thickness_mm", "max_thickness_mm", "eccentricity", "normalised_wall_index"), ".2f"
    ),
    **dict.fromkeys(("remodelling_ratio", "enhancement_ratio", "stalk_ratio"), "z.2f"),
    "stenosis_percent": "z.0f",
    "bridged_share": ".0%",
    "normality_p": ".2g",
}


@dataclass(frozen=True)
class Table:
    """Rows for a screen or a CSV file. `keys` are the columns, and each of `records` is a row.

    Example:
        >>> Table(["roi", "snr"], [{"roi": "CSF", "snr": 12.345}]).cells()
        [['CSF', '12.3']]
    """

    keys: list[str]
    records: list[Record]

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Table":
        """These rows, with a column for every key that any of them has."""
        rows = list(records)
        return cls(list({key: None for row in rows for key in row}), rows)

    def made_with(self, made_with: MadeWith, image_key: str = "volume") -> "Table":
        """The same rows, ending in the model of each one's image and the software's version."""
        records = [record | made_with.columns(record.get(image_key, "")) for record in self.records]
        return Table([*self.keys, *made_with.columns("")], records)

    @property
    def headings(self) -> list[str]:
        return [HEADINGS.get(key, key) for key in self.keys]

    def only(self, keys: Iterable[str]) -> "Table":
        """The same rows with only these columns."""
        return Table(list(keys), self.records)

    def cells(self) -> list[list[str]]:
        """Each row as text, rounded for reading. A missing number is an empty cell."""
        return [[_shown(key, record.get(key)) for key in self.keys] for record in self.records]

    def csv(self) -> bytes:
        """Unrounded, with the keys as header, in UTF-8 that spreadsheets recognise."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(self.keys)
        writer.writerows([_inert(record.get(key)) for key in self.keys] for record in self.records)
        return text.getvalue().encode("utf-8-sig", errors="replace")


def measurement_table(rows: Iterable[Measurement]) -> Table:
    """The rows of `measure_rois` as a table, with a column for each of their numbers.

    Example:
        >>> Path("snr.csv").write_bytes(measurement_table(measure_rois(scan, rois)).csv())  # doctest: +SKIP
    """
    records = [
        {key: getattr(row, key) for key in _MEASUREMENT_KEYS} | {"tissue": str(row.tissue)} for row in rows
    ]
    return Table(list(_MEASUREMENT_KEYS), records)


def profile_record(row: Measurement) -> Record | None:
    """A wall's profile, fit for JSON."""
    if row.profile is None:
        return None
    return {
        "distance_mm": row.profile.distance_mm.tolist(),
        "intensity": row.profile.intensity.tolist(),
        "peak": row.profile.peak,
        "contrast": row.profile.contrast,
    }


def group_table(result: RadiomicsResult) -> Table:
    """For each image of a `radiomics_concordance` result: the rows of `ccc_by_group`.

    Example:
        >>> group_table(result).records[-1]["reproducible"]  # doctest: +SKIP
    """
    records = [
        {"volume": name, "reference": result.reference, **row, "squares": len(result.squares)}
        for name, agreement in result.volumes.items()
        for row in ccc_by_group(result.features, agreement.ccc)
    ]
    return Table(list(records[0]), records)


def feature_table(result: RadiomicsResult) -> Table:
    """For each image and feature of a `radiomics_concordance` result: the CCC and its 95% interval.

    Example:
        >>> Path("ccc.csv").write_bytes(feature_table(result).csv())  # doctest: +SKIP
    """
    return Table.of(
        {"volume": name, "reference": result.reference, **record, "squares": len(result.squares)}
        for name, agreement in result.volumes.items()
        for record in ccc_records(result.features, agreement)
    )


def ccc_records(features: list[str], agreement: Concordance) -> list[Record]:
    """Each feature's group, CCC and 95% interval."""
    return [
        {"group": group_of(feature), "feature": feature}
        | dict(zip(("ccc", "ccc_low", "ccc_high"), map(finite_or_none, numbers), strict=True))
        for feature, *numbers in zip(features, agreement.ccc, agreement.low, agreement.high, strict=True)
    ]


def brisque_table(result: BrisqueResult) -> Table:
    """Each image's score from `brisque`. An image that was left out has an empty cell."""
    return Table(["volume", "brisque"], [{"volume": name, "brisque": s} for name, s in result.scores.items()])


def brisque_record(result: BrisqueResult) -> Record:
    """A result of `brisque`, fit for JSON."""
    return {
        "scores": result.scores,
        "window": list(result.window),
        "crop_mm": result.crop_mm,
        "slices": result.slices,
        "notes": list(result.notes),
    }


def alignment_record(alignment: Alignment) -> Record:
    """A result of `align`, fit for JSON."""
    return {
        "matrix": list(alignment.matrix),
        "gain": alignment.gain,
        "shift_mm": alignment.shift_mm,
        "rotation_degrees": alignment.rotation_degrees,
        "correlation": alignment.correlation,
        "anatomy_correlation": alignment.anatomy_correlation,
    }


def radiomics_record(result: RadiomicsResult) -> Record:
    """The whole result, fit for JSON."""
    return {
        "reference": result.reference,
        "alignment": alignment_record(result.alignment),
        "pyradiomics_version": result.pyradiomics_version,
        "square_mm": list(result.square_mm),
        "squares": [
            {
                "name": square.name,
                "centre": square.centre.tolist(),
                "normal": None if square.normal is None else square.normal.tolist(),
            }
            for square in result.squares
        ],
        "skipped": [{"roi": name, "reason": reason} for name, reason in result.skipped],
        "notes": result.notes,
        "groups": group_table(result).records,
        "features": feature_table(result).records,
    }


def finite_or_none(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


def _shown(key: str, value: object) -> str:
    if isinstance(value, float):
        return format(value, _FORMATS.get(key, ".0f" if 1e4 <= abs(value) < 1e9 else ".4g"))
    return "" if value is None else str(value)


def _inert(value: object) -> object:
    """A spreadsheet would run a name such as "=cmd" as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
