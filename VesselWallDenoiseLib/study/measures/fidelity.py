"""What each method keeps of small spots that are added to a person's fast scan, and what it removes."""

from dataclasses import dataclass

import numpy as np

from ...check.insertion import fullest_piece, insert, sphere
from ...check.removed_noise import RemovedNoise, check_removed_noise
from ...errors import InputError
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


def measure_fidelity(methods: ComparedMethods, seed: int) -> Fidelity:
    """In the piece of the scan with the most tissue, on the acquired grid: no lesion has finer detail."""
    scan = methods.acquired
    piece = np.ascontiguousarray(scan.voxels[fullest_piece(scan.voxels, _PIECE)])
    diameter = DIAMETER_VOXELS * float(np.median(scan.voxel_mm))
    insertion = insert(piece, scan.voxel_mm, sphere(diameter), np.random.default_rng(seed))
    if len(insertion.copies) < _FEWEST_SPOTS:
        raise InputError("There is too little tissue to place lesions in.")
    spots = insertion.change(CONTRAST)
    healthy, ill = methods.on_piece(piece), methods.on_piece(piece + spots)
    shares = {name: float(insertion.shares_kept(spots, ill[name] - healthy[name]).mean()) for name in healthy}
    removed = {
        name: check_removed_noise(piece, clean, thick=scan.has_thick_slices)
        for name, clean in healthy.items()
    }
    return Fidelity(shares, len(insertion.copies), diameter, removed)
