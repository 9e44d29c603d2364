"""What is removed must look like noise. Whatever does not is put back, for any model."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage

from ..numerics.blocks import padded_to_blocks, reduce_blocks, window_mean
from ..numerics.cores import usable_cores
from .tiles import tiles_of

DOUBTED_SDS, CERTAIN_SDS = 5.2, 6.4
"""Structure is put back in part from the first, and whole from the second. Gaussian noise passes the
first in 0.2 voxels a million."""
_SD_OVER_MEAN_DEVIATION = np.sqrt(np.pi / 2)
_MOST_VOXELS = 2_200_000
_DARK = 0.55
"""Below this share of the tissue's level, a model may remove the noise floor of a magnitude image."""
_FLOOR_SDS = 1.5
BRIGHTEST = 5.0
"""Times the tissue. A network sees nothing brighter, so it cannot tell the noise beside such a voxel."""
_GLARE_VOXELS = 2


def restore_structure(noisy: np.ndarray, clean: np.ndarray, *, thick: bool) -> None:
    """Put back into `clean`, in place, the part of `noisy - clean` that noise would not have made.

    The difference, less its local mean, is looked at as it is and smoothed by 0.7 and 1.6 voxels. At
    each scale it is divided by its own local SD, so the noise may have any level and spectrum. Beside a
    voxel too bright for a network to see, all that was removed is put back.

    Args:
        noisy: A scan on its working grid, with the tissue near 1 and masked voxels 0.
        clean: What a network made of it.
        thick: Whether the first axis runs across thick slices, which are then not smoothed together.
    """

    def check(tile: tuple[tuple[slice, ...], ...]) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        read, keep, _ = tile
        places, shares = _structure(noisy[read], clean[read], thick)
        kept = np.all(
            [(each.start <= at) & (at < each.stop) for each, at in zip(keep, places, strict=True)], 0
        )
        return tuple(at[kept] + each.start for each, at in zip(read, places, strict=True)), shares[kept]

    with ThreadPoolExecutor(usable_cores()) as pool:
        found = list(pool.map(check, tiles_of(noisy.shape, (4, 4, 4), (4, 4, 4), _MOST_VOXELS)))
    for places, shares in found:
        clean[places] += shares * (noisy[places] - clean[places])


def _structure(
    noisy: np.ndarray, clean: np.ndarray, thick: bool
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The voxels at which structure was removed, and the share of it to put back at each."""
    axes = (1, 2) if thick else (0, 1, 2)
    block = [4 if axis in axes else 1 for axis in range(3)]
    margins = [3 * (axis in axes) for axis in range(3)]
    measured = padded_to_blocks(noisy != 0, block, margins)
    removed = padded_to_blocks(noisy - clean, block, margins)
    removed *= measured
    counts = reduce_blocks(measured.view(np.uint8), block).astype(np.float32)

    def local_mean(voxels: np.ndarray, side: int) -> np.ndarray:
        window = (3, side + 2, side + 2) if thick else (side,) * 3
        return window_mean(reduce_blocks(voxels, block), counts, window)

    # The local mean is the noise floor, which is meant to go.
    rows = removed.reshape(len(counts), block[0], counts.shape[1], block[1], -1)
    rows -= local_mean(removed, 3).repeat(block[2], 2)[:, None, :, None]
    removed *= measured

    shares, spare = np.zeros(removed.shape, np.float32), np.empty_like(removed)
    steps = [stride // removed.itemsize for stride in removed.strides]
    inside = np.array(noisy.shape)[:, None] - 1
    around = np.array(list(itertools.product(*([-1, 0, 1] if axis in axes else [0] for axis in range(3)))))
    # Smoother noise has fewer independent values, so its SD is taken over more blocks.
    for reach, side in ((0, 3), (1, 5), (2, 7)):
        for axis in axes if reach else ():
            _smooth(removed.reshape(-1), spare.reshape(-1), reach * steps[axis])
        sd = _SD_OVER_MEAN_DEVIATION * local_mean(np.abs(removed, out=spare), side)
        if not reach:
            noise_sd = sd
        blocks = np.argwhere((reduce_blocks(spare, block, np.maximum) > DOUBTED_SDS * sd) & (sd > 0))
        places = (blocks[:, None] * block + np.argwhere(np.ones(block))).reshape(-1, 3).T
        places = places[:, measured[tuple(places)]]
        values, own_blocks = removed[tuple(places)], tuple(places // np.array(block)[:, None])
        darkness = np.clip(1 - clean[tuple(places)] / _DARK, 0, 1) * (values > 0)
        floor = _FLOOR_SDS * noise_sd[own_blocks] * darkness * 4 ** (reach * len(axes))
        sds = (np.abs(values) - floor) / sd[own_blocks]
        share = np.minimum((sds - DOUBTED_SDS) / (CERTAIN_SDS - DOUBTED_SDS), 1)
        places, values, share = places[:, share > 0], values[share > 0], share[share > 0]
        for offset in around:  # a finding reaches as far as half of its peak
            near = np.clip(places + offset[:, None], 0, inside)
            joined = removed[tuple(near)] / values > 0.5
            np.maximum.at(shares, tuple(near[:, joined]), share[joined])
    if (is_too_bright := noisy > BRIGHTEST).any():
        glare = ndimage.maximum_filter(is_too_bright, 2 * _GLARE_VOXELS + 1, axes=axes)
        shares[tuple(map(slice, noisy.shape))][glare] = 1
    where = np.unravel_index(np.flatnonzero(shares > 0), shares.shape)
    return where, shares[where]


def _smooth(values: np.ndarray, spare: np.ndarray, step: int) -> None:
    """In place, with the kernel [1, 2, 1] at `step`. The zeros after each axis keep its rows apart."""
    np.add(values[:-step], values[step:], out=spare[:-step])
    spare[-step:] = values[-step:]
    np.add(spare[:-step], spare[step:], out=values[step:])
    values[:step] += spare[:step]
