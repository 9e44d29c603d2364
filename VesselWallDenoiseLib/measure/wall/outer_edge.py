"""The outer contour: where each ray has fallen halfway from the top of the wall to what lies outside it.

Brain, a branch or a neighbour may be as bright as the wall. A ray runs on through them, and would read a
plaque that is not there. So an edge counts only if it lies on one smooth line around the lumen.
"""

import numpy as np

from .lumen import Lumen
from .polar import RAYS, STEP_MM, blurred, crossing_mm, fitted_circle, ray_points, smooth_contour, value_at

THICKEST_MM = 4.5
_FLANK_STEPS = 8  # the top and the foot of an edge lie within this of its middle
REACH_MM = THICKEST_MM + _FLANK_STEPS * STEP_MM
"""How far past the lumen the rays must go."""

_LEAST_DROP = 0.2  # of the rise from the lumen; Gibbs ringing alone drops by up to 0.15
_NOISE_SDS = 3.0
_LARGEST_TURN = 4  # steps from one ray to the next
_TURN_COST = 0.015
_DEPTH_COST = 0.002
_THICKENED_MM = 0.25
_OFF_CIRCLE_MM = 0.3
_BRANCH_REACH_MM = 0.6  # beyond the usual thickness


def find_thickness(
    profiles: np.ndarray, lumen: Lumen, centres: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The wall's thickness in mm on each ray, and whether its outer edge is seen there and not bridged."""
    unblurred = _from_contour(profiles, lumen.radii) - lumen.dark[:, None, None]
    wall = blurred(unblurred, 0.8, 0.7)
    steps = np.arange(wall.shape[-1])
    edge = _best_closed_line(_edge_strength(blurred(wall, 0, 0, 1)))[..., None]
    summit = np.where((steps <= edge) & (steps >= edge - _FLANK_STEPS), wall, -np.inf).argmax(axis=-1)
    valley = np.where((steps >= edge) & (steps <= edge + _FLANK_STEPS), wall, np.inf).argmin(axis=-1)
    top, foot = value_at(wall, summit), value_at(wall, valley)
    thickness = crossing_mm(-wall, -(top + foot) / 2, valley)

    noise = 1.48 * np.median(np.abs(wall - blurred(wall, 3, 2))[..., :25])
    seen = (top - foot > np.maximum(_LEAST_DROP * top, _NOISE_SDS * noise)) & lumen.seen
    seen &= (np.abs(thickness - edge[..., 0] * STEP_MM) < 0.3) & lumen.closed[:, None]
    seen &= blurred(seen.astype(float), 1, 1) > 0.5
    if not seen.any():
        return np.full(seen.shape, np.nan), seen

    usual = float(np.percentile(thickness[seen], 35))
    is_thin = seen & (thickness < usual + _THICKENED_MM)
    to_branch = _distance_to_branch(unblurred, lumen, np.nan_to_num(thickness), centres, axes)
    seen &= is_thin | (to_branch > usual + _BRANCH_REACH_MM)
    # Brain that touches the wall has a far edge too. That stands alone, outside the circle of the rest.
    thickness, lumen_mm = np.nan_to_num(thickness), lumen.radii.mean(axis=1, keepdims=True)
    main = _longest_arc(seen)
    seen &= (
        main | is_thin | (lumen_mm + thickness < fitted_circle(lumen_mm + thickness, main) + _OFF_CIRCLE_MM)
    )
    return _bridged(thickness, seen, lumen_mm, usual)


def _longest_arc(seen: np.ndarray) -> np.ndarray:
    """Each section's longest unbroken run of rays."""
    rays = np.arange(2 * RAYS)
    lengths = (rays - np.maximum.accumulate(np.where(np.tile(seen, 2), -1, rays), axis=1))[:, RAYS:]
    return (lengths.argmax(axis=1, keepdims=True) - rays[:RAYS]) % RAYS < lengths.max(axis=1, keepdims=True)


def _bridged(
    thickness: np.ndarray, seen: np.ndarray, lumen_mm: np.ndarray, usual: float
) -> tuple[np.ndarray, np.ndarray]:
    """A smooth thickness on every ray, and the rays that agree with it. Gaps follow the rest's own circle."""
    weights = seen.astype(float)
    for stiffness in (0.3, 0.05, 0.01):
        circle = fitted_circle(lumen_mm + thickness, weights) - lumen_mm
        fitted = circle + smooth_contour((thickness - circle) * seen, np.where(seen, weights, 0.1), stiffness)
        weights = seen / (1 + ((thickness - fitted) / 0.2) ** 2)
    seen = seen & (np.abs(thickness - fitted) < 0.3)
    # A bridge may go on with a thickening that is seen, but never makes one of its own.
    least = np.min(fitted, axis=1, where=seen, initial=THICKEST_MM, keepdims=True)
    most = np.max(fitted, axis=1, where=seen, initial=usual / 2, keepdims=True)
    most += 2 * np.maximum(most - least - _THICKENED_MM, 0)
    return np.clip(fitted, np.minimum(least, usual), most), seen


def _from_contour(profiles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The rays from the inner contour outwards, so that a blur across them keeps the wall sharp."""
    places = np.minimum(radii[..., None] / STEP_MM + np.arange(REACH_MM / STEP_MM), profiles.shape[-1] - 1.01)
    whole = places.astype(int)
    low, high = (np.take_along_axis(profiles, whole + each, -1) for each in (0, 1))
    return low + (places - whole) * (high - low)


def _edge_strength(wall: np.ndarray) -> np.ndarray:
    """How steeply each ray falls, as a share of the level it falls from. Past a gap of CSF it is 0."""
    from scipy.ndimage import maximum_filter1d

    top = maximum_filter1d(wall, _FLANK_STEPS + 1, origin=_FLANK_STEPS // 2, mode="nearest")
    strength = -np.gradient(wall, axis=-1) * 5 / np.maximum(top, 0.3 * np.median(wall[..., 4]) + 1e-30)
    in_gap = wall < 0.5 * np.maximum.accumulate(wall, axis=-1)
    past_gap = np.logical_or.accumulate(in_gap & (strength < 0), axis=-1)
    return np.where(past_gap, 0, np.clip(strength, 0, 0.5))[..., :-_FLANK_STEPS]


def _best_closed_line(strength: np.ndarray) -> np.ndarray:
    """The step on each ray that gathers the most strength with the least turning (dynamic programming)."""
    count, _, depth = strength.shape
    gains = strength - _DEPTH_COST * np.arange(depth)
    turns = np.arange(-_LARGEST_TURN, _LARGEST_TURN + 1)
    sources = np.clip(np.arange(depth)[:, None] + turns, 0, depth - 1)
    rays = np.arange(-RAYS // 2, RAYS + RAYS // 2) % RAYS  # the overlap closes the line
    totals = [np.zeros((count, depth))]
    for ray in rays:
        totals.append(
            (totals[-1][:, sources.T] - _TURN_COST * turns[:, None] ** 2).max(axis=1) + gains[:, ray]
        )
    line, rows = [totals[-1].argmax(axis=1)], np.arange(count)
    for total in totals[-2:0:-1]:
        options = sources[line[-1]]
        line.append(options[rows, (total[rows[:, None], options] - _TURN_COST * turns**2).argmax(axis=1)])
    return np.transpose(line[::-1][RAYS // 2 : -RAYS // 2])


def _distance_to_branch(
    wall: np.ndarray, lumen: Lumen, thickness: np.ndarray, centres: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """How far each point of the outer edge lies from dark blood that leaves through a gap in the wall."""
    from scipy.spatial import KDTree

    wall = wall[..., 3::2]
    is_dark = wall < 0.4 * (lumen.bright - lumen.dark)[:, None, None]
    mouth = np.zeros_like(is_dark)
    mouth[..., 0] = is_dark[..., :3].all(axis=-1) & lumen.is_open
    if not mouth.any():
        return np.full(thickness.shape, np.inf)
    depths = np.arange(3, 3 + 2 * wall.shape[-1], 2) * STEP_MM
    branch = ray_points(centres, axes, lumen.radii[..., None] + depths)[_spread(mouth, is_dark, 16)]
    edge = ray_points(centres, axes, (lumen.radii + thickness)[..., None])[:, :, 0]
    return KDTree(branch).query(edge, distance_upper_bound=THICKEST_MM)[0]


def _spread(seeds: np.ndarray, within: np.ndarray, most_steps: int) -> np.ndarray:
    """What can be reached from `seeds` without leaving `within`. The last ray touches the first."""
    from scipy.ndimage import binary_dilation

    seeds, within = (np.concatenate([each] * 3, axis=1) for each in (seeds, within))
    return binary_dilation(seeds, iterations=most_steps, mask=within)[:, RAYS:-RAYS]
