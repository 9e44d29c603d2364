"""Time `vwdenoise denoise` on a paper-size scan in each format: python Testing/Benchmarks/files.py

The scan is simulated: a smooth ellipsoid with Rician noise, 640 x 640 x 150, 16-bit. Needs Linux or macOS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from VesselWallDenoiseLib.io import write_volume
from VesselWallDenoiseLib.volume import Volume

SHAPE = (150, 640, 640)
FORMATS = {"NRRD": ".nrrd", ".nii.gz": ".nii.gz", "DICOM": ""}
DICOM_ALLOWANCE_SECONDS = 3
COMMAND = "from VesselWallDenoiseLib.cli import main; main()"
FILES_ONLY = """
import sys
import numpy as np
import VesselWallDenoiseLib.cli
from VesselWallDenoiseLib.io import read_volume, write_volume
scan = read_volume(sys.argv[2])
write_volume(scan.with_voxels(scan.voxels * np.float32(0.777)), sys.argv[3], overwrite=True)
"""


def simulated_scan():
    random = np.random.default_rng(0)
    j, i = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in SHAPE[1:]), indexing="ij")
    voxels = np.empty(SHAPE, np.int16)
    for plane, k in zip(voxels, np.linspace(-0.6, 0.6, SHAPE[0]), strict=True):
        signal = (i**2 + j**2 + k**2 < 0.8) * (500 + 150 * np.sin(20 * i) * np.cos(15 * j))
        real, imaginary = 40 * random.standard_normal((2, *plane.shape), np.float32)
        plane[:] = np.hypot(signal + real, imaginary)
    return Volume(voxels, (0.3, 0.3, 0.3))


def measure(code, scan, output):
    """Seconds by the clock, CPU seconds and peak GB of one run."""
    command = [sys.executable, "-c", code, "denoise", scan, output, "--overwrite"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"The command failed on {scan}.")
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--files-only", action="store_true", help="start, read and write, with no network")
    options = parser.parse_args()
    code = FILES_ONLY if options.files_only else COMMAND

    with tempfile.TemporaryDirectory() as folder:
        scan = simulated_scan()
        for extension in FORMATS.values():
            write_volume(scan, Path(folder, f"in{extension}"))
        del scan
        runs = {name: [] for name in FORMATS}
        for _ in range(options.runs):  # in turns, so that a busy spell slows all alike
            for name, extension in FORMATS.items():
                runs[name].append(
                    measure(code, Path(folder, f"in{extension}"), Path(folder, f"out{extension}"))
                )

    medians = {name: [*map(statistics.median, zip(*runs[name], strict=True))] for name in FORMATS}
    print("| In and out | Seconds | CPU seconds | Peak memory, GB |\n| --- | --- | --- | --- |")
    for name, (seconds, cpu_seconds, gigabytes) in medians.items():
        print(f"| {name} | {seconds:.1f} | {cpu_seconds:.1f} | {gigabytes:.2f} |")
    extra = medians["DICOM"][0] - medians["NRRD"][0]
    print(f"\nDICOM takes {extra:.1f} s more than NRRD; the target is {DICOM_ALLOWANCE_SECONDS} s at most.")
    sys.exit(extra > DICOM_ALLOWANCE_SECONDS)


if __name__ == "__main__":
    main()
