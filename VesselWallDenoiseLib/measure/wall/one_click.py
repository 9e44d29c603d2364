"""Find an artery's wall and lumen from one click in the lumen."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...rois import CurveRoi
from ..geometry.planes import Plane
from ..geometry.scans import Image, Scan, as_scan
from .contours import trace_contours
from .fluid import is_fluid, plane_view
from .lumen import ON_CONTOUR_MM, Lumen, centred_lumen
from .polar import radius_towards
from .profile import wall_profile

_REACH_MM = 8.0
_BLUR_MM = 0.18
_LEAST_SEEN = 0.65  # of the ring; one section has no neighbours to vouch for it
_WALL_POINTS = 12
_LUMEN_POINTS = 8
_LUMEN_MARGIN_MM = 0.45  # keeps the wall's blurred edge out of the lumen's SD
_USUAL_THICKNESS_MM = 0.8
_LEAST_EVIDENCE = 10.0  # contrast in noise SDs, times the root of the ring's length in mm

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
    scan = as_scan(image)
    plane = Plane.facing(point, normal)
    centres, axes = plane.origin[None], plane.axes[None]
    if np.isnan(scan.interpolate(centres, order=1)).any():
        raise InputError("The click lies outside the image. Click inside a dark lumen.")
    for _ in range(3):  # rays from the lumen's middle meet the wall squarely
        centres, found = centred_lumen(scan, centres, axes, _REACH_MM)
    contours = trace_contours(scan, centres, axes)
    inner, outer = contours.inner[0], contours.outer[0]
    click, plane = plane.origin, replace(plane, origin=contours.centres[0])
    aside = plane.flatten(click)
    holds_click = np.linalg.norm(aside) <= radius_towards(inner, aside) + ON_CONTOUR_MM
    if not (holds_click and found.seen.mean() > _LEAST_SEEN and _stands_out(scan, plane, found)):
        raise InputError(_NOT_FOUND)

    def curve(tissue: str, radii: np.ndarray, count: int) -> CurveRoi:
        angles = np.arange(count) * 2 * np.pi / count
        directions = np.c_[np.cos(angles), np.sin(angles)]
        points = radius_towards(radii, directions)[:, None] * directions
        return CurveRoi(f"{artery} {tissue}".strip(), plane.lift(points))

    wall = curve("wall", np.where(np.isnan(outer), inner + _USUAL_THICKNESS_MM, outer), _WALL_POINTS)
    lumen = curve("lumen", np.maximum(inner - _LUMEN_MARGIN_MM, 0.6 * inner), _LUMEN_POINTS)
    if (peak := wall_profile(scan, wall, lumen).peak) is None:
        raise InputError(_NOT_FOUND)
    if is_fluid(scan, plane, inner, peak):
        raise InputError(_FLUID)
    return wall, lumen


def _stands_out(scan: Scan, plane: Plane, lumen: Lumen) -> bool:
    """Noise has dark spots with a brighter rim too, but they are small and faint."""
    from scipy.ndimage import gaussian_filter

    view, _ = plane_view(scan, plane, _REACH_MM, _BLUR_MM)
    view = np.nan_to_num(view, nan=np.nanmin(view))
    grain = gaussian_filter(view, 1) - gaussian_filter(view, 4)
    evidence = (lumen.bright[0] - lumen.dark[0]) * np.sqrt(2 * np.pi * lumen.radii.mean())
    return bool(evidence > _LEAST_EVIDENCE * 1.48 * np.median(np.abs(grain)))
