"""ROI files: label maps, segmentations and markups."""
