"""A scan in memory: voxels, geometry and provenance travel together."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .errors import InputError

if TYPE_CHECKING:
    import SimpleITK as sitk

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Provenance:
    """Where the voxels came from, and what was done to them."""

    source_files: tuple[Path, ...] = field(default=(), repr=False)
    model: str | None = None
    """The name of the model that denoised the voxels, if one did."""
    strength: float | None = None


@dataclass(frozen=True, eq=False)
class Volume:
    """A scalar 3D image.

    `voxels` is indexed (k, j, i). The geometry follows ITK: `spacing` in mm and the columns of the
    row-major `direction` matrix are in (i, j, k) order, and world coordinates are LPS.
    """

    voxels: np.ndarray = field(repr=False)
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = IDENTITY
    provenance: Provenance = Provenance()

    def __post_init__(self) -> None:
        if self.voxels.ndim != 3 or self.voxels.size == 0:
            raise InputError(f"The image has shape {self.voxels.shape}. Give one 3D volume.")
        if self.voxels.dtype.kind not in "iuf":
            raise InputError(f"The image holds {self.voxels.dtype} values. Give a magnitude image.")
        if len(self.spacing) != 3 or not all(0 < step < np.inf for step in self.spacing):
            raise InputError(f"The voxel spacing is {self.spacing}. Give three positive lengths in mm.")

    @property
    def index_to_world(self) -> np.ndarray:
        """The 4 x 4 matrix that takes (i, j, k, 1) to LPS millimetres."""
        matrix = np.eye(4)
        matrix[:3, :3] = np.reshape(self.direction, (3, 3)) * self.spacing
        matrix[:3, 3] = self.origin
        return matrix

    def with_voxels(self, voxels: np.ndarray) -> Volume:
        """Other voxels on the same grid."""
        return replace(self, voxels=voxels)

    @classmethod
    def from_sitk(cls, image: sitk.Image) -> Volume:
        import SimpleITK as sitk

        if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
            raise InputError("The image is not a scalar 3D volume. Give one grey-value volume.")
        return cls(sitk.GetArrayFromImage(image), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    def to_sitk(self) -> sitk.Image:
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.voxels, isVector=False)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image
