"""The way from a stored scan to the grid and scale that a network works on, and back."""

import math
from dataclasses import dataclass

import numpy as np

from ..numerics.band import FEWEST_SLICES, acquired_shape, thick_axis
from ..numerics.blocks import padded_to_blocks, reduce_blocks, window_mean
from ..numerics.levels import tissue_level
from ..numerics.missing import extend_into, fill_bad_voxels, find_mask
from ..numerics.resampling import nearest_indices, resample
from ..volume import Volume

_SIMILAR = 3.5
"""Up to this ratio, thick slices have enough in common for the 3D network to help."""
_FADE_VOXELS = 4
"""In acquired voxels: how far the scan is continued into a mask before it is resampled."""


@dataclass(frozen=True)
class WorkingScan:
    """A scan as a network sees it. `to_working_grid` makes one."""

    voxels: np.ndarray
    """On the working grid, with the tissue near 1, a mask at 0, and thick slices across the first axis."""
    level: float
    """The tissue's intensity in the scan's own units."""
    slice_axis: int | None
    """The axis of the stored scan that runs across its slices, if they are thick."""
    to_world: np.ndarray
    """The 4 x 4 matrix that takes an index of `voxels`, in the order of its axes, to LPS millimetres."""
    mask: np.ndarray | None
    """Where the stored scan is blanked, if anywhere."""
    _stored: np.ndarray
    _unmasked: np.ndarray

    @property
    def has_thick_slices(self) -> bool:
        return self.slice_axis is not None

    @property
    def has_similar_slices(self) -> bool:
        """Whether there are enough slices, and near enough to each other, to be read as a volume."""
        return len(self.voxels) >= FEWEST_SLICES and self.voxel_mm[0] < _SIMILAR * self.voxel_mm[1:].max()

    @property
    def voxel_mm(self) -> np.ndarray:
        """The size of a working voxel along each axis of `voxels`."""
        return np.linalg.norm(self.to_world[:3, :3], axis=0)

    def to_stored_grid(self, clean: np.ndarray) -> np.ndarray:
        """`clean`, a denoised `voxels`, on the grid and in the units of the stored scan. It may be reused."""
        if self._unmasked is not self.voxels:
            clean = np.where(self.voxels == 0, self._unmasked, clean)
        clean, noisy = (np.moveaxis(each, 0, self.slice_axis or 0) for each in (clean, self._unmasked))
        level = np.float32(self.level)
        if clean.shape == self._stored.shape:
            return np.ascontiguousarray(np.multiply(clean, level, out=clean))
        shares = self._anatomy_outside_band(noisy, clean)
        result = resample(clean * level, self._stored.shape)
        if shares.any():
            self._add_outside_band(result, noisy * level, shares)
        return result

    def _anatomy_outside_band(self, noisy: np.ndarray, clean: np.ndarray) -> np.ndarray:
        """For each block of 2 x 2 x 2 working voxels, the share of anatomy in what the band left out.

        Taking the magnitude spreads a little noise past the acquired band, most of it in dark areas.
        Anything stronger there is anatomy: the rings of a very bright spot, or a quiet scan's edges.
        """
        shape = self._stored.shape
        places = nearest_indices(shape, noisy.shape)
        outside = self._stored[np.ix_(*places)] / np.float32(self.level) - resample(noisy, shape, places)
        counts, *sums = (
            reduce_blocks(padded_to_blocks(each, (2, 2, 2)), (2, 2, 2))
            for each in (np.ones_like(noisy), outside**2, (noisy - clean) ** 2, clean**2)
        )
        found, noise, signal = (window_mean(each, counts, (3, 3, 3)) for each in sums)
        expected = noise * np.minimum(2, 0.4 + 12 * noise / (signal + 1e-12))
        return np.maximum(1 - expected / (found + 1e-12), 0)

    def _add_outside_band(self, result: np.ndarray, noisy: np.ndarray, shares: np.ndarray) -> None:
        slices, rows, columns = (at // 2 for at in nearest_indices(noisy.shape, result.shape))
        planes = resample(noisy, (len(result), *noisy.shape[1:]))
        for index in np.flatnonzero(shares.max(axis=(1, 2))[slices]):
            share = shares[slices[index]]
            wanted = [np.flatnonzero(share.max(axis=1)[rows]), np.flatnonzero(share.max(axis=0)[columns])]
            area = np.ix_(*wanted)
            outside = self._stored[index][area] - resample(planes[index], result.shape[1:], wanted)
            result[index][area] += share[rows[wanted[0]]][:, columns[wanted[1]]] * outside


def to_working_grid(volume: Volume, grid: str = "acquired", *, slice_by_slice: bool = False) -> WorkingScan:
    """Scale a scan so that its tissue is near 1, and take it down to the grid that was acquired.

    Args:
        volume: The scan. It is not changed.
        grid: "acquired", or "stored" for a model that works on zero-filled scans as they are.
        slice_by_slice: Treat the slices as thick even if they are not, for a model that is only 2D.
    """
    stored = fill_bad_voxels(volume.voxels)
    level = tissue_level(stored) or 1.0
    shape = acquired_shape(stored, level) if grid == "acquired" else stored.shape
    axis = thick_axis(shape, np.multiply(volume.spacing[::-1], stored.shape) / shape)
    if axis is None and slice_by_slice:
        axis = 0
    if axis is not None:
        shape = (*shape[:axis], stored.shape[axis], *shape[axis + 1 :])

    def slices_first(voxels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.moveaxis(voxels, axis or 0, 0))

    mask = find_mask(stored)
    if mask is not None and shape != stored.shape:
        stored = extend_into(stored, mask, math.ceil(_FADE_VOXELS * max(np.divide(stored.shape, shape))))
    voxels = unmasked = slices_first(resample(stored, shape) / np.float32(level))
    if mask is not None and shape != stored.shape:
        voxels = np.where(slices_first(mask[np.ix_(*nearest_indices(mask.shape, shape))]), 0, unmasked)
    zooms = np.divide(stored.shape, shape)
    to_stored = np.diag([*zooms, 1])
    to_stored[:3, 3] = (zooms - 1) / 2
    order = [axis or 0, *(other for other in range(4) if other != (axis or 0))]
    to_world = (volume.index_to_world[:, [2, 1, 0, 3]] @ to_stored)[:, order]
    return WorkingScan(voxels, level, axis, to_world, mask, stored, unmasked)
