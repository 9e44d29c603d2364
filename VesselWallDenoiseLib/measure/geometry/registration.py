"""Register a reference scan rigidly and match its gain. No voxel that is measured is ever resampled."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...volume import Volume
from .anatomy import FineAnatomy
from .coarse import coarse_copy, tissue_threshold
from .scans import REFERENCE, Alignment, Image, Images, Scan, as_scan, named_scans, transformed

if TYPE_CHECKING:
    import SimpleITK as sitk

_WORKING_VOXELS = 1_000_000
_FINEST_MM = 0.5
_SAMPLES = 20_000
_CLEARLY_FOUND = 0.75  # of the fine anatomy; no other start needs trying
# The mirror image is not tried where the anatomy agrees better than any head's left and right do.
_BEYOND_MIRRORS = 0.3  # above the least that the field of view needs
_BEYOND_ANY_MIRROR = 0.95
_MIRROR_MARGIN = 0.05
_DOUBTFUL = 0.1  # above the least that the field of view needs
_WORTH_MOVING = 0.97
_LEAST_OVERLAP = 0.25
_STILL_VOXELS = 0.2  # a smaller movement is within the registration's own error


@dataclass(frozen=True)
class _Fit:
    """How well the two working copies agree under one rigid transform."""

    matrix: np.ndarray
    correlation: float = 0.0
    gain: float = np.nan
    anatomy: float = 0.0
    least_anatomy: float = 1.0


def align(image: Image, reference: Image, *, called: str = REFERENCE) -> Alignment:
    """Where the ROIs of `image` lie in `reference`, and the gain that brings it to the image's scale.

    The registration is rigid, by correlation, on smoothed working copies.

        gain = mean of the image / mean of the reference, over the tissue that both show

    Args:
        image: The scan that the ROIs were drawn on.
        reference: Another scan of the same head, on any grid, in any position and in any units.
        called: What a refusal calls that scan.

    Raises:
        InputError: The fine anatomy differs, as in another person, or fits better when it is mirrored.

    Example:
        >>> registered = Scan(long_scan, align(fast, long_scan))  # doctest: +SKIP
    """
    scan = as_scan(image)
    fixed, moving = (_working_copy(each) for each in (scan, as_scan(reference)))
    anatomy, centre = FineAnatomy(fixed), _middle(fixed)
    best = _fit(fixed, moving, np.eye(4), anatomy)
    # Scanner coordinates are the best first guess, unless the head was positioned anew.
    for start in (np.zeros(3), _centre_of_mass(moving) - _centre_of_mass(fixed), _middle(moving) - centre):
        found = _register(fixed, moving, centre, start)
        if _largest_move(found, fixed) >= _STILL_VOXELS * scan.steps.min():
            fit = _fit(fixed, moving, found, anatomy)
            # Along a straight artery or in flat tissue, the search drifts without gaining anything.
            if 1 - fit.correlation < _WORTH_MOVING * (1 - best.correlation):
                best = fit
        if best.anatomy >= _CLEARLY_FOUND:
            break
    shift = transformed(best.matrix, centre) - centre
    if best.anatomy < min(best.least_anatomy + _BEYOND_MIRRORS, _BEYOND_ANY_MIRROR):
        mirrored = _mirrored(moving)
        swapped = _fit(fixed, mirrored, _register(fixed, mirrored, centre, shift), anatomy)
        _check_same_head(best, swapped, called)
    return Alignment(
        tuple(best.matrix.ravel().tolist()),
        best.gain,
        shift_mm=float(np.linalg.norm(shift)),
        rotation_degrees=float(np.degrees(np.arccos(np.clip((np.trace(best.matrix) - 2) / 2, -1, 1)))),
        correlation=best.correlation,
        anatomy_correlation=best.anatomy,
    )


def _check_same_head(fit: _Fit, mirrored: _Fit, called: str) -> None:
    if mirrored.anatomy >= max(mirrored.least_anatomy, fit.anatomy + _MIRROR_MARGIN):
        raise InputError(
            f"The {called} is a mirror image of the scan: fine anatomy correlates at {fit.anatomy:.2f}, "
            f"and at {mirrored.anatomy:.2f} with left and right swapped. Export both scans again."
        )
    # Another person's head fits about as well as its mirror image does, and the same head much better.
    least = np.clip(mirrored.anatomy + _MIRROR_MARGIN, fit.least_anatomy, fit.least_anatomy + _DOUBTFUL)
    if fit.anatomy < least:
        figure = f": their fine anatomy correlates at {fit.anatomy:.2f}, short of {least:.2f}"
        raise InputError(
            f"The {called} could not be registered to the scan{figure if fit.anatomy else ''}. "
            "Check that both show the same part of the same person's head, in the same contrast."
        )


def _mirrored(volume: Volume) -> Volume:
    """Left and right swapped, about the head's centre."""
    mirror = np.diag([-1.0, 1, 1, 1])
    mirror[0, 3] = 2 * _centre_of_mass(volume)[0]
    return Scan(volume, Alignment(mirror.ravel().tolist())).volume_on(volume.voxels)


def aligned_reference(image: Image, reference: Image) -> Scan:
    """A Scan is taken as it is; anything else is aligned to the image."""
    if isinstance(reference, Scan):
        return reference
    volume = as_scan(reference).volume
    return Scan(volume, align(image, volume))


def with_reference(images: Images, reference: Image | None) -> dict[str, Scan]:
    """The images by name, and last the reference, if there is one, aligned to the first of them."""
    scans = named_scans(images)
    if reference is not None:
        if REFERENCE in scans:
            raise InputError(f"An image is called {REFERENCE!r}, as the reference is. Rename it.")
        scans[REFERENCE] = aligned_reference(next(iter(scans.values())), reference)
    return scans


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
        warns = method.GetGlobalWarningDisplay()
        method.SetGlobalWarningDisplay(False)  # a search that leaves the image is no news to the user
        try:
            method.Execute(*(_blurred(image, blur) for image in pair))
        except RuntimeError:  # no overlap from this start
            return np.eye(4)
        finally:
            method.SetGlobalWarningDisplay(warns)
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


def _fit(fixed: Volume, moving: Volume, matrix: np.ndarray, anatomy: FineAnatomy) -> _Fit:
    """Compare the two where they overlap. If they hardly do, every correlation is 0."""
    from scipy.ndimage import affine_transform

    to_moving = Scan(moving).to_index @ matrix @ Scan(fixed).to_world
    moved = affine_transform(
        moving.voxels, np.round(to_moving, 9), output_shape=fixed.voxels.shape, order=1, cval=np.nan
    )
    overlap = np.isfinite(moved)
    here, there = fixed.voxels[overlap].astype(float), moved[overlap].astype(float)
    smaller = min(volume.voxels.size * np.prod(volume.spacing) for volume in (fixed, moving))
    if here.size * np.prod(fixed.spacing) < _LEAST_OVERLAP * smaller or not (here.any() and there.any()):
        return _Fit(matrix)
    # Chosen by both scans together, so that neither one's noise biases the ratio. Air is left out: its
    # level is the noise floor, which differs between the scans.
    both = here / np.abs(here).mean() + there / np.abs(there).mean()
    tissue = (both >= tissue_threshold(both)) & (here > 0) & (there > 0)
    if not tissue.any():
        return _Fit(matrix)
    correlation = float(np.corrcoef(here, there)[0, 1]) if np.ptp(here) and np.ptp(there) else 0.0
    return _Fit(matrix, correlation, float(here[tissue].sum() / there[tissue].sum()), *anatomy.compare(moved))


def _middle(volume: Volume) -> np.ndarray:
    return transformed(Scan(volume).to_world, np.subtract(volume.voxels.shape, 1) / 2)


def _centre_of_mass(volume: Volume) -> np.ndarray:
    tissue = volume.voxels >= tissue_threshold(volume.voxels)
    return transformed(Scan(volume).to_world, np.argwhere(tissue).mean(axis=0))


def _largest_move(matrix: np.ndarray, volume: Volume) -> float:
    corners = np.array(list(itertools.product(*((0, size - 1) for size in volume.voxels.shape))))
    points = transformed(Scan(volume).to_world, corners)
    return float(np.linalg.norm(transformed(matrix, points) - points, axis=1).max())
