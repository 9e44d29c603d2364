"""Time every feature through each interface, at three sizes. Use a quiet machine with 12 GB of memory."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import table
from large_scans import COMMAND, PAPER_SIZE, measure, seconds, write_person

from VesselWallDenoiseLib import Denoiser, check_scan, read_rois, read_volume, write_volume
from VesselWallDenoiseLib import measure as measures

SIZES = {
    "256 x 256 x 32": ((32, 128, 128), (32, 256, 256)),
    "640 x 640 x 150": PAPER_SIZE,
    "1024 x 1024 x 160": ((80, 480, 480), (160, 1024, 1024)),
}
FAST, LONG, ROIS = (f"{kind}/person.nrrd" for kind in ("fast", "long", "rois"))
STUDY = "study --fast fast --reference long --rois rois --out study"
COMMANDS = {
    "`--help`": "--help",
    "`denoise`, NRRD": f"denoise {FAST} out.nrrd",
    "`denoise`, .nii.gz": "denoise in.nii.gz out.nii.gz",
    "`denoise`, DICOM": "denoise in out",
    "`denoise --match`": f"denoise {FAST} matched.nrrd --match {LONG}",
    "`check`": f"check {FAST}",
    "`batch`, two scans": "batch two batch",
    "`measure`, with BRISQUE": f"measure {FAST} out.nrrd --rois {ROIS} --reference {LONG} --brisque",
    "`radiomics`, 100 squares, two volumes": f"radiomics {FAST} --reference {LONG}",
    "`study`, one person": STUDY,
}
PEOPLE = 14


def link(source, target):
    target.parent.mkdir(exist_ok=True)
    target.hardlink_to(source)


def time_commands(folder):
    scan = read_volume(folder / FAST)
    for name in ("in.nii.gz", "in"):
        write_volume(scan, folder / name)
    for name in "ab":
        link(folder / FAST, folder / "two" / f"{name}.nrrd")
    return {
        name: "{:.2f} s, {:.2f} GB".format(*measure(COMMAND, *line.split(), folder=folder))
        for name, line in COMMANDS.items()
    }


def time_python(folder):
    fast, long = read_volume(folder / FAST), read_volume(folder / LONG)
    regions, denoiser = read_rois(folder / ROIS), Denoiser()
    reference = measures.Scan(long, measures.align(fast, long))
    centre = (fast.index_to_world @ [*(size / 2 for size in fast.voxels.shape[::-1]), 1])[:3]
    calls = {
        "`read_volume`, NRRD": (read_volume, folder / FAST),
        "`denoise`": (denoiser, fast),
        "`check_scan`": (check_scan, fast),
        "`align`": (measures.align, fast, long),
        "`find_wall`": (measures.find_wall, fast, centre, (0, 0, 1)),
        "`measure_rois`, 4 ROIs, two volumes": (measures.measure_rois, [fast, reference], regions),
        "`radiomics_concordance`, 100 squares": (measures.radiomics_concordance, fast, reference),
        "`noise_map`": (measures.noise_map, fast),
        "`brisque`, two volumes": (measures.brisque, [fast, reference]),
    }
    times = {}
    for name, call in calls.items():
        taken = seconds(*call)  # a short call's first run is mostly imports
        times[name] = taken if taken > 1 else statistics.median(seconds(*call) for _ in range(3))
    return {name: f"{taken:.3g} s" for name, taken in times.items()}


def time_panel(folder):
    command = [sys.executable, "-m", "Testing.Benchmarks.panel", folder]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))


def run(_models, _heads):
    interfaces = {"Command line": time_commands, "Python": time_python, "Panel": time_panel}
    results = {interface: [] for interface in interfaces}
    for shapes in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            write_person(Path(folder), *shapes)
            for interface, timing in interfaces.items():
                results[interface].append(timing(Path(folder)))
    for interface, by_size in results.items():
        table(interface, ["", *SIZES], [[name, *(each[name] for each in by_size)] for name in by_size[0]])


def run_study(_models, _heads):
    """The people differ only by an offset to the fast scan, since a study refuses exact copies."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_person(folder, *PAPER_SIZE)
        fast = read_volume(folder / FAST)
        for number in range(1, PEOPLE):
            write_volume(fast.with_voxels(fast.voxels + number), (folder / FAST).with_stem(f"person{number}"))
            for file in (folder / LONG, folder / ROIS):
                link(file, file.with_stem(f"person{number}"))
        rows = [[run, *measure(COMMAND, *STUDY.split(), folder=folder)] for run in ("First", "Second")]
    table(f"A study of {PEOPLE} paper-size people", ["Run", "Seconds", "Peak memory, GB"], rows)
