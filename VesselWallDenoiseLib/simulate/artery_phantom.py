"""A random diseased artery in a block of brain, and scans of it before and after contrast."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..numerics.resampling import resample
from ..volume import Volume
from .acquisition import complex_noise, padded_shape, zero_filled_magnitude
from .fields import coverage, smooth_field
from .winding import Plaque, WindingArtery, draw_arteries

SHAPES = ("winding", "siphon")
_SIDE_MM = 40.0
_FINE_MM = 0.25


@dataclass(frozen=True, eq=False)
class ArteryPhantom:
    """The anatomy on a grid of 0.25 mm, with brain near 1. `artery` holds the true figures."""

    artery: WindingArtery
    branches: list[WindingArtery]
    pre: Volume
    post: Volume
    """After contrast, with the head turned by about 3 degrees and moved by about 2 mm."""


def artery_phantom(seed: int, shape: str = "winding", *, enhances: bool = True) -> ArteryPhantom:
    """An artery in any direction, with a plaque, two branches, and a wall that lies partly against brain.

    Args:
        seed: Decides all that is random.
        shape: "winding", or "siphon" for a hairpin whose limbs lie 7 to 9 mm apart.
        enhances: Whether the plaque takes up contrast.

    Example:
        >>> fast = scanned(artery_phantom(0).pre, 0.5, 0.12, np.random.default_rng(0))  # doctest: +SKIP
    """
    rng = np.random.default_rng(seed)
    artery = _diseased_artery(shape, enhances, rng)
    length_mm = len(artery.axis) / 10
    branches = [_branch(artery, (artery.plaque.at_mm + way * 11) % length_mm, rng) for way in (-1, 1)]
    size = (round(_SIDE_MM / _FINE_MM),) * 3
    folds = smooth_field(size, 40, rng)
    to_sulcus = _FINE_MM * np.abs(folds) / np.sqrt(sum(part**2 for part in np.gradient(folds)) + 1e-5)
    csf = rng.uniform(0.1, 0.5)
    brain = 1 + 0.05 * smooth_field(size, 24, rng)
    brain += coverage(0.5 - to_sulcus, _FINE_MM) * (csf - brain)
    csf_mm = np.clip(1.3 + 1.3 * smooth_field(size, 30, rng), 0, 3)

    def anatomy(movement: np.ndarray, contrast: bool) -> Volume:
        grid = Volume(brain, (_FINE_MM,) * 3, ((_FINE_MM - _SIDE_MM) / 2,) * 3)
        to_world = grid.index_to_world[:, [2, 1, 0, 3]]
        back = np.linalg.solve(movement @ to_world, to_world)
        voxels, widths = (
            ndimage.affine_transform(each, back, order=1, mode="mirror") for each in (brain, csf_mm)
        )
        moved = [each.moved(movement) for each in (artery, *branches)]
        draw_arteries(grid.with_voxels(voxels), moved, csf_value=csf, csf_mm=widths, contrast=contrast)
        return grid.with_voxels(voxels)

    return ArteryPhantom(artery, branches, anatomy(np.eye(4), False), anatomy(head_movement(rng), True))


def head_movement(rng: np.random.Generator) -> np.ndarray:
    """A rigid 4 x 4 transform of about 3 degrees and 2 mm."""
    movement = np.eye(4)
    movement[:3] = np.c_[Rotation.from_rotvec(rng.normal(0, 0.03, 3)).as_matrix(), rng.normal(0, 1.2, 3)]
    return movement


def scanned(
    anatomy: Volume,
    voxel_mm: float,
    noise: float,
    rng: np.random.Generator,
    zero_fill: tuple[float, ...] = (1, 1, 1),
) -> Volume:
    """The magnitude image of the anatomy's central k-space, with complex noise of this SD.

    `zero_fill` is how many times finer than `voxel_mm` it is stored along (k, j, i).
    """
    size_mm = np.multiply(anatomy.voxels.shape, anatomy.spacing[::-1])
    shape = tuple(np.rint(size_mm / voxel_mm).astype(int).tolist())
    stored = padded_shape(shape, zero_fill)
    image = resample(anatomy.voxels, shape) + noise * complex_noise(shape, rng)
    spacing = (size_mm / stored)[::-1]
    origin = anatomy.origin + (spacing - anatomy.spacing) / 2
    return Volume(zero_filled_magnitude(image, stored), tuple(spacing.tolist()), tuple(origin.tolist()))


def _diseased_artery(shape: str, enhances: bool, rng: np.random.Generator) -> WindingArtery:
    if shape == "siphon":
        turn, half = np.linspace(0, np.pi, 7), rng.uniform(3.5, 4.5)
        limb = np.array([-24, -14, -8, -3.0])
        points = np.c_[
            np.r_[limb, half * np.sin(turn), limb[::-1]] + 7,
            np.r_[np.full(4, half), half * np.cos(turn), np.full(4, -half)],
            np.linspace(-2, 2, 15),
        ]
    else:
        along = np.linspace(-26, 26, 27)
        waves = [
            rng.uniform(1.5, 3) * np.sin(along / rng.uniform(4, 7) + rng.uniform(0, 7)) for _ in range(2)
        ]
        points = np.c_[along, *waves]
    points = Rotation.from_quat(rng.normal(size=4)).apply(points)
    middle_mm = len(WindingArtery(points).axis) / 20
    plaque = Plaque(
        at_mm=middle_mm + (rng.uniform(-3, 3) if shape == "winding" else 11),
        length_mm=rng.uniform(9, 15),
        stenosis=rng.uniform(0.25, 0.7),
        remodelling=rng.uniform(0.85, 1.4),
        eccentricity=rng.uniform(0.4, 1),
        towards=tuple(np.cross(points[-1] - points[-3], rng.normal(size=3))),
        value=rng.uniform(0.95, 1.4),
        enhancement=rng.uniform(0.4, 1.2) * enhances,
    )
    return WindingArtery(points, rng.uniform(1.2, 2), rng.uniform(0.65, 1), rng.uniform(0.85, 1.15), plaque)


def _branch(parent: WindingArtery, at_mm: float, rng: np.random.Generator) -> WindingArtery:
    """It leaves at 45 to 90 degrees, on the outer side of a bend, so it never meets its parent again."""
    index = int(np.clip(10 * at_mm, 20, len(parent.axis) - 21))
    start, tangent = parent.axis[index], (parent.axis[index + 5] - parent.axis[index - 5])
    aside = start - parent.axis.mean(axis=0)
    aside = aside - (aside @ tangent) * tangent
    aside = (
        aside / np.linalg.norm(aside) + 0.7 * np.cross(tangent, aside / np.linalg.norm(aside)) * rng.normal()
    )
    angle = rng.uniform(np.pi / 4, np.pi / 2)
    way = np.cos(angle) * tangent * rng.choice([-1, 1]) + np.sin(angle) * aside / np.linalg.norm(aside)
    points = start + np.outer([0, 5, 12, 30], way) + np.outer([0, 0, 1, 4], rng.normal(size=3))
    return WindingArtery(points, parent.lumen_radius * rng.uniform(0.35, 0.75), 0.55, parent.wall_value)
