"""Label maps, and Slicer's .seg.nrrd."""

import itertools
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...rois import MaskRoi, Roi, Tissue, bounding_box, tissue_of, words_of
from ...volume import Volume
from ..scans import reading_errors

LABELS = {1: "wall", 2: "lumen", 3: "CSF", 4: "parenchyma"}
MOST_LABELS = 32
# Labels that were saved under a slope, in as few as 8 bits, come back this near to whole numbers.
LABEL_TOLERANCE = 0.02


class NotALabelMap(InputError):
    """An image holds other values than a few positive whole numbers."""


def label_map_rois(labels: Volume, source: str, name: str = "") -> list[Roi]:
    """One ROI for each value: 1 is wall, 2 lumen, 3 CSF and 4 parenchyma.

    Args:
        labels: The label map.
        source: What to call it in a message.
        name: Its file's name. A mask of one value, whichever, is the tissue that this names.
    """
    voxels, found = _whole_labels(labels.voxels, source)
    if not found:
        return [MaskRoi(name or "label map", labels)]  # its row will say that it is empty
    names = {value: LABELS.get(value, f"label {value}") for value in found}
    tissue, painted = tissue_of(name), {tissue_of(each) for each in names.values()}
    if tissue != Tissue.OTHER:
        if len(found) == 1 and (found == [1] or painted == {Tissue.OTHER} or not _is_named_for_a_scan(name)):
            names = {found[0]: name}
        elif tissue not in painted:
            raise InputError(
                f"{source} is named for the {tissue.value}, but its labels mean {', '.join(names.values())}. "
                "Name it after its one tissue alone, or take the tissue out of its name."
            )
    return [
        MaskRoi(label, labels.with_voxels((voxels == value).view(np.uint8))) for value, label in names.items()
    ]


def is_interpolated_mask(voxels: np.ndarray) -> bool:
    """Whether an image that is no label map was one before it was resampled, and so is no scan.

    It is nearly all empty, or it is flat at its greatest value.
    """
    magnitude = np.abs(np.nan_to_num(voxels))
    filled = magnitude[magnitude > 0.01 * magnitude.max()]
    return filled.size < 0.1 * voxels.size or bool(np.mean(filled > 0.99 * np.percentile(filled, 90)) > 0.3)


def read_segmentation(path: Path) -> list[Roi] | None:
    """The segments in a NRRD file, under their names, or None if it is no segmentation."""
    from ..files.nrrd import NrrdFile

    with reading_errors(path):
        file = NrrdFile.open(path)
        header = file.key_values
        if not any(key.startswith(("Segmentation_", "Segment0_")) for key in header):
            return None
        representation = (
            header.get(f"Segmentation_{word}Representation", "") for word in ("Master", "Source")
        )
        if len(file.space_axes) != 3 or "Fractional" in "".join(representation):
            raise InputError(
                f"{path} is not one binary segmentation. In Slicer, save it as a binary labelmap."
            )
        grid = file.grid()
        # Segments that overlap lie in separate layers.
        space = [len(file.sizes) - 1 - axis for axis in reversed(file.space_axes)]
        layers = np.moveaxis(file.voxels(), space, (0, 1, 2)).reshape(*grid.shape, -1)
        rois: list[Roi] = []
        for index in itertools.count():
            key = f"Segment{index}_"
            if key + "ID" not in header and key + "Name" not in header:
                break
            # Before Slicer 4.11, each segment had a layer of its own and no label value.
            layer = layers[..., int(header.get(key + "Layer", index))]
            inside = layer == int(header[key + "LabelValue"]) if key + "LabelValue" in header else layer != 0
            name = header.get(key + "Name") or f"segment {index + 1}"
            rois.append(MaskRoi(name, grid.filled(inside.view(np.uint8))))
        return rois


def _is_named_for_a_scan(name: str) -> bool:
    """Slicer calls the label map of "vessel wall T1" "vessel wall T1-label", whatever is painted in it."""
    words = words_of(name)
    return words[-1] == "label" and tissue_of(words[-2]) == Tissue.OTHER


def _whole_labels(voxels: np.ndarray, source: str) -> tuple[np.ndarray, list[int]]:
    """The voxels as whole numbers, and their values but for 0 in order."""
    whole = np.rint(voxels) if voxels.dtype.kind == "f" else voxels
    box, found = bounding_box(voxels) or (slice(0, 0),), set()
    is_near = True
    for layer, whole_layer in zip(voxels[box], whole[box], strict=True):
        is_near = bool(np.isfinite(layer).all() and np.abs(layer - whole_layer).max() <= LABEL_TOLERANCE)
        found.update(np.unique(whole_layer[whole_layer != 0]).tolist())
        if not is_near or len(found) > MOST_LABELS:
            break
    if not is_near or len(found) > MOST_LABELS or min(found, default=-int(voxels.any())) < 0:
        raise NotALabelMap(
            f"{source} is not a label map, which holds at most {MOST_LABELS} positive whole numbers. "
            "Give the ROIs and not a scan, and resample labels only by nearest neighbour."
        )
    return whole, sorted(map(int, found))
