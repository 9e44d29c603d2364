"""The scans that the shipped CycleGAN learns from. Each is of another piece of a head, so none has a twin."""

import numpy as np

from VesselWallDenoiseLib import Volume, read_volume, write_volume
from VesselWallDenoiseLib.inference.working_grid import to_working_grid
from VesselWallDenoiseLib.numerics.levels import flat_tissue_noise
from VesselWallDenoiseLib.simulate import acquisition
from VesselWallDenoiseLib.simulate.anatomy import piece_with_tissue
from VesselWallDenoiseLib.simulate.compressed_sensing import Protocol, compressed_sense

SHAPE = (32, 104, 104)
VOXEL_MM = 0.4
THICK = 3
"""Voxels a thick slice."""
NOISES = {"fast": 0.15, "CS": 0.115, "long": 0.05}
MOST_OWN_NOISE = 0.04
"""A noisier head cannot stand for a long scan."""
KINDS = {
    "fast": ("fast", "CS", "CS zero-filled", "fast thick", "CS thick"),
    "reference": ("long", "long zero-filled", "long thick"),
}


def scanned(head, kind, rng):
    depth = THICK if "thick" in kind else 1
    slices = SHAPE[0] // 2 if depth > 1 else SHAPE[0]
    piece = piece_with_tissue(head, np.array([slices * depth, *SHAPE[1:]]), rng)
    clean = piece.reshape(slices, depth, *SHAPE[1:]).mean(axis=1)
    sigma = NOISES[kind.split()[0]]
    if "CS" in kind:
        image = compressed_sense(clean, sigma, Protocol.random(rng, thick=depth > 1), rng)
    else:
        image = clean + sigma * acquisition.central_gain(clean.shape) * acquisition.complex_noise(
            clean.shape, rng
        )
    is_padded = "zero-filled" in kind or (kind.startswith("fast") and rng.random() < 0.7)
    factors = (1 if depth > 1 else rng.choice([1, 2]), 2.13, 2.13) if is_padded else (1, 1, 1)
    stored = acquisition.padded_shape(clean.shape, factors)
    spacing = VOXEL_MM * np.array([depth, 1, 1]) * clean.shape / stored
    return Volume(
        (1000 * acquisition.zero_filled_magnitude(image, stored)).astype(np.int16), tuple(spacing[::-1])
    )


def write_cohort(heads, folder):
    """Fills `folder`/fast and `folder`/reference. A scan's name begins with that of its head."""
    for seed, path in enumerate(heads):
        head, rng = to_working_grid(read_volume(path)).voxels, np.random.default_rng(seed)
        if flat_tissue_noise(head) < MOST_OWN_NOISE:
            for cohort, kinds in KINDS.items():
                for kind in kinds:
                    name = f"{path.name.split('.')[0]} {kind}.nrrd"
                    write_volume(scanned(head, kind, rng), folder / cohort / name, overwrite=True)
