"""Radiomic features, and how well they agree between scans."""
