"""Whether the bright rim around a lumen is CSF, as on a T2-weighted scan, and no wall."""

import numpy as np

from ...numerics.levels import tissue_level
from ..geometry.planes import Plane
from ..geometry.scans import Scan
from .polar import radius_towards

_THICKEST_MM = 3.0
_SURROUNDINGS_MM = 16.0
_FLUID_OVER_BRAIN = 1.25
_POOL_MM2 = 10.0


def plane_view(scan: Scan, plane: Plane, reach_mm: float, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """A square of the plane around its origin: the values, and each pixel's two coordinates."""
    side = np.arange(-reach_mm, reach_mm + pixel_mm / 2, pixel_mm)
    points = np.stack(np.meshgrid(side, side, indexing="ij"), axis=-1)
    return scan.interpolate(plane.lift(points), order=1), points


def is_fluid(scan: Scan, plane: Plane, contour: np.ndarray, peak: float) -> bool:
    """Whether the ring is much brighter than the brain, and part of a larger pool that is as bright.

    An enhancing wall is as bright, but it ends within a wall's thickness of the lumen.
    """
    from scipy import ndimage

    pixel_mm = 0.25
    view, points = plane_view(scan, plane, _SURROUNDINGS_MM, pixel_mm)
    view = ndimage.gaussian_filter(np.nan_to_num(view), 1)
    beyond = np.linalg.norm(points, axis=-1) - radius_towards(contour, points)
    far = view[(beyond > _THICKEST_MM) & (view > 0.2 * peak)]
    # In a wide cistern most of the surroundings are dark CSF, so the whole scan has a say too.
    brain = max(np.median(far) if far.size else 0, tissue_level(scan.volume.voxels) * scan.alignment.gain)
    pieces = ndimage.label(view > (brain + peak) / 2)[0]
    joined = np.isin(pieces, pieces[(beyond > 0) & (beyond < 1) & (pieces > 0)])
    pool_mm2 = np.count_nonzero(joined & (beyond > _THICKEST_MM)) * pixel_mm**2
    return bool(peak > _FLUID_OVER_BRAIN * brain and pool_mm2 > _POOL_MM2)
