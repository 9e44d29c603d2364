"""The profile across a vessel wall, and the thickness and sharpness read from it."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...rois import Roi
from ..geometry.planes import Plane
from ..geometry.scans import Image, Scan, as_scan
from ..geometry.selection import Unmeasurable, select
from .contours import trace_contours
from .rays import Rays, distance_from, rays_through

STEP_MM = 0.05
_SAMPLED_EVERY = 2  # steps; the rest is interpolated along the ray, which is much cheaper
_INTO_LUMEN_MM = 1.5
_PAST_WALL_MM = 1.5
_ROI_SLACK_MM = 0.6  # an edge may lie this far outside the ROI that was drawn for it
_NEIGHBOURHOOD_MM = 1.0
_EDGE_BLUR_MM = 0.22  # for finding an edge, never for measuring it
_NOISE_GRAIN_MM = 0.7
_STANDARD_ERRORS = 5.0
_LEAST_OUTER_DROP = 0.25  # of the rise from the lumen; Gibbs ringing alone drops by up to 0.15
_FLATNESS_MM = 0.3
_ONE_SIDED = 0.35  # the length of the mean ray: 0 all round the lumen, and 0.64 along half of it
_FOOT_SLOPE = 0.1  # an edge ends where its slope has fallen to this share of the steepest

_LIKE_LUMEN = "The wall cannot be told from the lumen."
_NO_CONTOURS = "No greatest thickness: too little of the wall can be outlined on this slice."
_LIKE_OUTSIDE = "No thickness: the wall cannot be told from the tissue outside it."


@dataclass(frozen=True, eq=False)
class WallProfile:
    """The mean intensity across a wall, from the lumen outwards. What cannot be measured is None."""

    distance_mm: np.ndarray = field(repr=False)
    """Zero is the edge of the lumen ROI, so the profiles of several volumes share an axis."""
    intensity: np.ndarray = field(repr=False)
    peak: float | None = None
    """The top of the profile within the wall ROI."""
    contrast: float | None = None
    """The peak less the level at the foot of the lumen-side edge."""
    thickness_mm: float | None = None
    """Full width at half maximum. On each side, half is midway between the peak and that side's foot."""
    edge_width_mm: float | None = None
    """The distance in which the lumen-side edge rises from 20% to 80%. Smaller is sharper."""
    max_thickness_mm: float | None = None
    """Between the half-maximum contours, where the wall ROI surrounds its lumen in one plane."""
    eccentricity: float | None = None
    """(Greatest thickness - least thickness) / greatest thickness, between the same contours."""
    reason: str = ""
    """Why something is None."""
    inner_edge: np.ndarray | None = field(default=None, repr=False)
    """World points (n, 3) at the lumen-side half maximum, or the lumen ROI's edge if that is further out."""

    def is_in_lumen(self, points: np.ndarray, lumen: Roi) -> np.ndarray:
        """Which world points (n, 3) lie between the `lumen` ROI and the wall's inner edge."""
        from scipy.spatial import KDTree

        if self.inner_edge is None:
            return np.zeros(len(points), dtype=bool)
        nearest = KDTree(self.inner_edge).query(points)[1]
        return distance_from(lumen, points) < distance_from(lumen, self.inner_edge)[nearest]


def wall_profile(image: Image, wall: Roi, lumen: Roi) -> WallProfile:
    """Measure a bright wall beside a dark lumen: its profile, thickness (FWHM) and edge width, in mm.

    Rays leave the lumen ROI at right angles and are sampled by cubic splines. They are lined up on the
    lumen-side edge before they are averaged, so that a roughly drawn ROI does not thicken the wall.

    Args:
        image: The scan.
        wall: The wall's outer contour, a ring, or a patch on one side.
        lumen: A curve or a mask inside the lumen.

    Raises:
        InputError: The ROIs give no profile at all.

    Example:
        >>> wall_profile(scan, *find_wall(scan, point, normal)).thickness_mm  # doctest: +SKIP
    """
    from scipy.interpolate import CubicSpline

    scan = as_scan(image)
    select(wall, scan)
    in_lumen = select(lumen, scan).values(scan)
    in_lumen = in_lumen[np.isfinite(in_lumen)]
    rays = rays_through(wall, lumen)
    steps = np.arange(-round(_INTO_LUMEN_MM / STEP_MM), (rays.wall_end.max() + _PAST_WALL_MM) / STEP_MM)
    coarse = steps[::_SAMPLED_EVERY] * STEP_MM
    samples = scan.interpolate(rays.origins[:, None] + coarse[:, None] * rays.directions[:, None])
    whole = np.isfinite(samples).all(axis=1)
    if not (whole.any() and in_lumen.size):
        raise Unmeasurable("No thickness: the wall is too near the image's edge, or voxels without a value.")
    rays = Rays(rays.origins[whole], rays.directions[whole], rays.wall_start[whole], rays.wall_end[whole])
    distance = steps[steps * STEP_MM <= coarse[-1]] * STEP_MM
    profiles = CubicSpline(coarse, samples[whole], axis=1)(distance)

    grains = len(np.unique(np.floor(_on_wall(rays) / _NOISE_GRAIN_MM) @ [1, 1e4, 1e8]))
    # A small lumen can look quiet by chance, so the scatter between rays has a say too.
    noise = max(in_lumen.std(), np.percentile(profiles.std(axis=0), 30))
    detectable = _STANDARD_ERRORS * noise / np.sqrt(grains) + 1e-6 * np.abs(profiles).max()
    in_roi = (distance >= np.median(rays.wall_start) - STEP_MM) & (distance <= np.median(rays.wall_end))
    # Lining up makes an edge of pure noise too, so the wall must show without it.
    plain = profiles.mean(axis=0)
    if plain[in_roi].max() - in_lumen.mean() <= detectable:
        return WallProfile(distance, plain, reason=_LIKE_LUMEN)
    lined_up, shifts_mm = _lined_up(distance, profiles, rays)
    measured, edge_mm = _read(distance, lined_up, in_roi, detectable)
    if edge_mm is None:
        return measured
    inner_edge = rays.origins + np.maximum(edge_mm + shifts_mm, 0)[:, None] * rays.directions
    return _with_contours(replace(measured, inner_edge=inner_edge), scan, rays)


def _with_contours(profile: WallProfile, scan: Scan, rays: Rays) -> WallProfile:
    """Add the figures of the whole cross-section, if the ROIs show one."""
    plane = Plane.fitted_to(np.vstack([rays.origins, _on_wall(rays)] * 2))
    is_flat = np.abs((rays.origins - plane.origin) @ plane.normal).max() < _FLATNESS_MM
    if not is_flat or np.linalg.norm(rays.directions.mean(axis=0)) > _ONE_SIDED:
        return profile
    contours = trace_contours(scan, rays.origins.mean(axis=0)[None], plane.axes[None])
    if np.isnan(contours.outer).any():
        return replace(profile, reason=profile.reason or _NO_CONTOURS)
    return replace(
        profile,
        max_thickness_mm=float(contours.thickness_mm.max()),
        eccentricity=float(contours.eccentricity[0]),
    )


def _on_wall(rays: Rays) -> np.ndarray:
    return rays.origins + rays.directions * (rays.wall_start + rays.wall_end)[:, None] / 2


def _lined_up(distance: np.ndarray, profiles: np.ndarray, rays: Rays) -> tuple[np.ndarray, np.ndarray]:
    """The mean profile, and how far in mm each ray's edge lies beyond the mean's."""
    from scipy.ndimage import gaussian_filter1d, map_coordinates

    places = _on_wall(rays)
    weights = np.exp(-np.sum((places[:, None] - places) ** 2, axis=-1) / (2 * _NEIGHBOURHOOD_MM**2))
    weights /= weights.sum(axis=1, keepdims=True)
    allowed = (distance >= rays.wall_start[:, None] - _ROI_SLACK_MM) & (distance <= rays.wall_end[:, None])
    rows, columns = np.indices(profiles.shape)
    slopes = gaussian_filter1d(profiles, _EDGE_BLUR_MM / STEP_MM, order=1, mode="nearest")
    rises = np.where(allowed, np.maximum(weights @ slopes, 0), -1)
    # The first strong rise is the wall's. A stronger one further out is brain beyond the CSF.
    strong = rises >= 0.6 * rises.max(axis=1, keepdims=True)
    edges = (strong & (rises >= np.roll(rises, -1, axis=1))).argmax(axis=1)
    # Each ray moves as its neighbours do, and not to suit its own noise: first by their weighted
    # median, which ignores a stray edge, then by small steps towards the mean profile.
    edges = edges[(weights @ np.abs(edges[:, None] - edges)).argmin(axis=1)]
    centre = int(np.median(edges))
    window = np.abs(distance - distance[centre]) <= 2 * _EDGE_BLUR_MM
    shifts = weights @ (edges - centre)
    for _ in range(2):
        moved = map_coordinates(slopes, [rows, columns + shifts[:, None]], order=1, mode="nearest")
        mean = moved.mean(axis=0)
        bend = np.gradient(mean)[window]
        lag = -((moved - mean)[:, window] @ bend) / max(bend @ bend, 1e-300)
        shifts += np.clip(weights @ lag, -_EDGE_BLUR_MM / STEP_MM, _EDGE_BLUR_MM / STEP_MM)
    shifts -= shifts.mean()
    moved = map_coordinates(profiles, [rows, columns + shifts[:, None]], order=1, mode="nearest")
    return moved.mean(axis=0), shifts * STEP_MM


def _read(
    distance: np.ndarray, profile: np.ndarray, in_roi: np.ndarray, detectable: float
) -> tuple[WallProfile, float | None]:
    """The measures of a mean profile, and the distance of its inner half maximum."""
    first, last = np.flatnonzero(in_roi)[[0, -1]]
    slack = round(_ROI_SLACK_MM / STEP_MM)
    top = first + _first_summit(profile[first : last + 1], profile[: last + 1].min(), detectable)
    peak = float(profile[top])
    inner = _flank(profile[top::-1], top - first + slack)
    outer = _flank(profile[top:], last - top + slack)
    rise = peak - inner[-1]
    if rise <= detectable:
        return WallProfile(distance, profile, reason=_LIKE_LUMEN), None
    inner_edge = distance[top] - _fallen(inner, 0.5)
    edge_width = _fallen(inner, 0.8) - _fallen(inner, 0.2)
    measured = WallProfile(distance, profile, peak, float(rise), edge_width_mm=edge_width)
    # The deepest dip after the highest point is sought out, so noise alone makes more of it.
    if peak - outer[-1] <= max(1.5 * detectable, _LEAST_OUTER_DROP * rise):
        return replace(measured, reason=_LIKE_OUTSIDE), inner_edge
    return replace(measured, thickness_mm=_fallen(inner, 0.5) + _fallen(outer, 0.5)), inner_edge


def _first_summit(profile: np.ndarray, floor: float, detectable: float) -> int:
    """The highest point before the first deep valley: a generous ROI may take in brighter brain."""
    highest = np.maximum.accumulate(profile)
    valley = (highest - profile > np.maximum(detectable, 0.4 * (highest - floor))) & (
        highest - floor > 0.3 * (highest[-1] - floor)
    )
    return int(np.argmax(profile[: valley.argmax() if valley.any() else None]))


def _flank(profile: np.ndarray, reach: int) -> np.ndarray:
    """From the peak at index 0 to the foot of the steepest fall within reach."""
    fall = -np.diff(profile)
    if not fall.size:
        return profile
    steepest = int(np.argmax(fall[: reach + 1]))
    level = np.flatnonzero(fall[steepest:] < _FOOT_SLOPE * fall[steepest])
    return profile[: steepest + level[0] + 1] if level.size else profile


def _fallen(flank: np.ndarray, share: float) -> float:
    """The distance from the peak at which a flank has made this share of its fall for good."""
    level = flank[0] - share * (flank[0] - flank[-1])
    above = np.flatnonzero(flank > level)[-1]
    return float(above + (flank[above] - level) / (flank[above] - flank[above + 1])) * STEP_MM
