"""A volume's size and place, known from a header before any voxel is read."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError, UnsuitableImageError
from ...volume import Volume

MAX_VOXELS = 1024**3  # 17 times the paper's 640 x 640 x 150
# Headers round their numbers. Voxels that lie closer than this, in voxels, are in the same place.
SAME_PLACE = 0.1
ROUNDED_COSINE = 5e-4  # four decimals of a 0.2 mm step
MILLIMETRES_A_UNIT = {
    **dict.fromkeys(("", "?", "unknown", "mm", "millimeter", "millimetre"), 1.0),
    **dict.fromkeys(("um", "\u03bcm", "micron", "micrometer", "micrometre"), 0.001),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("m", "meter", "metre"), 1000.0),
}


@dataclass(frozen=True)
class Grid:
    """Where a volume's voxels lie. `size` is in (i, j, k) order; the rest is as in Volume."""

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, volume: Volume) -> "Grid":
        """The grid on which `volume` lies."""
        geometry = (volume.spacing, volume.origin, volume.direction)
        return cls(volume.voxels.shape[::-1], *(tuple(map(float, part)) for part in geometry))

    @classmethod
    def from_axes(cls, size: tuple[int, ...], axes: np.ndarray, origin: np.ndarray) -> "Grid":
        """From the steps that `Grid.axes` describes, and the first voxel's centre in LPS millimetres."""
        spacing = np.linalg.norm(axes, axis=1)
        if not np.isfinite([*spacing, *origin]).all() or not spacing.all():
            raise InputError("The header gives no valid voxel size or position. Export the scan again.")
        direction = axes.T / spacing + 0
        return cls(size, *(tuple(np.ravel(part).tolist()) for part in (spacing, origin, direction)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @property
    def axes(self) -> np.ndarray:
        """Row n is one voxel's step along axis n, in LPS millimetres."""
        return (np.reshape(self.direction, (3, 3)) * self.spacing).T

    @property
    def is_sheared(self) -> bool:
        """Whether the axes are further from right angles than rounding explains."""
        square = self.squared()
        is_rounded = np.allclose(self.direction, square.direction, rtol=0, atol=ROUNDED_COSINE)
        return not is_rounded and self.offset_from(square.axes, self.origin) > SAME_PLACE

    def squared(self) -> "Grid":
        """The nearest grid whose axes are at right angles."""
        left, _, right = np.linalg.svd(np.reshape(self.direction, (3, 3)))
        return replace(self, direction=tuple((left @ right).ravel().tolist()))

    def offset_from(self, axes: np.ndarray, origin: np.ndarray | tuple[float, ...]) -> float:
        """How far, in voxels, other axes and another origin would move a corner of this grid."""
        corners = np.array(list(itertools.product(*((0, length - 1) for length in self.size))))
        moves = corners @ (axes - self.axes) + np.subtract(origin, self.origin)
        return float(np.abs(moves @ np.linalg.inv(self.axes)).max())

    def filled(self, voxels: np.ndarray) -> Volume:
        """A volume of these voxels, in (k, j, i) order, on this grid."""
        return Volume(voxels.reshape(self.shape), self.spacing, self.origin, self.direction)


def millimetres_in(unit: str, path: Path) -> float:
    """The length of a unit that the header of `path` names, such as 0.001 for "microns"."""
    if length := MILLIMETRES_A_UNIT.get(unit.casefold().removesuffix("s")):
        return length
    raise InputError(f"{path} gives its voxel size in {unit[:20]!a}, an unknown unit. Save it in mm.")


def check_size(size: tuple[int, ...], path: object) -> None:
    """Refuse a header that claims over MAX_VOXELS, before memory is taken."""
    if math.prod(size) > MAX_VOXELS:
        raise InputError(
            f"{path} claims {' x '.join(map(str, size))} voxels, and the limit is {MAX_VOXELS:,}. "
            "Crop the scan, or export it again if its header is damaged."
        )


def check_one_volume(size: tuple[int, ...], components: int, path: Path) -> None:
    """Refuse all but one grey-value 3D volume within the limit. `components` counts the values a voxel."""
    if min(size) < 1:
        raise ValueError("an empty axis")
    if components != 1:
        raise UnsuitableImageError(
            f"{path} holds {components} values a voxel (colour, complex, or several volumes). "
            "Give one grey-value magnitude volume."
        )
    if len(size) < 3:
        raise UnsuitableImageError(f"{path} is a {len(size)}D image. Give a 3D volume.")
    if any(length != 1 for length in size[3:]):
        raise UnsuitableImageError(
            f"{path} holds several volumes ({' x '.join(map(str, size))}). Save each in a file of its own."
        )
    check_size(size, path)
