"""Pairs to learn from: a clean block, and the same block as one of many scanners would give it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..numerics.resampling import resample
from . import acquisition
from .anatomy import Anatomy, add_findings, change_contrast, cut_block, generated_tissue, without_own_noise
from .compressed_sensing import Protocol, compressed_sense
from .fields import log_uniform, smooth_field

BLOCK_SHAPE = (40, 64, 64)
NOISE_KINDS = {"white": 0.27, "magnitude": 0.18, "zero-filled": 0.22, "compressed-sensing": 0.33}
_FAST_SCAN_NOISE = {"white": (0.11, 0.5), "compressed-sensing": (0.055, 0.16)}


class Example(NamedTuple):
    noisy: np.ndarray
    clean: np.ndarray
    findings: np.ndarray
    """1 on walls, 2 on lesions, and 0 elsewhere."""


class SiteNoise(NamedTuple):
    """Gaussian noise with a measured spectrum."""

    sigma: float
    amplitudes: np.ndarray
    """Shaped like a block, in FFT order, with a mean square of 1."""


def random_example(
    scans: Sequence[Anatomy], rng: np.random.Generator, site: SiteNoise | None = None
) -> Example:
    """With `site`, most examples have that noise, and the rest keep the network general."""
    if site and rng.random() < 0.7:
        sigma = site.sigma * log_uniform(rng, 0.7, 1.4)
        clean = _tissue_cleaner_than(sigma, scans, rng).voxels
        findings = add_findings(clean, rng)
        noise = acquisition.filtered(acquisition.white_noise(0 * clean, sigma, rng), site.amplitudes)
        return Example(clean + noise, clean, findings)
    kind = rng.choice(list(NOISE_KINDS), p=list(NOISE_KINDS.values()))
    sigma = _noise_level(kind, rng)
    tissue = _tissue_cleaner_than(sigma, scans, rng)
    outside = tissue.voxels == 0
    clean = tissue.voxels * np.exp(rng.uniform(0, 0.15) * smooth_field(BLOCK_SHAPE, 80, rng))
    findings = add_findings(clean, rng)
    outside &= clean == 0
    if rng.random() < 0.65 and kind != "white":
        gain = np.exp(rng.uniform(0, 0.3) * smooth_field(BLOCK_SHAPE, log_uniform(rng, 25, 100), rng))
    else:
        gain = np.ones(BLOCK_SHAPE, np.float32)
    noisy, clean = _acquire(kind, clean, sigma, gain, rng)
    nearest = np.ix_(
        *(np.arange(size) * size // new for size, new in zip(BLOCK_SHAPE, clean.shape, strict=True))
    )
    crop = tuple(slice(size) for size in BLOCK_SHAPE)
    noisy, clean, findings, outside = noisy[crop], clean[crop], findings[nearest], outside[nearest]
    if rng.random() < 0.25:  # scanners and skull stripping zero the air
        noisy[outside] = clean[outside] = 0
    return Example(noisy.astype(np.float32), clean.astype(np.float32), findings)


def _noise_level(kind: str, rng: np.random.Generator) -> float:
    if rng.random() < 0.26:
        return log_uniform(rng, 0.02, 0.08) if rng.random() < 0.87 else log_uniform(rng, 0.002, 0.02)
    return log_uniform(rng, *_FAST_SCAN_NOISE.get(kind, (0.08, 0.28)))


def _tissue_cleaner_than(sigma: float, scans: Sequence[Anatomy], rng: np.random.Generator) -> Anatomy:
    """A target that holds noise like the added noise would teach the network to leave noise in."""
    usable = [scan for scan in scans if scan.own_noise < 1.3 * sigma]
    if not usable or rng.random() < 0.08:
        return generated_tissue(BLOCK_SHAPE, rng)
    tissue = cut_block(usable[rng.integers(len(usable))], BLOCK_SHAPE, rng)
    if tissue.own_noise > 0.3 * sigma or sigma < 0.06:
        tissue = without_own_noise(tissue)
    return change_contrast(tissue, rng)


def _acquire(
    kind: str, clean: np.ndarray, sigma: float, gain: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The noisy block and its truth, which share any k-space filter."""
    if kind == "white":
        return acquisition.white_noise(clean, sigma, rng), clean
    if kind == "compressed-sensing":
        image = gain * compressed_sense(clean / gain, sigma, Protocol.random(rng), rng)
    else:
        image = clean + sigma * gain * acquisition.complex_noise(clean.shape, rng)
    if rng.random() < {"magnitude": 0.6, "zero-filled": 0.35, "compressed-sensing": 0.2}[kind]:
        window = acquisition.k_space_window(clean.shape, rng)
        image, clean = acquisition.filtered(image, window), np.abs(acquisition.filtered(clean, window))
    if kind == "zero-filled" or (kind == "compressed-sensing" and rng.random() < 0.25):
        # Inference works on the acquired grid, which it finds with a small margin.
        stored = acquisition.padded_shape(clean.shape, tuple(rng.choice([1, 2], 3, p=[0.25, 0.75])))
        margin = rng.uniform(1, 1.08)
        found = tuple(min(old, round(new * margin)) for old, new in zip(stored, clean.shape, strict=True))
        return resample(acquisition.zero_filled_magnitude(image, stored), found), resample(clean, found)
    if kind == "magnitude" and rng.random() < 0.25:
        return image.real, clean
    return np.abs(image), clean
