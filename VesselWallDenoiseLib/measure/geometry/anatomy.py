"""Whether two aligned scans show the same head, judged by the fine anatomy deep inside it.

Any two heads have much the same outline, scalp and ventricles. The folds of the brain and the course of
its vessels differ between people, and between one person's left and right.
"""

import numpy as np

from ...rois import bounding_box
from ...volume import Volume
from .coarse import depth_in_head
from .scans import Scan

_DETAIL_MM = (0.6, 1.5)  # the sigmas of a difference of Gaussians
_WINDOW_MM = 2.5
_PERCENTILE = 70
_SCALP_MM = 15.0
_LEAST_BY_MILLILITRES = ((40, 160), (0.75, 0.55))


class FineAnatomy:
    """The detail of one scan, to compare other scans with. `volume` is a smoothed working copy."""

    def __init__(self, volume: Volume) -> None:
        self._voxels, self._steps = volume.voxels, Scan(volume).steps
        self._depth = depth_in_head(volume)

    def compare(self, other: np.ndarray) -> tuple[float, float]:
        """The correlation of the two scans' detail, and the least that the same head must reach.

        Pearson's r is taken in a Gaussian window around each voxel, and its 70th percentile counts, so
        that tissue that enhances or moves in one scan has no say. Where the r of the whole is higher, as
        in a phantom with large blank areas, that counts. A small field of view needs a higher figure,
        because a small piece of one head can be made to fit another.

        Args:
            other: The other scan on this one's grid, and NaN where it has no value.
        """
        from scipy.ndimage import gaussian_filter

        inside = np.isfinite(other) & (self._depth > 0)
        if not inside.any():
            return 0.0, 1.0
        inside &= self._depth >= min(_SCALP_MM, np.median(self._depth[inside]))
        box = bounding_box(inside) or ()
        inside = inside[box]

        def blurred(values: np.ndarray | float, sigma_mm: float) -> np.ndarray:
            masked = np.where(inside, values, 0).astype(np.float32)
            return gaussian_filter(masked, sigma_mm / self._steps, mode="constant", truncate=3)

        # Dividing by the blurred mask keeps the mask's own edge out of the detail.
        weights = [np.maximum(blurred(1.0, sigma), 1e-6) for sigma in _DETAIL_MM]

        def detail(voxels: np.ndarray) -> np.ndarray:
            voxels = voxels[box] / (np.abs(voxels[box][inside]).mean() or 1)
            fine, coarse = (blurred(voxels, s) / w for s, w in zip(_DETAIL_MM, weights, strict=True))
            return fine - coarse

        ours, theirs = detail(self._voxels), detail(other)
        products = (ours * theirs, ours**2, theirs**2)
        local = _correlation(*(blurred(product, _WINDOW_MM)[inside] for product in products))
        whole = _correlation(*(product[inside].mean() for product in products))
        millilitres = inside.sum() * self._steps.prod() / 1000
        least = float(np.interp(millilitres, *_LEAST_BY_MILLILITRES))
        return float(max(np.percentile(local, _PERCENTILE), whole)), least


def _correlation(covariance: np.ndarray, variance: np.ndarray, other_variance: np.ndarray) -> np.ndarray:
    floor = 1e-10  # so that rounding errors in a blank area do not correlate
    return covariance / np.sqrt((variance + floor) * (other_variance + floor))
