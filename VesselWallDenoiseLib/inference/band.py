"""Moved to numerics.band and inference.working_grid."""

import numpy as np

from ..numerics.band import acquired_shape as acquired_shape
from ..volume import Volume
from .working_grid import to_working_grid


def on_working_grid(volume: Volume, grid: str = "acquired") -> tuple[np.ndarray, bool]:
    scan = to_working_grid(volume, grid)
    return scan.voxels, scan.has_thick_slices
