"""Regions of interest as plain data. They live in world coordinates (LPS, mm), on no scan's grid.

An ROI never changes, and what is worked out from its shape is kept for as long as it lives. So hand
the same object in again for an ROI that was not edited.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from .errors import InputError
from .volume import Volume

_POINTS_PER_SPAN = 10  # as Slicer draws a curve


class Tissue(StrEnum):
    """What an ROI shows, which decides how it is measured."""

    WALL = "wall"
    LUMEN = "lumen"
    CSF = "csf"
    PARENCHYMA = "parenchyma"
    OTHER = "other"


def words_of(name: str) -> list[str]:
    """The lower-case words and numbers in a name: "MCAWall_2" has mca, wall and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    # A tissue word typed in mixed case, such as "wAll", must not fall apart.
    whole = {word for word in re.findall(r"[^\W\d_]+", name.casefold()) if word in tuple(Tissue)}
    return re.findall(r"[^\W\d_]+|\d+", (name if whole else spaced).casefold())


def tissue_of(name: str) -> Tissue:
    """The tissue that a name speaks of. Of several, the last counts: "wall lumen" is a lumen."""
    named = [word for word in words_of(name) if word in tuple(Tissue) and word != Tissue.OTHER]
    return Tissue(named[-1]) if named else Tissue.OTHER


@dataclass(frozen=True, eq=False)
class _Named:
    name: str
    """Says what the ROI is, in any letter case: "MCA wall", "MCA lumen", "CSF", "parenchyma"."""

    @cached_property
    def tissue(self) -> Tissue:
        return tissue_of(self.name)

    @cached_property
    def artery(self) -> str:
        """What is left of the name without its tissue. A wall and its lumen share it."""
        filler = (*Tissue, "vessel", "roi")
        return "".join(word for word in words_of(self.name) if word not in filler)


@dataclass(frozen=True, eq=False)
class CurveRoi(_Named):
    """The inside of a closed curve in any plane: one layer of voxels.

    Example:
        >>> CurveRoi("BA lumen", [(0, 0, 5), (2, 0, 5), (1, 2, 5)]).artery
        'ba'
    """

    points: np.ndarray = field(repr=False)
    """The control points, (n, 3)."""
    smooth: bool = True
    """Join the points by Slicer's default spline; if False, by straight lines."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", _coordinates(self.name, self.points))

    @cached_property
    def outline(self) -> np.ndarray:
        """The polygon that is measured, (m, 3). Its first point is not repeated at the end."""
        count = len(self.points)
        if not self.smooth or count < 3:
            return self.points
        from scipy.interpolate import CubicSpline

        spline = CubicSpline(np.arange(count + 1), [*self.points, self.points[0]], bc_type="periodic")
        return spline(np.arange(count * _POINTS_PER_SPAN) / _POINTS_PER_SPAN)


@dataclass(frozen=True, eq=False)
class MaskRoi(_Named):
    """The non-zero voxels of a volume on any grid. Only a copy of the part around them is kept.

    Example:
        >>> csf = MaskRoi("CSF", labels.with_voxels((labels.voxels == 3).astype("u1")))  # doctest: +SKIP
    """

    mask: Volume

    def __post_init__(self) -> None:
        voxels = self.mask.voxels
        box = bounding_box(voxels) or (slice(0, 1),) * 3
        corner = self.mask.index_to_world @ [box[2].start, box[1].start, box[0].start, 1]
        inside = (voxels[box] != 0).view(np.uint8)
        object.__setattr__(self, "mask", replace(self.mask, voxels=inside, origin=tuple(corner[:3].tolist())))


@dataclass(frozen=True, eq=False)
class SquareRoi(_Named):
    """A square of 40 x 40 voxels on one slice, for radiomics.

    Example:
        >>> axial = SquareRoi("square 1", centre=(10, -4, 22), normal=(0, 0, 1))
    """

    centre: np.ndarray
    normal: np.ndarray | None = None
    """The square lies in the voxel plane that faces this way most nearly. None: in the scan's slices."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "centre", _coordinates(self.name, self.centre)[0])
        if self.normal is not None:
            object.__setattr__(self, "normal", _coordinates(self.name, self.normal)[0])


@dataclass(frozen=True, eq=False)
class UnusableRoi(_Named):
    """Something drawn that encloses nothing, such as a line. It gets a row with the reason."""

    reason: str


Roi = CurveRoi | MaskRoi | SquareRoi | UnusableRoi


def as_rois(rois: Roi | Iterable[Roi]) -> list[Roi]:
    """One ROI or several as a list. Raises InputError for anything else, such as a file's name."""
    listed = list(rois) if isinstance(rois, Iterable) else [rois]
    if not all(isinstance(roi, Roi) for roi in listed):
        raise InputError("The ROIs are not ROI objects. Read a file or a label map with read_rois first.")
    return listed


def bounding_box(mask: np.ndarray) -> tuple[slice, ...] | None:
    """The slices that hold every non-zero element, or None if there is none."""
    box: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(box)].any(axis=others))
        if not filled.size:
            return None
        box.append(slice(int(filled[0]), int(filled[-1]) + 1))
    return tuple(box)


def _coordinates(name: str, points: np.ndarray) -> np.ndarray:
    copy = np.array(points, dtype=float)
    if (copy.size and copy.shape[-1:] != (3,)) or not np.isfinite(copy).all():
        raise InputError(f"The ROI {name!r} has a point that is not three finite numbers. Draw it again.")
    copy.flags.writeable = False
    return copy.reshape(-1, 3)
