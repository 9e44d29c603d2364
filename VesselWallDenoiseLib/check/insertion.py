"""Add known findings to a scan, and see how much of each is still there after denoising."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..numerics.band import thick_axis

Box = tuple[slice, ...]
SPOT_MM = 1.2
WALL_MM = 0.5
_LUMEN_RADIUS_MM = 1.5
_WALL_LENGTH_MM = 4.0
_SUBVOXELS = 5
_GAP_VOXELS = 5
_FULL = 0.8
"""A box is full if it holds this share of the tissue that the fullest does."""


@dataclass(frozen=True)
class Finding:
    """A shape to insert. `depth` gives how far inside it a point lies, from its offsets in mm."""

    reach_mm: float
    depth: Callable[[Sequence[np.ndarray]], np.ndarray]

    def drawn(self, reaches: np.ndarray, voxel_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The share of each voxel that it fills, at a random place within the middle voxel.

        It is drawn `reaches` voxels to each side. Across thick slices that is 0, and it lies within one.
        """
        is_thick = reaches == 0
        shifts = rng.uniform(-0.5, 0.5, 3) * ~is_thick
        counts = np.ceil(_SUBVOXELS * np.maximum(voxel_mm, 0.4) / 0.5).astype(int).clip(max=24)
        offsets = [
            (((np.arange((2 * reach + 1) * count) + 0.5) / count - reach - 0.5 - shift) * step).astype(
                np.float32
            )
            for reach, count, shift, step in zip(reaches, counts, shifts, voxel_mm, strict=True)
        ]
        axes = np.meshgrid(*offsets, indexing="ij", sparse=True)
        along = is_thick.argmax() if is_thick.any() else rng.integers(3)
        inside = self.depth([axes[(along + turn) % 3] for turn in range(3)]) > 0
        return inside.reshape(np.column_stack([2 * reaches + 1, counts]).ravel()).mean((1, 3, 5), np.float32)


def sphere(diameter_mm: float = SPOT_MM) -> Finding:
    return Finding(
        diameter_mm / 2, lambda offsets: diameter_mm / 2 - np.sqrt(sum(each**2 for each in offsets))
    )


def wall(thickness_mm: float = WALL_MM) -> Finding:
    """The wall of an artery 3 mm wide, over a length of 4 mm."""

    def depth(offsets: Sequence[np.ndarray]) -> np.ndarray:
        across = thickness_mm / 2 - np.abs(np.hypot(*offsets[1:]) - _LUMEN_RADIUS_MM - thickness_mm / 2)
        return np.minimum(across, _WALL_LENGTH_MM / 2 - np.abs(offsets[0]))

    return Finding(max(_LUMEN_RADIUS_MM + thickness_mm, _WALL_LENGTH_MM / 2), depth)


@dataclass(frozen=True)
class Insertion:
    """Copies of a finding, each at its own place in the tissue. `insert` makes one."""

    shape: tuple[int, ...]
    copies: list[tuple[Box, np.ndarray]]

    def change(self, contrasts: float | np.ndarray) -> np.ndarray:
        """What to add to the scan, with one contrast for all copies or one for each."""
        change = np.zeros(self.shape, np.float32)
        for (box, filled), contrast in zip(
            self.copies, np.broadcast_to(contrasts, len(self.copies)), strict=True
        ):
            change[box] += contrast * filled
        return change

    def shares_kept(self, change: np.ndarray, appeared: np.ndarray) -> np.ndarray:
        """For each copy: what `change` added to the result over what it added to the scan, in its core.

        The core is where the copy fills over half as much of a voxel as it does at most.
        """
        cores = [(box, filled > filled.max() / 2) for box, filled in self.copies]
        return np.array([appeared[box][core].sum() / change[box][core].sum() for box, core in cores])


def insert(voxels: np.ndarray, voxel_mm: np.ndarray, finding: Finding, rng: np.random.Generator) -> Insertion:
    """Place copies of `finding` well apart, wherever `voxels` is tissue.

    Args:
        voxels: A scan on its acquired grid, with the tissue near 1.
        voxel_mm: The size of its voxels, in the order of its axes.
        finding: `sphere()` or `wall()`.
        rng: Sets where each copy lies within its voxel, and which way it points.
    """
    is_thick = np.arange(3) == thick_axis(voxels.shape, voxel_mm)
    reaches = np.where(is_thick, 0, np.ceil(finding.reach_mm / voxel_mm)).astype(int)
    pitches = 2 * reaches + 1 + np.where(reaches, _GAP_VOXELS, 2)
    is_tissue = np.abs(ndimage.uniform_filter(voxels, np.where(reaches, 3, 1)) - 1) < 0.35
    variants = [finding.drawn(reaches, voxel_mm, rng) for _ in range(6)]
    copies = []
    starts = (
        min(size - 1, (size - 1) % pitch + pitch) // 2 % pitch
        for size, pitch in zip(voxels.shape, pitches, strict=True)
    )
    for centre in itertools.product(*map(range, starts, voxels.shape, pitches)):
        first, last = np.maximum(centre - reaches, 0), np.minimum(centre + reaches + 1, voxels.shape)
        box = tuple(map(slice, first, last))
        filled = variants[rng.integers(len(variants))][
            tuple(map(slice, first - centre + reaches, last - centre + reaches))
        ]
        if filled.any() and np.average(is_tissue[box], weights=filled) > 0.7:
            copies.append((box, filled * (voxels[box] != 0)))
    return Insertion(voxels.shape, copies)


def fullest_piece(voxels: np.ndarray, sides: Sequence[int]) -> Box:
    """The box of these `sides`, or as much of it as fits, that holds the most tissue."""
    return full_pieces(voxels, sides, 1)[0]


def full_pieces(voxels: np.ndarray, sides: Sequence[int], count: int) -> list[Box]:
    """The fullest box, and then others that hold much tissue, each as far as it can be from those before."""
    sizes = np.minimum(sides, voxels.shape)
    steps = np.maximum(sizes // 12, 1)
    sample = voxels[tuple(slice(None, None, step) for step in steps)]
    is_tissue = (np.abs(sample - 1) < 0.35).astype(np.float32)
    filled = ndimage.uniform_filter(is_tissue, sizes // steps, mode="constant")
    is_full = filled >= _FULL * filled.max()
    starts = np.clip(np.argwhere(is_full) * steps - sizes // 2, 0, voxels.shape - sizes)
    chosen = [starts[filled[is_full].argmax()]]
    while len(chosen) < count:
        chosen.append(starts[np.linalg.norm(starts[:, None] - chosen, axis=2).min(axis=1).argmax()])
    return [tuple(map(slice, start.tolist(), (start + sizes).tolist())) for start in chosen]
