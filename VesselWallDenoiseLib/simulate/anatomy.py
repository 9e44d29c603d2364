"""Clean blocks of real tissue to learn from, at many sizes and in many contrasts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..numerics.resampling import nearest_indices, resample

_ZOOMS = {(1, 1): 0.38, (0.55, 1): 0.35, (1, 1.4): 0.15, (1.4, 2.6): 0.12}
"""Ranges of magnification, and how often each is drawn."""


@dataclass(frozen=True)
class Anatomy:
    """Voxels whose tissue is near 1, and the SD of the noise that they already carry."""

    voxels: np.ndarray
    own_noise: float = 0.0
    denoised: np.ndarray | None = None
    """The voxels without that noise, as far as a model can tell it."""

    @cached_property
    def tissue_voxels(self) -> int:
        return int(np.count_nonzero(self.voxels > 0.1)) + 1


def cut_block(
    scan: Anatomy, shape: tuple[int, ...], most_noise: float, rng: np.random.Generator
) -> np.ndarray:
    """A piece of a real scan, at a random place, magnification and angle.

    It keeps as much of its own noise as `most_noise` allows, because fine texture goes with the noise.
    """
    order = rng.permutation(3)
    source = scan.voxels.transpose(order)
    zooms = np.full(3, rng.uniform(*rng.choice(list(_ZOOMS), p=list(_ZOOMS.values()))))
    if zooms[0] != 1:
        zooms[rng.integers(3)] *= rng.uniform(0.65, 1.2)  # voxels are seldom cubes
    turned = rng.random() < 0.25
    sizes = np.ceil(np.array(shape) / zooms).astype(int)
    wanted = sizes + 16 * turned
    box = _box_with_tissue(source, wanted, rng)
    block, outside = source[box], _padded(source[box], wanted) == 0
    if scan.denoised is not None and (noise := scan.own_noise * np.sqrt(zooms.prod())) > most_noise:
        denoised = scan.denoised.transpose(order)[box]
        block = denoised + most_noise / noise * (block - denoised)
    block = _padded(block, wanted)
    if turned:
        matrix = Rotation.from_rotvec(rng.normal(0, 0.35, 3)).as_matrix()
        offset = wanted / 2 - matrix @ sizes / 2
        block = ndimage.affine_transform(block, matrix, offset, tuple(sizes), mode="mirror")
        outside = ndimage.affine_transform(outside, matrix, offset, tuple(sizes), order=0, mode="mirror")
    block = np.abs(resample(block, shape))
    block[outside[np.ix_(*nearest_indices(outside.shape, shape))]] = 0
    return block


def piece_with_tissue(source: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random float32 piece that is seldom mostly air, mirrored where `source` is too small."""
    return _padded(source[_box_with_tissue(source, sizes, rng)], sizes)


def _box_with_tissue(source: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> tuple[slice, ...]:
    for _ in range(8):
        starts = rng.integers(0, np.maximum(source.shape - sizes, 0) + 1)
        box = tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))
        if source[box][::4, ::4, ::4].mean() > 0.5:
            break
    return box


def _padded(piece: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.pad(piece.astype(np.float32), [(0, short) for short in sizes - piece.shape], "symmetric")


def without_own_noise(tissue: Anatomy) -> Anatomy:
    """Total variation flattens the faint noise of a long scan, and leaves its edges."""
    from skimage.restoration import denoise_tv_chambolle

    if not tissue.own_noise:
        return tissue
    voxels = denoise_tv_chambolle(tissue.voxels, weight=1.2 * tissue.own_noise, eps=0, max_num_iter=25)
    return Anatomy(np.where(tissue.voxels == 0, 0, voxels))


def change_contrast(voxels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another weighting of the same tissue: as it is, like T2 or PD made from T1, or arbitrary."""
    knots = np.array([0, 0.12, 0.4, 0.8, 1.2, 1.7, 4])
    kind = rng.choice(["same", "gamma", "T2", "PD", "any"], p=[0.58, 0.16, 0.09, 0.1, 0.07])
    if kind == "same":
        return voxels
    values = {
        "gamma": knots ** rng.uniform(0.6, 1.6),
        "T2": np.array([0, 0.2, 2.0, 1.1, 0.7, 0.8, 1.5]),
        "PD": np.array([0, 0.15, 1.05, 1.15, 0.9, 1.1, 1.8]),
        "any": np.array([0, 0.12, *rng.uniform(0.2, 1.6, 4), 2.5]),
    }[kind] * np.exp(rng.normal(0, 0.08, len(knots)))
    levels = np.linspace(0, 4, 1024)
    curve = ndimage.gaussian_filter1d(np.interp(levels, knots, values), 14, mode="nearest")
    curve = np.abs(curve - curve[0])
    return np.interp(voxels, levels, curve).astype(np.float32)
