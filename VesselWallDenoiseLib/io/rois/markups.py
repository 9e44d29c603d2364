"""Slicer's .mrk.json and .fcsv: closed curves as regions, and points as squares or an artery's path."""

import csv
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...rois import CurveRoi, Roi, SquareRoi, Tissue, UnusableRoi, tissue_of, words_of

MOST_POINTS = 10_000

_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_TO_LPS = {"LPS": np.array([1, 1, 1]), "RAS": np.array([-1, -1, 1])}
_IS_PLACED = {"defined": True, "preview": False, "undefined": False, "missing": False}
_NORMALS = dict(zip(("sagittal", "coronal", "axial"), np.eye(3), strict=True))
_PATHS = ("Fiducial", "Line", "Curve")
_SCHEMA = (  # Slicer opens no file without this name; nothing is fetched
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_SHAPES = {"Curve": "An open curve", "Fiducial": "A point list", "Line": "A line", "Angle": "An angle"}


def read_markups(path: Path, *, points_are_squares: bool) -> list[Roi]:
    """The curves and squares in a file, in LPS millimetres.

    Unless `points_are_squares`, a point list needs "square" or "squares" in its name to be such.
    """
    with _explained(path):
        markups = _markups(path)
        stem = re.sub(r"(\.mrk)?\.(json|fcsv)$", "", path.name, flags=re.IGNORECASE)
        rois: list[Roi] = []
        for number, markup in enumerate(markups, 1):
            name = _name(markup, stem) if len(markups) == 1 else _name(markup, "") or f"{stem} {number}"
            rois += _rois(markup, name, path, points_are_squares)
        return rois


def read_path(path: str | os.PathLike) -> np.ndarray:
    """The points (n, 3) along an artery, in LPS millimetres and in their order.

    Args:
        path: A .mrk.json or .fcsv file with one point list, line or open curve.

    Example:
        result = measure_artery(read_volume("scan.nii.gz"), read_path("basilar.mrk.json"))
    """
    path = Path(path)
    with _explained(path):
        found = [_placed(markup, path)[1] for markup in _markups(path) if markup["type"] in _PATHS]
    found = [points for points in found if len(points)]
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} paths. Save each artery in a file of its own.")
    if not found or len(found[0]) < 2:
        raise InputError(f"{path} holds no path. Save two or more points in the lumen, or an open curve.")
    return found[0]


def markups_text(points: np.ndarray) -> str:
    """A .mrk.json file that holds these LPS points (n, 3) as a point list."""
    listed = [{"label": str(number), "position": point} for number, point in enumerate(points.tolist(), 1)]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": listed}
    return json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=1)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is damaged: line {error.lineno} is not valid JSON. Save it again from Slicer."
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise InputError(f"{path} is damaged, or is no markups file. Save it again from Slicer.") from error


def _markups(path: Path) -> list[dict[str, Any]]:
    return (
        [_fcsv_markup(path)] if path.suffix.lower() == ".fcsv" else json.loads(path.read_bytes())["markups"]
    )


def _fcsv_markup(path: Path) -> dict[str, Any]:
    """Slicer's older point list, in the form of a .mrk.json markup. It is in RAS unless it says otherwise."""
    rows = [
        row for row in csv.reader(path.read_text("utf-8-sig", "replace").splitlines()) if "".join(row).strip()
    ]
    comments = (",".join(row).strip("#, ").partition("=") for row in rows if row[0].startswith("#"))
    settings = {key.strip().lower(): value.strip() for key, _, value in comments}
    columns = settings.get("columns", _FCSV_COLUMNS).replace(" ", "").split(",")
    points = [dict(zip(columns, row, strict=False)) for row in rows if not row[0].startswith("#")]
    system = settings.get("coordinatesystem", "RAS")
    return {
        "type": "Fiducial",
        "coordinateSystem": {"0": "RAS", "1": "LPS"}.get(system, system),
        "controlPoints": [
            {"label": point.get("label", ""), "position": [float(point[axis]) for axis in "xyz"]}
            for point in points
        ],
    }


def _name(markup: dict[str, Any], file_name: str) -> str:
    """Slicer names the file after the node, and stores the name only in its points' labels ("CSF-1").

    Labels keep the old name when a node is renamed, so the file's name comes first.
    """
    labels = [point.get("label", "") for point in markup.get("controlPoints", [])[:1]]
    names = [markup.get("name"), file_name, *(re.sub(r"-\d+$", "", label) for label in labels)]
    telling = [name for name in names if name and (tissue_of(name) != Tissue.OTHER or _says_square(name))]
    return markup.get("name") or next(iter(telling), None) or next(filter(None, names), "")


def _says_square(name: str) -> bool:
    return not {"square", "squares"}.isdisjoint(words_of(name))


def _placed(markup: dict[str, Any], path: Path) -> tuple[list[dict[str, Any]], np.ndarray]:
    """The control points that are placed, and their positions in LPS."""
    units = markup.get("coordinateUnits") or "mm"
    if (unit := units if isinstance(units, str) else units[0]) != "mm":
        raise InputError(
            f"{path} gives its points in {unit!r}. Set Slicer's length unit to mm, and save it again."
        )
    placed = [
        point
        for point in markup.get("controlPoints", [])
        if _IS_PLACED[point.get("positionStatus", "defined")] and "position" in point
    ]
    if len(placed) > MOST_POINTS:
        raise InputError(f"{path} has {len(placed):,} points, and the limit is {MOST_POINTS:,}. Resample it.")
    points = np.array([point["position"] for point in placed], dtype=float).reshape(len(placed), 3)
    if (system := (markup.get("coordinateSystem") or "LPS").strip().upper()) not in _TO_LPS:
        raise InputError(f"{path} has the coordinate system {system!r}. Save it from Slicer in LPS or RAS.")
    return placed, points * _TO_LPS[system]


def _rois(markup: dict[str, Any], name: str, path: Path, points_are_squares: bool) -> list[Roi]:
    placed, points = _placed(markup, path)
    kind = markup["type"]
    if kind == "ClosedCurve":
        return [CurveRoi(name, points)]
    may_be_squares = points_are_squares and tissue_of(name) in (Tissue.PARENCHYMA, Tissue.OTHER)
    if kind == "Fiducial" and (may_be_squares or _says_square(name)):
        labels = [str(point.get("label") or f"{name} {number}") for number, point in enumerate(placed, 1)]
        return [
            SquareRoi(label, centre, _normal(f"{label} {name}"))
            for label, centre in zip(labels, points, strict=True)
        ]
    problem = f"{_SHAPES[kind]} encloses nothing" if kind in _SHAPES else f"A {kind} markup is not measured"
    return [UnusableRoi(name, f"{problem}. Draw a closed curve, or paint a segment.")]


def _normal(name: str) -> np.ndarray | None:
    return next((_NORMALS[word] for word in words_of(name) if word in _NORMALS), None)
