"""Pairs to learn from: a clean block, and the same block as one of many scanners would give it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..numerics.resampling import nearest_indices, resample
from . import acquisition
from .anatomy import Anatomy, change_contrast, cut_block
from .compressed_sensing import Protocol, compressed_sense
from .fields import log_uniform, smooth_field
from .findings import add_arteries, add_lesions
from .generated import folded_tissue, phantom
from .spectra import noise_colour, scanner_filter

BLOCK_SHAPE = (48, 64, 64)
STACK_SHAPE = (12, 64, 64)
"""Of a block of thick slices."""
NOISE_KINDS = {
    "white": (0.15, 0.15),
    "magnitude": (0.21, 0.42),
    "zero-filled": (0.16, 0.18),
    "compressed-sensing": (0.24, 0.11),
    "coloured": (0.17, 0.09),
    "interpolated": (0.07, 0.05),
}
"""The share of each among 3D blocks, and among thick slices."""
_FAST_SCAN_NOISE = {"white": (0.11, 0.5), "compressed-sensing": (0.05, 0.17), "magnitude": (0.07, 0.33)}


class Example(NamedTuple):
    noisy: np.ndarray
    clean: np.ndarray
    findings: np.ndarray
    """`findings.WALL` on walls, `findings.LESION` on plain lesions, and 0 elsewhere."""


def random_example(scans: Sequence[Anatomy], rng: np.random.Generator, *, thick: bool = False) -> Example:
    """A piece of one of `scans`, or of generated tissue, under a random kind and level of noise."""
    kind = str(rng.choice(list(NOISE_KINDS), p=[shares[thick] for shares in NOISE_KINDS.values()]))
    sigma = _noise_level(kind, rng)
    clean, walls, rings = _tissue(scans, sigma, rng, thick)
    shape = clean.shape
    outside = clean == 0
    clean *= np.exp(rng.normal(0, 0.12) + rng.uniform(0, 0.15) * smooth_field(shape, 80, rng))
    # Correlated noise hides a lesion better than its SD says.
    hiding = {"compressed-sensing": 1.35, "coloured": 1.5}.get(kind, 1)
    # Compressed sensing weakens lesions until they are like its own specks, so a network needs more of them.
    density = 3.0 if kind == "compressed-sensing" else 1.15
    findings = add_lesions(clean, walls, hiding * sigma, rng, thick=thick, density=density)

    if kind == "white":
        noisy = acquisition.white_noise(clean, sigma, rng)
    else:
        noisy, clean = _acquire(kind, clean, sigma, rng, thick)
    if kind in ("white", "magnitude") and sigma > 0.012:  # rings about as faint as the noise go with it
        noisy, clean = noisy + rings, clean + rings - np.clip(rings, -4 * sigma, 4 * sigma)

    nearest = np.ix_(
        *(at[:size] for at, size in zip(nearest_indices(shape, clean.shape), shape, strict=True))
    )
    crop = tuple(slice(size) for size in shape)
    noisy, clean = _as_stored(noisy[crop], clean[crop], outside[nearest], sigma, rng)
    return Example(noisy.astype(np.float32), clean.astype(np.float32), findings[nearest])


def _noise_level(kind: str, rng: np.random.Generator) -> float:
    if rng.random() < (0.4 if kind == "magnitude" else 0.18):
        return log_uniform(rng, 0.018, 0.08) if rng.random() < 0.88 else log_uniform(rng, 0.001, 0.018)
    return log_uniform(rng, *_FAST_SCAN_NOISE.get(kind, (0.08, 0.28)))


def _tissue(
    scans: Sequence[Anatomy], sigma: float, rng: np.random.Generator, thick: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
    """A clean block with arteries, the mask of their walls, and any Gibbs rings to add to it."""
    depth = round(log_uniform(rng, 1.8, 7)) if thick else 1  # the voxels that one slice spans
    shape = (STACK_SHAPE[0] * depth, *STACK_SHAPE[1:]) if thick else BLOCK_SHAPE
    # A target that holds noise like the added noise would teach the network to leave noise in.
    usable = [scan for scan in scans if scan.own_noise < sigma * np.sqrt(depth)]
    rings: np.ndarray | float = 0.0
    if usable and rng.random() < (0.86 if sigma > 0.06 else 0.6):
        sizes = np.array([scan.tissue_voxels for scan in usable], float)
        scan = usable[rng.choice(len(usable), p=sizes / sizes.sum())]
        voxels = change_contrast(cut_block(scan, shape, 0.2 * sigma * np.sqrt(depth), rng), rng)
    elif (chance := rng.random()) < 0.25:
        voxels = np.full(shape, rng.uniform(0.8, 1.2), np.float32)
    elif chance < (0.4 if sigma > 0.06 else 0.6) and not thick:
        voxels, rings = phantom(shape, rng)
    else:
        voxels = folded_tissue(shape, rng)
    walls = add_arteries(voxels, rng)
    if thick:
        excited = depth - (depth > 3 and rng.random() < 0.5)  # the rest is a gap
        voxels = voxels.reshape(-1, depth, *shape[1:])[:, :excited].mean(axis=1)
        walls = walls[depth // 2 :: depth]
        voxels *= 1 + (rng.random() < 0.3) * rng.normal(0, 0.02, (len(voxels), 1, 1))
    return voxels, walls, rings


def _acquire(
    kind: str, clean: np.ndarray, sigma: float, rng: np.random.Generator, thick: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The noisy block and its truth, which share any k-space filter and any interpolation."""
    shape = clean.shape
    unevenness = rng.uniform(0, 0.3) * (rng.random() < 0.6)
    gain = np.exp(unevenness * smooth_field(shape, log_uniform(rng, 25, 100), rng))
    if kind == "magnitude" and rng.random() < 0.2:  # the sum of squares of many coils lifts dark areas
        clean = np.hypot(clean, rng.uniform(2, 5) * min(sigma, 0.1) * gain)
    if kind == "compressed-sensing":
        image = gain * compressed_sense(clean / gain, sigma, Protocol.random(rng, thick), rng)
    else:
        noise = acquisition.complex_noise(shape, rng)
        if kind == "coloured":
            noise = acquisition.filtered(noise, noise_colour(shape, rng, thick))
        image = clean + sigma * gain * noise
    if rng.random() < {"magnitude": 0.55, "zero-filled": 0.3, "compressed-sensing": 0.15}.get(kind, 0.1):
        window = scanner_filter(shape, rng, thick)
        image, clean = acquisition.filtered(image, window), acquisition.filtered(clean, window)
    if rng.random() < {"magnitude": 0.15, "coloured": 0.6, "interpolated": 0.5}.get(kind, 0):
        noisy = image.real
    else:
        noisy = np.abs(image)
        clean = with_floor_in_tissue(np.abs(clean), gain * np.std((noisy - clean) / gain))
    if kind == "zero-filled" or (kind == "compressed-sensing" and rng.random() < 0.25):
        # Inference works on the acquired grid, which it finds with a small margin.
        factors = np.where(np.arange(3) < thick, 1, rng.choice([1, 2], 3, p=[0.25, 0.75]))
        stored, margin = acquisition.padded_shape(shape, tuple(factors)), rng.uniform(1, 1.1)
        found = tuple(min(old, round(new * margin)) for old, new in zip(stored, shape, strict=True))
        noisy, clean = (
            resample(acquisition.zero_filled_magnitude(each, stored), found) for each in (image, clean)
        )
    elif kind == "interpolated":
        factor = 2 if rng.random() < 0.55 else rng.uniform(1.05, 2.6)
        factors = np.where(np.arange(3) < max(thick, rng.random() < 0.6), 1, factor)
        centred = rng.random() < 0.5
        noisy, clean = (acquisition.linearly_upsampled(each, factors, centred) for each in (noisy, clean))
    return noisy, clean


def with_floor_in_tissue(clean: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """The noise floor of a magnitude image is to leave dark areas, such as a lumen, but not tissue.

    In flat tissue it cannot be told from signal, so a network that guessed would move the tissue's mean.
    """
    floor = np.hypot(clean, sigma) - clean
    return clean + np.maximum(floor - 0.006 * clean, 0) * np.clip((clean - 0.3) / 0.3, 0, 1)


def _as_stored(
    noisy: np.ndarray, clean: np.ndarray, outside: np.ndarray, sigma: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """What happens to an image after its reconstruction: louder air, masks, clipping and rounding."""
    chance = rng.random()
    if chance < 0.05:  # intensity corrections and ratio images (MP2RAGE) amplify the noise in air
        air = ndimage.uniform_filter(clean, 3) < 0.1
        spread = min(0.5, sigma * rng.uniform(2, 10))
        if rng.random() < 0.5:
            noisy = np.where(air, rng.rayleigh(spread, air.shape), noisy)
            clean = np.where(air, 1.25 * spread * np.clip(5 * spread - 0.75, 0, 1), clean)
        else:
            grey = rng.uniform(0.5, 1)
            noisy, clean = (
                np.where(air, grey * rng.uniform(0, 2, air.shape), noisy),
                np.where(air, grey, clean),
            )
    elif chance < 0.3:  # scanners and skull stripping zero the air
        if rng.random() < 0.25:
            outside = outside | (smooth_field(clean.shape, 60, rng) > rng.uniform(0.3, 1.5))
        noisy, clean = noisy * ~outside, clean * ~outside
    if rng.random() < 0.08:
        noisy, clean = np.maximum(noisy, 0), np.maximum(clean, 0)
    if rng.random() < 0.04:
        top = rng.uniform(1.7, 3)
        noisy, clean = np.minimum(noisy, top), np.minimum(clean, top)
    if rng.random() < 0.08:
        step = min(0.03, sigma * rng.uniform(0.3, 1.5))
        noisy = np.round(noisy / step) * step
    return noisy, clean
