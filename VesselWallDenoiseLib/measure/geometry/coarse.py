"""A small, quiet copy of a scan, for finding things in it. Nothing is measured on one."""

import numpy as np

from ...volume import Volume
from .scans import Scan


def coarse_copy(scan: Scan, voxel_mm: float | np.ndarray) -> Volume:
    """Block means of about this size (for all axes, or for each of k, j and i). Bad voxels count as 0."""
    factors = np.clip(np.rint(voxel_mm / scan.steps), 1, scan.shape).astype(int)
    shape = np.array(scan.shape) // factors
    means = np.empty(shape, dtype=np.float32)
    for k in range(shape[0]):
        box = (slice(k * factors[0], (k + 1) * factors[0]), *map(slice, (shape * factors)[1:]))
        layer = scan.stored(box).mean(axis=0, dtype=np.float32)
        if not np.isfinite(layer).all():
            layer = np.nan_to_num(scan.stored(box), nan=0, posinf=0, neginf=0).mean(axis=0)
        rows = layer.reshape(shape[1], factors[1], -1).mean(axis=1)
        means[k] = rows.reshape(shape[1], shape[2], factors[2]).mean(axis=2) * scan.alignment.gain
    return scan.volume_on(means, factors)


def tissue_threshold(values: np.ndarray) -> float:
    """A level between air or fluid and tissue: half the mean of what is brighter than average."""
    bright = values[values >= min(values.mean(), values.max())]
    return float(min(bright.mean() / 2, bright.max()))


def depth_in_head(coarse: Volume) -> np.ndarray:
    """Each voxel's distance in mm from the air around the head: 0 in air, and infinite if there is no air."""
    from scipy import ndimage

    tissue = coarse.voxels >= tissue_threshold(coarse.voxels) / 2
    # Slice by slice, because a slab of a head is open at its top and bottom.
    in_slice = ndimage.generate_binary_structure(2, 1)
    head = np.any([ndimage.binary_fill_holes(tissue, np.expand_dims(in_slice, a)) for a in range(3)], axis=0)
    if head.all():
        return np.full(head.shape, np.inf)
    return ndimage.distance_transform_edt(head, sampling=coarse.spacing[::-1])
