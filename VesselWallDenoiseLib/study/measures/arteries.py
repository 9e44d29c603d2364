"""The figures of a person's arteries, by method."""

from pathlib import Path

import numpy as np

from ...io import read_path
from ...io.folders import files_under
from ...io.formats import is_markups
from ...measure.artery.figures import measure_artery
from ...measure.artery.results import summary_table
from ...measure.geometry.scans import Scan
from ...measure.tables import Record
from ..plan import INPUT, SELF_SUPERVISED


def read_paths(entries: tuple[Path, ...]) -> list[tuple[str, np.ndarray]]:
    """The name and the points of each path in these files and folders."""
    files = [
        file
        for entry in entries
        for file in (files_under(entry, nested=False) if entry.is_dir() else [entry])
    ]
    return [
        (file.name.partition(".")[0], read_path(file))
        for file in files
        if file in entries or is_markups(file)
    ]


def measure_along(scans: dict[str, Scan], points: np.ndarray) -> list[Record]:
    """A row for each method: the artery's summary, and its median wall thickness.

    The centre line and the healthy section are found in the denoised scan. Each method gets its own contours.
    """
    first = SELF_SUPERVISED if SELF_SUPERVISED in scans else INPUT
    result, rows = measure_artery({first: scans[first]} | scans, points), []
    for row in summary_table(result).records:
        walls = [each.mean_thickness_mm for each in result.of(row["volume"]) if each.mean_thickness_mm]
        kept = {
            key: value
            for key, value in row.items()
            if key not in ("enhancement_ratio", "stalk_ratio", "model", "software")
        }
        rows.append(kept | {"median_thickness_mm": float(np.median(walls)) if walls else None})
    return rows
