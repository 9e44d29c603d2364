"""Measurements on scans."""
