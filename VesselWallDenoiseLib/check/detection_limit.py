"""The faintest spot and wall that survive denoising in one scan, found by adding them to it."""

from collections.abc import Callable, Sequence

import numpy as np

from .insertion import Finding, insert

_FEWEST_COPIES = 3
SPREADS = (1.0, 0.5, 0.35)
"""Each round tries contrasts within this many e-folds of the last estimate."""


def faintest_contrast(
    finding: Finding,
    pieces: Sequence[tuple[np.ndarray, np.ndarray]],
    denoise: Callable[[np.ndarray], np.ndarray],
    voxel_mm: np.ndarray,
    noise_sd: float,
) -> float | None:
    """The contrast at which the median copy of `finding` keeps half of it, or None without enough tissue.

    Args:
        finding: What to insert.
        pieces: For each round, a piece of the scan on its working grid, and `denoise` of it.
        denoise: Denoises such a piece.
        voxel_mm: The size of its voxels.
        noise_sd: Its noise, for the first guess.

    Returns:
        A share of the tissue's level. 0 says that the model keeps half of however faint a finding.
    """
    rng = np.random.default_rng(0)
    insertions = [insert(clean, voxel_mm, finding, rng) for _, clean in pieces]
    if len(insertions[0].copies) < _FEWEST_COPIES:
        return None
    norm = np.median([np.linalg.norm(filled) for _, filled in insertions[0].copies])
    estimate = np.log(max(noise_sd, 1e-3) * max(7 / norm, 0.8))
    tried, kept = [], []
    for spread, insertion, (noisy, clean) in zip(SPREADS, insertions, pieces, strict=True):
        logs = estimate + rng.permutation(np.linspace(-spread, spread, len(insertion.copies)))
        change = insertion.change(np.exp(logs))
        tried.append(logs)
        kept.append(insertion.shares_kept(change, denoise(noisy + change) - clean))
        estimate = _crossing(np.concatenate(tried), np.concatenate(kept))
    return float(np.exp(estimate)) if np.mean(np.concatenate(kept[1:]) < 0.5) > 0.1 else 0.0


def _crossing(logs: np.ndarray, kept: np.ndarray) -> float:
    """Where as many copies below it keep over half as copies above it keep under half."""
    order = np.argsort(logs)
    lost = np.count_nonzero(kept < 0.5)
    if 0 < lost < len(logs):
        return float(logs[order][lost - 1 : lost + 1].mean())
    return float(logs.max() + 0.7 if lost else logs.min() - 0.7)
