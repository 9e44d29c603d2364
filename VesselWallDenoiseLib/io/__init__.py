"""Image files, DICOM and ROI files."""
