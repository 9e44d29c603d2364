"""Large simulated scans, and a stopwatch for whole commands. Needs Linux or macOS."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np

from VesselWallDenoiseLib import Volume, write_volume
from VesselWallDenoiseLib.simulate import acquisition
from VesselWallDenoiseLib.simulate.sample import ACQUIRED_MM, phantom_labels, vessel_phantom

PAPER_SIZE = (75, 300, 300), (150, 640, 640)
"""The acquired and the stored shape."""
COMMAND = "from VesselWallDenoiseLib.cli import main; main()"
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-c", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)
"""


def _phantom(shape):
    return np.resize(vessel_phantom((min(80, shape[0]), *shape[1:]), np.random.default_rng(0)), shape)


def _scanned(clean, stored, noise, seed):
    image = clean + noise * acquisition.complex_noise(clean.shape, np.random.default_rng(seed))
    voxels = (500 * acquisition.zero_filled_magnitude(image, stored)).astype(np.int16)
    return Volume(voxels, tuple((ACQUIRED_MM * np.divide(clean.shape, stored))[::-1].tolist()))


def simulated_scan(acquired, stored):
    """A 16-bit vessel phantom with noise of 15%."""
    return _scanned(_phantom(acquired), stored, 0.15, seed=1)


def write_person(folder, acquired, stored):
    """That scan, a long one that lies 1.7 mm away, and ROIs, as `person.nrrd` in three folders."""
    clean = _phantom(acquired)
    fast = _scanned(clean, stored, 0.15, seed=1)
    long = replace(_scanned(clean, stored, 0.05, seed=2), origin=(1.3, -0.9, 0.6))
    labels = np.zeros(stored, np.uint8)
    labels[stored[0] // 2] = phantom_labels(clean, (acquired[0], *stored[1:]))[acquired[0] // 2]
    for kind, volume in (("fast", fast), ("long", long), ("rois", fast.with_voxels(labels))):
        write_volume(volume, folder / kind / "person.nrrd")


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure(code, *arguments, folder=None):
    """Seconds and peak GB of one new Python process."""
    # A child's peak starts at its parent's size, so a small process in between does the measuring.
    command = [sys.executable, "-c", STOPWATCH, code, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command, cwd=folder).split()))
