"""Promises that hold whatever a network does."""

import itertools

import numpy as np
from scipy import ndimage

from ..numerics.levels import sparse_view, tissue_level

_MOST_MEAN_SHIFT = 0.006
_CLIPPED_SHARE = 0.002


def fill_bad_voxels(voxels: np.ndarray) -> np.ndarray:
    """`voxels`, or a copy in which each NaN or infinity is the mean of its good face neighbours."""
    if voxels.dtype.kind != "f" or np.isfinite([voxels.min(), voxels.max()]).all():
        return voxels
    good = np.isfinite(voxels)
    filled = np.where(good, voxels, 0)
    bad = np.nonzero(~good)
    total, count = np.zeros((2, len(bad[0])), np.float32)
    for axis, size in enumerate(voxels.shape):
        for step in (-1, 1):
            neighbours = (*bad[:axis], np.clip(bad[axis] + step, 0, size - 1), *bad[axis + 1 :])
            total += filled[neighbours]
            count += good[neighbours]
    filled[bad] = total / np.maximum(count, 1)
    return filled


def keep_tissue_mean(clean: np.ndarray, noisy: np.ndarray) -> None:
    """Limit, in place, how far removing the magnitude's noise floor moves the tissue, which is near 1."""
    clean_sample, noisy_sample = sparse_view(clean, 10**6), sparse_view(noisy, 10**6)
    tissue = clean_sample > 0.5
    if tissue.any():
        before, after = (sample[tissue].mean(dtype=np.float64) for sample in (noisy_sample, clean_sample))
        shift = np.clip(after / before, 1 - _MOST_MEAN_SHIFT, 1 + _MOST_MEAN_SHIFT)
        clean *= np.float32(shift * before / after)


def restore_special_voxels(result: np.ndarray, original: np.ndarray) -> None:
    """In place: zeros, NaNs and infinities stay, and a magnitude image gets no negative value."""
    magnitude = not any((plane < 0).any() for plane in original)
    clipped = _zeros_are_noise(original, result)
    for result_plane, plane in zip(result, original, strict=True):
        if magnitude:
            np.maximum(result_plane, 0, out=result_plane)
        zeros = plane == 0
        if clipped:
            zeros = ndimage.binary_opening(zeros, np.ones((4, 4)))
        np.copyto(result_plane, plane, where=zeros | ~np.isfinite(plane), casting="unsafe")


def _zeros_are_noise(original: np.ndarray, result: np.ndarray) -> bool:
    """Noise that was clipped at zero leaves lone zeros in tissue. A mask or empty air leaves next to none."""
    planes = slice(None, None, max(1, len(original) // 8))
    zeros = original[planes] == 0
    tissue = result[planes] > 0.3 * tissue_level(result)
    lone = zeros & tissue
    for axis, step in itertools.product((1, 2), (-1, 1)):
        lone &= ~np.roll(zeros, step, axis)
    return bool(lone.sum() > _CLIPPED_SHARE * tissue.sum())
