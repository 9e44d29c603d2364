"""An artery's figures as the rows of its two tables."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping

from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Table

from .ComparisonTable import Row, noteRows

_THICKNESS = (_("Max. wall (mm)"), _("The wall's greatest thickness. Blur makes it larger."))
_OF_THE_WALL = {
    "max_thickness_mm": _THICKNESS,
    "eccentricity": (_("Eccentricity"), _("(The greatest thickness - the least) / the greatest.")),
    "normalised_wall_index": (_("Wall index"), _("(The outer area - the lumen's area) / the outer area.")),
    "enhancement_ratio": (
        _("Enhancement"),
        _("(After - before) / before in the wall, after normalising. 0.8 is 80% brighter."),
    ),
    "stalk_ratio": (_("Ratio to stalk"), _("The wall over the pituitary stalk, both after contrast.")),
}
OF_THE_ARTERY = {
    "stenosis_percent": (_("Stenosis (%)"), _("100 x (1 - the least diameter / the reference's diameter).")),
    "least_diameter_mm": (_("Narrowest (mm)"), _("The diameter of a circle with the least lumen's area.")),
    "reference_diameter_mm": (_("Healthy (mm)"), _("The lumen's diameter at the healthy reference.")),
    "remodelling_ratio": (_("Remodelling"), _("The outer area at the narrowest section / at the reference.")),
    **{key: (caption, _("At the thickest section. ") + tip) for key, (caption, tip) in _OF_THE_WALL.items()},
}
OF_A_SECTION = {
    "lumen_diameter_mm": (_("Lumen (mm)"), _("The diameter of a circle with the lumen's area.")),
    "lumen_area_mm2": (_("Lumen (mm²)"), _("Inside the inner contour.")),
    "outer_area_mm2": (_("Outer (mm²)"), _("Inside the outer contour.")),
    "mean_thickness_mm": (_("Mean wall (mm)"), _("The wall's thickness, averaged all round.")),
    **_OF_THE_WALL,
}
_ONLY_WITH_CONTRAST = ("enhancement_ratio", "stalk_ratio")


def placeOf(key: str) -> str:
    """The summary's key for the distance at which a figure of the artery is taken."""
    if key in _OF_THE_WALL:
        return "thickest_mm"
    return "reference_mm" if key == "reference_diameter_mm" else "narrowest_mm"


def rowsOf(table: Table, measures: Mapping[str, tuple[str, str]], *, inAny: Table) -> dict[str, Row]:
    """`table` has a record for each volume. A figure after contrast gets a row if it is `inAny` record."""
    return {
        key: Row(caption, [cell for (cell,) in table.only([key]).cells()], key == "stenosis_percent", tip)
        for key, (caption, tip) in measures.items()
        if key not in _ONLY_WITH_CONTRAST or any(record[key] is not None for record in inAny.records)
    }


def notesOf(table: Table, shortNames: Mapping[str, str]) -> str:
    """Each sentence is said once, for all the volumes that it is about."""
    notes = {record["volume"]: re.split(r"(?<=\.) (?=[A-Z0-9])", record["note"]) for record in table.records}
    sentences = defaultdict(list)
    for sentence in dict.fromkeys(itertools.chain(*notes.values())):
        sentences[tuple(name for name in notes if sentence in notes[name])].append(sentence)
    rows = []
    for names, shared in sentences.items():
        rows += noteRows({name: " ".join(shared) if name in names else "" for name in notes}, shortNames)
    return "\n".join(row.caption for row in rows)
