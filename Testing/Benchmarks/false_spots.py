"""Does a denoiser turn noise into spots? Flat tissue has none, so every spot in the result is invented."""

import numpy as np
from cases import headline, scanned, table
from scipy import ndimage

GEOMETRIES = {"3D": ((96, 192, 192), (0.4, 0.4, 0.4)), "thick slices": ((24, 384, 384), (4.0, 0.5, 0.5))}
LEVELS = (0.15, 0.30)
PEER_SHARE = 3
"""Slow peers get this many times fewer rows and columns."""


def flat_case(geometry, level, shrink=1, noise="Rician"):
    (slices, rows, columns), spacing = GEOMETRIES[geometry]
    flat = np.ones((slices, rows // shrink, columns // shrink), np.float32)
    return scanned(f"flat, {geometry}, {level:.0%}", flat, noise, level, spacing=spacing)


def spots_a_million(image, sd):
    """Separate places whose mean over 2 x 2 x 2 voxels stands half an SD of the noise from the tissue."""
    deviation = np.abs(ndimage.uniform_filter(image, 2) - np.median(image))
    return ndimage.label(deviation > sd / 2)[1] / image.size * 1e6


def scores(contender, geometry, level):
    case = flat_case(geometry, level, PEER_SHARE if contender.cached else 1)
    return contender.score(case, lambda each: {"spots": spots_a_million(each.best(case)[0], level)})


def run(contenders, _heads):
    conditions = [(geometry, level) for geometry in GEOMETRIES for level in LEVELS]
    rows = []
    for each in contenders:
        if each.name not in ("Gaussian blur", "Slicer's diffusion"):  # the truth would choose their widest
            counts = [scores(each, *condition)["spots"] for condition in conditions]
            headline(each.name, "False spots a million voxels, simulated Rician noise", f"{max(counts):.1f}")
            rows.append([each.name, *(f"{count:.1f}" for count in counts)])
    header = ["", *(f"{geometry}, {level:.0%}" for geometry, level in conditions)]
    table("False spots a million voxels of flat tissue, under Rician noise", header, rows)
