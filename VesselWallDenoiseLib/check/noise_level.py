"""The noise of a scan, from what a model removes and from how much of a known noise it lets through."""

from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage

_PROBE_SHARE = 0.3


def is_plain_tissue(clean: np.ndarray) -> np.ndarray:
    """Neither dark, where the noise is not Gaussian, nor as bright as fat, which is often clipped."""
    return (clean > 0.55) & (clean < 1.4)


def probe_response(
    noisy: np.ndarray,
    clean: np.ndarray,
    denoise: Callable[[np.ndarray], np.ndarray],
    tissue: np.ndarray,
    thick: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """A little more of this scan's own kind of noise, and the part of it that `denoise` removes.

    A denoiser leaves some noise wherever it keeps detail. If it removes a share r of the probe, the
    noise's variance is that of `noisy - clean` over r (Stein's identity; Ramani et al. 2008).
    """
    probe = _PROBE_SHARE * _noise_like((noisy - clean) * tissue, thick) * (noisy != 0)
    return probe, probe - (denoise(noisy + probe) - clean)


def _noise_like(removed: np.ndarray, thick: bool) -> np.ndarray:
    """New noise with the spectrum of `removed`, but for the low frequencies that a denoiser leaves behind."""
    power = ndimage.uniform_filter(fft.dctn(removed, norm="ortho") ** 2, 5).clip(min=0)
    frequencies = np.ogrid[tuple(slice(0, 1, size * 1j) for size in removed.shape)][thick:]
    radius = np.broadcast_to(np.sqrt(sum(each**2 for each in frequencies)), power.shape)
    if (ring := np.abs(radius - 0.55) < 0.1).any():
        power = np.where(radius < 0.55, np.maximum(power, np.median(power[ring])), power)
    white = np.random.default_rng(0).standard_normal(power.shape, np.float32)
    return fft.idctn(white * np.sqrt(power), norm="ortho")


def share_removed(probe: np.ndarray, response: np.ndarray, tissue: np.ndarray) -> float:
    """r of `probe_response`, within `tissue`."""
    power = float(np.sum(probe[tissue] ** 2))
    return float(np.clip(np.sum((probe * response)[tissue]) / power, 0.15, 1)) if power else 1.0
