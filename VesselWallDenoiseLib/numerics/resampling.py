"""Band-limited resampling between a stored grid and the coarser grid that was acquired."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import fft

_COLUMNS_AT_ONCE = 8192


def resample(voxels: np.ndarray, shape: Sequence[int], at: Sequence[np.ndarray] | None = None) -> np.ndarray:
    """The same field of view on another grid, by cutting or padding the cosine spectrum.

    Going up and back down is exact. Unlike a Fourier series, a cosine series does not ring where
    the anatomy meets the edge of the volume.

    Args:
        voxels: An array of any number type.
        shape: The new grid.
        at: For each axis, the only indices of the new grid that are wanted.

    Returns:
        A float32 array. It is `voxels` itself if that already has this type and shape.
    """
    changed = [axis for axis, size in enumerate(shape) if size != voxels.shape[axis]]
    # A pass costs as much as its axis is long, so the shortest axis gets the largest array.
    changed.sort(key=lambda axis: shape[axis], reverse=bool(math.prod(shape) > voxels.size))
    for axis in set(range(voxels.ndim)) - set(changed):
        if at is not None and len(at[axis]) < shape[axis]:
            voxels = voxels.take(at[axis], axis)
    for axis in changed:
        matrix = _interpolation_matrix(voxels.shape[axis], shape[axis])
        voxels = multiply_along(voxels, matrix if at is None else matrix[at[axis]], axis)
    return voxels.astype(np.float32, copy=False)


def nearest_indices(old: Sequence[int], new: Sequence[int]) -> list[np.ndarray]:
    """For each axis, the index on the grid `old` that lies nearest each voxel of the grid `new`."""
    return [(2 * np.arange(count) + 1) * size // (2 * count) for size, count in zip(old, new, strict=True)]


def multiply_along(array: np.ndarray, matrix: np.ndarray, axis: int) -> np.ndarray:
    """`matrix` times each line of `array` along `axis`, in float32."""
    lines = array.reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)
    result = np.empty((len(lines), len(matrix), lines.shape[2]), np.float32)
    sources, targets = (each[..., 0].T[None] if lines.shape[2] == 1 else each for each in (lines, result))
    for start in range(0, sources.shape[2], _COLUMNS_AT_ONCE):  # integers are converted piece by piece
        piece = np.s_[..., start : start + _COLUMNS_AT_ONCE]
        np.matmul(matrix, sources[piece].astype(np.float32, copy=False), out=targets[piece])
    return result.reshape(*array.shape[:axis], len(matrix), *array.shape[axis + 1 :])


@lru_cache(maxsize=16)
def _interpolation_matrix(old: int, new: int) -> np.ndarray:
    """A product with this is quicker than a cosine transform, above all when a size is prime."""
    spectra = fft.dct(np.eye(old), axis=0, norm="forward")
    return fft.idct(spectra, n=new, axis=0, norm="forward").astype(np.float32)
