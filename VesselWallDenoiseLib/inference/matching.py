"""Leave a scan with as much noise, of the same texture, as a reference scan has.

The noise of each scan is what the network removes from it. The scan's own noise is filtered until
its spectrum, relative to the tissue's intensity, is that of the reference's noise. Spectra are
compared in cycles a millimetre along the nearest world axes, so the scans need not align.
"""

import numpy as np
from scipy import fft, ndimage, optimize

from ..errors import InputError
from ..numerics.levels import tissue_level
from ..numerics.missing import restore_special_voxels
from ..volume import Volume

_SIDE = 32
_PATCHES = 160
_MOST_RESHAPING = 2.0
"""The most that the amplitude at one frequency of one axis is changed, beyond the overall level."""


def matched_noise(
    scan: Volume, clean: Volume, reference: Volume, clean_reference: Volume, textured: Volume | None = None
) -> np.ndarray:
    """The voxels of `clean` with as much noise put back as `reference` has; never more than `scan` had.

    Args:
        scan: The fast scan.
        clean: `scan` without any noise.
        reference: A long scan, of any person, on any grid and with any gain.
        clean_reference: `reference` without any noise.
        textured: `scan` from a model that leaves noise on purpose. Its noise is then the one put back.
    """
    wanted = _noise_patches(reference, clean_reference)
    if wanted is None:
        raise InputError("The reference shows no tissue whose noise could be matched. Give a long MR scan.")
    source = textured or scan
    own = _noise_patches(scan, clean)
    present = _noise_patches(source, clean) if textured else own
    if own is None or present is None or not present.any():
        return clean.voxels
    noise = np.nan_to_num(
        np.subtract(source.voxels, clean.voxels, dtype=np.float32), copy=False, posinf=0, neginf=0
    )
    patches = present
    for axis, partner in enumerate(_nearest_axes(scan, reference)):
        if min(patches.shape[axis + 1], wanted.shape[partner + 1]) >= _SIDE // 2:
            stretch = reference.spacing[2 - partner] / scan.spacing[2 - axis]
            kernel = _reshaping_kernel(_spectrum(present, axis), _spectrum(wanted, partner), stretch)
            patches = ndimage.convolve1d(patches, kernel, axis + 1)
            ndimage.convolve1d(noise, kernel, axis, output=noise)
    share = min(_robust_sd(wanted), _robust_sd(own)) / _robust_sd(patches)
    noise *= np.float32(share)
    noise += clean.voxels
    restore_special_voxels(noise, scan.voxels)
    return noise


def _noise_patches(scan: Volume, clean: Volume) -> np.ndarray | None:
    """The noise in cubes of tissue, as a share of the tissue's intensity."""
    level = tissue_level(clean.voxels)
    sides = tuple(min(_SIDE, size) for size in scan.voxels.shape)
    noisy, kept = (np.lib.stride_tricks.sliding_window_view(image.voxels, sides) for image in (scan, clean))
    rng = np.random.default_rng(0)
    corners = np.stack([rng.integers(0, size, 8 * _PATCHES) for size in kept.shape[:3]])
    coarse = kept[..., ::4, ::4, ::4][tuple(corners)]
    filled = np.mean(coarse > 0.5 * level, axis=(1, 2, 3))
    if not filled.any():
        return None
    count = min(_PATCHES, 2 * scan.voxels.size // np.prod(sides))  # more would only repeat voxels
    best = np.argsort(-filled, kind="stable")[:count]
    chosen = tuple(corners[:, best[filled[best] > 0.8 * filled.max()]])
    noise = np.subtract(noisy[chosen], kept[chosen], dtype=np.float32) / level
    return np.nan_to_num(noise, posinf=0, neginf=0)


def _robust_sd(patches: np.ndarray) -> float:
    return float(np.median(patches.std(axis=(1, 2, 3))))


def _nearest_axes(scan: Volume, reference: Volume) -> np.ndarray:
    """For each array axis of `scan`, the array axis of `reference` that runs most nearly the same way."""
    own, other = (np.reshape(volume.direction, (3, 3))[:, ::-1] for volume in (scan, reference))
    return optimize.linear_sum_assignment(np.abs(own.T @ other), maximize=True)[1]


def _spectrum(patches: np.ndarray, axis: int) -> np.ndarray:
    lines = np.moveaxis(patches, axis + 1, -1)
    power = np.abs(fft.rfft(lines * np.hanning(lines.shape[-1]).astype(np.float32), _SIDE)) ** 2
    return power.mean(axis=(0, 1, 2), dtype=np.float64)


def _reshaping_kernel(present: np.ndarray, wanted: np.ndarray, stretch: float) -> np.ndarray:
    """A short symmetric filter that turns one power spectrum's shape into the other's."""
    frequencies = np.linspace(0, 1, len(present))
    wanted = np.interp(frequencies * stretch, frequencies, wanted, right=0)
    # The floor leaves alone the frequencies at which neither scan has noise.
    present, wanted = (power / (power.mean() + 1e-20) + 0.05 for power in (present, wanted))
    gain = np.clip(np.sqrt(wanted / present), 1 / _MOST_RESHAPING**2, _MOST_RESHAPING)
    reach = 5
    return np.roll(fft.irfft(gain), reach)[: 2 * reach + 1] * np.hanning(2 * reach + 5)[2:-2]
