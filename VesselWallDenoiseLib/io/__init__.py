"""Image files, DICOM and ROI files."""

from .cohort import file_stamps, find_person, list_cohort, list_cohort_rois, list_cohorts, name_key
from .formats import scan_name
from .outputs import atomic_write, atomic_write_folder, check_output, overlap
from .rois.feature_masks import read_masks
from .rois.markups import read_path
from .rois.read import read_rois
from .scans import check_scan_output, read_provenance, read_volume, scan_files, write_volume

__all__ = [
    "atomic_write",
    "atomic_write_folder",
    "check_output",
    "check_scan_output",
    "file_stamps",
    "find_person",
    "list_cohort",
    "list_cohort_rois",
    "list_cohorts",
    "name_key",
    "overlap",
    "read_masks",
    "read_path",
    "read_provenance",
    "read_rois",
    "read_volume",
    "scan_files",
    "scan_name",
    "write_volume",
]
