"""The sample scan: a drawn skull base with a diseased basilar artery, before and after contrast.

Places are LPS millimetres from the middle of the slab, and levels are those of a black-blood T1 scan.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..numerics.resampling import resample
from ..rois import MaskRoi
from ..volume import Volume
from .artery_phantom import head_movement, scanned
from .fields import coverage, smooth_field
from .sample import CSF, LUMEN, PARENCHYMA, WALL
from .winding import Plaque, WindingArtery, draw_arteries

BASILAR = WindingArtery(
    np.array(
        [
            (3, -1.8, -22),
            (3, -1.8, -16),
            (3, -1.7, -11),
            (1.5, -0.8, -4),
            (-1, -0.9, 3),
            (-1, -2, 9),
            (0, -2, 14),
        ]
    ),
    lumen_radius=1.7,
    wall_mm=0.8,
    plaque=Plaque(
        22.5, 14, stenosis=0.55, remodelling=1.25, towards=(1, -0.6, 0), value=1.2, enhancement=0.8
    ),
)
"""Its plaque is thickest in the middle slice."""

_SHAPE = (72, 144, 144)
_VOXEL_MM = 0.5
_ZERO_FILL = (1, 2, 2)
_CSF = 0.3
_LABELLED_Z = -13.25
_SPOTS = ((-6, 9, 0.25), (7.5, 12, 0.25))  # lesions of 1.2 mm in the pons
_STALK = np.array([(0, -16, 5), (0, -12, 17)])


@dataclass(frozen=True)
class SampleHead:
    fast: Volume
    reference: Volume
    """A long scan, with a third of the noise."""
    truth: Volume
    labels: Volume
    """1 wall, 2 lumen, 3 CSF, 4 parenchyma, on one slice through the healthy basilar artery."""
    post: Volume
    """A fast scan after contrast. The head has moved, and the gain is 1.3 times as high."""
    clicks: np.ndarray
    """(2, 3): a point in the basilar artery's lumen below the plaque, and one above it."""
    stalk: MaskRoi


def sample_head() -> SampleHead:
    """A slab of 72 x 72 x 36 mm, acquired at 0.5 mm and zero-filled to twice that in plane.

    Example:
        >>> sample = sample_head()  # doctest: +SKIP
        >>> measure_artery(sample.fast, sample.clicks, post=sample.post).summary  # doctest: +SKIP
    """
    rng = np.random.default_rng(0)
    tissue, uptake = _skull_base(rng)
    pre = _with_arteries(tissue, np.eye(4), contrast=False)
    movement, to_world = head_movement(rng), _centred(tissue).index_to_world[:, [2, 1, 0, 3]]
    back = np.linalg.solve(movement @ to_world, to_world)
    moved = ndimage.affine_transform(tissue * (1 + uptake), back, mode="nearest")
    post = _with_arteries(moved, movement, contrast=True)

    def scan(anatomy: Volume, noise: float, gain: float = 400) -> Volume:
        volume = scanned(anatomy, _VOXEL_MM, noise, rng, _ZERO_FILL)
        return volume.with_voxels(np.rint(gain * volume.voxels).astype(np.int16))

    truth = scan(pre, 0)
    labels, stalk = _labels(truth)
    clicks = np.array([(3.2, -1.6, -15), (-0.7, -2.2, 10)])
    return SampleHead(scan(pre, 0.15), scan(pre, 0.05), truth, labels, scan(post, 0.15, 520), clicks, stalk)


def _centred(voxels: np.ndarray) -> Volume:
    spacing = (_VOXEL_MM * np.divide(_SHAPE, voxels.shape))[::-1]
    origin = -spacing * np.subtract(voxels.shape[::-1], 1) / 2
    return Volume(voxels, tuple(spacing.tolist()), tuple(origin.tolist()))


def _places(volume: Volume) -> list[np.ndarray]:
    """x, y and z, which broadcast to the volume's shape."""
    indices: tuple[np.ndarray, ...] = np.indices(volume.voxels.shape, np.float32, sparse=True)[::-1]
    return [
        start + step * index
        for start, step, index in zip(volume.origin, volume.spacing, indices, strict=True)
    ]


def _from_stalk(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    return np.hypot(x, y - np.interp(z, _STALK[:, 2], _STALK[:, 1])) + np.maximum(_STALK[0, 2] - z, 0)


def _skull_base(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The tissue without its arteries, and the share by which it is brighter after contrast."""
    tissue, uptake = np.full(_SHAPE, _CSF, np.float32), np.zeros(_SHAPE, np.float32)
    x, y, z = _places(_centred(tissue))
    side, ripple, grain = np.abs(x), 0.5 * smooth_field(_SHAPE, 22, rng), smooth_field(_SHAPE, 4, rng)

    def depth_in(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        """Roughly the distance inside an ellipsoid, and inside its mirror image."""
        squares = (
            ((at - middle) / radius) ** 2
            for at, middle, radius in zip((side, y, z), centre, radii, strict=True)
        )
        return (1 - np.sqrt(sum(squares))) * min(radii)

    def paint(depth: np.ndarray, value: np.ndarray | float, enhancement: float = 0.0) -> None:
        share = coverage(depth, 1.3 * _VOXEL_MM)
        tissue[:] += share * (value - tissue)
        uptake[:] += share * (enhancement - uptake)

    folia = np.sin(1.9 * np.hypot(np.hypot(0.6 * x, y - 22), z + 8) + 2 * ripple)
    paint(depth_in((13, 38, -8), (26, 18, 26)) + ripple, 0.92 - 0.4 * coverage(folia - 0.6, 0.8))
    folds = smooth_field(_SHAPE, 17, rng)
    to_sulcus = _VOXEL_MM * np.abs(folds) / np.sqrt(sum(part**2 for part in np.gradient(folds)) + 1e-4)
    lobes = np.maximum(depth_in((35, -5, 6), (19, 33, 29)), depth_in((9, -38, 18), (8.5, 15, 12))) + ripple
    lobes = np.minimum(lobes, to_sulcus - 0.45 + 0.35 * np.maximum(lobes - 9, 0))
    paint(lobes, 0.84 + 0.2 * coverage(lobes - 2.4, 1.2))
    pons = depth_in((2.5, 13.5, -6), (13, 12.5, 16))
    for part in (
        depth_in((11, 23, -8), (7, 12, 8)),
        depth_in((7, 12, 18), (7, 9, 16)),
        depth_in((0, 19, 0), (11, 8, 50)),
    ):
        pons = np.logaddexp(pons, part)
    paint(pons + 0.3 * ripple - 0.3, 1.03 + 0.025 * np.sin(2.2 * (y + 0.02 * x**2) + 3 * ripple))
    paint(depth_in((0, 28.5, -8), (6, 3.5, 13)), _CSF)  # the fourth ventricle
    for spot in _SPOTS:
        paint(0.6 - np.sqrt((x - spot[0]) ** 2 + (y - spot[1]) ** 2 + (z - spot[2]) ** 2), 1.65)

    paint(depth_in((11, -18, -5), (6, 15, 9)) + ripple, 0.55, 0.7)  # the cavernous sinuses
    half_width = 8 - 0.45 * np.minimum(z + 6, 0) + 0.03 * np.minimum(y + 24, 0) ** 2
    bone = ripple - 2 * np.log(
        np.exp((8.2 + 0.16 * z + y) / 2) + np.exp((z - 3) / 2) + np.exp((side - half_width) / 2)
    )
    paint(bone, 0.08)
    paint(bone - 1.1, 1.15 + 0.12 * grain, 0.1)  # the marrow of the clivus
    paint(depth_in((3.8, -29, -8), (4, 9, 7)) + ripple, 0.02)  # air in the sphenoid sinus
    paint(depth_in((0, -17.5, 2.5), (7, 5.6, 5)), 0.08)
    paint(depth_in((0, -17.5, 3), (6, 4.6, 4.2)), 1.0, 0.9)  # the pituitary gland
    paint(1.3 - _from_stalk(x, y, z), 0.95, 1.1)
    paint(depth_in((0, -19, 15), (7, 3.5, 1.8)), 1.0)  # the optic chiasm
    return tissue * (1 + 0.012 * grain + 0.04 * ripple), uptake


def _with_arteries(tissue: np.ndarray, movement: np.ndarray, *, contrast: bool) -> Volume:
    """The tissue on a grid that is twice as fine, with the arteries of a head that has moved so."""
    tip = BASILAR.control_points[-1]
    carotid = [(14, -9, -22), (13, -10, -8), (12, -13, -3), (12, -20, -2), (11.5, -25, 2), (11, -22, 7)]
    carotid += [(11, -16, 9), (12, -13, 14), (17, -14, 21)]
    arteries = [BASILAR]
    for mirror in np.array([(1, 1, 1), (-1, 1, 1)]):
        cerebral = np.vstack([tip, mirror * [(5, -2, 16), (12, 1, 16), (17, 9, 15), (17, 19, 16)]])
        cerebellar = np.vstack(
            [BASILAR.axis[-25], mirror * [(5, -1, 11), (12, 2.5, 9), (16, 10, 8), (15, 20, 8)]]
        )
        arteries += [WindingArtery(cerebral, 1.1, 0.6, 0.9), WindingArtery(cerebellar, 0.6, 0.5, 0.85)]
        arteries.append(WindingArtery(mirror * carotid, 2.0, 0.85))
    volume = _centred(resample(tissue, np.multiply(_SHAPE, 2).tolist()))
    draw_arteries(volume, [each.moved(movement) for each in arteries], csf_value=_CSF, contrast=contrast)
    return volume


def _labels(truth: Volume) -> tuple[Volume, MaskRoi]:
    x, y, z = _places(truth)
    middle = BASILAR.axis[np.abs(BASILAR.axis[:, 2] - _LABELLED_Z).argmin()]
    in_wall = np.hypot(x - middle[0], y - middle[1]) - BASILAR.lumen_radius
    regions = {
        LUMEN: in_wall < -0.45,
        WALL: (in_wall > 0) & (in_wall < BASILAR.wall_mm),
        CSF: np.hypot((x + 5) / 2, y + 2.5) < 1.6,
        PARENCHYMA: np.hypot(x, y - 14) < 3,
    }
    labels = np.select(list(regions.values()), list(regions)) * np.isclose(z, _LABELLED_Z)
    stalk = (_from_stalk(x, y, z) < 0.8) & (np.abs(z - 10.5) < 2)
    return truth.with_voxels(labels.astype(np.uint8)), MaskRoi(
        "stalk", truth.with_voxels(stalk.view(np.uint8))
    )
