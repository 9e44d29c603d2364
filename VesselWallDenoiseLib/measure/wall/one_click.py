"""Find an artery's wall and lumen from one click in the lumen."""

import numpy as np

from ...errors import InputError
from ...numerics.levels import tissue_level
from ...rois import CurveRoi
from ..geometry.planes import Plane
from ..geometry.scans import Image, Scan, as_scan
from .profile import wall_profile

_REACH_MM = 8.0
_PIXEL_MM = 0.1
_BLUR_MM = 0.18
_RADII = np.arange(0, _REACH_MM, 0.05)
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_SPOKES = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
_WALL_POINTS = 12
_LUMEN_POINTS = 8
_LUMEN_MARGIN_MM = 0.45  # keeps the wall's blurred edge out of the lumen's SD
_THICKEST_MM = 3.0
_USUAL_THICKNESS_MM = 0.8
_ON_CONTOUR_MM = 0.3
_LEAST_EVIDENCE = 10.0  # contrast in noise SDs, times the root of the ring's length in mm
_SURROUNDINGS_MM = 16.0
_FLUID_OVER_BRAIN = 1.25
_POOL_MM2 = 10.0

_FLUID = (
    "The bright rim here runs on into the fluid around it, as CSF does on a T2-weighted scan, so it is not "
    "the wall. Use a black-blood T1 or PD scan, or draw the ROIs."
)
_NOT_FOUND = (
    "No wall was found around the click. "
    "Click inside a dark lumen, in a view that cuts across the artery, or draw the ROIs."
)


def find_wall(
    image: Image, point: np.ndarray, normal: np.ndarray, artery: str = ""
) -> tuple[CurveRoi, CurveRoi]:
    """The (wall, lumen) ROIs around a click at `point`, in the plane with this `normal` (both LPS).

    The wall curve is the outer half-maximum contour. The lumen curve stays clear of the wall's blurred edge.
    The `points` of both are control points for Slicer's closed curves.

    Args:
        image: A black-blood scan.
        point: A point in the lumen, in mm.
        normal: The direction of the artery, or of the view that cuts it.
        artery: The ROIs are named "<artery> wall" and "<artery> lumen".

    Raises:
        InputError: No bright ring encloses the click within 8 mm, or the ring is CSF.

    Example:
        >>> wall, lumen = find_wall(scan, (1.5, -20, 8), (0, 0, 1), "BA")  # doctest: +SKIP
    """
    from scipy.ndimage import gaussian_filter

    scan = as_scan(image)
    plane = Plane.facing(point, normal)
    view, _ = _view(scan, plane, _REACH_MM, _PIXEL_MM)
    if np.isnan(view[len(view) // 2, len(view) // 2]):
        raise InputError("The click lies outside the image. Click inside a dark lumen.")
    view = gaussian_filter(np.nan_to_num(view, nan=np.nanmin(view)), _BLUR_MM / _PIXEL_MM)

    centre = np.zeros(2)
    for _ in range(4):  # spokes from the lumen's middle meet the wall squarely
        contour, _, _ = _trace(view, centre)
        centre = centre + 2 * (contour[:, None] * _SPOKES).mean(axis=0)
    contour, thickness, closed = _trace(view, centre)
    if not closed or np.linalg.norm(centre) > _at(contour, -centre) + _ON_CONTOUR_MM:
        raise InputError(_NOT_FOUND)

    def curve(tissue: str, radii: np.ndarray, count: int) -> CurveRoi:
        points = (centre + radii[:, None] * _SPOKES)[:: len(_ANGLES) // count]
        return CurveRoi(f"{artery} {tissue}".strip(), plane.lift(points))

    wall = curve("wall", contour + thickness, _WALL_POINTS)
    lumen = curve("lumen", np.maximum(contour - _LUMEN_MARGIN_MM, 0.6 * contour), _LUMEN_POINTS)
    if (peak := wall_profile(scan, wall, lumen).peak) is None:
        raise InputError(_NOT_FOUND)
    if _is_fluid(scan, Plane(plane.lift(centre), plane.axes, plane.normal), contour, peak):
        raise InputError(_FLUID)
    return wall, lumen


def _view(scan: Scan, plane: Plane, reach_mm: float, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """A square of the plane around its origin: the values, and each pixel's two coordinates."""
    side = np.arange(-reach_mm, reach_mm + pixel_mm / 2, pixel_mm)
    points = np.stack(np.meshgrid(side, side, indexing="ij"), axis=-1)
    return scan.interpolate(plane.lift(points), order=1), points


def _is_fluid(scan: Scan, plane: Plane, contour: np.ndarray, peak: float) -> bool:
    """Whether the ring is much brighter than the brain, and part of a larger pool that is as bright.

    An enhancing wall is as bright, but it ends within a wall's thickness of the lumen.
    """
    from scipy import ndimage

    pixel_mm = 0.25
    view, points = _view(scan, plane, _SURROUNDINGS_MM, pixel_mm)
    view = ndimage.gaussian_filter(np.nan_to_num(view), 1)
    beyond = np.linalg.norm(points, axis=-1) - _at(contour, np.moveaxis(points, -1, 0))
    far = view[(beyond > _THICKEST_MM) & (view > 0.2 * peak)]
    # In a wide cistern most of the surroundings are dark CSF, so the whole scan has a say too.
    brain = max(np.median(far) if far.size else 0, tissue_level(scan.volume.voxels) * scan.alignment.gain)
    pieces = ndimage.label(view > (brain + peak) / 2)[0]
    joined = np.isin(pieces, pieces[(beyond > 0) & (beyond < 1) & (pieces > 0)])
    pool_mm2 = np.count_nonzero(joined & (beyond > _THICKEST_MM)) * pixel_mm**2
    return bool(peak > _FLUID_OVER_BRAIN * brain and pool_mm2 > _POOL_MM2)


def _trace(view: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """On each spoke, the lumen's radius and the wall's thickness; and whether they make an artery."""
    from scipy import ndimage

    points = centre + _RADII[:, None] * _SPOKES[:, None]
    spokes = ndimage.map_coordinates(view, np.moveaxis(points + _REACH_MM, -1, 0) / _PIXEL_MM, order=1)
    spokes = ndimage.gaussian_filter1d(spokes, 1, axis=0, mode="wrap")
    dark = np.percentile(spokes[:, _RADII <= 0.6], 40)
    least_rise = 0.3 * (np.median(spokes.max(axis=1)) - dark)
    inner, outer, peaks = np.array([_edges(spoke, dark, least_rise) for spoke in spokes]).T
    found = np.isfinite(inner)
    if found.mean() < 0.5:
        raise InputError(_NOT_FOUND)
    contour = _smooth_contour(inner, found)
    on_contour = found & (np.abs(inner - contour) < _ON_CONTOUR_MM + 0.05 * contour)

    # Where the wall merges with its neighbour, it is taken to go on as thick as on either side.
    free = on_contour & (outer - inner < _THICKEST_MM)
    thickness = np.full(len(_ANGLES), _USUAL_THICKNESS_MM)
    if free.mean() > 0.2:
        thickness = np.interp(_ANGLES, _ANGLES[free], (outer - inner)[free], period=2 * np.pi)
        thickness = ndimage.median_filter(thickness, 9, mode="wrap")
        thickness = ndimage.gaussian_filter1d(thickness, 1.5, mode="wrap")
    # A gap may be a branch, but two that face each other mean that the view runs along the artery.
    gap = ~found | (inner > 1.5 * contour + _ON_CONTOUR_MM)
    lengthwise = np.count_nonzero(gap & np.roll(gap, len(gap) // 2)) > 2
    # Noise has dark spots with a brighter rim too, but they are small and faint.
    grain = view - ndimage.gaussian_filter(view, 4 * _BLUR_MM / _PIXEL_MM)
    evidence = (np.median(peaks[found]) - dark) * np.sqrt(2 * np.pi * abs(contour.mean()))
    stands_out = evidence > _LEAST_EVIDENCE * 1.48 * np.median(np.abs(grain))
    closed = on_contour.mean() > 0.7 and contour.min() > 0.3 and dark < 0.65 * np.median(peaks[found])
    return contour, thickness, bool(closed and stands_out and not lengthwise)


def _edges(spoke: np.ndarray, dark: float, least_rise: float) -> tuple[float, float, float]:
    """The half-height radii and the height of the first bright band on a spoke; NaN for what is missing."""
    risen = np.flatnonzero((spoke > dark + least_rise) & (np.minimum.accumulate(spoke) <= dark + least_rise))
    risen = risen[risen > np.argmax(spoke <= dark + least_rise)]
    if least_rise <= 0 or not risen.size:
        return np.nan, np.nan, np.nan
    start = risen[0]
    ahead = spoke[start : start + np.searchsorted(_RADII, _THICKEST_MM + 0.5)]
    highest = np.maximum.accumulate(ahead)
    fallen = np.flatnonzero(highest - ahead > 0.2 * (highest - dark))
    top = start + int(np.argmax(ahead[: fallen[0] if fallen.size else np.searchsorted(_RADII, 0.8)]))
    below = np.flatnonzero(spoke[:top] <= (dark + spoke[top]) / 2)
    if not below.size:
        return np.nan, np.nan, np.nan
    inner = _RADII[below[-1]] + _RADII[1] / 2
    if not fallen.size:
        return inner, np.nan, spoke[top]
    beyond = spoke[top : start + fallen[0] + np.searchsorted(_RADII, 0.7)]
    return inner, _RADII[top + np.argmax(beyond <= (spoke[top] + beyond.min()) / 2)], spoke[top]


def _smooth_contour(radii: np.ndarray, found: np.ndarray) -> np.ndarray:
    """A few harmonics through the radii, unmoved by spokes that leak through a gap in the wall."""
    contour = np.full(len(radii), np.median(radii[found]))
    for harmonics in (1, 1, 2, 2, 2, 4, 4):
        phases = np.outer(_ANGLES, np.arange(1, harmonics + 1))
        basis = np.c_[np.ones(len(radii)), np.cos(phases), np.sin(phases)]
        miss = np.abs(radii - contour)[found]
        weights = 1 / (1 + (miss / max(2 * np.median(miss), 0.1)) ** 2)
        contour = (
            basis @ np.linalg.lstsq(basis[found] * weights[:, None], radii[found] * weights, rcond=None)[0]
        )
    return contour


def _at(contour: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The contour's radius in each direction (2, ...)."""
    return np.interp(np.arctan2(direction[1], direction[0]), _ANGLES, contour, period=2 * np.pi)
