"""Fit the filters that give a denoised scan the sharpness and the noise of a long scan.

In each band, two gains are fitted to two figures: the long scan's power in flat tissue, which is mostly
noise, and its power in tissue with detail. Bands are compared in cycles a millimetre along the nearest world
axes, so the scans need not align.
"""

from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from ..numerics.resampling import multiply_along
from .texture import FREQUENCIES, MOST_SHARPENING, Gains, Texture, interpolation, power, share_removed

_SHARPENING_COST = 0.2
_NOISE_COST = 0.02
_FAINT_DETAIL = 0.65
"""More gain after compressed sensing, which takes faint detail. Power is mostly that of strong edges."""
_BLOTCHES = (0.5, 0.7)
"""Below this frequency less noise is put back, if it is Gaussian and if it is patchy. The denoiser has left
some there, and more would look like spots."""
_MOST_NOISE = 2.0
"""Times the reference's own. A little more noise stands in for fine detail that cannot be recovered."""


def matching_gains(own: Texture, reference: Texture) -> Gains:
    """The gains that bring `own` nearest to `reference`. They never blur, and never add noise to the scan."""
    alike, wanted, usual = comparable(own, reference)
    sharpening, noise = np.meshgrid(np.linspace(1, MOST_SHARPENING, 21), np.linspace(0, 1, 51))
    tried = Gains(
        sharpening.reshape(-1, 1, 1, 1), noise.reshape(-1, 1, 1, 1) * np.minimum(_MOST_NOISE * usual, 1)
    )
    found = power(alike.anatomy[:, None], alike.noise[:, None], alike.shared[:, None], tried)
    best = (np.square(np.log(found / wanted[:, None])).sum(0) + cost(tried, usual)).argmin(0)
    gains = Gains(sharpening.ravel()[best], np.take_along_axis(tried.noise, best[None], 0)[0])
    gains.anatomy[0, 0, 0] = 1
    removed = share_removed(own, gains)  # a scan that keeps all its noise needs neither correction
    more = _FAINT_DETAIL * removed * own.patchiness * own.frequencies.clip(max=1)
    blotches = np.interp(own.patchiness, (0, 1), _BLOTCHES)
    less = 1 - min(1, 3 * removed) * (1 - (own.frequencies / blotches) ** 2).clip(min=0)
    return Gains(np.minimum(gains.anatomy + more, MOST_SHARPENING), gains.noise * less)


def cost(gains: Gains, usual: Any) -> Any:
    """Where the power says little, the anatomy is left alone and the noise is the reference's."""
    return _SHARPENING_COST * (gains.anatomy - 1) ** 2 + _NOISE_COST * (gains.noise / usual - 1) ** 2


def comparable(own: Texture, reference: Texture) -> tuple[Texture, np.ndarray, np.ndarray]:
    """`own` and the power that it should have, in the same bands, and the gain that would equal the noise.

    Another head, or another part of it, has more or less contrast. So the reference's anatomy is scaled to
    the scan's in the coarsest bands, and only its fall towards the fine ones counts.
    """
    lengths = [np.linalg.norm(each.steps, axis=0) for each in (own, reference)]
    agreement = np.abs((own.steps / lengths[0]).T @ (reference.steps / lengths[1]))
    partners = max(permutations(range(3)), key=lambda order: agreement[range(3), order].sum())
    mine = np.stack([own.anatomy, own.noise, own.shared])
    theirs = np.stack([reference.anatomy, reference.noise, reference.shared])
    theirs = theirs.transpose(0, 1, *np.add(partners, 2))
    for axis, stretch in enumerate(lengths[1][list(partners)] / lengths[0], 2):
        if 1 in (mine.shape[axis], theirs.shape[axis]):
            mine, theirs = (each.mean(axis, keepdims=True) for each in (mine, theirs))
        else:
            # Power falls steeply, so its log is interpolated. The shared power may be negative.
            matrix = interpolation(stretch * FREQUENCIES)
            theirs[:2] = np.exp(multiply_along(np.log(theirs[:2]), matrix, axis))
            shared = multiply_along(theirs[2:], matrix, axis)[0]
            bound = np.sqrt(theirs[0] * theirs[1])
            theirs[2] = shared.clip(-bound, bound)
    anatomy, noise, shared = theirs
    # A voxel keeps its noise, whatever its size. No band gets more noise than the scan had.
    level = np.minimum(reference.noise.mean() / noise.mean(), mine[1] / noise)
    coarse = np.s_[:, :2, :2, :2]
    contrast = mine[0][coarse].sum((1, 2, 3), keepdims=True) / anatomy[coarse].sum((1, 2, 3), keepdims=True)
    wanted = power(anatomy, noise, shared, Gains(np.sqrt(contrast), np.sqrt(level)))
    usual = np.sqrt(np.mean(level * noise, 0) / mine[1].mean(0))
    return replace(own, anatomy=mine[0], noise=mine[1], shared=mine[2]), wanted, usual
