"""The user's points: the levels around each, and whether it lies in the lumen that was followed."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.scans import Scan
from ..wall.lumen import REACH_MM, Lumen, first_plateau
from ..wall.polar import SECTION_MM, radius_towards
from .line import CentreLine, travelled

_SLACK_MM = 0.5  # a point may lie this far outside the lumen
_SHORTEST_LEG_MM = 4.0

_TURNS, _HEIGHTS = np.arange(64) * np.pi * (3 - np.sqrt(5)), np.linspace(-63 / 64, 63 / 64, 64)
SPHERE = np.c_[np.sqrt(1 - _HEIGHTS[:, None] ** 2) * np.c_[np.cos(_TURNS), np.sin(_TURNS)], _HEIGHTS]
"""Directions that are spread evenly."""

NOT_IN_LUMEN = "Point {} is not in a lumen. Put it in the dark middle of an artery, inside its bright wall."


@dataclass(frozen=True, eq=False)
class Click:
    number: int
    point: np.ndarray
    """Moved to the darkest place near the click."""
    dark: float
    bright: float

    @property
    def is_dark(self) -> bool:
        """Whether most ways out of the point rise."""
        return self.dark < 0.75 * self.bright and self.bright > 0


def probe_clicks(scan: Scan, points: np.ndarray) -> list[Click]:
    """The ends, and the points between them that guide the path. A dense curve needs few of its own."""
    along, chosen = travelled(points), [0]
    for index in np.flatnonzero(along <= along[-1] - _SHORTEST_LEG_MM):
        if along[index] >= along[chosen[-1]] + _SHORTEST_LEG_MM:
            chosen.append(int(index))
    return [_probe(scan, points[index], index + 1) for index in [*chosen, len(points) - 1]]


def _probe(scan: Scan, point: np.ndarray, number: int) -> Click:
    """The levels of the lumen and of the wall around a point, from rays in all directions."""
    from scipy.ndimage import gaussian_filter1d

    nearby = point + np.vstack([np.zeros(3), 0.8 * _SLACK_MM * SPHERE[::4]])
    levels = np.nan_to_num(scan.interpolate(nearby[:, None] + 0.25 * SPHERE[::5], order=1), nan=np.inf)
    point, dark = nearby[levels.mean(axis=1).argmin()], float(levels.mean(axis=1).min())
    rays = scan.interpolate(point + np.arange(0, REACH_MM, 0.2)[:, None] * SPHERE[:, None], order=1)
    rays = rays[np.isfinite(rays[:, :10]).all(axis=1)]
    if not len(rays) or np.isinf(dark):
        raise InputError(NOT_IN_LUMEN.format(number))
    rays = gaussian_filter1d(np.nan_to_num(rays, nan=dark), 0.7, mode="nearest")
    return Click(number, point, dark, float(first_plateau(rays[None], np.array([dark]), step_mm=0.2)[0]))


def check_points(line: CentreLine, lumen: Lumen, points: np.ndarray, *, needs_lumen: bool) -> None:
    """Refuse a point that lies outside the lumen that was followed."""
    is_dense = len(points) > 2 and np.median(np.diff(travelled(points))) < _SHORTEST_LEG_MM
    for number, point in enumerate(points, 1):
        index = line.nearest(point)
        aside = line.plane(index).flatten(point)
        near = slice(max(index - 4, 0), index + 5)
        radii = lumen.radii[near][lumen.closed[near]]
        is_end = number in (1, len(points))
        # A curve that is drawn by hand may cut through the wall.
        reach = _SLACK_MM + (1.5 if is_dense and not is_end else 0)
        if len(radii):
            reach += float(radius_towards(radii.max(axis=0), aside))
        elif not (needs_lumen and is_end):
            reach += 1.0
        else:
            reach = 0
        if np.linalg.norm(point - line.points[index]) >= np.hypot(reach, SECTION_MM) or not reach:
            raise InputError(NOT_IN_LUMEN.format(number))
