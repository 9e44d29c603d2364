"""Measurements on scans. World coordinates are LPS, in mm. scipy and SimpleITK load on first use."""

from .one_click import find_wall
from .registration import align
from .scans import Alignment, Scan
from .snr import Measurement, measure_rois
from .wall import WallProfile, wall_profile

__all__ = [
    "Alignment",
    "Measurement",
    "Scan",
    "WallProfile",
    "align",
    "find_wall",
    "measure_rois",
    "wall_profile",
]
