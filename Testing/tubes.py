"""Arteries with Gaussian edges. They share no code with the simulator, so expected values are independent."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import chndtr, ndtr

from VesselWallDenoiseLib import Volume


@dataclass
class Tube:
    """A round lumen around `centres`, in a round wall whose middle lies `shift` aside."""

    centres: np.ndarray
    lumen: np.ndarray | float = 1.5
    outer: np.ndarray | float = 2.4
    shift: np.ndarray | float = 0.0
    value: np.ndarray | float = 1.0


def segment(start, end):
    return np.linspace(start, end, round(10 * np.linalg.norm(np.subtract(end, start))) + 1)


def hairpin(half=3.5, depth=12.0):
    """Two limbs along z at x = -half and +half, joined at the top."""
    turn = np.linspace(0, np.pi, round(31.4 * half))[1:-1]
    top = depth / 2 - half
    bend = np.c_[-half * np.cos(turn), 0 * turn, top + half * np.sin(turn)]
    return np.vstack(
        [segment((-half, 0, -30), (-half, 0, top)), bend, segment((half, 0, top), (half, 0, -30))]
    )


def diseased(
    centres, stenosis=0.5, remodelling=1.2, enhancement=0.0, *, lumen=1.5, wall=0.9, aside=(1, 0, 0)
):
    """A plaque at the middle of `centres`, on the side `aside`. The wall opposite stays as it was."""
    bump = np.exp(-0.5 * ((np.arange(len(centres)) - len(centres) / 2) / 25) ** 2)
    inner, outer = lumen * (1 - stenosis * bump), (lumen + wall) * np.sqrt(1 + (remodelling - 1) * bump)
    tangents = np.gradient(centres, axis=0)
    side = np.cross(tangents, np.cross(aside, tangents))
    shift = side * ((outer - inner - wall) / np.linalg.norm(side, axis=1))[:, None]
    return Tube(centres, inner, outer, shift, 1 + enhancement * np.minimum(1.5 * bump, 1))


def cistern(points):
    """CSF within 5.5 mm of the plane y = 0, between two banks of patterned brain."""
    x, y, z = np.moveaxis(points, -1, 0)
    brain = (
        1 + 0.15 * np.sin(0.9 * x + 0.02 * z**2) * np.sin(0.7 * z + 0.5 * y + 1) + 0.1 * np.sin(0.02 * x**3)
    )
    return 0.3 + (brain - 0.3) * ndtr((np.abs(y) - 5.5 - np.sin(0.4 * x + 0.3 * z + 2)) / 0.25)


def scan_of(
    *tubes,
    outside=cistern,
    size=(24, 24, 32),
    voxel=(0.5, 0.5, 0.5),
    blur=0.22,
    noise=0.03,
    seed=0,
    moved=None,
):
    """A scan around the origin, with brain near 100. `moved` (4 x 4) takes its points to the anatomy."""
    counts = np.rint(np.divide(size, voxel)).astype(int)
    origin = -np.multiply(counts - 1, voxel) / 2 + (0.07, 0.13, 0.19)
    points = np.moveaxis(np.indices(counts[::-1])[::-1], 0, -1) * voxel + origin
    if moved is not None:
        points = points @ moved[:3, :3].T + moved[:3, 3]
    voxels = outside(points) if callable(outside) else np.full(points.shape[:-1], float(outside))
    blood = np.zeros_like(voxels)
    for tube in reversed(tubes):
        reach = np.max(tube.outer) + np.linalg.norm(np.atleast_2d(tube.shift), axis=1).max() + 1
        distance, nearest = KDTree(tube.centres).query(points, distance_upper_bound=reach)
        near = np.isfinite(distance)
        lumen, outer, value = (
            np.broadcast_to(each, len(tube.centres))[nearest[near]]
            for each in (tube.lumen, tube.outer, tube.value)
        )
        off_middle = np.linalg.norm(points[near] - (tube.centres + tube.shift)[nearest[near]], axis=1)
        voxels[near] += ndtr((outer - off_middle) / blur) * (value - voxels[near])
        inside = chndtr((lumen / blur) ** 2, 2, (distance[near] / blur) ** 2)  # a blurred disc
        blood[near] = np.maximum(blood[near], inside)
    voxels += blood * (0.05 - voxels)
    real, imaginary = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(0, noise, (2, *voxels.shape)), (0, 0.3, 0.3, 0.3)
    )
    return Volume((100 * np.hypot(voxels + real, imaginary)).astype(np.float32), voxel, tuple(origin))
