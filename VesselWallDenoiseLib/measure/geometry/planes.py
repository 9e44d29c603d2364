"""Planes, and polygons in them."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError


@dataclass(frozen=True, eq=False)
class Plane:
    """A plane in the world, in mm, with 2D coordinates of its own."""

    origin: np.ndarray
    axes: np.ndarray
    """Two orthonormal rows that span the plane."""
    normal: np.ndarray

    @classmethod
    def fitted_to(cls, points: np.ndarray) -> "Plane":
        """The least-squares plane of three or more points. Its first axis is their longest extent."""
        origin = points.mean(axis=0)
        directions = np.linalg.svd(points - origin, full_matrices=False)[2]
        return cls(origin, directions[:2], directions[2])

    @classmethod
    def facing(cls, origin: np.ndarray, normal: np.ndarray) -> "Plane":
        """The plane through `origin` at right angles to `normal`."""
        if not (np.isfinite([origin, normal]).all() and np.any(normal)):
            raise InputError("The point and the normal do not give a plane. Give three finite numbers each.")
        normal = np.asarray(normal) / np.linalg.norm(normal)
        first = np.cross(normal, np.eye(3)[np.argmin(np.abs(normal))])
        first /= np.linalg.norm(first)
        return cls(np.asarray(origin, dtype=float), np.array([first, np.cross(normal, first)]), normal)

    def flatten(self, points: np.ndarray) -> np.ndarray:
        """World points (..., 3) projected to plane coordinates (..., 2), in mm."""
        return (points - self.origin) @ self.axes.T

    def lift(self, points: np.ndarray) -> np.ndarray:
        """The world points (..., 3) of plane coordinates (..., 2)."""
        return self.origin + points @ self.axes


def inside_polygon(points: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    """Which of the 2D points (n, 2) the closed polygon (m, 2) encloses, by the even-odd rule."""
    # With the points sorted by y, each edge meets only one run of them.
    order = np.argsort(points[:, 1])
    x, y = points[order].T
    start, end = polygon, np.roll(polygon, -1, axis=0)
    first, last = np.searchsorted(y, np.sort([start[:, 1], end[:, 1]], axis=0))
    counts = last - first
    edge = np.repeat(np.arange(len(polygon)), counts)
    point = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
    along = (y[point] - start[edge, 1]) / (end - start)[edge, 1]
    crossed = x[point] < start[edge, 0] + along * (end - start)[edge, 0]
    inside = np.empty(len(points), dtype=bool)
    inside[order] = np.bincount(point[crossed], minlength=len(points)) % 2 == 1
    return inside
