"""Read ROIs: a label map, Slicer's segmentation or markups file, or a folder of them."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...rois import Roi, Tissue, tissue_of, words_of
from ...volume import Volume
from ..folders import files_under
from ..formats import image_extension, is_markups, scan_name
from ..scans import read_volume
from .markups import read_markups
from .masks import NotALabelMap, is_interpolated_mask, label_map_rois, read_segmentation

if TYPE_CHECKING:
    import SimpleITK as sitk

logger = logging.getLogger(__name__)

_OTHER_ROI_FORMATS = (".acsv", ".roi", ".voi", ".stl", ".obj", ".vtp", ".vtk", ".dcm", ".zip")
_LABEL_MAP_WORDS = {"label", "labels", "labelmap", "mask", "masks", "roi", "rois", "segmentation"}
_KINDS = "a label map, a .seg.nrrd, .mrk.json or .fcsv file"


def read_rois(source: str | os.PathLike | Volume | sitk.Image) -> list[Roi]:
    """The ROIs in a file, in a folder's files, or in a label map that is already in memory.

    In a label map, 1 is wall, 2 lumen, 3 CSF and 4 parenchyma. Segments and curves are known by their
    names. A folder's scans and subfolders are passed over.

    Args:
        source: A label map, a .seg.nrrd, .mrk.json or .fcsv file, or a folder of them; or a label map as a
            Volume or a SimpleITK image.

    Returns:
        The ROIs in LPS millimetres, so they fit any scan of that head in that position.

    Example:
        rows = measure_rois(read_volume("scan.nii.gz"), read_rois("Segmentation.seg.nrrd"))
    """
    if isinstance(source, Volume):
        return label_map_rois(source, "The label map")
    if hasattr(source, "GetSpacing"):
        return label_map_rois(Volume.from_sitk(source), "The label map")  # type: ignore[arg-type]
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A {type(source).__name__} has no geometry. Give a path, or a label map as a Volume."
        )
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    rois = _read_folder(path) if path.is_dir() else _read_file(path, alone=True)
    if not rois:
        raise InputError(f"{path} holds no ROI. Give {_KINDS} with something drawn in it.")
    return rois


def _read_file(path: Path, *, alone: bool) -> list[Roi]:
    if path.suffix.lower() in (".json", ".fcsv"):
        return read_markups(path, points_are_squares=alone)
    if not image_extension(path):
        raise InputError(f"{path} is not {_KINDS}. In Slicer, save the ROIs in one of these formats.")
    if image_extension(path) in (".nrrd", ".nhdr") and (segments := read_segmentation(path)) is not None:
        return segments
    return label_map_rois(read_volume(path), str(path), scan_name(path))


def _read_folder(folder: Path) -> list[Roi]:
    rois = []
    for path in files_under(folder, nested=False):
        name, words = scan_name(path), set(words_of(scan_name(path)))
        is_image = image_extension(path) not in ("", ".vtk")
        is_json_markups = path.suffix.lower() == ".json" and b'"markups"' in path.read_bytes()
        says_labels = name.lower().endswith(".seg") or words & _LABEL_MAP_WORDS
        if is_markups(path) or is_json_markups or (is_image and says_labels):
            rois += _read_file(path, alone=False)
        elif is_image and tissue_of(name) != Tissue.OTHER:
            try:
                rois += _read_file(path, alone=False)
            except NotALabelMap:
                if is_interpolated_mask(read_volume(path).voxels):
                    raise
                logger.warning("%s is a scan and no label map, and was passed over.", path)
        elif is_image:
            logger.warning(
                "%s was passed over. If it is an ROI, put its tissue or 'labels' in its name.", path
            )
        elif path.suffix.lower() in _OTHER_ROI_FORMATS:
            logger.warning("%s was passed over. If it is an ROI, save it as %s.", path, _KINDS)
    return rois
