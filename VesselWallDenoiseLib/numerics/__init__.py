"""Resampling, intensity and noise levels, and compressed sensing."""
