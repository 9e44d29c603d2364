"""A volume as the measures see it: where the ROIs lie in it, and on what scale it is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...errors import InputError
from ...volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

Box: TypeAlias = tuple[slice, ...]
"""A block of voxels, as slices in (k, j, i) order."""

REFERENCE = "reference"


@dataclass(frozen=True)
class Alignment:
    """How a reference scan relates to the scan that the ROIs were drawn on. `align` gives one."""

    matrix: Sequence[float] = tuple(np.eye(4).ravel().tolist())
    """Row-major 4 x 4: from an ROI's world coordinates to the same anatomy in the reference's."""
    gain: float = 1.0
    """The reference's values are multiplied by this."""
    shift_mm: float = 0.0
    """How far the middle of the scan moved."""
    rotation_degrees: float = 0.0
    correlation: float | None = None
    """Of the two smoothed scans once aligned. None if nothing was registered."""
    anatomy_correlation: float | None = None
    """Of their fine anatomy inside the head, which tells one person from another. None if not checked."""

    def __str__(self) -> str:
        text = (
            f"ROIs moved by {self.shift_mm:.2f} mm and {self.rotation_degrees:.1f} degrees; "
            f"values multiplied by {self.gain:.4g}"
        )
        if self.anatomy_correlation is not None:
            text += f"; fine anatomy correlates at {self.anatomy_correlation:.2f}"
        return text


@dataclass(frozen=True, eq=False)
class Scan:
    """A volume to measure, with where the ROIs lie in it. A bare Volume serves where no option is needed.

    Example:
        >>> registered = Scan(long_scan, align(fast, long_scan))  # doctest: +SKIP
    """

    volume: Volume
    alignment: Alignment = Alignment()
    voxels_in: Callable[[Box], np.ndarray] | None = None
    """Gives `volume.voxels[box]` of a volume that is never made whole, such as a blend under a slider."""
    original: Volume | None = None
    """The scan that `volume` was denoised from. Only its noise tells how large the acquired voxels are."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.volume.voxels.shape

    @cached_property
    def to_world(self) -> np.ndarray:
        """The 4 x 4 matrix from an array index (k, j, i, 1) to the ROIs' world coordinates."""
        moved = np.linalg.solve(np.reshape(self.alignment.matrix, (4, 4)), self.volume.index_to_world)
        return moved[:, [2, 1, 0, 3]]

    @cached_property
    def to_index(self) -> np.ndarray:
        return np.linalg.inv(self.to_world)

    @property
    def steps(self) -> np.ndarray:
        """The voxel's size in mm along (k, j, i)."""
        return np.linalg.norm(self.to_world[:3, :3], axis=0)

    @property
    def slice_axis(self) -> int:
        """The array axis across the slices: the coarsest, or the first where voxels are cubes."""
        return int(np.argmax(self.steps * [1.01, 1, 1]))

    def axis_facing(self, normal: np.ndarray) -> int:
        """The array axis whose slices are most nearly parallel to the plane with this normal."""
        return int(np.argmax(np.abs(normal @ self.to_world[:3, :3]) / self.steps))

    def stored(self, box: Box) -> np.ndarray:
        """The voxels before the gain. This may be a view of the user's data: do not write to it."""
        return self.voxels_in(box) if self.voxels_in else self.volume.voxels[box]

    def read(self, box: Box) -> np.ndarray:
        """A float64 copy of the voxels, times the gain."""
        return np.multiply(self.stored(box), self.alignment.gain, dtype=float)

    def volume_on(self, voxels: np.ndarray, factors: np.ndarray | int = 1) -> Volume:
        """Other voxels where the scan lies in the ROIs' world, each covering `factors` of its own."""
        axes = (self.to_world[:3, :3] / self.steps)[:, ::-1]
        origin = transformed(self.to_world, (np.ones(3) * factors - 1) / 2)
        spacing = (self.steps * factors)[::-1]
        return Volume(voxels, tuple(spacing.tolist()), tuple(origin.tolist()), tuple(axes.ravel().tolist()))

    def box_around(self, indices: np.ndarray, margin: int = 0) -> Box | None:
        """The part of the volume around these (n, 3) array indices, or None if there is no such part."""
        indices = np.ascontiguousarray(indices.T)  # numpy reduces along a short last axis very slowly
        starts = np.clip(np.floor(indices.min(axis=1)) - margin, 0, self.shape).astype(int)
        stops = np.clip(np.ceil(indices.max(axis=1)) + margin + 1, 0, self.shape).astype(int)
        return tuple(map(slice, starts.tolist(), stops.tolist())) if (starts < stops).all() else None

    def holds(self, indices: np.ndarray) -> np.ndarray:
        """Which array indices (..., 3) lie inside the volume."""
        return np.asarray(((indices >= -0.5) & (indices < np.subtract(self.shape, 0.5))).all(axis=-1))

    def interpolate(self, points: np.ndarray, order: int = 3) -> np.ndarray:
        """Spline values at world points (..., 3): NaN outside the volume and next to a bad voxel."""
        from scipy import ndimage

        indices = transformed(self.to_index, points.reshape(-1, 3))
        box = self.box_around(indices, margin=order)
        if box is None:
            return np.full(points.shape[:-1], np.nan)
        block = self.read(box)
        local = (indices - corner_of(box)).T
        unknown = ~self.holds(indices)
        if (bad := ~np.isfinite(block)).any():
            # A spline would spread one NaN over the whole block.
            block[bad] = 0 if bad.all() else np.median(block[~bad])
            unknown |= ndimage.map_coordinates(bad.astype(float), local, order=1, mode="nearest") > 0
        values = ndimage.map_coordinates(block, local, order=order, mode="mirror")
        values[unknown] = np.nan
        return values.reshape(points.shape[:-1])


Image: TypeAlias = "Volume | Scan | sitk.Image"
Images: TypeAlias = "Image | Sequence[Image] | Mapping[str, Image]"


def as_scan(image: Any) -> Scan:
    """A Scan of a Volume or a SimpleITK image. A Scan is returned as it is."""
    if isinstance(image, Scan):
        return image
    if isinstance(image, Volume):
        return Scan(image)
    if hasattr(image, "GetSpacing"):
        return Scan(Volume.from_sitk(image))
    raise InputError(
        f"A {type(image).__name__} has no geometry to place ROIs in. "
        "Give a Volume, as read_volume returns, or a SimpleITK image."
    )


def named_scans(images: Images) -> dict[str, Scan]:
    """One image is called "image", and those of a list "image 1", "image 2" and so on."""
    if isinstance(images, Mapping):
        scans = {name: as_scan(image) for name, image in images.items()}
    elif isinstance(images, list | tuple):
        scans = {f"image {number}": as_scan(image) for number, image in enumerate(images, 1)}
    else:
        scans = {"image": as_scan(images)}
    if not scans:
        raise InputError("There is no image to measure. Give at least one.")
    return scans


def transformed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., 3) after a 4 x 4 affine transform."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def corner_of(box: Box) -> np.ndarray:
    """The array index (k, j, i) of a box's first voxel."""
    return np.array([side.start for side in box])
