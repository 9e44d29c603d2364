"""A scan in memory: voxels, geometry and provenance travel together."""

from __future__ import annotations

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from . import __version__
from .errors import InputError
from .provenance import Provenance, short_digest

if TYPE_CHECKING:
    import SimpleITK as sitk

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_HASHING_THREADS = 4


@dataclass(frozen=True, eq=False)
class Volume:
    """A scalar 3D image.

    `voxels` is indexed (k, j, i). The geometry follows ITK: `spacing` in mm and the columns of the
    row-major `direction` matrix are in (i, j, k) order, and world coordinates are LPS.

    Example:
        >>> Volume(np.zeros((8, 64, 64)), spacing=(0.5, 0.5, 2.0)).index_to_world[2, 2].item()
        2.0
    """

    voxels: np.ndarray = field(repr=False)
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = IDENTITY
    provenance: Provenance = field(default_factory=Provenance)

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

    def checksum(self) -> str:
        """16 hex digits that change when a voxel or the geometry does. It reads every voxel."""
        with ThreadPoolExecutor(_HASHING_THREADS) as pool:
            planes = list(
                pool.map(lambda p: hashlib.sha256(np.ascontiguousarray(p).data).digest(), self.voxels)
            )
        geometry = (self.index_to_world.round(4) + 0).tolist()  # + 0 makes -0 into 0
        return short_digest(planes, self.voxels.dtype.str, self.voxels.shape, geometry)

    def as_denoised(
        self,
        voxels: np.ndarray,
        *,
        model: str,
        weights: str,
        strength: float = 1.0,
        reference: Volume | None = None,
        device: str | None = None,
    ) -> Volume:
        """The result of denoising this scan, with a provenance that says what it was made from.

        Args:
            voxels: The denoised voxels, on this scan's grid.
            model: The model's name.
            weights: The start of the checksum of its weights.
            strength: From 0 (the scan) to 1 (fully denoised).
            reference: The scan whose noise was matched, if any.
            device: Where the network ran, such as "cpu".

        Example:
            >>> scan = Volume(np.ones((2, 4, 4)))
            >>> result = scan.as_denoised(scan.voxels, model="site", weights="0123abcd")
            >>> result.provenance.input_checksum == scan.checksum()
            True
        """
        provenance = replace(
            self.provenance,
            model=model,
            weights=weights,
            strength=strength,
            is_matched=reference is not None,
            is_removed_noise=False,
            input_id=self.provenance.source_id,
            input_checksum=self.checksum(),
            reference_checksum=reference.checksum() if reference else None,
            software=__version__,
            device=device,
        )
        return replace(self, voxels=voxels, provenance=provenance)

    @classmethod
    def from_sitk(cls, image: sitk.Image) -> Volume:
        """A copy of a scalar 3D SimpleITK image, with its geometry."""
        import SimpleITK as sitk

        if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
            raise InputError("The image is not a scalar 3D volume. Give one grey-value volume.")
        return cls(sitk.GetArrayFromImage(image), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    def to_sitk(self) -> sitk.Image:
        """A copy as a SimpleITK image. It keeps the geometry, and not the provenance."""
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.voxels, isVector=False)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image
