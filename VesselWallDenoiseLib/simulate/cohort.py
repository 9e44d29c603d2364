"""A practice cohort: for each person a fast scan, a long scan after slight motion, and ROIs."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..numerics.levels import flat_tissue_noise
from ..volume import Volume
from .acquisition import central_gain, complex_noise, zero_filled_magnitude
from .anatomy import Anatomy, piece_with_tissue, without_own_noise
from .compressed_sensing import Protocol, compressed_sense
from .sample import ACQUIRED_MM, add_arteries, phantom_labels, phantom_path, vessel_phantom

SHAPE = (32, 128, 128)
"""The acquired matrix. The scans are zero-filled to twice that in plane."""
FAST_NOISE = 0.15
LONG_NOISE = FAST_NOISE / 3
MARK_FILE = "simulated.txt"


@dataclass(frozen=True)
class Person:
    fast: Volume
    reference: Volume
    labels: Volume
    """On the fast scan: 1 wall, 2 lumen, 3 CSF, 4 parenchyma."""
    path: np.ndarray
    """Two LPS points in the artery that has the plaque."""


def is_simulated(fast_folder: Path) -> bool:
    """Whether `vwdenoise simulate` wrote it, so that a report can say so."""
    folder = fast_folder.resolve()
    return folder.name == "fast" and folder.with_name(MARK_FILE).is_file()


def simulate_person(
    rng: np.random.Generator, anatomy: np.ndarray | None = None, compressed_sensing: bool = False
) -> Person:
    """`anatomy` is a real head with its tissue near 1, whose voxels are taken to be 0.4 mm."""
    if anatomy is None:
        clean = vessel_phantom(SHAPE, rng)
    else:
        # Else the head's own noise would be in both scans, and the long one would have more than a third.
        piece = Anatomy(piece_with_tissue(anatomy, np.array(SHAPE), rng), flat_tissue_noise(anatomy))
        clean = add_arteries(without_own_noise(piece).voxels)
    stored = (SHAPE[0], 2 * SHAPE[1], 2 * SHAPE[2])
    gain = central_gain(SHAPE)

    def scanned(image: np.ndarray) -> Volume:
        voxels = (1000 * zero_filled_magnitude(image, stored)).round().astype(np.int16)
        return Volume(voxels, (ACQUIRED_MM / 2, ACQUIRED_MM / 2, ACQUIRED_MM))

    if compressed_sensing:
        fast = scanned(compressed_sense(clean, 0.1, Protocol(), rng))
    else:
        fast = scanned(clean + FAST_NOISE * gain * complex_noise(SHAPE, rng))
    long = scanned(_moved(clean, rng) + LONG_NOISE * gain * complex_noise(SHAPE, rng))
    path = (phantom_path(SHAPE)[:, ::-1] + 0.5) * ACQUIRED_MM - np.divide(fast.spacing, 2)
    return Person(fast, long, replace(fast, voxels=phantom_labels(clean, stored)), path)


def _moved(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By about half a degree and 0.3 mm on each axis."""
    matrix = Rotation.from_rotvec(rng.normal(0, 0.5, 3), degrees=True).as_matrix()
    middle = (np.array(clean.shape) - 1) / 2
    offset = middle - matrix @ middle + rng.normal(0, 0.3 / ACQUIRED_MM, 3)
    return ndimage.affine_transform(clean, matrix, offset, mode="mirror")
