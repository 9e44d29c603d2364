"""Where ROIs and slices lie in a scan, and how two scans are aligned."""
