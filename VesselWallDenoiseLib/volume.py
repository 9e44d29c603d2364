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
    is_matched: bool = False
    """The voxels were given the noise of a reference scan."""
    is_removed_noise: bool = False
    """The voxels are what `model` took away, not what it left."""
    scanner_denoising: str | None = None
    """The scanner's deep-learning reconstruction, if the DICOM header names one."""
    source_stack: str | None = field(default=None, repr=False)
    """Tells apart the volumes of a DICOM file that holds several."""
    weights: str | None = None
    """The start of the checksum of the model's weights, which tells apart two models of one name."""

    @property
    def earlier_denoising(self) -> str | None:
        """What to tell someone who is about to denoise these voxels, if that was done before."""
        if not self.model and not self.scanner_denoising:
            return None
        by = f"the model {self.model}" if self.model else f"the scanner ({self.scanner_denoising})"
        return f"This scan was already denoised by {by}. A second pass may fade fine detail."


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
        if np.shape(self.origin) != (3,) or np.shape(self.direction) != (9,):
            raise InputError("The geometry is incomplete. Give 3 numbers as origin and 9 as direction.")
        if (
            not np.isfinite(self.index_to_world).all()
            or np.linalg.matrix_rank(self.index_to_world[:3, :3]) < 3
        ):
            raise InputError("The origin or the direction is not valid. Export the scan again.")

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
