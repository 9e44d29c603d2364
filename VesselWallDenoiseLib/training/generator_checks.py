"""Judge a CycleGAN's generator by what it does to scans. Its losses say little about that."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..inference.cards import INVERTS_CONTRAST
from ..numerics.levels import flat_tissue_noise
from ..simulate.vessels import draw_lesion
from .method import ValidationResult

_LESION_RADIUS = 1.5
_LESION_CONTRAST = 0.6
_LEAST_RETENTION = 0.85


def lesion_pattern(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Small bright spots to add to the tissue of a 2D or 3D patch."""
    pattern = np.zeros(np.array(patch, ndmin=3).shape, np.float32)
    for centre in rng.integers(0, pattern.shape, (min(40, 1 + patch.size // 4 ** (patch.ndim + 3)), 3)):
        if patch.reshape(pattern.shape)[tuple(centre)] > 0.5:
            draw_lesion(pattern, centre, np.full(3, _LESION_RADIUS), _LESION_CONTRAST)
    return pattern.reshape(patch.shape)


def check_generator(
    generator: Callable[[Tensor], Tensor], fast: Tensor, long: Tensor, lesions: Tensor
) -> ValidationResult:
    """The best generator leaves a long scan's noise, the contrast as it was, and lesions whole."""
    made = generator(fast).float()
    pool = functional.avg_pool3d if fast.ndim == 5 else functional.avg_pool2d
    coarse = torch.stack([pool(images, 4).flatten() for images in (fast, made)]).cpu().double()
    surviving = generator(fast + lesions).float() - made
    fast_noise, long_noise, made_noise = (_noise(images) + 1e-6 for images in (fast, long, made))
    figures = {
        "contrast_correlation": torch.corrcoef(coarse)[0, 1].nan_to_num().item(),
        "change_in_noise_sds": (made - fast).std().item() / fast_noise,
        "noise_over_long_scans": made_noise / long_noise,
        "lesion_retention": ((surviving * lesions).sum() / lesions.square().sum()).item()
        if lesions.any()
        else 1.0,
    }
    faults = {
        INVERTS_CONTRAST: figures["contrast_correlation"] < 0,
        "the generator does nothing.": figures["change_in_noise_sds"] < 0.05,
        f"only {figures['lesion_retention']:.0%} of an inserted lesion survives.": figures["lesion_retention"]
        < _LEAST_RETENTION,
    }
    score = (
        -abs(math.log(figures["noise_over_long_scans"]))
        - 10 * (1 - figures["contrast_correlation"])
        - 10 * max(0, _LEAST_RETENTION - figures["lesion_retention"])
    )
    return ValidationResult(
        score, figures, [fast, made, long], tuple(fault for fault, found in faults.items() if found)
    )


def _noise(images: Tensor) -> float:
    patches = images[:, 0].cpu().numpy()
    return flat_tissue_noise(
        patches.reshape(-1, *patches.shape[-2:])
        if images.ndim == 5
        else patches.reshape(1, -1, patches.shape[-1])
    )
