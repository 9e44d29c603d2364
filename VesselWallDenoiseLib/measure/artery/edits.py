"""What the user has changed: corrected contours, sections left out, and the reference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...errors import InputError
from ...rois import CurveRoi
from ..geometry.planes import inside_polygon
from ..wall.contours import Contours
from ..wall.polar import SECTION_MM, centroid, radii_of
from .line import FORMAT_VERSION, CentreLine, check_version

Side = Literal["inner", "outer"]
Point = tuple[float, ...]

_FURTHEST_MM = 3.0  # from the centre line; an edit further off belongs to another path
_THINNEST_MM = 0.05


@dataclass(frozen=True)
class Correction:
    """A contour that the user drew: the control points of a closed curve."""

    side: Side
    points: tuple[Point, ...]

    @property
    def middle(self) -> np.ndarray:
        return np.mean(self.points, axis=0)


@dataclass(frozen=True)
class ArteryEdits:
    """The user's changes to an artery. They are kept by LPS position, so they outlast a change of its path.

    Each applies to the section that holds it, in every image. Each method returns new edits.

    Example:
        >>> ArteryEdits().with_left_out((1, 2, 3)).with_reference((1, 2, 9)).reference
        (1.0, 2.0, 9.0)
    """

    corrections: tuple[Correction, ...] = ()
    left_out: tuple[Point, ...] = ()
    reference: Point | None = None

    @property
    def places(self) -> list[Point]:
        """Where each edit lies."""
        middles = [_point(each.middle) for each in self.corrections]
        return [*middles, *self.left_out, *filter(None, [self.reference])]

    def with_contour(self, side: Side, points: np.ndarray) -> ArteryEdits:
        """With a closed curve (n, 3) in place of the inner or the outer contour of the section it lies in."""
        points = CurveRoi(f"{side} contour", points).points
        if side not in ("inner", "outer") or len(points) < 3:
            raise InputError("A correction is an 'inner' or an 'outer' contour of three points or more.")
        new = Correction(side, tuple(map(_point, points)))
        others = [each for each in self.corrections if each.side != side or not _holds(each, new.middle)]
        return replace(self, corrections=(*others, new))

    def without_contours(self, centre: np.ndarray) -> ArteryEdits:
        """Without the corrections of the section that has this centre."""
        return replace(self, corrections=tuple(each for each in self.corrections if not _holds(each, centre)))

    def with_left_out(self, centre: np.ndarray, left_out: bool = True) -> ArteryEdits:
        """With the section that has this centre left out of the figures, or put back."""
        others = [at for at in self.left_out if np.linalg.norm(np.subtract(at, centre)) > 0.8 * SECTION_MM]
        return replace(self, left_out=(*others, *([_point(centre)] if left_out else [])))

    def with_reference(self, point: np.ndarray | None) -> ArteryEdits:
        """With the reference at the section nearest to a point. None lets it be chosen again."""
        return replace(self, reference=None if point is None else _point(point))

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON."""
        return {
            "format_version": FORMAT_VERSION,
            "corrections": [
                {"side": each.side, "points": list(map(list, each.points))} for each in self.corrections
            ],
            "left_out": list(map(list, self.left_out)),
            "reference": self.reference and list(self.reference),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> ArteryEdits:
        """The edits that `to_dict` gave."""
        check_version(stored)
        return cls(
            tuple(
                Correction(each["side"], tuple(map(_point, each["points"]))) for each in stored["corrections"]
            ),
            tuple(map(_point, stored["left_out"])),
            stored["reference"] and _point(stored["reference"]),
        )


def section_at(line: CentreLine, point: Point | np.ndarray) -> int | None:
    """The section whose plane holds a point near the line, or None if the point is not on this artery."""
    offsets = np.asarray(point) - line.points
    is_near = np.linalg.norm(offsets, axis=1) <= _FURTHEST_MM
    off_plane = np.where(is_near, np.abs(np.sum(offsets * line.tangents, axis=1)), np.inf)
    return int(off_plane.argmin()) if off_plane.min() <= SECTION_MM else None


def corrected(contours: Contours, line: CentreLine, edits: ArteryEdits) -> tuple[Contours, set[int]]:
    """The contours with the user's in place of those that were found, and the sections that changed."""
    drawn: dict[int, dict[str, np.ndarray]] = {}
    for correction in edits.corrections:
        if (index := section_at(line, correction.middle)) is not None:
            outline = CurveRoi("", np.array(correction.points)).outline
            drawn.setdefault(index, {})[correction.side] = outline
    radii = {"inner": contours.inner.copy(), "outer": contours.outer.copy()}
    bridged = {"inner": contours.inner_bridged.copy(), "outer": contours.outer_bridged.copy()}
    centres = contours.centres.copy()
    for index, outlines in drawn.items():
        plane = line.plane(index)
        found = {side: contours.points(each)[index] for side, each in radii.items()}
        polygons = {side: plane.flatten(outline) for side, outline in (found | outlines).items()}
        polygons = {side: polygon for side, polygon in polygons.items() if np.isfinite(polygon).all()}
        innermost = next(iter(polygons.values()))
        middle = innermost.mean(axis=0)
        middle = middle + centroid(radii_of(innermost - middle))
        centres[index] = plane.lift(middle)
        for side, polygon in polygons.items():
            encloses = inside_polygon(middle[None], polygon)[0]
            radii[side][index] = radii_of(polygon - middle) if encloses else np.nan
            bridged[side][index] &= side not in outlines
        # Where the two contours cross, there is no wall.
        radii["outer"][index] = np.maximum(radii["outer"][index], radii["inner"][index] + _THINNEST_MM)
    changed = replace(contours, centres=centres, inner=radii["inner"], outer=radii["outer"])
    changed = replace(changed, inner_bridged=bridged["inner"], outer_bridged=bridged["outer"])
    return changed, set(drawn)


def _holds(correction: Correction, point: np.ndarray) -> bool:
    """Whether a point lies in the section of a correction."""
    normal = np.linalg.svd(np.subtract(correction.points, correction.middle))[2][2]
    offset = point - correction.middle
    return bool(abs(offset @ normal) <= 0.55 * SECTION_MM and np.linalg.norm(offset) <= _FURTHEST_MM)


def _point(point: Any) -> Point:
    if np.shape(point) != (3,) or not np.isfinite(point).all():
        raise InputError("An edit's place is not a point. Give three finite numbers, in LPS mm.")
    return tuple(map(float, point))
