"""Random numbers and smooth random fields."""

import math

import numpy as np
from scipy import fft


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def smooth_field(shape: tuple[int, ...], scale: float, rng: np.random.Generator) -> np.ndarray:
    """A Gaussian random field of mean 0 and SD about 1, whose features are `scale` voxels wide."""
    modes = tuple(min(size, math.ceil(1.5 * size / scale) + 1) for size in shape)
    frequencies = np.meshgrid(
        *(np.arange(count) * scale / size for count, size in zip(modes, shape, strict=True)),
        sparse=True,
        indexing="ij",
    )
    envelope = np.exp(-sum(frequency**2 for frequency in frequencies))
    spectrum = rng.standard_normal(modes) * envelope / np.sqrt(np.sum(envelope**2) * 2 ** len(shape))
    return fft.idctn(spectrum.astype(np.float32), s=shape, norm="forward")


def coordinates(shape: tuple[int, ...]) -> list[np.ndarray]:
    """One broadcastable array an axis, from -1 to 1 across the volume."""
    return list(
        np.meshgrid(
            *((2 * np.arange(size, dtype=np.float32) + 1) / size - 1 for size in shape),
            indexing="ij",
            sparse=True,
        )
    )


def coverage(depth: np.ndarray, edge: float = 1.0) -> np.ndarray:
    """The part of a voxel that a shape fills, from the depth of the voxel's centre inside it."""
    return np.clip(depth / edge + 0.5, 0, 1)
