"""Label maps, and Slicer's .seg.nrrd."""

import itertools
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...rois import MaskRoi, Roi, Tissue, bounding_box, tissue_of
from ...volume import Volume

LABELS = {1: "wall", 2: "lumen", 3: "CSF", 4: "parenchyma"}
MOST_LABELS = 32


class NotALabelMap(InputError):
    pass


def label_map_rois(labels: Volume, source: str, name: str = "") -> list[Roi]:
    """One ROI for each value. A plain mask whose `name` has a tissue in it is that tissue."""
    voxels, found = labels.voxels, set()
    for layer in voxels[bounding_box(voxels) or np.s_[:0]]:
        found.update(np.unique(layer[layer != 0]).tolist())
        if len(found) > MOST_LABELS or not all(value > 0 and float(value).is_integer() for value in found):
            raise NotALabelMap(
                f"{source} is not a label map, which holds at most {MOST_LABELS} positive whole numbers. "
                "Give the ROIs and not a scan, and resample labels only by nearest neighbour."
            )
    names = {value: LABELS.get(value, f"label {value:.0f}") for value in sorted(found)}
    if found in ({1}, {255}) and tissue_of(name) != Tissue.OTHER:
        names = dict.fromkeys(found, name)
    elif not found:
        return [MaskRoi(name or "label map", labels)]  # its row will say that it is empty
    return [
        MaskRoi(label, labels.with_voxels((voxels == value).view(np.uint8))) for value, label in names.items()
    ]


def read_segmentation(path: Path) -> list[Roi] | None:
    """Its segments, or None if this NRRD file is no segmentation."""
    import SimpleITK as sitk

    from ..files.geometry import check_size
    from ..files.itk_header import open_header

    try:
        reader = open_header(path, "NrrdImageIO")
        header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        if not any(key.startswith(("Segmentation_", "Segment0_")) for key in header):
            return None
        if reader.GetDimension() != 3 or "Fractional" in header.get("Segmentation_MasterRepresentation", ""):
            raise InputError(
                f"{path} is not one binary segmentation. In Slicer, save it as a binary labelmap."
            )
        check_size((*reader.GetSize(), reader.GetNumberOfComponents()), path)
        image = reader.Execute()
        # Segments that overlap lie in separate layers.
        layers = sitk.GetArrayViewFromImage(image).reshape(*image.GetSize()[::-1], -1)
        rois: list[Roi] = []
        for index in itertools.count():
            key = f"Segment{index}_"
            if key + "ID" not in header and key + "Name" not in header:
                break
            # Before Slicer 4.11, each segment had a layer of its own and no label value.
            layer = layers[..., int(header.get(key + "Layer", index))]
            inside = layer == int(header[key + "LabelValue"]) if key + "LabelValue" in header else layer != 0
            mask = Volume(inside.view(np.uint8), image.GetSpacing(), image.GetOrigin(), image.GetDirection())
            rois.append(MaskRoi(header.get(key + "Name") or f"segment {index + 1}", mask))
        return rois
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is damaged, cut short or not readable. Save or copy it again.") from error
