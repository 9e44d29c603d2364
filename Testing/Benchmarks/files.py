"""Time `vwdenoise denoise` on a paper-size scan in each format: python Testing/Benchmarks/files.py

The scan is simulated: a zero-filled vessel phantom, 640 x 640 x 150, 16-bit. Needs Linux or macOS.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from paper_size import COMMAND, measure, simulated_scan

from VesselWallDenoiseLib.io import write_volume

FORMATS = {"NRRD": ".nrrd", ".nii.gz": ".nii.gz", "DICOM": ""}
DICOM_ALLOWANCE_SECONDS = 3
FILES_ONLY = """
import sys
import numpy as np
import VesselWallDenoiseLib.cli
from VesselWallDenoiseLib.io import read_volume, write_volume
scan = read_volume(sys.argv[2])
write_volume(scan.with_voxels(scan.voxels * np.float32(0.777)), sys.argv[3], overwrite=True)
"""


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
                    measure(
                        code,
                        "denoise",
                        Path(folder, f"in{extension}"),
                        Path(folder, f"out{extension}"),
                        "--overwrite",
                    )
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
