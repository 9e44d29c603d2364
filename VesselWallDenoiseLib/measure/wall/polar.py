"""Cross-sections as rays from their centres, and smooth closed contours through radii on those rays.

Arrays are indexed (section, ray) or (section, ray, step along the ray).
"""

import numpy as np

from ..geometry.scans import Scan

RAYS = 36
STEP_MM = 0.1
SECTION_MM = 0.5
"""The distance between neighbouring sections."""
FINE_MM = 0.22
"""Voxels this small are zero-filled, so simple interpolation is as good as a spline, and much quicker."""
ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
DIRECTIONS = np.c_[np.cos(ANGLES), np.sin(ANGLES)]

_SECTIONS_AT_ONCE = 24
_ORDERS = np.r_[0, np.tile(np.arange(1, 7), 2)]
_HARMONICS = np.cos(np.outer(ANGLES, _ORDERS) - np.pi / 2 * (np.arange(len(_ORDERS)) > 6))


def ray_points(centres: np.ndarray, axes: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The world points (n, RAYS, m, 3) at `radii`, which broadcast to (n, RAYS, m)."""
    return centres[:, None, None] + radii[..., None] * (DIRECTIONS @ axes)[:, :, None]


def sample_sections(scan: Scan, points: np.ndarray, order: int = 3) -> np.ndarray:
    """The scan at points (n, ..., 3). An oblique artery needs far fewer voxels piece by piece."""
    order = 1 if scan.steps.max() <= FINE_MM else order
    pieces = np.array_split(points, -(-len(points) // _SECTIONS_AT_ONCE))
    return np.concatenate([scan.interpolate(piece, order) for piece in pieces])


def sample_rays(
    scan: Scan, centres: np.ndarray, axes: np.ndarray, reach_mm: float, order: int = 3
) -> np.ndarray:
    """The scan along each ray. Where it has no value, a ray keeps its last one, and so shows no edge."""
    values = sample_sections(scan, ray_points(centres, axes, np.arange(0, reach_mm, STEP_MM)), order)
    known = np.isfinite(values)
    if known.all():
        return values
    last_known = np.maximum.accumulate(np.where(known, np.arange(values.shape[-1]), 0), axis=-1)
    return np.nan_to_num(np.take_along_axis(values, last_known, -1))


def blurred(values: np.ndarray, sections: float, rays: float, steps: float = 0) -> np.ndarray:
    """A Gaussian blur whose widths are counted in sections, rays and steps."""
    from scipy.ndimage import gaussian_filter

    modes = ("nearest", "wrap", "nearest")[: values.ndim]
    return gaussian_filter(values, (sections, rays, steps)[: values.ndim], mode=modes, truncate=3)


def value_at(profiles: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each ray's value at its own whole step."""
    return np.take_along_axis(profiles, np.clip(steps, 0, profiles.shape[-1] - 1)[..., None], -1)[..., 0]


def crossing_mm(profiles: np.ndarray, level: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Where each ray last rises through its `level` before the step `before`; NaN if it never does."""
    below = (profiles <= level[..., None]) & (np.arange(profiles.shape[-1]) < before[..., None])
    last = profiles.shape[-1] - 1 - below[..., ::-1].argmax(axis=-1)
    low, high = value_at(profiles, last), value_at(profiles, last + 1)
    share = (level - low) / np.where(high > low, high - low, np.inf)
    return np.where(below.any(axis=-1), (last + np.clip(share, 0, 1)) * STEP_MM, np.nan)


def smooth_contour(radii: np.ndarray, weights: np.ndarray, stiffness: float) -> np.ndarray:
    """The weighted least-squares contour of six harmonics. It bridges rays of weight 0 with a round arc.

    Neighbouring sections have a small say, which decides where a section has no weight of its own.
    """
    weighted = blurred(np.nan_to_num(radii) * weights, 0.45, 0)
    weights = blurred(weights.astype(float), 0.45, 0)
    bending = stiffness * (_ORDERS**2 - 1.0) ** 2 * (_ORDERS > 0) + np.where(_ORDERS, 0.05, 1e-9)
    normal = (_HARMONICS.T * weights[:, None]) @ _HARMONICS + np.diag(bending)
    return np.linalg.solve(normal, (weighted @ _HARMONICS)[..., None])[..., 0] @ _HARMONICS.T


def fitted_circle(radii: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The radius on each ray of the least-squares circle, whose centre need not be the section's."""
    terms = np.dstack([2 * radii[..., None] * DIRECTIONS, np.ones_like(radii)])
    weighted = (terms * (weights * radii)[..., None]).swapaxes(1, 2)
    solved = np.linalg.solve(weighted @ terms + np.diag([0.5, 0.5, 1e-9]), weighted @ radii[..., None] ** 2)
    along = solved[:, :2, 0] @ DIRECTIONS.T
    return along + np.sqrt(np.maximum(along**2 + solved[:, 2], 0))


def area_mm2(radii: np.ndarray) -> np.ndarray:
    """The area that each contour encloses."""
    return np.pi * np.mean(radii**2, axis=-1)


def centroid(radii: np.ndarray) -> np.ndarray:
    """The centre of each contour's area, in its section's two coordinates."""
    return 2 / 3 * (radii**3 @ DIRECTIONS) / np.maximum(np.sum(radii**2, axis=-1, keepdims=True), 1e-9)


def radius_towards(radii: np.ndarray, points: np.ndarray) -> np.ndarray:
    """One contour's radius in the direction of each 2D point (..., 2)."""
    return np.interp(np.arctan2(points[..., 1], points[..., 0]), ANGLES, radii, period=2 * np.pi)


def radii_of(polygon: np.ndarray) -> np.ndarray:
    """The radius on each ray of a finely drawn 2D polygon (m, 2) around the origin."""
    angles = np.arctan2(polygon[:, 1], polygon[:, 0])
    return np.interp(ANGLES, angles, np.linalg.norm(polygon, axis=1), period=2 * np.pi)
