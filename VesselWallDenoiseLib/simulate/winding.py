"""Arteries that wind in 3D, with stenoses and eccentric plaques. Lengths are in mm, and points in LPS.

Each section is a round lumen inside a round outer wall, so every measure has a known true value.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from ..volume import Volume
from .fields import coverage

_STEP_MM = 0.1


@dataclass(frozen=True)
class Plaque:
    """A narrowing with a thickened wall, which fades to nothing at its two ends."""

    at_mm: float
    """The distance of its middle along the artery."""
    length_mm: float = 12.0
    stenosis: float = 0.5
    """The share of the lumen's diameter that is lost."""
    remodelling: float = 1.2
    """The outer area over the healthy artery's."""
    eccentricity: float = 1.0
    """0 thickens the wall alike all round; 1 leaves the opposite wall as it was."""
    towards: tuple[float, ...] = (1.0, 0.0, 0.0)
    value: float = 1.2
    enhancement: float = 0.0
    """After contrast, the wall here is brighter by this share."""


@dataclass(frozen=True, eq=False)
class WindingArtery:
    """A tube along the spline through `control_points`. A branch is one that starts on another's axis.

    Example:
        >>> artery = WindingArtery(np.array([(0, 0, 0), (0, 0, 30)]), plaque=Plaque(15, stenosis=0.6))
        >>> round(float(artery.lumen_radii.min()), 2)
        0.6
    """

    control_points: np.ndarray
    lumen_radius: float = 1.5
    wall_mm: float = 0.8
    wall_value: float = 1.0
    """Brain is near 1."""
    plaque: Plaque = Plaque(-np.inf)

    @cached_property
    def axis(self) -> np.ndarray:
        """The healthy artery's centre line, (n, 3), every 0.1 mm. The other arrays go with its points."""
        spline = CubicSpline(_travelled(self.control_points), self.control_points, bc_type="natural")
        fine = np.linspace(0, spline.x[-1], 2000)
        along = _travelled(spline(fine))
        return spline(np.interp(np.arange(0, along[-1], _STEP_MM), along, fine))

    @cached_property
    def disease(self) -> np.ndarray:
        """1 at the middle of the plaque, and 0 in the healthy artery."""
        off_middle = (np.arange(len(self.axis)) * _STEP_MM - self.plaque.at_mm) / self.plaque.length_mm
        return np.cos(np.pi * np.clip(off_middle, -0.5, 0.5)) ** 2

    @property
    def lumen_radii(self) -> np.ndarray:
        return self.lumen_radius * (1 - self.plaque.stenosis * self.disease)

    @property
    def outer_radii(self) -> np.ndarray:
        return (self.lumen_radius + self.wall_mm) * np.sqrt(1 + (self.plaque.remodelling - 1) * self.disease)

    @cached_property
    def offsets(self) -> np.ndarray:
        """From the middle of the lumen to the middle of the outer wall, (n, 3)."""
        tangents = np.gradient(self.axis, axis=0) / _STEP_MM
        aside = self.plaque.towards - (tangents @ self.plaque.towards)[:, None] * tangents
        growth = self.outer_radii - self.lumen_radii - self.wall_mm
        return aside * (self.plaque.eccentricity * growth / (np.linalg.norm(aside, axis=1) + 1e-9))[:, None]

    @property
    def lumen_centres(self) -> np.ndarray:
        return self.axis - self.offsets / 2

    @property
    def max_thickness_mm(self) -> np.ndarray:
        return self.outer_radii - self.lumen_radii + np.linalg.norm(self.offsets, axis=1)

    def moved(self, matrix: np.ndarray) -> WindingArtery:
        """The same artery after a rigid 4 x 4 transform."""
        plaque = replace(self.plaque, towards=tuple(matrix[:3, :3] @ self.plaque.towards))
        return replace(
            self, control_points=self.control_points @ matrix[:3, :3].T + matrix[:3, 3], plaque=plaque
        )


def draw_arteries(
    volume: Volume,
    arteries: Sequence[WindingArtery],
    *,
    lumen_value: float = 0.05,
    csf_value: float = 0.35,
    csf_mm: np.ndarray | float = 0.0,
    contrast: bool = False,
) -> None:
    """Draw arteries into the voxels of `volume`. Where two meet, their lumens join.

    Args:
        volume: Float voxels, with brain near 1.
        arteries: What to draw.
        lumen_value: The level of blood.
        csf_value: The level of the CSF around each artery.
        csf_mm: Its width, for all voxels or for each. Where it is 0, the wall touches what was there.
        contrast: Draw the plaques as they are after contrast.
    """
    edge = float(np.mean(volume.spacing))
    csf_mm = np.broadcast_to(csf_mm, volume.voxels.shape)
    layers = []
    for artery in reversed(arteries):  # the first one keeps its own wall
        at, points, nearest = _voxels_near(volume, artery, float(csf_mm.max()) + edge)
        half = artery.offsets[nearest] / 2
        from_axis = points - artery.axis[nearest]
        in_lumen = artery.lumen_radii[nearest] - np.linalg.norm(from_axis + half, axis=1)
        in_wall = artery.outer_radii[nearest] - np.linalg.norm(from_axis - half, axis=1)
        thickening = np.clip((in_wall - in_lumen - artery.wall_mm) / 0.6, 0, 1)
        value = artery.wall_value + (artery.plaque.value - artery.wall_value) * thickening
        value *= 1 + contrast * artery.plaque.enhancement * np.minimum(1.5 * artery.disease[nearest], 1)
        layers += [
            (0, at, in_wall + csf_mm[at], csf_value),
            (1, at, in_wall, value),
            (2, at, in_lumen, lumen_value),
        ]
    for _, at, depth, level in sorted(layers, key=lambda layer: layer[0]):
        volume.voxels[at] += coverage(depth, edge) * (level - volume.voxels[at])


def _voxels_near(
    volume: Volume, artery: WindingArtery, margin_mm: float
) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
    """The indices and the places of the voxels near an artery, and the nearest point of its axis to each."""
    to_world = volume.index_to_world[:3, [2, 1, 0, 3]]
    reach = (artery.outer_radii + np.linalg.norm(artery.offsets, axis=1) / 2).max() + margin_mm + 0.5
    is_near = np.zeros(volume.voxels.shape, bool)
    half_box = reach / np.array(volume.spacing[::-1])
    for index in np.linalg.solve(to_world[:, :3], (artery.axis[::5] - to_world[:, 3]).T).T:
        starts, stops = np.maximum([index - half_box, index + half_box + 1], 0).astype(int)
        is_near[tuple(map(slice, starts, stops))] = True
    at = np.argwhere(is_near)
    points = at @ to_world[:, :3].T + to_world[:, 3]
    distance, nearest = KDTree(artery.axis).query(points, distance_upper_bound=reach)
    found = np.isfinite(distance)
    return tuple(at[found].T), points[found], nearest[found]


def _travelled(points: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
