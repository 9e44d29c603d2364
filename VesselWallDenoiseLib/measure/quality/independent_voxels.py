"""How many independent samples of the noise an ROI holds. Zero-filling adds voxels, but no samples."""

import numpy as np

from ...numerics.levels import sparse_view
from ...volume import Volume

_VOLUMES_REMEMBERED = 16
_zero_filling: dict[tuple, np.ndarray] = {}


def independent_voxels(inside: np.ndarray, volume: Volume) -> float:
    """The number of acquired voxels that a mask on this volume's grid covers.

    Along each axis the count is divided by the zero-filling factor, or by the ROI's mean length in voxels
    if that is less: one slice stays one sample, however thin it is stored.

    Args:
        inside: The ROI's voxels, as a boolean block in (k, j, i) order.
        volume: The scan as it was acquired, whose noise spectrum gives the zero-filling factors.
    """
    count = np.count_nonzero(inside)
    lengths = [count / np.count_nonzero(inside.any(axis=axis)) for axis in range(3)]
    return float(count / np.minimum(lengths, zero_filling_of(volume)).prod())


def zero_filling_of(volume: Volume) -> np.ndarray:
    """The factors along (k, j, i). Remembered, as the panel asks again whenever an ROI is dragged."""
    from ...numerics.band import acquired_voxel_mm  # it imports scipy

    key = (volume.voxels.shape, hash(sparse_view(volume.voxels, 5000).tobytes()))
    if key not in _zero_filling:
        if len(_zero_filling) >= _VOLUMES_REMEMBERED:
            _zero_filling.clear()
        _zero_filling[key] = acquired_voxel_mm(volume) / volume.spacing[::-1]
    return _zero_filling[key]
