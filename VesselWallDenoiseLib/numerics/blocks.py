"""Local statistics on a grid of small blocks, which is many times quicker than a sliding window."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage


def padded_to_blocks(
    voxels: np.ndarray, block: Sequence[int], margins: Sequence[int] = (0, 0, 0)
) -> np.ndarray:
    """`voxels` with zeros after each axis: at least `margins`, and up to a whole number of blocks."""
    sides = zip(voxels.shape, block, margins, strict=True)
    return np.pad(voxels, [(0, margin + -(size + margin) % side) for size, side, margin in sides])


def reduce_blocks(voxels: np.ndarray, block: Sequence[int], operation: np.ufunc = np.add) -> np.ndarray:
    """The sum, or another `operation`, over each block. The sides of a block are powers of 2."""
    for axis, side in enumerate(block):
        before = (slice(None),) * axis
        for _ in range(side.bit_length() - 1):
            voxels = operation(voxels[(*before, slice(0, None, 2))], voxels[(*before, slice(1, None, 2))])
    return voxels


def window_mean(sums: np.ndarray, counts: np.ndarray, window: Sequence[int]) -> np.ndarray:
    """The mean over the voxels of a `window` of blocks around each block; 0 where there is no voxel."""
    total, count = (ndimage.uniform_filter(each, window, mode="constant") for each in (sums, counts))
    return np.divide(total, count, out=np.zeros_like(total), where=count > 1e-3)
