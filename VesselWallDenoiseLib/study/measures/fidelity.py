"""What each method keeps of small spots that are added to a person's fast scan, and what it removes."""

from dataclasses import dataclass

import numpy as np

from ...check.insertion import fullest_piece, insert, sphere
from ...check.removed_noise import RemovedNoise, check_removed_noise
from ...errors import InputError
from ...numerics.missing import fill_bad_voxels
from ...numerics.resampling import resample
from ...volume import Volume
from ..methods import ComparedMethods

DIAMETER_VOXELS = 3
"""Acquired ones: 1.2 mm for the paper's scans."""
CONTRAST = 0.6

_PIECE = (32, 80, 80)  # acquired voxels; a piece takes a twentieth of the time of a paper-size scan
_FEWEST_SPOTS = 3


@dataclass(frozen=True)
class Fidelity:
    lesion_shares: dict[str, float]
    """By method: what the spots add to the result over what they add to the input, in their cores."""
    spots: int
    diameter_mm: float
    removed: dict[str, RemovedNoise]
    """By method, as shares of the tissue's level."""


def measure_fidelity(
    scan: Volume, steps: np.ndarray, level: float, methods: ComparedMethods, seed: int
) -> Fidelity:
    """In the piece of the scan with the most tissue. `steps` is the acquired voxel, in (k, j, i) order."""
    zoom = steps / scan.spacing[::-1]
    piece = fullest_piece(scan.voxels, np.rint(_PIECE * zoom).astype(int), level)
    voxels = fill_bad_voxels(scan.voxels[piece]).astype(np.float32)
    shape = np.maximum(np.rint(voxels.shape / zoom), 1).astype(int)

    def acquired(stored: np.ndarray) -> np.ndarray:
        return resample(stored, shape) / np.float32(level)

    diameter = DIAMETER_VOXELS * float(np.median(steps))
    insertion = insert(acquired(voxels), steps, sphere(diameter), np.random.default_rng(seed))
    if len(insertion.copies) < _FEWEST_SPOTS:
        raise InputError("There is too little tissue to place lesions in.")
    # Drawn on the acquired grid, since a real lesion has no detail beyond the acquired band.
    spots = resample(insertion.change(CONTRAST * level), voxels.shape) * (voxels != 0)
    healthy, ill = (
        {name: acquired(result.voxels) for name, result in methods.apply(scan.with_voxels(each)).items()}
        for each in (voxels, voxels + spots)
    )
    shares = {
        name: float(insertion.shares_kept(acquired(spots), ill[name] - healthy[name]).mean())
        for name in healthy
    }
    order, thick = np.argsort(-steps, kind="stable"), bool(steps.max() > 2 * np.median(steps))
    noisy = acquired(voxels).transpose(order)
    removed = {
        name: check_removed_noise(noisy, clean.transpose(order), thick=thick)
        for name, clean in healthy.items()
    }
    return Fidelity(shares, len(insertion.copies), diameter, removed)
