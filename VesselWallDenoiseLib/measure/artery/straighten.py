"""An artery's cross-sections, stacked into a straight volume."""

import numpy as np

from ...volume import Volume
from ..geometry.scans import Image, as_scan
from ..wall.polar import SECTION_MM, sample_sections
from .line import CentreLine


def straightened(image: Image, line: CentreLine, *, reach_mm: float = 6.0, pixel_mm: float = 0.2) -> Volume:
    """The artery pulled straight. Each slice is a section, and outside the image the values are 0.

    The volume has coordinates of its own: x and y go along `line.axes`, and z is the distance along the line.

    Args:
        image: The scan.
        line: The artery's centre line.
        reach_mm: How far each slice goes to each side of the line.
        pixel_mm: The size of its pixels.

    Example:
        >>> write_volume(straightened(scan, result.line), "straight.nrrd")  # doctest: +SKIP
    """
    half = round(reach_mm / pixel_mm)
    side = np.arange(-half, half + 1) * pixel_mm
    points = line.points[:, None, None] + np.stack(np.meshgrid(side, side), axis=-1) @ line.axes[:, None]
    voxels = np.nan_to_num(sample_sections(as_scan(image), points)).astype(np.float32)
    return Volume(voxels, (pixel_mm, pixel_mm, SECTION_MM), (float(side[0]), float(side[0]), 0.0))
