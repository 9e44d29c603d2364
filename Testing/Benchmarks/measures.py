"""Time the measures on simulated paper-size volumes: python Testing/Benchmarks/measures.py

It needs PyRadiomics, about 2 GB of memory and 500 MB of temporary space. Run it on a quiet machine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib import Volume, measure, write_volume
from VesselWallDenoiseLib.inference.strength import blend
from VesselWallDenoiseLib.rois import CurveRoi

SHAPE, SPACING = (150, 640, 640), (0.1875, 0.1875, 0.2)
ARTERIES = {"MCA": (40.0, 60.0, 15.0), "BA": (60.0, 60.0, 15.0), "ICA": (80.0, 60.0, 15.0)}
OBLIQUE = Rotation.from_rotvec([0.5, 0.5, 0]).as_matrix()


def head(noise, seed):
    """A slab of smooth tissue with three straight arteries, and zero-filled noise."""
    coarse = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 128, 128)), 3)
    tissue = ndimage.zoom(100 + 12 * coarse / coarse.std(), (5, 1, 1), order=1)
    y, x = np.mgrid[: SHAPE[1], : SHAPE[2]] * SPACING[0]
    radius = np.min([np.hypot(x - at[0], y - at[1]) for at in ARTERIES.values()], axis=0)
    shading = np.select(
        [np.hypot(x - 60, y - 60) > 56, radius < 1.5, radius < 2.3, radius < 4], [0, 0, 1, 0.3], 1
    )
    generator, voxels = np.random.default_rng(seed), np.empty(SHAPE, np.float32)
    for layer, base in zip(voxels, tissue, strict=True):
        noisy = np.kron(base, np.ones((5, 5))) * shading + generator.normal(0, 3 * noise, SHAPE[1:])
        layer[:] = np.abs(ndimage.uniform_filter(noisy, 3))
    return Volume(voxels, SPACING)


def circle(name, centre, radius, axes):
    angles = np.arange(10) * np.pi / 5
    return CurveRoi(name, centre + radius * np.c_[np.cos(angles), np.sin(angles)] @ axes[:2])


def cpu_seconds():
    return time.process_time() + os.times().children_user + os.times().children_system


def timed(what, work, repeats=1):
    if repeats > 1:
        work()  # imports
    seconds = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), cpu_seconds()
        result = work()
        seconds.append((time.perf_counter() - wall, cpu_seconds() - cpu))
    wall, cpu = np.median(seconds, axis=0)
    print(f"{what:<72}{wall:8.3f}{cpu:8.3f}", flush=True)
    return result


def time_table(fast, quiet, alignment, axes, plane):
    def blended(box):
        return blend(fast.voxels[box], quiet.voxels[box], 0.7)

    def artery(name):
        return [
            circle(f"{name} wall", ARTERIES[name], 2.8, axes),
            circle(f"{name} lumen", ARTERIES[name], 1, axes),
        ]

    scans = [fast, quiet, measure.Scan(quiet, voxels_in=blended), measure.Scan(quiet, alignment)]
    still = [*artery("BA"), *artery("ICA")]
    still += [circle("CSF", (60, 63.2, 15), 0.6, axes), circle("parenchyma", (60, 30, 15), 5, axes)]

    def drag():
        rows = measure.measure_rois(scans, [*artery("MCA"), *still], normality=False)
        measure.measurement_table(rows).cells()
        return rows

    rows = timed(f"Table after a drag: 4 volumes, 3 arteries, 8 {plane} ROIs (target 0.1)", drag, repeats=15)
    assert rows[0].thickness_mm and all(row.snr for row in rows)


def main():
    fast, quiet = head(noise=15, seed=1), head(noise=5, seed=2)
    reference = Volume(quiet.voxels, SPACING, origin=(1.3, -0.9, 0.6))
    print(f"{'Seconds':<72}{'wall':>8}{'CPU':>8}")
    alignment = timed("Registration and gain", partial(measure.align, fast, reference))
    time_table(fast, quiet, alignment, np.eye(3), "axial")
    time_table(fast, quiet, alignment, OBLIQUE, "oblique")
    timed("Wall from one click", partial(measure.find_wall, fast, ARTERIES["BA"], (0, 0, 1)), repeats=5)
    timed("Proposing 100 squares", partial(measure.propose_squares, fast))
    timed("Noise map", partial(measure.noise_map, fast))
    timed("BRISQUE of two volumes", partial(measure.brisque, [fast, quiet]))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("fast.nrrd", "reference.nrrd")]
        for volume, path in zip((fast, reference), paths, strict=True):
            write_volume(volume, path)
        start = [sys.executable, "-c", "from VesselWallDenoiseLib.cli import main; main()"]
        command = [*start, "radiomics", paths[0], "--reference", paths[1], "--json"]
        what = "vwdenoise radiomics: 100 squares, two volumes, all of it (target 10)"
        result = json.loads(timed(what, partial(subprocess.check_output, command)))
    assert len(result["squares"]) == 100 and len(result["features"]) == 465
    print(f"The reference was moved by {np.linalg.norm(reference.origin):.2f} mm. {alignment}.")


if __name__ == "__main__":
    main()
