"""Large simulated scans, and a stopwatch for whole commands. Needs Linux or macOS."""

import subprocess
import sys

import numpy as np

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.simulate import acquisition
from VesselWallDenoiseLib.simulate.sample import vessel_phantom

COMMAND = "from VesselWallDenoiseLib.cli import main; main()"
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-c", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9)
"""


def simulated_scan(acquired=(75, 300, 300), stored=(150, 640, 640)):
    """A 16-bit vessel phantom with noise of 15%. By default it has the paper's matrix and zero-filling."""
    rng = np.random.default_rng(0)
    image = np.resize(vessel_phantom((min(75, acquired[0]), *acquired[1:]), rng), acquired)
    image = image + 0.15 * acquisition.complex_noise(acquired, rng)
    voxels = (500 * acquisition.zero_filled_magnitude(image, stored)).astype(np.int16)
    return Volume(voxels, tuple((0.4 * np.divide(acquired, stored))[::-1].tolist()))


def measure(code, *arguments):
    """Seconds by the clock, CPU seconds and peak GB of one new Python process."""
    # A child's peak starts at its parent's size, so a small process in between does the measuring.
    result = subprocess.run(
        [sys.executable, "-c", STOPWATCH, code, *map(str, arguments)], stdout=subprocess.PIPE, check=True
    )
    return tuple(map(float, result.stdout.split()))
