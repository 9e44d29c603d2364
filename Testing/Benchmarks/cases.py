"""The benchmark's inputs: pieces of real heads that no model was trained on, under simulated noise."""

import os
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from VesselWallDenoiseLib.io import read_volume
from VesselWallDenoiseLib.numerics.resampling import resample
from VesselWallDenoiseLib.simulate import acquisition
from VesselWallDenoiseLib.simulate.compressed_sensing import Protocol, compressed_sense

SCANS = Path(os.environ.get("VWDENOISE_DATA", Path(__file__).resolve().parents[3] / "shared")) / "scans"
DATA_HELP = "--data or VWDENOISE_DATA names the folder of public scans: see docs/reference/data.md."
TEST_HEADS = ("adi_T1", "osprey2_T1", "uihB_T1")
VALIDATION_HEADS = ("pycortex_T1",)
NOISES = ("white", "zero-filled", "CS")
LEVELS = {"white": 0.30, "zero-filled": 0.15, "CS": 0.10}
# T1 intensities (air, CSF, grey matter, white matter, fat) and what they become.
T1_LEVELS = (0, 0.3, 0.8, 1.2, 3)
CONTRASTS = {"T2-like": (0, 2.1, 1.15, 0.75, 1.3), "PD-like": (0, 1.0, 1.2, 0.95, 1.6)}
HEADLINES = {}
"""By contender: the figures that go into a model card."""


@dataclass(frozen=True)
class Case:
    name: str
    noisy: np.ndarray
    truth: np.ndarray
    acquired_shape: tuple
    spacing: tuple = (0.4, 0.4, 0.4)
    inside: np.ndarray | None = None
    """Where to score; the head by default."""


def use_data_folder(folder):
    """For `--data`. Call it before importing a section, since sections take SCANS as they load."""
    global SCANS
    SCANS = Path(folder) / "scans"


def real_scan(name):
    if not (file := SCANS / f"{name}.nii.gz").is_file():
        raise SystemExit(f"{file} is missing. {DATA_HELP}")
    return read_volume(file)


@cache
def head(name, shape=(40, 112, 112)):
    """The middle slices of one side of a head, with scalp and air, scaled to a tissue mean of 1."""
    name, *changes = name.split()
    voxels = real_scan(name).voxels.astype(np.float32)
    if name.startswith("uih"):  # the scanner zero-filled it
        voxels = np.abs(resample(voxels, (len(voxels) // 2, voxels.shape[1] // 2, voxels.shape[2])))
    voxels /= acquisition.tissue_mean(voxels)
    if "thick" in changes:  # each slice is the mean over 2.4 of the head's own
        fine = voxels.repeat(5, axis=0)
        voxels = fine[: len(fine) // 12 * 12].reshape(-1, 12, *fine.shape[1:]).mean(axis=1)
    for contrast in CONTRASTS.keys() & changes:
        voxels = np.interp(voxels, T1_LEVELS, CONTRASTS[contrast]).astype(np.float32)
        voxels /= acquisition.tissue_mean(voxels)
    first, row = (max(0, (size - side) // 2) for size, side in zip(voxels.shape[:2], shape[:2], strict=True))
    return voxels[first : first + shape[0], row : row + shape[1], : shape[2]]


def scanned(name, clean, noise, level=None, through_plane=1, spacing=(0.4, 0.4, 0.4)):
    """`clean` under one kind of noise. The same name gives the same noise."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    sigma = LEVELS[noise] if level is None else level
    truth = clean
    if noise == "white":
        noisy = acquisition.white_noise(clean, sigma, rng)
    elif noise == "Rician":
        noisy = np.abs(clean + sigma * acquisition.complex_noise(clean.shape, rng))
    elif noise == "CS":
        noisy = np.abs(compressed_sense(clean, sigma, Protocol(), rng))
    else:
        stored = acquisition.padded_shape(clean.shape, (through_plane, 2.13, 2.13))
        image = clean + sigma * acquisition.central_gain(clean.shape) * acquisition.complex_noise(
            clean.shape, rng
        )
        noisy, truth = (acquisition.zero_filled_magnitude(each, stored) for each in (image, clean))
        spacing = tuple(np.multiply(spacing, clean.shape) / stored)
    return Case(f"{name}, {noise}", noisy.astype(np.float32), truth, clean.shape, spacing)


def psnr(image, truth, inside=None):
    """Inside the head, against its 99.9th percentile."""
    inside = truth > 0.15 * np.percentile(truth, 99) if inside is None else inside
    return float(20 * np.log10(np.percentile(truth, 99.9) / np.sqrt(np.mean((image - truth)[inside] ** 2))))


def headline(contender, figure, value):
    HEADLINES.setdefault(contender, {})[figure] = value


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(
            f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |",
            flush=True,
        )
