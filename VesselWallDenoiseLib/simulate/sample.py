"""A generated vessel phantom, scanned fast and long, for the demo and for trying the panel."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..numerics.resampling import resample
from ..volume import Volume
from .acquisition import central_gain, complex_noise, zero_filled_magnitude
from .fields import coordinates, coverage, smooth_field
from .vessels import Artery, draw_artery, draw_lesion

ACQUIRED_MM = 0.4
WALL, LUMEN, CSF, PARENCHYMA = 1, 2, 3, 4


@dataclass(frozen=True)
class Sample:
    fast: Volume
    reference: Volume
    """A long scan, with a third of the noise."""
    truth: Volume
    labels: Volume
    """1 wall, 2 lumen, 3 CSF, 4 parenchyma, on the middle slice."""


def sample_scan(seed: int = 0, shape: tuple[int, int, int] = (24, 128, 128)) -> Sample:
    """A PD-like slab acquired on `shape` at 0.4 mm, and zero-filled to twice that in plane.

    The labelled artery, in the middle, has a lumen 3.2 mm across and a wall 0.8 mm thick.
    """
    rng = np.random.default_rng(seed)
    clean = vessel_phantom(shape, rng)
    stored = (shape[0], 2 * shape[1], 2 * shape[2])
    gain = central_gain(shape)

    def scan(sigma: float) -> Volume:
        image = clean + sigma * gain * complex_noise(shape, rng)
        return Volume(
            400 * zero_filled_magnitude(image, stored), (ACQUIRED_MM / 2, ACQUIRED_MM / 2, ACQUIRED_MM)
        )

    truth = scan(0)
    return Sample(scan(0.15), scan(0.05), truth, truth.with_voxels(phantom_labels(clean, stored)))


def vessel_phantom(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Brain near 1 around a cistern with three arteries, one with a plaque, and two 1.2 mm lesions."""
    return add_arteries(_brain_slab(shape, rng))


def add_arteries(clean: np.ndarray) -> np.ndarray:
    """Draw the phantom's cistern, arteries and lesions into `clean`."""
    shape = clean.shape
    _, rows, columns = coordinates(shape)
    clean += coverage((1 - np.hypot(rows / 0.24, columns / 0.55)) * 0.12 * shape[1]) * (0.45 - clean)
    for artery in reversed(_arteries(shape)):
        draw_artery(clean, artery)
    for place in ((0.5, 0.3, 0.72), (0.5, 0.7, 0.25)):
        draw_lesion(clean, np.multiply(place, shape), np.full(3, 1.5), 0.6)
    return clean


def _brain_slab(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    _, rows, columns = coordinates(shape)
    half = shape[1] / 2
    folds = smooth_field(shape, 26, rng)
    to_sulcus = np.abs(folds) / np.sqrt(sum(part**2 for part in np.gradient(folds)) + 1e-4)
    radius = np.hypot(rows, columns)
    to_sulcus += 60 * np.maximum(0, 0.62 - radius)  # white matter in the depth
    tissue = 0.9 + 0.2 * coverage(5 - to_sulcus, 2) - 0.6 * coverage(0.8 - to_sulcus)
    tissue *= 1 + 0.03 * smooth_field(shape, 20, rng) + 0.012 * smooth_field(shape, 6, rng)
    return (tissue * coverage((0.95 - radius) * half)).astype(np.float32)


def _arteries(shape: tuple[int, ...]) -> list[Artery]:
    slices = np.arange(shape[0])[:, None] - shape[0] // 2
    middle = (np.array(shape[1:]) - 1) / 2
    aside = np.array([0, 0.16 * shape[2]])
    return [
        Artery(middle + 0 * slices, 4, 2, 1.1),
        Artery(middle - aside + [0.15, -0.1] * slices, 3.2, 1.5, 1.05),
        Artery(
            middle + aside + [-0.1, 0.1] * slices,
            3.8,
            1.7,
            1.05,
            plaque_height=3,
            plaque_slice=shape[0] / 2,
            plaque_value=1.4,
        ),
    ]


def phantom_path(shape: tuple[int, ...]) -> np.ndarray:
    """Two points in the lumen of the artery that has the plaque, as indices (k, j, i) on the grid `shape`."""
    slices = [3, shape[0] - 4]
    return np.c_[slices, _arteries(shape)[-1].path[slices]]


def phantom_labels(clean: np.ndarray, stored: tuple[int, ...]) -> np.ndarray:
    """ROIs on the middle slice of what `add_arteries` drew, on the grid `stored`."""
    shape = clean.shape
    artery = _arteries(shape)[0]
    rows, columns = (axis * size / 2 for axis, size in zip(coordinates(stored[1:]), shape[1:], strict=True))
    radius = np.hypot(rows, columns)
    labels = np.zeros(stored, np.uint8)
    middle = labels[shape[0] // 2]
    middle[(radius > artery.lumen_radius) & (radius < artery.lumen_radius + artery.wall_thickness)] = WALL
    middle[radius < artery.lumen_radius - 1] = LUMEN
    middle[np.hypot(rows + 0.085 * shape[1], columns / 2) < 2.5] = CSF
    tissue = resample(clean[shape[0] // 2], stored[1:]).astype(float)
    size = round(12 * stored[1] / shape[1])
    mean, square = (ndimage.uniform_filter(image, size, mode="constant") for image in (tissue, tissue**2))
    row, column = np.unravel_index(np.argmin(square - mean**2 + (mean < 0.7)), tissue.shape)
    middle[np.hypot(rows - rows[row], columns - columns[:, column]) < 6] = PARENCHYMA  # where it is flattest
    return labels
