"""From clicks in a lumen to the line through its middle, or to the reason why there is none."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ..geometry.scans import Image, Scan, as_scan, transformed
from ..wall.lumen import REACH_MM, Lumen, centred_lumen
from ..wall.polar import SECTION_MM, radius_towards
from .line import CentreLine, checked_points, travelled
from .minimal_path import minimal_path

_SLACK_MM = 0.5  # a point may lie this far outside the lumen
_SHORTEST_LEG_MM = 4.0
_LONGEST_GAP_MM = 5.0  # a fork hides the lumen's outline for about its own width
_STIFFNESS = 150.0

_NOT_IN_LUMEN = "Point {} is not in a lumen. Put it in the dark middle of an artery, inside its bright wall."
_NO_PATH = (
    "No open lumen joins points {} and {}. Check that both lie in the same artery, and add a point between "
    "them where it turns. An artery that is blocked cannot be followed."
)


@dataclass(frozen=True, eq=False)
class _Click:
    number: int
    point: np.ndarray
    """Moved to the darkest place near the click."""
    dark: float
    bright: float


def centre_line(image: Image, points: np.ndarray, *, follow: bool = True) -> CentreLine:
    """The line through the middle of an artery's lumen, from the first of `points` to the last.

    A minimal path through the dark, tube-shaped voxels joins the points. It is then moved to the middle of
    the lumen's contour in each cross-section, and smoothed.

    Args:
        image: A black-blood scan.
        points: Two or more points in the lumen, in their order along it: (n, 3) in LPS millimetres.
        follow: False takes the spline through the points as it is, and does not look at the image.

    Raises:
        InputError: A point is not in a lumen, or no lumen joins two of them.

    Example:
        >>> centre_line(scan, [(-3, -21, -25), (1, -18, -17)]).length_mm  # doctest: +SKIP
    """
    points = checked_points(points)
    if not follow:
        return CentreLine.through(points)
    scan = as_scan(image)
    scan = replace(scan, alignment=replace(scan.alignment, gain=1.0))
    if not (inside := scan.holds(transformed(scan.to_index, points))).all():
        raise InputError(
            f"Point {inside.argmin() + 1} lies outside the image. Check that the points belong to this scan."
        )
    clicks = _clicks(scan, points)
    try:
        return _follow(scan, points, clicks, room=1)
    except InputError:  # the artery may loop far from the straight line between its points
        return _follow(scan, points, clicks, room=2)


def _clicks(scan: Scan, points: np.ndarray) -> list[_Click]:
    """The ends, and the points between them that guide the path. A dense curve needs few of its own."""
    along, last = travelled(points), len(points) - 1
    clicks: list[_Click] = []
    for index, point in enumerate(points):
        if 0 < index < last and not along[clicks[-1].number - 1] + _SHORTEST_LEG_MM <= along[index] <= (
            along[-1] - _SHORTEST_LEG_MM
        ):
            continue
        if click := _probe(scan, point, index + 1):
            clicks.append(click)
        elif index in (0, last):
            raise InputError(_NOT_IN_LUMEN.format(index + 1))
    return clicks


def _probe(scan: Scan, point: np.ndarray, number: int) -> _Click | None:
    """The levels of the lumen and the wall around a point, or None if most ways out of it do not rise."""
    from scipy.ndimage import gaussian_filter1d

    turns, heights = np.arange(64) * np.pi * (3 - np.sqrt(5)), np.linspace(-63 / 64, 63 / 64, 64)
    directions = np.c_[np.sqrt(1 - heights[:, None] ** 2) * np.c_[np.cos(turns), np.sin(turns)], heights]
    nearby = point + np.vstack([np.zeros(3), 0.8 * _SLACK_MM * directions[::4]])
    levels = scan.interpolate(nearby[:, None] + 0.25 * directions[::5], order=1).mean(axis=1)
    if np.isnan(levels).all():
        return None
    point, dark = nearby[np.nanargmin(levels)], float(np.nanmin(levels))
    rays = scan.interpolate(point + np.arange(0, REACH_MM, 0.2)[:, None] * directions[:, None], order=1)
    rays = gaussian_filter1d(np.nan_to_num(rays, nan=dark), 1, mode="nearest")
    highest = np.maximum.accumulate(rays, axis=1)
    # The wall is the first summit. Brain beyond the CSF may be much brighter.
    has_fallen = (highest - rays > 0.3 * (highest - dark)) & (
        highest - dark > 0.35 * (np.percentile(highest[:, -1], 35) - dark)
    )
    has_fallen[:, -1] = True
    bright = float(np.median(highest[np.arange(len(rays)), has_fallen.argmax(axis=1)]))
    return _Click(number, point, dark, bright) if dark < 0.75 * bright and bright > 0 else None


def _follow(scan: Scan, points: np.ndarray, clicks: list[_Click], room: int) -> CentreLine:
    legs = []
    for first, second in itertools.pairwise(clicks):
        ends = np.array([first.point, second.point])
        apart = float(np.linalg.norm(ends[1] - ends[0]))
        margin = room * float(np.clip(min(26 - 0.3 * apart, 2.5 * apart), 8, 24))
        dark, bright = min(first.dark, second.dark), (first.bright + second.bright) / 2
        leg = minimal_path(scan, ends, dark, bright, margin) if apart else ends
        if leg is None:
            raise InputError(_NO_PATH.format(first.number, second.number))
        legs.append(leg)
    line = CentreLine.through(_smoothed(CentreLine.through(np.vstack(legs)).points, 1.0, 10 * _STIFFNESS))
    reach = REACH_MM
    for _ in range(3):
        centres, lumen = centred_lumen(scan, line.points, line.axes, reach)
        reach = min(REACH_MM, 1.5 * float(np.max(lumen.radii, where=lumen.closed[:, None], initial=1)) + 1.5)
        # Where a branch leaves, the middle is uncertain, and the line goes on from both sides.
        trust = 0.01 + lumen.closed * lumen.seen.mean(axis=1) ** 6
        line = CentreLine.through(_ended_at(_smoothed(centres, trust, _STIFFNESS), points[[0, -1]]))
    _check(line, centred_lumen(scan, line.points, line.axes, reach)[1], points, clicks)
    return line


def _smoothed(points: np.ndarray, weights: np.ndarray | float, stiffness: float) -> np.ndarray:
    """Least squares with a penalty on changes of curvature, so that a tight bend is not cut."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    trust = sparse.diags(np.ones(len(points)) * weights)
    bends = sparse.csr_matrix(np.diff(np.eye(len(points)), 2, axis=0))
    changes = bends[1:] - bends[:-1]
    return spsolve(
        (trust + stiffness * (changes.T @ changes + bends.T @ bends / 100)).tocsc(), trust @ points
    )


def _ended_at(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The line, cut or drawn out so that its first and last sections hold the two clicks."""
    for end in ends:
        tangent = (points[1] - points[0]) / np.linalg.norm(points[1] - points[0])
        ahead = float(np.clip((end - points[0]) @ tangent, -1, 1))
        kept = travelled(points) > min(ahead + SECTION_MM / 2, travelled(points)[-2])
        points = np.vstack([points[0] + ahead * tangent, points[kept]])[::-1]
    return points


def _check(line: CentreLine, lumen: Lumen, points: np.ndarray, clicks: list[_Click]) -> None:
    """Refuse a line that misses a point, or that runs for long through anything but a lumen."""
    from scipy import ndimage

    is_dense = len(points) > 2 and np.median(np.diff(travelled(points))) < _SHORTEST_LEG_MM
    for number, point in enumerate(points, 1):
        if is_dense and 1 < number < len(points):  # a curve drawn by hand may touch the wall
            continue
        index = line.nearest(point)
        aside = line.plane(index).flatten(point)
        near = slice(max(index - 4, 0), index + 5)
        radii = lumen.radii[near][lumen.closed[near]]
        if not len(radii) or np.linalg.norm(aside) > radius_towards(radii.max(axis=0), aside) + _SLACK_MM:
            raise InputError(_NOT_IN_LUMEN.format(number))
    gaps = [box[0] for box in ndimage.find_objects(ndimage.label(~lumen.closed)[0])]
    if gaps:
        gap = max(gaps, key=lambda each: each.stop - each.start)
        if (gap.stop - gap.start) * SECTION_MM > _LONGEST_GAP_MM or lumen.closed.mean() < 0.5:
            places = [line.nearest(click.point) for click in clicks]
            after = int(np.clip(np.searchsorted(places, (gap.start + gap.stop) / 2), 1, len(clicks) - 1))
            raise InputError(_NO_PATH.format(clicks[after - 1].number, clicks[after].number))
