"""Which voxels of a scan lie in an ROI. Only the block around the ROI is ever touched."""

import itertools
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from ...errors import InputError
from ...rois import CurveRoi, MaskRoi, Roi, UnusableRoi, bounding_box
from .planes import Plane, inside_polygon
from .scans import Box, Scan, corner_of, transformed

TIE_BREAK = np.array([7e-4, 9e-4, 11e-4])
"""A nudge in world mm, so that a point halfway between voxels goes the same way in any axis order."""

OUTSIDE = "The ROI lies outside the image."
_FLATNESS_MM = 0.5
_GRIDS_REMEMBERED = 8


class Unmeasurable(InputError):
    """One ROI gives no number. The message belongs in its row; other rows are not affected."""


@dataclass(frozen=True, eq=False)
class Selection:
    """The voxels of one scan that lie in one ROI."""

    box: Box
    inside: np.ndarray
    """Boolean, of the box's shape."""
    cut_off: bool = False
    """Part of the ROI lies outside the image."""

    @property
    def indices(self) -> np.ndarray:
        """The voxels' array indices, (n, 3), in the order of `values`."""
        return np.argwhere(self.inside) + corner_of(self.box)

    def is_line(self, *, may_bend: bool) -> bool:
        """Whether the voxels form a stroke that is one voxel wide, and four or more long."""
        from scipy import ndimage

        shape = self.inside.shape
        if max(shape) < 4 or not 2 < np.count_nonzero(self.inside) <= 4 * sum(shape):
            return False
        if not may_bend:
            indices = self.indices
            return bool(
                np.ptp(Plane.fitted_to(indices).flatten(indices)[:, 1]) < 1.4 and self.is_line(may_bend=True)
            )
        # A voxel in a sheet has six neighbours or more; one in a stroke has at most four.
        in_cube = ndimage.convolve(self.inside.astype(np.uint8), np.ones((3, 3, 3)), mode="constant")
        return bool(in_cube[self.inside].max() <= 5)

    def values(self, scan: Scan) -> np.ndarray:
        """The voxels' values as float64, times the scan's gain."""
        return np.multiply(scan.stored(self.box)[self.inside], scan.alignment.gain, dtype=float)

    def without(self, other: "Selection") -> "Selection":
        """These voxels, less those of `other`."""
        starts = np.maximum(corner_of(self.box), corner_of(other.box))
        stops = np.minimum([side.stop for side in self.box], [side.stop for side in other.box])
        if (starts >= stops).any():
            return self
        here, there = (
            tuple(map(slice, starts - corner_of(box), stops - corner_of(box)))
            for box in (self.box, other.box)
        )
        inside = self.inside.copy()
        inside[here] &= ~other.inside[there]
        return replace(self, inside=inside)


_remembered: WeakKeyDictionary[Roi, dict[tuple, Selection]] = WeakKeyDictionary()


def select(roi: Roi, scan: Scan) -> Selection:
    """The voxels whose centres lie in the ROI. Raises Unmeasurable, with the reason, if there are none."""
    by_grid = _remembered.setdefault(roi, {})
    grid = (scan.shape, scan.to_world.tobytes())
    if grid not in by_grid:
        if len(by_grid) >= _GRIDS_REMEMBERED:
            by_grid.clear()
        if isinstance(roi, CurveRoi):
            by_grid[grid] = _in_curve(roi, scan)
        elif isinstance(roi, MaskRoi):
            by_grid[grid] = _in_mask(roi, scan)
        else:
            raise Unmeasurable(roi.reason if isinstance(roi, UnusableRoi) else "A point encloses nothing.")
    return by_grid[grid]


def _in_curve(roi: CurveRoi, scan: Scan) -> Selection:
    if not len(roi.points):
        raise Unmeasurable("The ROI is empty.")
    if len(roi.points) < 3:
        raise Unmeasurable("A point or a line encloses nothing. Give the curve three points or more.")
    outline = roi.outline + TIE_BREAK
    plane = Plane.fitted_to(outline)
    polygon = plane.flatten(outline)
    if np.ptp(polygon[:, 1]) < 1e-3:
        raise Unmeasurable("The curve's points lie on one line, and enclose nothing.")
    climb = plane.normal @ scan.to_world[:3, :3]  # mm off the plane for a step along each array axis
    across = int(np.argmax(np.abs(climb)))
    if np.abs((outline - plane.origin) @ plane.normal).max() > max(_FLATNESS_MM, abs(climb[across]) / 2):
        raise Unmeasurable("The curve does not lie in one plane. Draw it on one slice.")
    corners = transformed(scan.to_index, outline)
    box = scan.box_around(corners, margin=1)
    if box is None:
        raise Unmeasurable(OUTSIDE)

    # Of each column of voxels that crosses the plane, take the one nearest to it.
    columns = tuple(slice(0, 1) if axis == across else side for axis, side in enumerate(box))
    indices = np.mgrid[columns].reshape(3, -1).T
    height = (transformed(scan.to_world, indices) - plane.origin) @ plane.normal
    indices[:, across] = np.rint(-height / climb[across])
    indices = indices[scan.holds(indices)]
    indices = indices[inside_polygon(plane.flatten(transformed(scan.to_world, indices)), polygon)]
    cut_off = not scan.holds(corners).all()
    if not len(indices):
        raise _no_voxel(cut_off)
    box = tuple(map(slice, indices.min(axis=0).tolist(), (indices.max(axis=0) + 1).tolist()))
    inside = np.zeros([side.stop - side.start for side in box], dtype=bool)
    inside[tuple((indices - corner_of(box)).T)] = True
    return Selection(box, inside, cut_off)


def _in_mask(roi: MaskRoi, scan: Scan) -> Selection:
    from scipy import ndimage

    mask = roi.mask.voxels
    if not mask.any():
        raise Unmeasurable("The ROI is empty.")
    to_scan = scan.to_index @ Scan(roi.mask).to_world
    offset = np.rint(to_scan[:3, 3]).astype(int)
    far_corner = offset + mask.shape - 1
    same_grid = np.allclose(to_scan, np.c_[np.eye(4, 3), [*offset, 1]], rtol=0, atol=1e-4)
    if same_grid and scan.holds(np.array([offset, far_corner])).all():
        return Selection(tuple(map(slice, offset.tolist(), (far_corner + 1).tolist())), mask.view(bool))

    to_scan[:3, 3] += scan.to_index[:3, :3] @ TIE_BREAK
    # A mask painted on one thin slice could slip between a coarser scan's slices: make it one layer thick.
    thinnest = int(np.argmin(np.array(mask.shape) * Scan(roi.mask).steps))
    stretch = np.abs(np.linalg.inv(to_scan)[thinnest, :3]).max() / mask.shape[thinnest]
    thickened = to_scan.copy()
    if stretch > 1 and mask.size > mask.shape[thinnest]:
        thickened[:3, 3] -= to_scan[:3, thinnest] * (stretch - 1) * (mask.shape[thinnest] - 1) / 2
        thickened[:3, thinnest] *= stretch
    corners = np.array(list(itertools.product(*((-0.5, size - 0.5) for size in mask.shape))))
    box = scan.box_around(transformed(thickened, corners))
    if box is None:
        raise Unmeasurable(OUTSIDE)
    to_mask = np.linalg.inv(thickened)
    inside = ndimage.affine_transform(
        mask,
        to_mask[:3, :3],
        offset=transformed(to_mask, corner_of(box)),
        output_shape=[side.stop - side.start for side in box],
        order=0,
        mode="grid-constant",
    ).view(bool)
    cut_off = not scan.holds(transformed(to_scan, corners)).all() and not all(
        scan.holds(transformed(to_scan, np.insert(np.argwhere(layer), 0, k, axis=1))).all()
        for k, layer in enumerate(mask)
    )
    filled = bounding_box(inside)
    if filled is None:
        raise _no_voxel(cut_off)
    box = tuple(
        slice(at + part.start, at + part.stop) for at, part in zip(corner_of(box), filled, strict=True)
    )
    return Selection(box, inside[filled], cut_off)


def _no_voxel(cut_off: bool) -> Unmeasurable:
    return Unmeasurable(OUTSIDE if cut_off else "The ROI holds no voxel's centre. Draw it larger.")
