"""Whether a batch's time and memory grow in step with the number of scans. Use a quiet machine."""

import tempfile
from pathlib import Path

import numpy as np
from cases import table
from large_scans import COMMAND, measure

from VesselWallDenoiseLib import Volume, write_volume


def run(models, _heads):
    rows = []
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            source, rng = Path(folder, "in"), np.random.default_rng(0)
            for number in range(count):
                scan = Volume(rng.normal(500, 40, (8, 16, 16)).astype(np.int16))
                write_volume(scan, source / f"sub-{number}/anat/sub-{number}_T1w.nii.gz")
            (source / "dataset_description.json").write_text("{}")
            arguments = ("batch", source, Path(folder, "out"), "--model", models[0], "--device", "cpu")
            (first, gigabytes), (again, _) = (measure(COMMAND, *arguments) for _ in range(2))
        rows.append([count, first, again, gigabytes])
    table(
        "A BIDS data set of tiny scans", ["Scans", "First run, s", "Second run, s", "Peak memory, GB"], rows
    )
