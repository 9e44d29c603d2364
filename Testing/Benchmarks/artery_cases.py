"""Phantoms for the artery benchmark, from two simulators that share no code."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import ndtr

from VesselWallDenoiseLib.simulate.artery_phantom import artery_phantom, head_movement, scanned

sys.path.append(str(Path(__file__).resolve().parents[2]))
from Testing import tubes

VOXEL_MM, NOISE, LONG_NOISE, POST_GAIN = 0.5, 0.12, 0.04, 1.3
SETTINGS = ("cistern", "dark CSF", "on brain", "fork", "hairpin", "bone", "thin wall", "neighbour")


@dataclass
class Case:
    """The truth along the artery, and its scans before and after contrast."""

    name: str
    centres: np.ndarray
    lumen: np.ndarray
    outer: np.ndarray
    thickest: np.ndarray
    enhancement: float
    fast: tuple
    long: tuple

    def clicks(self, rng, off_middle=0.5):
        """Two points near the ends, each this share of the way from the middle of the lumen to its wall."""
        inside = np.flatnonzero((np.abs(self.centres) < 15).all(axis=1))
        ends = [max(inside[0], 40), min(inside[-1], len(self.centres) - 40)]
        aside = rng.normal(size=(2, 3))
        return (
            self.centres[ends]
            + aside * (off_middle * self.lumen[ends] / np.linalg.norm(aside, axis=1))[:, None]
        )


def from_simulator(seed):
    """The library's phantom, cut from k-space, so its edges ring. One in four does not enhance."""
    phantom = artery_phantom(seed, "siphon" if seed % 3 == 2 else "winding", enhances=seed % 4 != 3)
    rng, artery = np.random.default_rng(seed), phantom.artery
    post = phantom.post.with_voxels(POST_GAIN * phantom.post.voxels)
    scans = [
        (scanned(phantom.pre, VOXEL_MM, noise, rng), scanned(post, VOXEL_MM, POST_GAIN * noise, rng))
        for noise in (NOISE, LONG_NOISE)
    ]
    truth = (artery.lumen_centres, artery.lumen_radii, artery.outer_radii, artery.max_thickness_mm)
    return Case(f"simulator {seed}", *truth, artery.plaque.enhancement, *scans)


def from_tubes(seed):
    """The tests' phantom, with Gaussian edges, in one of eight settings. One in three is healthy."""
    rng, setting = np.random.default_rng(seed), SETTINGS[seed % len(SETTINGS)]
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    lumen, wall = (
        rng.uniform(1.1, 2.2),
        rng.uniform(0.45, 0.6) if setting == "thin wall" else rng.uniform(0.7, 1.1),
    )
    is_healthy = seed % 3 == 2
    stenosis, remodelling = (0, 1) if is_healthy else (rng.uniform(0.3, 0.72), rng.uniform(0.9, 1.4))
    enhancement = 0 if is_healthy or seed % 4 == 3 else rng.uniform(0.4, 1.2)
    axis, others, outside = tubes.segment((0, 0, -34), (0, 0, 34)), [], tubes.cistern
    angle = rng.uniform(0, 2 * np.pi)
    aside = (np.cos(angle), np.sin(angle), 0)
    if setting == "hairpin":
        axis, aside = tubes.hairpin(lumen + wall + rng.uniform(0.4, 1.5), 24), (0, 1, 0)
    elif setting == "fork":
        way = np.array([np.sin(slant := rng.uniform(0.5, 1)), 0, np.cos(slant)])
        others = [tubes.Tube(tubes.segment((0, 0, 8), (0, 0, 8) + 25 * way), 0.8 * lumen, 0.8 * lumen + 0.7)]
    elif setting == "neighbour":
        others = [tubes.Tube(axis + np.array([2 * (lumen + wall) + 0.3, 0, 0]), lumen, lumen + wall)]
    elif setting == "dark CSF":
        outside = lambda points: np.maximum(1.35 * tubes.cistern(points) - 0.35, 0.05)  # noqa: E731
    elif setting in ("on brain", "bone"):
        level, gap = 1.0 if setting == "on brain" else 0.02, (lumen + wall) * rng.uniform(0.5, 0.9)

        def outside(points):
            behind = ndtr((points[..., 0] - gap) / 0.22) * ndtr((9 - points[..., 0]) / 0.22)
            return tubes.cistern(points) * (1 - behind) + level * behind

    def scan(noise, contrast):
        artery = tubes.diseased(
            axis, stenosis, remodelling, contrast * enhancement, lumen=lumen, wall=wall, aside=aside
        )
        options = {"outside": outside, "size": (36, 36, 36), "noise": noise, "seed": rng.integers(1000)}
        volume = tubes.scan_of(
            artery, *others, moved=turn @ head_movement(rng) if contrast else turn, **options
        )
        return volume.with_voxels(volume.voxels * (POST_GAIN if contrast else 1))

    truth = tubes.diseased(axis, stenosis, remodelling, lumen=lumen, wall=wall, aside=aside)
    thickest = truth.outer - truth.lumen + np.linalg.norm(truth.shift, axis=1)
    scans = [(scan(noise, False), scan(noise, True)) for noise in (NOISE, LONG_NOISE)]
    name = f"{setting} {seed}" + ", healthy" * is_healthy
    return Case(name, axis @ turn[:3, :3], truth.lumen, truth.outer, thickest, enhancement, *scans)
