"""Simulated anatomy and simulated MR acquisition."""
