"""Measure the noise that a site's fast scans have and its long scans lack. No pairing is needed."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from ..simulate.anatomy import Anatomy
from ..simulate.examples import BLOCK_SHAPE, SiteNoise
from .patches import tissue_patches

_SIDES = (16, 24, 24)
_PATCHES = 600


def measure_site_noise(fast: Sequence[Anatomy], reference: Sequence[Anatomy]) -> SiteNoise | None:
    """Anatomy has the same spectrum in both cohorts, so the difference of their spectra is the noise's."""
    excess = np.maximum(_typical_power(fast) - _typical_power(reference), 0)
    # The lowest frequencies are all anatomy, and their difference is chance.
    lowest = np.ix_(*([0, 1, -1],) * 3)
    excess[lowest] = np.minimum(excess[lowest], np.percentile(excess[np.ix_(*([0, 1, 2, -2, -1],) * 3)], 70))
    if not excess.any():
        return None
    frequencies = np.meshgrid(
        *(np.arange(size) * side / size for size, side in zip(BLOCK_SHAPE, _SIDES, strict=True)),
        indexing="ij",
    )
    power = ndimage.map_coordinates(excess, frequencies, order=1, mode="grid-wrap")
    return SiteNoise(float(np.sqrt(power.mean())), np.sqrt(power / power.mean()).astype(np.float32))


def _typical_power(scans: Sequence[Anatomy]) -> np.ndarray:
    patches = tissue_patches(scans, _SIDES, _PATCHES, np.random.default_rng(0))[:, 0]
    patches = patches[
        np.argsort(patches.std(axis=(1, 2, 3)) / (np.abs(patches.mean(axis=(1, 2, 3))) + 1e-6))[
            : _PATCHES // 2
        ]
    ]
    taper = np.einsum("i,j,k->ijk", *(np.hanning(side + 2)[1:-1] for side in _SIDES)).astype(np.float32)
    patches -= np.average(
        patches, axis=(1, 2, 3), weights=np.broadcast_to(taper, patches.shape), keepdims=True
    )
    power = np.abs(fft.fftn(patches * taper, axes=(1, 2, 3))) ** 2 / np.sum(taper**2)
    return np.median(power, axis=0) / np.log(2)  # the mean of an exponential distribution
