"""Generated tissue. It has no noise of its own, so a network learns from it to remove the faintest."""

import numpy as np
from scipy import ndimage

from ..numerics.blocks import reduce_blocks
from ..numerics.resampling import resample
from .fields import coverage, log_uniform, smooth_field


def folded_tissue(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Folded layers and overlapping blobs, often with a faint texture."""
    voxels = np.full(shape, rng.uniform(0.3, 1.3), np.float32)
    edge = rng.uniform(0.9, 2.2)
    for _ in range(rng.integers(1, 4)):
        scale = log_uniform(rng, 7, 40)
        field = smooth_field(shape, scale, rng) + rng.uniform(0, 0.25) * smooth_field(shape, scale / 3, rng)
        depth = (field - rng.uniform(-0.3, 1.2)) / np.sqrt(sum(part**2 for part in np.gradient(field)) + 1e-4)
        for _ in range(rng.integers(1, 4)):
            voxels += coverage(depth, edge) * (rng.uniform(0.0, 1.6) - voxels)
            depth -= log_uniform(rng, 1, 6)
    for scale in (5, 12):
        voxels *= 1 + log_uniform(rng, 0.0005, 0.04) * smooth_field(shape, scale, rng)
    return voxels


def phantom(shape: tuple[int, ...], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Plates, rods and balls in a fluid, as a scanner sees them; and apart, the Gibbs rings in flat areas."""
    fine = np.full([2 * size for size in shape], rng.uniform(0.6, 1.3), np.float32)
    axes = np.meshgrid(
        *(np.arange(size, dtype=np.float32) for size in fine.shape), indexing="ij", sparse=True
    )
    for _ in range(rng.integers(1, 6)):
        offsets = [axis - np.float32(rng.uniform(0, axis.size)) for axis in axes]
        direction = rng.normal(size=3) ** 3
        direction = (direction / np.linalg.norm(direction)).astype(np.float32)
        along = np.abs(sum(part * offset for part, offset in zip(direction, offsets, strict=True)))
        squared = sum(offset**2 for offset in offsets)
        distance = (along, np.sqrt(np.abs(squared - along**2)), np.sqrt(squared))[rng.integers(3)]
        radius = log_uniform(rng, 5, 40)
        for value in (rng.uniform(0, 0.1), rng.uniform(0, 3))[: rng.integers(1, 3)]:
            fine += coverage(radius - distance) * (value - fine)
            radius -= rng.uniform(1.5, 6)
    sharp, averaged = resample(fine, shape), reduce_blocks(fine, (2, 2, 2)) / 8
    rings = (sharp - averaged) * (ndimage.morphological_gradient(averaged, 3) < 1e-3)
    return np.abs(sharp - rings), rings
