"""Arteries and lesions for a network to learn from. Lengths are in voxels, and the tissue is near 1."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from .fields import log_uniform
from .vessels import draw_artery, draw_lesion, random_artery

WALL, LESION = 1, 2
_PLAIN_STRENGTH = 7.5
_BRIGHT_STRENGTH = 40
_VOXELS_A_LESION = 7000
_REACH = 9


def add_arteries(voxels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw up to four arteries into `voxels`, and return the mask of their walls."""
    walls = np.zeros(voxels.shape, bool)
    for _ in range(rng.choice([0, 1, 2, 4], p=[0.55, 0.18, 0.17, 0.1])):
        order = rng.permutation(3)
        view = voxels.transpose(order)
        walls.transpose(order)[draw_artery(view, random_artery(view.shape, rng))] = True
    return walls


def add_lesions(
    voxels: np.ndarray,
    walls: np.ndarray,
    sigma: float,
    rng: np.random.Generator,
    *,
    thick: bool,
    density: float = 1.0,
) -> np.ndarray:
    """Draw lesions into `voxels`, and return labels: `WALL` on `walls`, and `LESION` on plain lesions.

    A lesion's strength is contrast x sqrt(sum of its squared shape) / sigma. Few are so faint that noise
    could have made them: a network that expects many of those sees them in noise.
    """
    labels = walls * np.uint8(WALL)
    on_walls = np.argwhere(walls)
    padded = np.pad(voxels, _REACH)
    padded_labels = np.pad(labels, _REACH)
    usual = voxels.size / _VOXELS_A_LESION * (1 + thick) * density
    for _ in range(rng.poisson(usual * rng.choice([0, 0.6, 2]))):
        is_on_wall = len(on_walls) and rng.random() < 0.12
        centre = rng.choice(on_walls) if is_on_wall else rng.integers(0, voxels.shape)
        if not is_on_wall and voxels[tuple(centre)] < 0.15 and rng.random() < 0.85:
            continue
        shape, box = _random_shape(rng, thick), tuple(slice(at, at + 2 * _REACH + 1) for at in centre)
        strength = log_uniform(rng, *((8, 20), (6, 8), (20, 1000))[rng.choice(3, p=[0.8, 0.04, 0.16])])
        contrast = min(strength * sigma / np.linalg.norm(shape), 20)
        is_dark = contrast < np.average(padded[box], weights=shape) and rng.random() < 0.5
        padded[box] = np.maximum(padded[box] + (-contrast if is_dark else contrast) * shape, 0)
        if strength > _BRIGHT_STRENGTH:  # nothing can miss it, but its edge must get no halo
            padded_labels[box][ndimage.maximum_filter(shape, 5) > 0.1] = WALL
        elif strength > _PLAIN_STRENGTH:
            padded_labels[box][shape > 0.35] = LESION
    inner = (slice(_REACH, -_REACH),) * 3
    voxels[:] = padded[inner]
    return padded_labels[inner]


def _random_shape(rng: np.random.Generator, thick: bool) -> np.ndarray:
    """A ball, rod or disc, or a cluster of them, with a peak of 1 in the middle of a small cube."""
    shape = np.zeros((2 * _REACH + 1,) * 3, np.float32)
    radius, edge = log_uniform(rng, 0.45, 4.5), log_uniform(rng, 0.25, 2.2)
    centre = _REACH + rng.choice([0.5 * rng.integers(0, 2, 3), rng.uniform(-0.5, 0.5, 3)])
    for part in range(rng.choice([1, 2, 4], p=[0.7, 0.15, 0.15])):
        radii = radius * np.exp(rng.normal(0, 0.15, 3))
        if rng.random() < 0.4:
            radii *= rng.permutation(rng.choice([(2, 0.5, 0.5), (1.4, 1.4, 0.35)]))
        rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix() if rng.random() < 0.65 else None
        place = centre + (part > 0) * rng.normal(0, 0.6 * radius + 0.3, 3).clip(-4, 4)
        draw_lesion(shape, place, radii.clip(0.45, 6), 1, rotation, edge)
    if thick:  # most lie in one slice
        across = np.zeros(len(shape), np.float32)
        across[_REACH - 1 : _REACH + 2] = np.maximum([0, 1, 0], rng.random(3) * (rng.random(3) < 0.15))
        shape = across[:, None, None] * shape.max(axis=0)
    shape[_REACH, _REACH, _REACH] += not shape.any()
    return np.minimum(shape, 1) / min(shape.max(), 1)
