"""Image files, DICOM and ROI files."""

from .cohort import list_cohort, list_cohorts, name_key
from .formats import scan_name
from .outputs import check_output, overlap, whole_file, whole_folder
from .rois.read import read_rois
from .scans import check_scan_output, read_provenance, read_volume, write_volume

__all__ = [
    "check_output",
    "check_scan_output",
    "list_cohort",
    "list_cohorts",
    "name_key",
    "overlap",
    "read_provenance",
    "read_rois",
    "read_volume",
    "scan_name",
    "whole_file",
    "whole_folder",
    "write_volume",
]
