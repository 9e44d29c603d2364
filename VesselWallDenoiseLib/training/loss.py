"""What the self-supervised networks are scored by: their error, and above all a lost or an invented spot."""

import torch
from torch import Tensor
from torch.nn import functional

from ..simulate.findings import LESION, WALL

_WALL_WEIGHT, _LESION_WEIGHT = 3.0, 8.0
"""How many times an error there counts. Only lesions that noise could not have made are labelled."""
_FALSE_SPOT_WEIGHT = 80.0
_FALSE_SPOT_SDS = 0.68
"""Of the noise over two voxels a side. For white noise that is a quarter of the SD in one voxel."""
_FLAT_SDS = 0.12


def restoration_loss(noisy: Tensor, restored: Tensor, clean: Tensor, findings: Tensor) -> Tensor:
    """The log of each patch's weighted squared error, so that a dB counts the same at every noise level.

    All four are shaped (patches, 1, ...). A floor keeps easy patches from drawing all the attention.
    A mask does not count, since it is put back after the network.
    """
    weights = 1 + (_WALL_WEIGHT - 1) * (findings == WALL) + (_LESION_WEIGHT - 1) * (findings == LESION)
    error = (restored - clean) * ((noisy != 0) | (clean != 0))
    variance = _patch_means((noisy - clean).square())
    false_spots = _false_spots(error, clean, noisy - clean)
    total = _patch_means(error.square() * weights) + _FALSE_SPOT_WEIGHT * _patch_means(false_spots)
    return torch.log(total + 0.04 * variance + 1.5e-5).mean()


def _false_spots(error: Tensor, clean: Tensor, noise: Tensor) -> Tensor:
    """The squared excess of errors two voxels wide in flat tissue, where one would look like a lesion."""
    sd, spot_sd = (
        _patch_means(each.square()).sqrt().reshape(-1, *(1,) * (noise.ndim - 1))
        for each in (noise, _local_mean(noise, 2))
    )
    spread = _local_mean(clean.square(), 5) - _local_mean(clean, 5).square()
    is_flat = (spread < (_FLAT_SDS * (sd + 1e-3)).square()) & (clean > 0.5)
    return (_local_mean(error, 2).abs() - _FALSE_SPOT_SDS * spot_sd).relu().square() * is_flat


def _local_mean(patches: Tensor, side: int) -> Tensor:
    margins = [(side - 1) // 2, side // 2] * (patches.ndim - 2)
    sums = functional.pad(patches, margins, "replicate")
    for axis, size in enumerate(patches.shape[2:], 2):
        sums = sum((sums.narrow(axis, start, size) for start in range(1, side)), sums.narrow(axis, 0, size))
    return sums / side ** (patches.ndim - 2)


def _patch_means(values: Tensor) -> Tensor:
    return values.flatten(1).mean(1)
