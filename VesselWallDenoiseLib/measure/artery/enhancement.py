"""The wall's signal, and a post-contrast scan brought to the place and the scale of the scan before it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...numerics.levels import sparse_view
from ...rois import Roi
from ...volume import Volume
from ..geometry.coarse import tissue_threshold
from ..geometry.registration import align
from ..geometry.scans import Alignment, Image, Scan, as_scan
from ..geometry.selection import Unmeasurable, select
from ..wall.contours import Contours
from ..wall.polar import blurred, ray_points, sample_sections

_DEPTHS = np.array([0.3, 0.4, 0.5, 0.6, 0.7])  # through the wall; its blurred edges are left out
_BRAIN_MM = np.arange(1.5, 10, 1.0)  # beyond the wall
_FEWEST_BRAIN_POINTS = 50
_MOST_CHANGE = 0.2  # of a normalising ROI against the brain
_MOST_CUBIC_VOXELS = 20_000_000


def register_post(pre: Image, post: Image) -> Alignment:
    """Where the anatomy of a scan lies in its post-contrast twin. The registration is rigid.

    Args:
        pre: The scan before contrast.
        post: The scan after it, on any grid, in any position and in any units.

    Raises:
        InputError: The two do not show the same head.

    Example:
        >>> registered = Scan(post, register_post(pre, post))  # doctest: +SKIP
    """
    before, after = as_scan(pre), as_scan(post)
    tissues = [_tissue_values(scan) for scan in (before, after)]
    # What enhances would pull on the fit, so nothing may be brighter than the first scan's brightest tissue.
    cap = np.percentile(tissues[0], 99) * np.median(tissues[1]) / np.median(tissues[0])
    capped = replace(after, voxels_in=lambda box: np.minimum(after.stored(box), cap, dtype=np.float32))
    return align(before, capped, called="post-contrast scan")


def _tissue_values(scan: Scan) -> np.ndarray:
    values = sparse_view(scan.stored((slice(None),) * 3))
    values = values[np.isfinite(values) & (values > 0)].astype(float)
    if not values.size:
        raise InputError("A scan to register has no signal. Give the scans before and after contrast.")
    return values[values >= tissue_threshold(values)]


def wall_signal(scan: Scan, contours: Contours) -> np.ndarray:
    """The mean over the middle of the wall in each section; NaN without one. Bridged parts are left out."""
    thickness = contours.outer - contours.inner
    radii = np.nan_to_num(contours.inner[..., None] + thickness[..., None] * _DEPTHS)
    values = sample_sections(scan, ray_points(contours.centres, contours.axes, radii))
    areas = np.nan_to_num(radii * (thickness * ~contours.outer_bridged)[..., None])
    total, area = np.sum(values * areas, axis=(1, 2), where=areas > 0), areas.sum(axis=(1, 2))
    return total / np.where(area > 0, area, np.nan)


def enhancement_ratios(pre: np.ndarray, post: np.ndarray) -> np.ndarray:
    """(post - pre) / pre of each section's wall signal. Its neighbours have a say, as in its contours."""
    known = np.isfinite(post) & (pre > 0)
    before, after = (blurred(np.where(known, each, 0), 1, 0) for each in (pre, post))
    return after / np.where(known, before, np.nan) - 1


def after_contrast(
    pre: Scan, post: Scan, contours: Contours, roi: Roi | None
) -> tuple[Scan, np.ndarray, list[str]]:
    """`post` with the gain that matches the normalising tissue, its wall signal, and any doubts."""
    gain, doubts = _brain_gain(pre, post, contours), []
    if roi:
        own = roi_mean(pre, roi, "normalising ROI") / roi_mean(post, roi, "normalising ROI")
        if gain and abs(gain / own - 1) > _MOST_CHANGE:
            doubts.append(f"The normalising ROI itself changes by {gain / own - 1:+.0%} against the brain.")
        gain = own
    if gain is None:
        raise InputError(
            "The two scans show no brain around the artery to normalise by. Check that the post-contrast "
            "scan covers the artery, or give an ROI in tissue that does not enhance."
        )
    post = replace(post, alignment=replace(post.alignment, gain=post.alignment.gain * gain))
    after = wall_signal(post, contours)
    if np.isnan(after[np.isfinite(contours.outer[:, 0])]).any():
        doubts.append("Part of the artery lies outside the post-contrast scan.")
    return post, after, doubts


def _brain_gain(pre: Scan, post: Scan, contours: Contours) -> float | None:
    """What `post` must be multiplied by for the brain around the artery to match; None without brain."""
    edge = np.where(np.isfinite(contours.outer), contours.outer, np.nan_to_num(contours.inner, nan=2) + 1)
    points = ray_points(contours.centres, contours.axes, edge[..., None] + _BRAIN_MM)
    # Local means are quiet enough to tell tissue by.
    values = np.array(
        [blurred(sample_sections(scan, points, order=1), 1.5, 0.7, 0.5).ravel() for scan in (pre, post)]
    )
    values = values[:, (values > 0).all(axis=0)]
    if values.shape[1] < _FEWEST_BRAIN_POINTS:
        return None
    # Chosen by both scans together, so that neither one's noise biases the ratio.
    both = np.sqrt(values.prod(axis=0))
    ratios = np.log(values[0] / values[1])[both > 1.5 * tissue_threshold(both)]
    if len(ratios) < _FEWEST_BRAIN_POINTS:
        return None
    # Veins, dura, marrow and the pituitary enhance. The brain is the most common ratio, so close in on that.
    for _ in range(5):
        miss = np.abs(ratios - np.median(ratios))
        ratios = ratios[miss <= np.percentile(miss, 80)]
    return float(np.exp(ratios.mean()))


def roi_mean(scan: Scan, roi: Roi, role: str) -> float:
    """The mean of an ROI that the wall is compared with. `role` names it in a refusal."""
    try:
        values = select(roi, scan).values(scan)
    except Unmeasurable as reason:
        raise InputError(f"The {role} cannot be measured. {reason}") from reason
    values = values[np.isfinite(values)]
    if not values.size or values.mean() <= 0:
        raise InputError(f"The {role} has no signal. Draw it in tissue that both scans show.")
    return float(values.mean())


def subtraction(pre: Image, post: Scan) -> Volume:
    """Post-contrast less pre-contrast, on the grid and in the units of `pre`. What does not enhance is 0.

    Args:
        pre: The scan before contrast.
        post: One of `ArteryResult.post`, which is registered and matched in gain. Outside it the result is 0.

    Example:
        >>> write_volume(subtraction(pre, result.post["image"]), "enhancement.nrrd")  # doctest: +SKIP
    """
    import SimpleITK as sitk

    scan, whole = as_scan(pre), (slice(None),) * 3
    before = scan.volume_on(np.multiply(scan.stored(whole), scan.alignment.gain, dtype=np.float32))
    after = post.volume_on(
        np.nan_to_num(np.multiply(post.stored(whole), post.alignment.gain, dtype=np.float32))
    )
    # A scan that large is zero-filled, so linear interpolation blurs it little, and is many times quicker.
    method = sitk.sitkBSpline if after.voxels.size <= _MOST_CUBIC_VOXELS else sitk.sitkLinear
    grid = (
        before.voxels.shape[::-1],
        sitk.Transform(),
        method,
        before.origin,
        before.spacing,
        before.direction,
    )
    moved = sitk.GetArrayFromImage(sitk.Resample(after.to_sitk(), *grid, np.nan))
    return before.with_voxels(np.nan_to_num(np.subtract(moved, before.voxels, out=moved), copy=False))
