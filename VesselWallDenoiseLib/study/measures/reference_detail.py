"""Does what a method removed follow the fine detail of the long scan, whose own noise is independent?"""

import numpy as np
from scipy import ndimage

from ...errors import InputError
from ...measure.geometry.scans import Scan, transformed
from ...measure.geometry.slices import turned_like, upright

_PLACES = (0.35, 0.5, 0.65)
_DETAIL_VOXELS = 2.0


def detail_correlations(
    fast: Scan, reference: Scan, results: dict[str, Scan], level: float, voxel_mm: float
) -> dict[str, float]:
    """In the tissue of three slices. `voxel_mm` is the acquired size, which sets what counts as detail."""
    view = upright(fast)
    slices = [int(place * view.shape[0]) for place in _PLACES]
    boxes = [(slice(k, k + 1), slice(None), slice(None)) for k in slices]
    indices = np.moveaxis(np.indices((1, *view.shape[1:]))[:, 0], 0, -1)
    long = np.stack(
        [
            reference.interpolate(transformed(view.to_world, np.add(indices, (k, 0, 0))), order=1)
            for k in slices
        ]
    )
    # A NaN spreads through the filter, which keeps the reference's edge out.
    smooth = ndimage.gaussian_filter(long, _DETAIL_VOXELS * voxel_mm / view.steps[1:], axes=(1, 2))
    original = np.concatenate([view.read(box) for box in boxes])
    # Dark voxels are left out, since the noise floor that is removed there runs against the detail.
    tissue = (smooth > 0.3 * level) & (long > 0.5 * level) & np.isfinite(original)
    detail = (long - smooth)[tissue]
    if detail.size < 100 or not np.ptp(detail):
        raise InputError("The middle slices show too little tissue in both scans.")
    found = {}
    for name, result in results.items():
        turned = turned_like(result, view)
        removed = original[tissue] - np.concatenate([turned.read(box) for box in boxes])[tissue]
        found[name] = float(np.corrcoef(removed, detail)[0, 1]) if np.ptp(removed) else 0.0
    return found
