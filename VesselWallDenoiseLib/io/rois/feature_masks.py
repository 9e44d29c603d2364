"""Masks for radiomics. Unlike other ROIs, they need no tissue in their names or their labels."""

import os
from pathlib import Path

from ...errors import InputError
from ...rois import MaskRoi, Roi
from ..folders import files_under
from ..formats import image_extension, is_markups, scan_name
from ..scans import read_volume
from .masks import LABELS, label_map_rois, read_segmentation
from .read import read_rois


def read_masks(source: str | os.PathLike, *, named: bool = True) -> list[Roi]:
    """Each label, segment or closed curve in a file, or in every such file of a folder.

    Segments and curves keep their names. A binary mask takes its file's name, as in "plaque", and the labels
    of a label map are called "plaque label 1", "plaque label 2" and so on.

    Args:
        source: A mask or label map in any image format, a .seg.nrrd or .mrk.json file, or a folder of them.
        named: False leaves out the name of a single file, as when that is a person's. A binary mask is
            then "label 1".

    Example:
        rows = radiomics_features(read_volume("scan.nii.gz"), read_masks("plaque.nii.gz"))
    """
    path = Path(source)
    if not path.is_dir():
        return _read_file(path, scan_name(path) if named else "")
    files = [file for file in files_under(path, nested=False) if image_extension(file) or is_markups(file)]
    if not files:
        raise InputError(f"{path} holds no mask. Give label maps, .seg.nrrd or .mrk.json files.")
    return [roi for file in files for roi in _read_file(file, scan_name(file))]


def _read_file(path: Path, name: str) -> list[Roi]:
    if not path.exists() or not image_extension(path):
        return read_rois(path)
    if image_extension(path) in (".nrrd", ".nhdr") and (segments := read_segmentation(path)) is not None:
        return segments
    numbered = {tissue: f"label {value}" for value, tissue in LABELS.items()}
    masks = [roi for roi in label_map_rois(read_volume(path), str(path)) if isinstance(roi, MaskRoi)]
    labels = [numbered.get(roi.name, roi.name) for roi in masks]
    if labels in (["label 1"], ["label 255"], ["label map"]):  # the last is an empty one
        return [MaskRoi(name or "label 1", masks[0].mask)]
    return [MaskRoi(f"{name} {label}".strip(), roi.mask) for label, roi in zip(labels, masks, strict=True)]
