"""Denoise scans from disk to disk: one, or a whole tree."""
