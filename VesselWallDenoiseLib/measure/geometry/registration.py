"""Register a reference scan rigidly and match its gain. No voxel that is measured is ever resampled."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...volume import Volume
from .coarse import coarse_copy, tissue_threshold
from .scans import Alignment, Image, Scan, as_scan, transformed

if TYPE_CHECKING:
    import SimpleITK as sitk

_WORKING_VOXELS = 1_000_000
_FINEST_MM = 0.5
_SAMPLES = 20_000
_LEAST_CORRELATION = 0.7
_GOOD_CORRELATION = 0.95
_WORTH_MOVING = 0.97
_LEAST_OVERLAP = 0.25
_STILL_VOXELS = 0.2  # a smaller movement is within the registration's own error

_NO_MATCH = (
    "The reference could not be registered to the scan{detail}. "
    "Check that both show the same part of the same head, in the same contrast."
)


def align(image: Image, reference: Image, *, register: bool = True) -> Alignment:
    """Where the ROIs of `image` lie in `reference`, and the gain that brings it to the image's scale.

    The registration is rigid, by correlation, on smoothed working copies. The gain is the ratio of the two
    scans' means over the tissue that both show. With `register=False` the scans are taken to be aligned,
    and only the gain is found. Raises InputError if they do not match.
    """
    scan = as_scan(image)
    fixed, moving = (_working_copy(each) for each in (scan, as_scan(reference)))
    centre = _middle(fixed)
    matrix = np.eye(4)
    correlation, gain = _compare(fixed, moving, matrix)
    if register:
        # Scanner coordinates are the best first guess, unless the head was positioned anew.
        for start in (
            np.zeros(3),
            _centre_of_mass(moving) - _centre_of_mass(fixed),
            _middle(moving) - centre,
        ):
            found = _register(fixed, moving, centre, start)
            if _largest_move(found, fixed) < _STILL_VOXELS * scan.steps.min():
                found = np.eye(4)
            match = _compare(fixed, moving, found)
            # Along a straight artery or in flat tissue, the search drifts without gaining anything.
            if 1 - match[0] < _WORTH_MOVING * (1 - correlation):
                matrix, (correlation, gain) = found, match
            if correlation >= _GOOD_CORRELATION:
                break
        if correlation < _LEAST_CORRELATION:
            detail = f" (correlation {correlation:.2f})" if correlation > 0 else ""
            raise InputError(_NO_MATCH.format(detail=detail))
    if not 0 < gain < np.inf:
        raise InputError(
            "The reference and the scan show no tissue in common. Check that it is the same head."
        )
    return Alignment(
        tuple(matrix.ravel().tolist()),
        gain,
        shift_mm=float(np.linalg.norm(transformed(matrix, centre) - centre)),
        rotation_degrees=float(np.degrees(np.arccos(np.clip((np.trace(matrix) - 2) / 2, -1, 1)))),
        correlation=correlation if register else None,
    )


def aligned_reference(image: Image, reference: Image) -> Scan:
    """A Scan is taken as it is; anything else is aligned to the image."""
    if isinstance(reference, Scan):
        return reference
    volume = as_scan(reference).volume
    return Scan(volume, align(image, volume))


def _working_copy(scan: Scan) -> Volume:
    from scipy.ndimage import gaussian_filter

    size = max(_FINEST_MM, float(np.prod(scan.steps * scan.shape) / _WORKING_VOXELS) ** (1 / 3))
    coarse = coarse_copy(scan, size)
    blur = 0.8 * max(size, min(coarse.spacing)) / np.array(coarse.spacing[::-1])
    return coarse.with_voxels(gaussian_filter(coarse.voxels, blur))


def _register(fixed: Volume, moving: Volume, centre: np.ndarray, start: np.ndarray) -> np.ndarray:
    import SimpleITK as sitk

    transform = sitk.Euler3DTransform(centre.tolist(), 0, 0, 0, start.tolist())
    pair = [
        volume.with_voxels(volume.voxels / (volume.voxels.std() or 1)).to_sitk() for volume in (fixed, moving)
    ]
    step = min(fixed.spacing)
    for blur in (4 * step, 1.5 * step, 0):
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsCorrelation()
        method.SetMetricSamplingStrategy(method.RANDOM)
        samples = _SAMPLES / 4 if blur else _SAMPLES
        method.SetMetricSamplingPercentage(min(1, samples / fixed.voxels.size), seed=1)
        method.SetInterpolator(sitk.sitkLinear)
        method.MetricUseFixedImageGradientFilterOff()
        method.MetricUseMovingImageGradientFilterOff()
        method.SetOptimizerAsRegularStepGradientDescent(
            learningRate=max(blur, step) / 2,
            minStep=max(blur / 30, step / 200),
            numberOfIterations=100,
            relaxationFactor=0.6,
            gradientMagnitudeTolerance=1e-9,
        )
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetInitialTransform(transform, inPlace=True)
        method.SetNumberOfWorkUnits(1)  # the same sums, so the same answer, on any computer
        try:
            method.Execute(*(_blurred(image, blur) for image in pair))
        except RuntimeError:  # no overlap from this start
            return np.eye(4)
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    matrix[:3, 3] = transform.TransformPoint((0.0, 0.0, 0.0))
    return matrix


def _blurred(image: sitk.Image, sigma_mm: float) -> sitk.Image:
    from scipy.ndimage import gaussian_filter

    volume = Volume.from_sitk(image)
    return volume.with_voxels(
        gaussian_filter(volume.voxels, sigma_mm / np.array(volume.spacing[::-1]))
    ).to_sitk()


def _compare(fixed: Volume, moving: Volume, matrix: np.ndarray) -> tuple[float, float]:
    """The correlation and the gain where the two overlap; (0, NaN) if they hardly do."""
    from scipy.ndimage import affine_transform

    to_moving = Scan(moving).to_index @ matrix @ Scan(fixed).to_world
    moved = affine_transform(
        moving.voxels, np.round(to_moving, 9), output_shape=fixed.voxels.shape, order=1, cval=np.nan
    )
    overlap = np.isfinite(moved)
    here, there = fixed.voxels[overlap].astype(float), moved[overlap].astype(float)
    smaller = min(volume.voxels.size * np.prod(volume.spacing) for volume in (fixed, moving))
    if here.size * np.prod(fixed.spacing) < _LEAST_OVERLAP * smaller or not (here.any() and there.any()):
        return 0.0, np.nan
    # Chosen by both scans together, so that neither one's noise biases the ratio. Air is left out: its
    # level is the noise floor, which differs between the scans.
    both = here / np.abs(here).mean() + there / np.abs(there).mean()
    tissue = (both >= tissue_threshold(both)) & (here > 0) & (there > 0)
    if not tissue.any():
        return 0.0, np.nan
    correlation = float(np.corrcoef(here, there)[0, 1]) if np.ptp(here) and np.ptp(there) else 0.0
    return correlation, float(here[tissue].sum() / there[tissue].sum())


def _middle(volume: Volume) -> np.ndarray:
    return transformed(Scan(volume).to_world, np.subtract(volume.voxels.shape, 1) / 2)


def _centre_of_mass(volume: Volume) -> np.ndarray:
    tissue = volume.voxels >= tissue_threshold(volume.voxels)
    return transformed(Scan(volume).to_world, np.argwhere(tissue).mean(axis=0))


def _largest_move(matrix: np.ndarray, volume: Volume) -> float:
    corners = np.array(list(itertools.product(*((0, size - 1) for size in volume.voxels.shape))))
    points = transformed(Scan(volume).to_world, corners)
    return float(np.linalg.norm(transformed(matrix, points) - points, axis=1).max())
