"""From clicks in a lumen to the line through its middle, or to the reason why there is none."""

import itertools
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..geometry.scans import Image, Scan, as_scan, transformed
from ..wall.contours import trace_contours
from ..wall.lumen import REACH_MM, Lumen, centred_lumen
from ..wall.polar import SECTION_MM, ray_points
from .clicks import NOT_IN_LUMEN, SPHERE, Click, check_points, probe_clicks
from .line import CentreLine, checked_points, travelled
from .minimal_path import minimal_path

_LONGEST_GAP_MM = 5.0  # a fork hides the lumen's outline for about its own width
_FURTHEST_MM = 36.0  # from the straight line between two points
_TURN_STEPS, _NARROWEST_TURN_MM = 12, 1.2  # no artery is back so near to itself after 6 mm
_STIFFNESS = 150.0
_FEWEST_WITH_WALL = 3
_GREY = 0.7  # of the brain nearby

_NO_ARTERY = (
    "The points are not in a lumen: the dark space between them is not round and has no wall of its own, "
    "like CSF, air or bone. Put them inside an artery's bright wall."
)
_TURNS_BACK = (
    "The path turns back on itself. Put the points in their order along the artery, and none in a branch."
)
_NO_PATH = (
    "No open lumen joins points {} and {}. Check that both lie in the same artery, and add a point between "
    "them where it turns. An artery that is blocked, or nearly so, cannot be followed."
)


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
    clicks = probe_clicks(scan, points)
    try:
        return _follow_dark_blood(scan, points, clicks)
    except InputError:
        if line := _follow_grey_blood(scan, points, clicks):
            return line
        raise


def _follow_dark_blood(scan: Scan, points: np.ndarray, clicks: list[Click]) -> CentreLine:
    for end in (clicks[0], clicks[-1]):
        if not end.is_dark:
            raise InputError(NOT_IN_LUMEN.format(end.number))
    clicks = [click for click in clicks if click.is_dark]  # one in a tight stenosis would only mislead
    legs, dark = [], min(click.dark for click in clicks)
    for first, second in itertools.pairwise(clicks):
        ends = np.array([first.point, second.point])
        apart = float(np.linalg.norm(ends[1] - ends[0]))
        # The nearer two lone clicks are, the more likely it is that a siphon lies between them.
        near_mm = max(28 - 0.35 * apart, 12) if len(clicks) == 2 else float(np.clip(apart, 6, 14))
        bright = (first.bright + second.bright) / 2
        for margin, may_jump in ((near_mm, False), (_FURTHEST_MM, False), (near_mm, True)):
            if (leg := minimal_path(scan, ends, dark, bright, margin, may_jump=may_jump)) is not None:
                break
        else:
            raise InputError(_NO_PATH.format(first.number, second.number))
        legs.append(leg)
    line, lumen = _centred(scan, np.vstack(legs), points)
    check_points(line, lumen, points, needs_lumen=True)
    bright = float(np.median([click.bright for click in clicks]))
    middles = scan.interpolate(ray_points(line.points, line.axes, np.array([0.4])), order=1).mean(axis=(1, 2))
    in_wall = ~lumen.closed & (middles > (dark + bright) / 2)
    astray = in_wall | _long_runs(~lumen.closed, _LONGEST_GAP_MM) | (lumen.closed.mean() < 0.5)
    if astray.any():
        places = [line.nearest(click.point) for click in clicks]
        after = int(np.clip(np.searchsorted(places, astray.argmax()), 1, len(clicks) - 1))
        raise InputError(_NO_PATH.format(clicks[after - 1].number, clicks[after].number))
    is_round = (
        lumen.closed
        & (lumen.seen.mean(axis=1) > 0.9)
        & (lumen.radii.min(axis=1) > 0.72 * lumen.radii.max(axis=1))
    )
    if is_round.mean() < 0.4 and _has_wall(scan, line).mean() < 0.25:
        raise InputError(_NO_ARTERY)
    return line


def _follow_grey_blood(scan: Scan, points: np.ndarray, clicks: list[Click]) -> CentreLine | None:
    """Where blood keeps some signal, the whole artery is a grey tube in darker CSF. Follow that.

    A nerve or a blocked artery is such a tube too. But it is as bright as brain, or has no lumen anywhere.
    """
    ends = points[[click.number - 1 for click in clicks]]
    around = scan.interpolate(
        ends[:, None, None] + np.array([0.6, 1.2, 3.0, 7.0])[:, None, None] * SPHERE, order=1
    )
    if np.isnan(around).all(axis=2).any():
        return None
    artery, csf = float(np.nanmean(around[:, :2])), float(np.nanpercentile(around[:, 2], 30))
    brightest = _GREY * float(np.nanpercentile(around[:, 3], 85))
    if not csf < min(0.7 * artery, min(click.dark for click in clicks) * 1.2) or artery > brightest:
        return None
    legs = []
    for pair in itertools.pairwise(ends):
        leg = minimal_path(scan, np.array(pair), 0.85 * artery, csf, 8, is_solid=False)
        if leg is None:
            return None
        legs.append(leg)
    line, lumen = _centred(scan, np.vstack(legs), points)
    if (
        _has_wall(scan, line).sum() < _FEWEST_WITH_WALL
        or np.nanmax(scan.interpolate(line.points, order=1)) > brightest
    ):
        return None
    check_points(line, lumen, points, needs_lumen=False)
    return line


def _has_wall(scan: Scan, line: CentreLine) -> np.ndarray:
    return np.isfinite(trace_contours(scan, line.points, line.axes).outer[:, 0])


def _centred(scan: Scan, route: np.ndarray, points: np.ndarray) -> tuple[CentreLine, Lumen]:
    """A smooth line through the middle of the lumen around a route, and that lumen."""
    route = CentreLine.through(route).points
    if (np.linalg.norm(route[_TURN_STEPS:] - route[:-_TURN_STEPS], axis=1) < _NARROWEST_TURN_MM).any():
        raise InputError(_TURNS_BACK)
    line = CentreLine.through(_smoothed(route, 1.0, 10 * _STIFFNESS))
    reach = REACH_MM
    for _ in range(3):
        centres, lumen = centred_lumen(scan, line.points, line.axes, reach)
        reach = min(REACH_MM, 1.5 * float(np.max(lumen.radii, where=lumen.closed[:, None], initial=1)) + 1.5)
        # Where a branch leaves, the middle is uncertain, and the line goes on from both sides.
        trust = 0.02 + lumen.closed * lumen.seen.mean(axis=1) ** 6
        centres = np.where(lumen.closed[:, None], centres, line.points)
        line = CentreLine.through(_ended_at(_smoothed(centres, trust, _STIFFNESS), points[[0, -1]]))
    return line, centred_lumen(scan, line.points, line.axes, reach, order=3)[1]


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


def _long_runs(chosen: np.ndarray, length_mm: float) -> np.ndarray:
    """The chosen sections that lie in a run longer than this."""
    from scipy.ndimage import binary_opening

    return binary_opening(chosen, np.ones(round(length_mm / SECTION_MM) + 1))
