"""Cut the same rectangle out of a slice of several scans, in one axis order, without resampling."""

import itertools
from dataclasses import dataclass

import numpy as np

from ...volume import Volume
from .scans import Alignment, Box, Scan, transformed
from .selection import OUTSIDE, TIE_BREAK, Unmeasurable

_WORLD_ZYX = np.eye(3)[::-1]


def upright(scan: Scan, normal: np.ndarray | None = None) -> Scan:
    """A view of the scan whose first axis crosses its slices (or the plane with this normal).

    All axes run as nearly as they can along the world's, so the view is the same however the scan was
    stored. That matters: a flipped slice has other wavelet features.
    """
    across = scan.slice_axis if normal is None else scan.axis_facing(normal)
    nearest = int(np.argmax(np.abs(_WORLD_ZYX @ scan.to_world[:3, across])))
    return _turned(scan, _WORLD_ZYX[[nearest, *(axis for axis in range(3) if axis != nearest)]], across)


def turned_like(scan: Scan, model: Scan) -> Scan:
    """A view of the scan whose axes run as nearly as they can along the model's."""
    return _turned(scan, directions_of(model), scan.axis_facing(directions_of(model)[0]))


def directions_of(scan: Scan) -> np.ndarray:
    """The world direction of each array axis, as rows."""
    return (scan.to_world[:3, :3] / scan.steps).T


def _turned(scan: Scan, wanted: np.ndarray, across: int) -> Scan:
    agreement = wanted @ directions_of(scan).T
    order = max(
        (list(order) for order in itertools.permutations(range(3)) if order[0] == across),
        key=lambda order: np.abs(agreement[range(3), order]).sum(),
    )
    signs = np.where(agreement[range(3), order] < 0, -1, 1)
    flips = tuple(slice(None, None, sign) for sign in signs)
    sizes = np.array(scan.shape)[order]

    def voxels_in(box: Box) -> np.ndarray:
        stored = [slice(None)] * 3
        for side, axis, sign, size in zip(box, order, signs, sizes, strict=True):
            start, stop, _ = side.indices(size)
            stored[axis] = slice(start, stop) if sign > 0 else slice(size - stop, size - start)
        return scan.stored(tuple(stored)).transpose(order)[flips]

    first = np.zeros(3)
    first[order] = np.where(signs < 0, sizes - 1, 0)
    volume = Volume(
        scan.volume.voxels.transpose(order)[flips],
        spacing=tuple(scan.steps[order][::-1].tolist()),
        origin=tuple(transformed(scan.to_world, first).tolist()),
        direction=tuple((directions_of(scan)[order] * signs[:, None])[::-1].T.ravel().tolist()),
    )
    return Scan(volume, Alignment(gain=scan.alignment.gain), voxels_in)


@dataclass(frozen=True, eq=False)
class Rectangle:
    """Whole voxels on one slice of an upright scan."""

    scan: Scan
    start: np.ndarray
    """The array index of its first voxel."""
    shape: np.ndarray
    """(1, rows, columns)."""

    @classmethod
    def around(cls, scan: Scan, centre: np.ndarray, rows: int, columns: int) -> "Rectangle":
        """The rectangle of this many voxels whose middle is nearest to the world point `centre`."""
        shape = np.array([1, rows, columns])
        index = transformed(scan.to_index, centre + TIE_BREAK)
        return cls(scan, np.rint(index - (shape - 1) / 2).astype(int), shape)

    @property
    def centre(self) -> np.ndarray:
        return transformed(self.scan.to_world, self.start + (self.shape - 1) / 2)

    @property
    def size_mm(self) -> np.ndarray:
        return (self.shape * self.scan.steps)[1:]

    @property
    def corners(self) -> np.ndarray:
        """(4, 3) world points, in order around the outer edge of its voxels."""
        unit = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 0]])
        return transformed(self.scan.to_world, self.start + unit * self.shape - [0, 0.5, 0.5])

    @property
    def in_image(self) -> bool:
        return bool((self.start >= 0).all() and (self.start + self.shape <= self.scan.shape).all())

    def on(self, other: Scan) -> "Rectangle":
        """The same anatomy in a scan that is turned like this one."""
        rows, columns = np.maximum(np.rint(self.size_mm / other.steps[1:]), 1).astype(int)
        return Rectangle.around(other, self.centre, rows, columns)

    def pixels(self, margin: int = 0) -> np.ndarray:
        """Its values as 2D float64, with a margin that is mirrored where the image ends."""
        if not self.in_image:
            apart = (self.start >= self.scan.shape).any() or (self.start + self.shape <= 0).any()
            raise Unmeasurable(OUTSIDE if apart else "Part of the ROI lies outside the image.")
        extra = np.array([0, margin, margin])
        wanted = np.array([self.start - extra, self.start + self.shape + extra])
        held = np.clip(wanted, 0, self.scan.shape)
        block = self.scan.read(tuple(map(slice, *held.tolist())))
        if not np.isfinite(block).all():
            raise Unmeasurable("The ROI holds or touches a voxel without a finite value.")
        return np.pad(block, np.abs(wanted - held).T, mode="symmetric")[0]
