"""How much of a small spot, added to a person's own fast scan, is still there after each method."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...errors import InputError
from ...measure.geometry.coarse import coarse_copy
from ...measure.geometry.scans import Box, Scan
from ...numerics.missing import fill_bad_voxels
from ...numerics.resampling import resample
from ...simulate.vessels import draw_lesion
from ...volume import Volume
from ..methods import ComparedMethods

DIAMETER_VOXELS = 3
"""Acquired ones: 1.2 mm for the paper's scans."""
CONTRAST = 0.6
MOST_SPOTS = 30

_PIECE = (32, 80, 80)  # acquired voxels; a piece takes a twentieth of the time of a paper-size scan
_GAP = 10
_FEWEST_SPOTS = 3
_CORE = 0.5


@dataclass(frozen=True)
class LesionRetention:
    """How much of the inserted spots each method kept."""

    shares: dict[str, float]
    """By method: what the spots add to the result, over what they add to the input, in their cores."""
    spots: int
    diameter_mm: float


def lesion_retention(
    scan: Volume, steps: np.ndarray, level: float, methods: ComparedMethods, seed: int
) -> LesionRetention:
    """Add spots to a piece of the scan, and apply each method to it with them and without.

        retention = mean(result with spots - result without) / mean(spots), in the spots' cores

    Args:
        scan: The fast scan. Its noise is the same with the spots and without.
        steps: The acquired voxel size in mm, along (k, j, i).
        level: The tissue's intensity, of which a spot adds CONTRAST.
        methods: What to apply.
        seed: Sets where the spots lie.
    """
    zoom = steps / scan.spacing[::-1]
    voxels = fill_bad_voxels(scan.voxels[_fullest_piece(scan, zoom, level)]).astype(np.float32)
    # Drawn on the acquired grid, since a real lesion has no detail beyond the acquired band.
    shape = np.maximum(np.rint(voxels.shape / zoom), 1).astype(int)
    tissue = ndimage.uniform_filter(resample(voxels, tuple(shape)), (1, 5, 5))
    diameter = DIAMETER_VOXELS * float(np.median(steps))
    radii = np.maximum(diameter / 2 / steps, 0.5)
    lattice = np.stack(
        np.meshgrid(*(np.arange(min(_GAP, size) // 2, size, _GAP) for size in shape), indexing="ij"), -1
    ).reshape(-1, 3)
    in_tissue = lattice[np.abs(tissue[tuple(lattice.T)] / level - 1) < 0.35]
    if len(in_tissue) < _FEWEST_SPOTS:
        raise InputError("There is too little tissue to place lesions in.")
    rng = np.random.default_rng(seed)
    places = rng.permutation(in_tissue)[:MOST_SPOTS]
    spots = np.zeros(shape, np.float32)
    for place in places:
        off_centre = rng.uniform(-0.5, 0.5, 3) * (radii > 1) * (shape > 1)
        draw_lesion(spots, place + off_centre, radii, CONTRAST * level)
    spots = resample(spots, voxels.shape) * (voxels != 0)
    core = spots > _CORE * spots.max()
    healthy, ill = (methods.apply(scan.with_voxels(each)) for each in (voxels, voxels + spots))
    shares = {
        name: float((ill[name].voxels - healthy[name].voxels)[core].mean() / spots[core].mean())
        for name in healthy
    }
    return LesionRetention(shares, len(places), diameter)


def _fullest_piece(scan: Volume, zoom: np.ndarray, level: float) -> Box:
    view = Scan(scan)
    sides = np.minimum(np.rint(_PIECE * zoom), view.shape).astype(int)
    block = np.maximum(sides // 8, 1)
    is_tissue = np.abs(coarse_copy(view, block * view.steps).voxels / level - 1) < 0.35
    filled = ndimage.uniform_filter(is_tissue.astype(np.float32), 8, mode="constant")
    middle = np.array(np.unravel_index(filled.argmax(), filled.shape)) * block
    starts = np.clip(middle - sides // 2, 0, view.shape - sides)
    return tuple(map(slice, starts.tolist(), (starts + sides).tolist()))
