"""Clean blocks to learn from: real or generated tissue, in many contrasts, with arteries and lesions."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.restoration import denoise_tv_chambolle

from ..numerics.resampling import resample
from .fields import coverage, log_uniform, smooth_field
from .vessels import draw_artery, draw_random_lesion, random_artery


@dataclass(frozen=True)
class Anatomy:
    """Voxels whose tissue is near 1, and the SD of the noise that they already carry."""

    voxels: np.ndarray
    own_noise: float = 0.0


def generated_tissue(shape: tuple[int, ...], rng: np.random.Generator) -> Anatomy:
    """Noise-free folded layers and overlapping blobs, with a faint texture."""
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
        voxels *= 1 + log_uniform(rng, 0.002, 0.05) * smooth_field(shape, scale, rng)
    return Anatomy(voxels)


def cut_block(scan: Anatomy, shape: tuple[int, ...], rng: np.random.Generator) -> Anatomy:
    """A piece of a real scan, at a random place, magnification and angle."""
    source = scan.voxels.transpose(rng.permutation(3))
    zoom = float(rng.choice([1, rng.uniform(0.65, 1), rng.uniform(1, 1.4), rng.uniform(1.4, 2.6)], p=_ZOOMS))
    zooms = np.full(3, zoom)
    turned = rng.random() < 0.3
    if zoom != 1:
        zooms[rng.integers(3)] *= rng.uniform(0.65, 1.2)  # voxels are seldom cubes
    sizes = np.ceil(np.array(shape) / zooms).astype(int)
    margin = 8 * turned
    block = piece_with_tissue(source, sizes + 2 * margin, rng)
    outside = block == 0
    if turned:
        matrix = Rotation.from_rotvec(rng.normal(0, 0.35, 3)).as_matrix()
        offset = np.array(block.shape) / 2 - matrix @ sizes / 2
        block = ndimage.affine_transform(block, matrix, offset, tuple(sizes), mode="mirror")
        outside = ndimage.affine_transform(outside, matrix, offset, tuple(sizes), order=0, mode="mirror")
    block = np.abs(resample(block, shape))
    block[outside[np.ix_(*(np.arange(new) * old // new for new, old in zip(shape, sizes, strict=True)))]] = 0
    return Anatomy(block, scan.own_noise * float(np.sqrt(np.prod(np.minimum(zooms, 1)))))


_ZOOMS = (0.45, 0.25, 0.17, 0.13)


def piece_with_tissue(source: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for _ in range(8):
        starts = rng.integers(0, np.maximum(source.shape - sizes, 0) + 1)
        piece = source[tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))]
        if piece[::4, ::4, ::4].mean() > 0.5:
            break
    return np.pad(piece.astype(np.float32), [(0, short) for short in sizes - piece.shape], "symmetric")


def without_own_noise(tissue: Anatomy) -> Anatomy:
    """Total variation flattens the faint noise of a long scan, and leaves its edges."""
    if not tissue.own_noise:
        return tissue
    voxels = denoise_tv_chambolle(tissue.voxels, weight=1.2 * tissue.own_noise, eps=0, max_num_iter=25)
    return Anatomy(np.where(tissue.voxels == 0, 0, voxels))


def change_contrast(tissue: Anatomy, rng: np.random.Generator) -> Anatomy:
    """Another weighting of the same tissue: as it is, like T2 or PD made from T1, or arbitrary."""
    knots = np.array([0, 0.12, 0.4, 0.8, 1.2, 1.7, 4])
    kind = rng.choice(["same", "gamma", "T2", "PD", "any"], p=[0.47, 0.15, 0.16, 0.12, 0.1])
    if kind == "same":
        return tissue
    values = {
        "gamma": knots ** rng.uniform(0.6, 1.6),
        "T2": np.array([0, 0.2, 2.0, 1.1, 0.7, 0.8, 1.5]),
        "PD": np.array([0, 0.15, 1.05, 1.15, 0.9, 1.1, 1.8]),
        "any": np.array([0, 0.12, *rng.uniform(0.2, 1.6, 4), 2.5]),
    }[kind] * np.exp(rng.normal(0, 0.08, len(knots)))
    levels = np.linspace(0, 4, 1024)
    curve = ndimage.gaussian_filter1d(np.interp(levels, knots, values), 14, mode="nearest")
    curve = np.abs(curve - curve[0])
    return Anatomy(np.interp(tissue.voxels, levels, curve).astype(np.float32), tissue.own_noise)


def add_findings(voxels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw arteries and lesions into `voxels`, and return a map with 1 on walls and 2 on lesions."""
    findings = np.zeros(voxels.shape, np.uint8)
    for _ in range(rng.choice([0, 1, 2, 4], p=[0.5, 0.22, 0.18, 0.1])):
        order = rng.permutation(3)
        view = voxels.transpose(order)
        findings.transpose(order)[draw_artery(view, random_artery(view.shape, rng))] = 1
    walls = np.argwhere(findings)
    for _ in range(rng.poisson(voxels.size / 9000 * rng.choice([0, 0.7, 2.5]))):
        on_wall = len(walls) and rng.random() < 0.15
        centre = (rng.choice(walls) if on_wall else rng.integers(0, voxels.shape)) + rng.uniform(0, 1, 3)
        if on_wall or voxels[tuple(centre.astype(int))] > 0.15:
            box, filled = draw_random_lesion(voxels, centre, rng)
            findings[box][filled > 0.25] = 2
    return findings
