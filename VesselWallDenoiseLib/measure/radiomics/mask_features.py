"""The values of radiomic features in the user's own masks, such as a plaque's."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...rois import MaskRoi, Roi, SquareRoi, as_rois
from ...volume import Volume
from ..geometry.registration import aligned_reference
from ..geometry.scans import REFERENCE, Box, Image, Images, Scan, corner_of, named_scans, transformed
from ..geometry.selection import Selection, Unmeasurable, select
from ..geometry.slices import directions_of, turned_like, upright
from .features import require_pyradiomics
from .settings import (
    Settings,
    extractor_for,
    paper_settings,
    read_settings,
    voxels_needed,
    warnings_of_pyradiomics,
)
from .squares import rectangle_of

if TYPE_CHECKING:
    import SimpleITK as sitk

_MOST_BINS = 1024  # the texture matrices grow with its square
_FEWEST_USEFUL_BINS = 8
_FEWEST_USEFUL_VOXELS = 64


@dataclass(frozen=True)
class FeatureValues:
    """One ROI in one image. If it could not be measured, `features` is empty and `note` says why."""

    volume: str
    roi: str
    voxels: int = 0
    gain: float = 1.0
    """What the image's values were multiplied by."""
    features: dict[str, float] = field(default_factory=dict, repr=False)
    """By PyRadiomics' names."""
    note: str = ""


def radiomics_features(
    images: Images,
    masks: Roi | Iterable[Roi],
    *,
    reference: Image | None = None,
    settings: Settings | None = None,
    reference_name: str = REFERENCE,
    progress: Callable[[float], None] | None = None,
) -> list[FeatureValues]:
    """PyRadiomics' features of each mask in each image. The rows go mask by mask, and then image by image.

    With `settings`, the values are those that PyRadiomics gives for the whole first image as it is stored.
    Without, they are the paper's features with 32 bins: 465 in 2D for a mask within one slice, or else 837
    in 3D, whatever the order of the image's axes.

    Args:
        images: A scan and its denoised versions: one image, a list, or a dict by name.
        masks: What `read_masks` gives, or any other ROIs. They may lie on any grid.
        reference: A long scan of the same head. It is matched in gain and the masks are moved onto it,
            unless it is a Scan. No image is resampled, unless the settings ask for it.
        settings: A PyRadiomics parameter file (YAML or JSON), or its content as a dict.
        reference_name: What the rows call the reference.
        progress: Gets the share that is done, from 0 to 1, and may raise Cancelled.

    Example:
        >>> rows = radiomics_features(scan, read_masks("plaque.nii.gz"))  # doctest: +SKIP
        >>> rows[0].features["original_glcm_Contrast"]  # doctest: +SKIP
    """
    require_pyradiomics()
    own = None if settings is None else extractor_for(read_settings(settings))
    scans, regions = named_scans(images), as_rois(masks)
    first = next(iter(scans.values()))
    if reference is not None:
        scans[name_apart(reference_name, scans)] = aligned_reference(first, reference)
    usual = cache(lambda flat: extractor_for(paper_settings(flat=flat)))
    rows = {}
    for name, scan in scans.items():
        stored_like_first = turned_like(scan, first)
        source = _normalised(stored_like_first, own.settings) if own else stored_like_first
        for index, roi in enumerate(regions):
            try:
                mask = _as_mask(roi, first)
                drawn = select(mask, first).inside
                normal = directions_of(first)[drawn.shape.index(1)] if 1 in drawn.shape else None
                view = source if own else turned_like(scan, upright(first, _or_axial(normal)))
                selection = _in_one_slice(select(mask, view), view, normal)
                values, notes = _extract(own or usual(normal is not None), view, selection)
                if not np.allclose(stored_like_first.steps, first.steps, rtol=0.01) and not _resamples(own):
                    notes.append("Its voxels are of another size. That alone changes many features.")
                count, note = int(selection.inside.sum()), " ".join(dict.fromkeys(notes))
                rows[index, name] = FeatureValues(name, roi.name, count, scan.alignment.gain, values, note)
            except Unmeasurable as reason:
                rows[index, name] = FeatureValues(name, roi.name, 0, scan.alignment.gain, note=str(reason))
            if progress:
                progress(len(rows) / (len(scans) * len(regions)))
    return [rows[index, name] for index in range(len(regions)) for name in scans]


def name_apart(reference_name: str, images: Container[str]) -> str:
    """A person's two scans often share a file name, and their rows must still be told apart."""
    return (
        name_apart(f"{reference_name} ({REFERENCE})", images) if reference_name in images else reference_name
    )


def _or_axial(normal: np.ndarray | None) -> np.ndarray:
    return np.array([0.0, 0, 1]) if normal is None else normal


def _resamples(extractor: Any) -> bool:
    return bool(extractor and extractor.settings["resampledPixelSpacing"])


def _as_mask(roi: Roi, scan: Scan) -> Roi:
    if not isinstance(roi, SquareRoi):
        return roi
    square = rectangle_of(roi, scan)
    if not square.in_image:
        raise Unmeasurable("Part of the ROI lies outside the image.")
    return MaskRoi(roi.name, _block(square.scan, square.start, np.ones(square.shape, np.uint8)))


def _block(view: Scan, corner: np.ndarray, voxels: np.ndarray) -> Volume:
    """A Volume of these voxels, whose first one lies at the index `corner` of the view."""
    return replace(view.volume_on(voxels), origin=tuple(transformed(view.to_world, corner).tolist()))


def _in_one_slice(selection: Selection, view: Scan, normal: np.ndarray | None) -> Selection:
    """A mask that was drawn in one slice stays in one, though the head is tilted in another scan."""
    if selection.cut_off:
        raise Unmeasurable("Part of the ROI lies outside the image.")
    if normal is None:
        return selection
    axis = view.axis_facing(normal)
    middle = int(np.median(selection.indices[:, axis]))
    box = tuple(
        slice(middle, middle + 1) if each == axis else side for each, side in enumerate(selection.box)
    )
    return Selection(box, selection.inside.max(axis, keepdims=True))


def _normalised(view: Scan, settings: dict[str, Any]) -> Scan:
    """PyRadiomics normalises by the whole image, so that is done once, before any crop."""
    if not settings["normalize"]:
        return view
    whole = _image(view, tuple(map(slice, view.shape)), np.zeros(3))
    return Scan(Volume.from_sitk(require_pyradiomics().imageoperations.normalizeImage(whole, **settings)))


def _image(view: Scan, box: Box, corner: np.ndarray) -> sitk.Image:
    # PyRadiomics rounds what it resamples to the image's own type, so that stays if it can.
    return _block(view, corner, view.stored(box) if view.alignment.gain == 1 else view.read(box)).to_sitk()


def _extract(extractor: Any, view: Scan, selection: Selection) -> tuple[dict[str, float], list[str]]:
    """The features and any cautions, from a crop that is large enough to give the whole image's values."""
    box = _crop_around(selection.box, view, voxels_needed(extractor, view.steps))
    notes = _check_values(selection.values(view), extractor.settings)
    # The grid that PyRadiomics resamples to begins at the mask's first voxel.
    start = np.zeros(3, int) if _resamples(extractor) else corner_of(box)
    mask = np.zeros([side.stop for side in box] - start, np.uint8)
    mask[tuple((selection.indices - start).T)] = 1
    if not np.isfinite(view.stored(box)).all():
        raise Unmeasurable("The ROI holds or lies near a voxel without a finite value.")
    is_normalised, extractor.settings["normalize"] = extractor.settings["normalize"], False
    try:
        with warnings_of_pyradiomics() as warnings:
            found = extractor.execute(_image(view, box, corner_of(box)), _block(view, start, mask).to_sitk())
    except (ValueError, RuntimeError, AssertionError) as error:
        raise Unmeasurable(f"PyRadiomics: {str(error).strip().splitlines()[-1].rstrip('.')}.") from None
    finally:
        extractor.settings["normalize"] = is_normalised
    return {name: float(value) for name, value in found.items()}, [*notes, *warnings]


def _crop_around(box: Box, view: Scan, reach: np.ndarray) -> Box:
    """An axis is taken whole where the reach passes its end, because the wavelet filter wraps around."""
    return tuple(
        slice(int(side.start - more), int(side.stop + more))
        if more <= side.start and side.stop + more <= size
        else slice(0, size)
        for side, more, size in zip(box, reach, view.shape, strict=True)
    )


def _check_values(values: np.ndarray, settings: dict[str, Any]) -> list[str]:
    if not np.ptp(values):  # PyRadiomics would give placeholders
        raise Unmeasurable("Every voxel in the ROI has the same value.")
    notes = [f"Texture is uncertain in {values.size} voxels."] * (values.size < _FEWEST_USEFUL_VOXELS)
    if not settings.get("binCount"):
        width = settings.get("binWidth", 25)
        bins = np.ptp(values) / width + 1
        problem = f"A binWidth of {width:g} gives {bins:.0f} bins here. Change it, or set binCount."
        if bins > _MOST_BINS:
            raise Unmeasurable(problem)
        notes += [problem] * bool(bins < _FEWEST_USEFUL_BINS)
    return notes
