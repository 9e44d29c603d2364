"""The inner and outer contours of cross-sections. One click and a whole artery both get theirs here."""

from dataclasses import dataclass

import numpy as np

from ..geometry.scans import Scan
from . import outer_edge
from .lumen import Lumen, centred_lumen, find_lumen
from .polar import RAYS, ray_points, sample_rays

LEAST_SEEN = 0.4
"""A section has wall figures only if this share of its outer edge is seen."""
_SMALL_MM = 0.6  # a radius


@dataclass(frozen=True, eq=False)
class Contours:
    """The contours of n sections, as radii in mm on 36 rays. A contour that was not found is NaN."""

    centres: np.ndarray
    """(n, 3): the middle of the lumen, where the rays start."""
    axes: np.ndarray
    """(n, 2, 3): the first ray points along the first axis, and the rays turn towards the second."""
    inner: np.ndarray
    outer: np.ndarray
    inner_bridged: np.ndarray
    """(n, 36): no edge is seen on the ray, and the contour goes on from its two sides."""
    outer_bridged: np.ndarray
    is_black_blood: bool
    """False if the blood keeps so much signal that it may be taken for wall."""
    is_in_fluid: bool = False
    """True if the rim is bright CSF. Then there are no outer contours."""

    @property
    def thickness_mm(self) -> np.ndarray:
        """(n, 36): from the inner contour to the outer one, at right angles to the inner."""
        slope = (np.roll(self.inner, -1, axis=1) - np.roll(self.inner, 1, axis=1)) * RAYS / (4 * np.pi)
        return (self.outer - self.inner) * self.inner / np.hypot(self.inner, slope)

    @property
    def eccentricity(self) -> np.ndarray:
        """(n,): (greatest thickness - least thickness) / greatest thickness."""
        return 1 - self.thickness_mm.min(axis=1) / self.thickness_mm.max(axis=1)

    def points(self, radii: np.ndarray) -> np.ndarray:
        """The world points (n, 36, 3) of radii such as `inner` or `outer`."""
        return ray_points(self.centres, self.axes, radii[..., None])[:, :, 0]


def trace_contours(scan: Scan, centres: np.ndarray, axes: np.ndarray) -> Contours:
    """Half-maximum contours in neighbouring sections. `centres` (n, 3) need only lie in the lumen."""
    centres, rough = centred_lumen(scan, centres, axes)
    widest = float(np.max(rough.radii.mean(axis=1), where=rough.closed, initial=1.0))
    profiles = sample_rays(scan, centres, axes, widest + outer_edge.REACH_MM)
    lumen = find_lumen(profiles)
    thickness, seen = outer_edge.find_thickness(profiles, lumen, centres, axes)
    inner = np.where(lumen.closed[:, None], lumen.radii, np.nan)
    outer = np.where(seen.mean(axis=1, keepdims=True) >= LEAST_SEEN, inner + thickness, np.nan)
    inner *= _unblurring(lumen)[:, None]
    return Contours(centres, axes, inner, outer, ~lumen.seen, ~seen, lumen.is_black or not lumen.closed.any())


def _unblurring(lumen: Lumen) -> np.ndarray:
    """The factor that takes each radius at half maximum to that of a black lumen that is as dark in all.

    A lumen smaller than the blur grows fainter, and no narrower. It is then a Gaussian dip, whose volume is
    its depth times its area at half maximum, over ln 2.
    """
    blood = np.percentile(lumen.dark, 25)
    is_blurred = lumen.closed & (lumen.radii.mean(axis=1) < _SMALL_MM) & (lumen.dark > blood)
    depth = np.divide(
        lumen.bright - lumen.dark, lumen.bright - blood, np.ones_like(lumen.dark), where=is_blurred
    )
    return np.sqrt(np.minimum(depth / np.log(2), 1))
