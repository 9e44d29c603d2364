"""Moved to numerics.missing."""

import numpy as np

from ..numerics.levels import sparse_view
from ..numerics.missing import fill_bad_voxels as fill_bad_voxels
from ..numerics.missing import restore_special_voxels as restore_special_voxels

_MOST_MEAN_SHIFT = 0.006


def keep_tissue_mean(clean: np.ndarray, noisy: np.ndarray) -> None:
    """Limit, in place, how far removing the magnitude's noise floor moves the tissue, which is near 1."""
    clean_sample, noisy_sample = sparse_view(clean, 10**6), sparse_view(noisy, 10**6)
    tissue = clean_sample > 0.5
    if tissue.any():
        before, after = (sample[tissue].mean(dtype=np.float64) for sample in (noisy_sample, clean_sample))
        shift = np.clip(after / before, 1 - _MOST_MEAN_SHIFT, 1 + _MOST_MEAN_SHIFT)
        clean *= np.float32(shift * before / after)
