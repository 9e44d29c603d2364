"""An artery's centre line, with a cross-section's plane every half millimetre."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ..geometry.planes import Plane
from ..wall.polar import SECTION_MM

FORMAT_VERSION = 1
SHORTEST_MM = 2.0
LONGEST_MM = 400.0
_CONTROL_POINTS_MM = 2.0


@dataclass(frozen=True, eq=False)
class CentreLine:
    """The centres of an artery's sections. `centre_line` makes one.

    Example:
        >>> CentreLine.through(np.array([(0, 0, 0), (0, 0, 10)])).length_mm
        10.0
    """

    points: np.ndarray
    """(n, 3) in LPS millimetres, 0.5 mm apart."""

    @classmethod
    def through(cls, points: np.ndarray) -> CentreLine:
        """The cubic spline through points (n, 3), as they are."""
        from scipy.interpolate import CubicSpline

        points = checked_points(points)
        knots = travelled(points)
        spline = CubicSpline(knots, points)
        fine = np.linspace(0, knots[-1], 20 * len(points) + int(10 * knots[-1]))
        along = travelled(spline(fine))
        stations = np.arange(round(along[-1] / SECTION_MM) + 1) * SECTION_MM
        # The last station may lie a little past the last point.
        return cls(spline(np.interp(stations, [*along, along[-1] + 1], [*fine, fine[-1] + 1])))

    @property
    def distance_mm(self) -> np.ndarray:
        return np.arange(len(self.points)) * SECTION_MM

    @property
    def length_mm(self) -> float:
        return float(self.distance_mm[-1])

    @cached_property
    def tangents(self) -> np.ndarray:
        """(n, 3): unit vectors along the line."""
        steps = np.gradient(self.points, axis=0)
        return steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-12)

    @cached_property
    def axes(self) -> np.ndarray:
        """(n, 2, 3): two unit vectors in each section, which do not twist from one section to the next."""
        firsts = [Plane.facing(self.points[0], self.tangents[0]).axes[0]]
        for tangent in self.tangents[1:]:
            first = firsts[-1] - (firsts[-1] @ tangent) * tangent
            firsts.append(first / (np.linalg.norm(first) or 1))
        return np.stack([firsts, np.cross(self.tangents, firsts)], axis=1)

    def plane(self, index: int) -> Plane:
        """The plane of a section."""
        return Plane(self.points[index], self.axes[index], self.tangents[index])

    def nearest(self, point: np.ndarray) -> int:
        """The index of the section whose centre is nearest to a world point."""
        return int(np.linalg.norm(self.points - point, axis=1).argmin())

    def control_points(self) -> np.ndarray:
        """Points about 2 mm apart, for a curve that the user can edit."""
        count = max(2, round(self.length_mm / _CONTROL_POINTS_MM) + 1)
        return self.points[np.rint(np.linspace(0, len(self.points) - 1, count)).astype(int)]

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON."""
        return {"format_version": FORMAT_VERSION, "points": self.points.tolist()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> CentreLine:
        """The line that `to_dict` gave."""
        check_version(stored)
        return cls(checked_points(stored["points"]))


def check_version(stored: dict[str, Any]) -> None:
    """Refuse what a later version stored."""
    if stored["format_version"] > FORMAT_VERSION:
        raise InputError("This artery was saved by a newer VesselWallDenoise. Update it, and open it again.")


def checked_points(points: Any) -> np.ndarray:
    """A path as an array (n, 3), without points that repeat the one before."""
    try:
        points = np.array(points, dtype=float)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if points.size and not (points.ndim == 2 and points.shape[1] == 3 and np.isfinite(points).all()):
        raise InputError("The path is not a list of points. Give three finite numbers for each, in LPS mm.")
    if len(points) < 2:
        raise InputError("The path needs two points or more. Put one in the lumen at each end of the artery.")
    points = points[np.r_[True, np.diff(travelled(points)) > 1e-3]]
    length = travelled(points)[-1]
    if length < SHORTEST_MM:
        raise InputError(f"The path is shorter than {SHORTEST_MM:g} mm. Put its points further apart.")
    if length > LONGEST_MM:
        raise InputError(f"The path is {length:.0f} mm long, and the limit is {LONGEST_MM:g}. Divide it.")
    return points


def travelled(points: np.ndarray) -> np.ndarray:
    """The distance along a polygon to each of its points."""
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
