"""DICOM in and out, on pydicom 2.4 and 3.0."""
