"""Band-limited resampling between a stored grid and the coarser grid that was acquired."""

import math

import numpy as np
from scipy import fft


def resample(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same field of view on another grid, by cutting or padding the cosine spectrum.

    Going up and back down is exact. Unlike a Fourier series, a cosine series does not ring where
    the anatomy meets the edge of the volume. The result is float32, and `voxels` itself if it
    already has that type and shape.
    """
    result = voxels.astype(np.float32, copy=False)
    changed = [axis for axis, size in enumerate(shape) if size != voxels.shape[axis]]
    # The last axis is the quickest to transform, so it gets the pass in which the array is largest.
    shrinking = math.prod(shape) < voxels.size
    for axis in reversed(changed) if shrinking else changed:
        result = _resample_axis(result, axis, shape[axis])
    return result


def _resample_axis(voxels: np.ndarray, axis: int, size: int) -> np.ndarray:
    shape = list(voxels.shape)
    shape[axis] = size
    result = np.empty(shape, np.float32)
    outer = 1 if axis == 0 else 0
    step = max(1, 2**20 * shape[outer] // max(voxels.size, result.size))  # pieces that stay in the cache
    for start in range(0, shape[outer], step):
        piece = (slice(None),) * outer + (slice(start, start + step),)
        spectrum = fft.dct(voxels[piece], axis=axis, norm="forward", workers=-1)
        result[piece] = fft.idct(spectrum, n=size, axis=axis, norm="forward", workers=-1, overwrite_x=True)
    return result
