"""Does what a method removed look like noise, and where does it not?"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..numerics.blocks import padded_to_blocks, reduce_blocks
from .noise_level import is_plain_tissue

MOST_FADING = 0.3
"""A region whose edges lost more than this share of their contrast is reported."""
_EDGE_SDS = 4
"""Fainter detail is partly noise, and so would seem to fade."""
_LEAST_SDS = 5
_FEWEST_EDGE_CELLS = 12


@dataclass(frozen=True)
class RemovedNoise:
    """All in the tissue only: the noise floor that leaves dark areas is meant to go."""

    sd: float
    mean: float
    fading: float
    """The share of the contrast of edges that went with the noise. Near 0 for noise alone."""
    faded_regions: list[tuple[tuple[int, ...], float]]
    """The index of the middle of each region that faded, and its fading; the worst first."""


def check_removed_noise(noisy: np.ndarray, clean: np.ndarray, *, thick: bool) -> RemovedNoise:
    """Compare what was removed with the edges that were kept. Noise is unrelated to them, a blur is not.

    fading = sum(removed x detail) / sum((removed + detail) x detail), over cells of two voxels a side
    whose detail (the result less its local mean) is far stronger than the noise.

    Args:
        noisy: A scan on its acquired grid, with the tissue near 1.
        clean: What a method made of it.
        thick: Whether the first axis runs across thick slices.
    """
    cell, region = ((1, 2, 2), (1, 32, 32)) if thick else ((2, 2, 2), (8, 8, 8))
    whole = tuple(slice(max(size - size % side, 1)) for size, side in zip(noisy.shape, cell, strict=True))
    removed, kept = (
        reduce_blocks(padded_to_blocks(each[whole], cell), cell) / np.prod(cell)
        for each in (noisy - clean, clean)
    )
    window = (1, 3, 3) if thick else (3, 3, 3)
    surround = ndimage.uniform_filter(kept, window)
    tissue = (kept > 0.55) & (surround > 0.55)
    sample = np.s_[:: 1 if thick else 2, ::2, ::2]
    in_tissue = (noisy[whole][sample] - clean[whole][sample])[tissue & is_plain_tissue(kept)]
    if not in_tissue.size:
        return RemovedNoise(0.0, 0.0, 0.0, [])
    detail = kept - surround
    noise = removed[tissue & (np.abs(detail) <= np.median(np.abs(detail[tissue])))].std()
    detail *= tissue & (np.abs(detail) > max(_EDGE_SDS * noise, 0.05))
    lost, strength, count = (
        reduce_blocks(padded_to_blocks(each, region), region)
        for each in (removed * detail, detail**2, (detail != 0).astype(np.float32))
    )
    fading = lost / np.maximum(strength + np.abs(lost), 1e-12)
    overall = float(lost.sum() / max(strength.sum() + abs(lost.sum()), 1e-12))
    is_certain = (lost > _LEAST_SDS * noise * np.sqrt(strength)) & (count >= _FEWEST_EDGE_CELLS)
    faded = np.argwhere(
        (fading > MOST_FADING) & (is_certain | (overall > MOST_FADING and count.sum() >= _FEWEST_EDGE_CELLS))
    )
    middles = np.minimum((faded + 0.5) * np.multiply(cell, region), np.subtract(noisy.shape, 1)).astype(int)
    regions = [
        (tuple(at.tolist()), float(fading[tuple(each)])) for at, each in zip(middles, faded, strict=True)
    ]
    return RemovedNoise(
        float(in_tissue.std()),
        float(in_tissue.mean()),
        overall,
        sorted(regions, key=lambda each: -each[1]),
    )
