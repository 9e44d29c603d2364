"""Time and memory, beside peers in the same run. Use a quiet machine."""

import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
from cases import headline, table
from contenders import slicer_diffusion
from large_scans import COMMAND, PAPER_SIZE, measure, seconds, simulated_scan

from VesselWallDenoiseLib import Denoiser, write_volume

SIZES = {
    "128 x 128 x 32": [(32, 128, 128)] * 2,
    "256 x 256 x 256": [(256, 256, 256)] * 2,
    "Paper size: 640 x 640 x 150, zero-filled": PAPER_SIZE,
    "512 x 512 x 640, ten 256-cubes": [(640, 512, 512)] * 2,
}


def paper_unet_seconds(scan):
    """Plain torch on two slices, scaled to the whole scan. The weights do not matter for time."""
    import torch

    from VesselWallDenoiseLib.inference.networks import PaperUNet

    network = PaperUNet((64, 128, 256, 512, 1024)).eval()
    slices = torch.from_numpy(scan.voxels[:3, None, None].astype(np.float32))
    with torch.inference_mode():
        return len(scan.voxels) * statistics.mean([seconds(network, each) for each in slices][1:])


def bm4d_seconds_a_voxel(scan):
    import bm4d

    piece = scan.voxels[:32, :80, :80] / 500
    return seconds(bm4d.bm4d, piece, 0.15) / piece.size


def run(models, _heads):
    rows, scans, command_seconds = [], {}, {}
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.nrrd"), Path(folder, "out.nrrd")
        for size, shapes in SIZES.items():
            scan = simulated_scan(*shapes)
            write_volume(scan, source, overwrite=True)
            is_huge = scan.voxels.size > 1e8
            for model in models if size.startswith("Paper") else models[:1]:
                arguments = ("denoise", source, output, "--overwrite", "--model", model, "--device", "cpu")
                runs = [measure(COMMAND, *arguments) for _ in range(1 if is_huge else 3)]
                whole, gigabytes = np.median(runs, axis=0)
                in_python = "" if is_huge else seconds(Denoiser(model, "cpu"), scan)
                rows.append([size, model, whole, in_python, whole / scan.voxels.size * 1e6, gigabytes])
                if size.startswith("Paper"):
                    headline(
                        model, "640 x 640 x 150, whole command", f"{whole:.1f} s on {os.cpu_count()} cores"
                    )
                command_seconds.setdefault(size, whole)
            if not is_huge:
                scans[size] = scan
    header = ["Scan", "Model", "Command, s", "In Python, s", "Command, s a million voxels", "Peak memory, GB"]
    table("Uncompressed NRRD in and out", header, rows)

    small, cube, paper = scans
    bm4d = bm4d_seconds_a_voxel(scans[small])
    peers = [
        (
            "Slicer's diffusion, 5 steps, no file access",
            paper,
            seconds(slicer_diffusion, scans[paper].voxels.astype(np.float32)),
        ),
        ("The paper's U-Net, scaled from two slices", paper, paper_unet_seconds(scans[paper])),
        ("BM4D on the acquired grid, scaled from a piece", paper, bm4d * np.prod(SIZES[paper][0])),
        ("BM4D, scaled from a piece", cube, bm4d * scans[cube].voxels.size),
    ]
    rows = [
        [name, size, f"{taken:.0f}", f"{taken / command_seconds[size]:.1f}x"] for name, size, taken in peers
    ]
    table("Peers", ["", "Scan", "Seconds", "Our whole command is faster by"], rows)
