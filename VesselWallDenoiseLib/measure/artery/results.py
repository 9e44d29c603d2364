"""What `measure_artery` returns, and the same as tables."""

from dataclasses import dataclass, field

import numpy as np

from ...provenance import MadeWith
from ..geometry.scans import Scan
from ..tables import Record, Table
from ..wall.contours import Contours
from .edits import Side
from .line import CentreLine

_SECTION_KEYS = (
    *(
        "volume",
        "distance_mm",
        "lumen_diameter_mm",
        "lumen_area_mm2",
        "outer_area_mm2",
        "normalised_wall_index",
    ),
    *("mean_thickness_mm", "max_thickness_mm", "eccentricity", "wall_signal", "enhancement_ratio"),
    *("stalk_ratio", "bridged_share", "left_out", "corrected", "note"),
)
_SUMMARY_KEYS = (
    *("volume", "length_mm", "stenosis_percent", "remodelling_ratio", "max_thickness_mm", "eccentricity"),
    *("normalised_wall_index", "enhancement_ratio", "stalk_ratio", "least_diameter_mm"),
    *("reference_diameter_mm", "narrowest_mm", "thickest_mm", "reference_mm", "note"),
)
_CENTRE_KEYS = ("centre_l", "centre_p", "centre_s")


@dataclass(frozen=True)
class ArterySection:
    """One cross-section in one image. A figure that cannot be given is None, and `note` says why."""

    volume: str
    distance_mm: float
    """Along the centre line, from its first point."""
    centre: tuple[float, ...]
    """The centre line's point, in LPS."""
    lumen_diameter_mm: float | None = None
    """Of the circle that has the lumen's area."""
    lumen_area_mm2: float | None = None
    outer_area_mm2: float | None = None
    normalised_wall_index: float | None = None
    """(outer area - lumen area) / outer area."""
    mean_thickness_mm: float | None = None
    max_thickness_mm: float | None = None
    eccentricity: float | None = None
    """(greatest thickness - least thickness) / greatest thickness."""
    wall_signal: float | None = None
    """The wall's mean, between 30% and 70% of its thickness and without its bridged parts."""
    enhancement_ratio: float | None = None
    """(post - pre) / pre in the wall, each first divided by its normalising tissue."""
    stalk_ratio: float | None = None
    """The wall over the pituitary stalk, both after contrast."""
    bridged_share: float | None = None
    """The share of the outer contour along which no edge is seen."""
    left_out: bool = False
    corrected: bool = False
    note: str = ""


@dataclass(frozen=True)
class ArterySummary:
    """The whole artery in one image. A figure that cannot be given is None, and `note` says why."""

    volume: str
    length_mm: float
    stenosis_percent: float | None = None
    """100 x (1 - least diameter / reference diameter)."""
    remodelling_ratio: float | None = None
    """The outer area at the narrowest section over that at the reference."""
    max_thickness_mm: float | None = None
    """This and the next four are those of the thickest section."""
    eccentricity: float | None = None
    normalised_wall_index: float | None = None
    enhancement_ratio: float | None = None
    stalk_ratio: float | None = None
    least_diameter_mm: float | None = None
    reference_diameter_mm: float | None = None
    narrowest_mm: float | None = None
    """This and the next two are distances along the centre line."""
    thickest_mm: float | None = None
    reference_mm: float | None = None
    note: str = ""


@dataclass(frozen=True, eq=False)
class ArteryResult:
    """An artery's figures, with what they were measured on."""

    line: CentreLine = field(repr=False)
    sections: list[ArterySection] = field(repr=False)
    """Image by image, and within one along the artery."""
    summary: list[ArterySummary]
    contours: dict[str, Contours] = field(repr=False)
    scans: dict[str, Scan] = field(repr=False)
    post: dict[str, Scan] = field(repr=False)
    """Each image's post-contrast scan: registered, and with the gain that matches the normalising tissue."""

    @property
    def made_with(self) -> MadeWith:
        return MadeWith({name: scan.volume.provenance for name, scan in self.scans.items()})

    def of(self, name: str) -> list[ArterySection]:
        """The sections of one image."""
        return [section for section in self.sections if section.volume == name]

    def outline(self, name: str, index: int, side: Side) -> np.ndarray | None:
        """The LPS points (36, 3) of a section's inner or outer contour in one image, if it has one."""
        contours = self.contours[name]
        points = contours.points(contours.inner if side == "inner" else contours.outer)[index]
        return points if np.isfinite(points).all() else None

    def to_record(self) -> Record:
        """The lists `sections` and `summary`, fit for JSON."""
        return {
            "sections": [_record(row, _SECTION_KEYS) | {"centre": list(row.centre)} for row in self.sections],
            "summary": [_record(row, _SUMMARY_KEYS) for row in self.summary],
        }


def section_table(result: ArteryResult) -> Table:
    """A row for each image and cross-section. The centre takes three columns.

    Example:
        >>> Path("artery.csv").write_bytes(section_table(result).csv())  # doctest: +SKIP
    """
    records = [
        _record(row, _SECTION_KEYS) | dict(zip(_CENTRE_KEYS, row.centre, strict=True))
        for row in result.sections
    ]
    return Table([*_SECTION_KEYS[:2], *_CENTRE_KEYS, *_SECTION_KEYS[2:]], records).made_with(result.made_with)


def summary_table(result: ArteryResult) -> Table:
    """A row for each image.

    Example:
        >>> summary_table(result).records[0]["stenosis_percent"]  # doctest: +SKIP
    """
    records = [_record(row, _SUMMARY_KEYS) for row in result.summary]
    return Table(list(_SUMMARY_KEYS), records).made_with(result.made_with)


def _record(row: object, keys: tuple[str, ...]) -> Record:
    return {key: getattr(row, key) for key in keys}
