"""A volume's size and place, known from a header before any voxel is read."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volume import Provenance, Volume

MAX_VOXELS = 1024**3  # 17 times the paper's 640 x 640 x 150
# Headers round their numbers. Voxels that lie closer than this, in voxels, are in the same place.
SAME_PLACE = 0.1


@dataclass(frozen=True)
class Grid:
    """`size` is in (i, j, k) order; the rest is as in Volume."""

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, volume: Volume) -> "Grid":
        geometry = (volume.spacing, volume.origin, volume.direction)
        return cls(volume.voxels.shape[::-1], *(tuple(map(float, part)) for part in geometry))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @property
    def axes(self) -> np.ndarray:
        """Row n is one voxel's step along axis n, in LPS millimetres."""
        return (np.reshape(self.direction, (3, 3)) * self.spacing).T

    @property
    def is_sheared(self) -> bool:
        return is_sheared(self.axes)

    def offset_from(self, axes: np.ndarray, origin: np.ndarray | tuple[float, ...]) -> float:
        """How far, in voxels, other axes and another origin would move a corner of this grid."""
        corners = np.array(list(itertools.product(*((0, length - 1) for length in self.size))))
        moves = corners @ (axes - self.axes) + np.subtract(origin, self.origin)
        return float(np.abs(moves @ np.linalg.inv(self.axes)).max())

    def filled(self, voxels: np.ndarray, provenance: Provenance) -> Volume:
        return Volume(voxels, self.spacing, self.origin, self.direction, provenance)


def is_sheared(axes: np.ndarray) -> bool:
    lengths = np.linalg.norm(axes, axis=1)
    return not np.allclose(axes @ axes.T, np.diag(lengths**2), rtol=0, atol=1e-4 * np.outer(lengths, lengths))


def check_size(size: tuple[int, ...], path: Path) -> None:
    if math.prod(size) > MAX_VOXELS:
        raise InputError(
            f"{path} claims {' x '.join(map(str, size))} voxels, and the limit is {MAX_VOXELS:,}. "
            "Crop the scan, or export it again if its header is damaged."
        )
