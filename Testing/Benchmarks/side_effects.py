"""Is anything made worse? A halo beside a bright cluster, the rim of a mask, and tissue beside noisy air."""

from dataclasses import replace

import numpy as np
from cases import head, scanned, table
from scipy import ndimage

from VesselWallDenoiseLib.numerics.resampling import nearest_indices

NOISE = 0.10
SHAPE = (24, 112, 112)


def halo(contender, name, noise):
    """The RMS error within two voxels of clusters 15 times as bright as tissue, over the noise there."""
    clean, rng = head(name, SHAPE), np.random.default_rng(0)
    cluster = np.zeros(SHAPE, bool)
    for k, j, i in ((8, 40, 60), (16, 60, 90), (5, 80, 70), (12, 70, 45)):
        cluster[k : k + 3, j : j + 4, i : i + 4] = rng.random((3, 4, 4)) < 0.6
    case = scanned(name, np.where(cluster, 15, clean), noise, NOISE)
    beside = ndimage.binary_dilation(cluster, iterations=2) & ~cluster
    beside = beside[np.ix_(*nearest_indices(SHAPE, case.truth.shape))]
    errors = [(image - case.truth)[beside] for image in (contender.best(case)[0], case.noisy)]
    return f"{np.sqrt(np.mean(errors[0] ** 2) / np.mean(errors[1] ** 2)):.2f}"


def rim(contender, name):
    """The change in the outermost voxels of a zero-filled scan that was masked afterwards."""
    case = scanned(name, head(name, SHAPE), "zero-filled", through_plane=2)
    k, j, i = np.ogrid[tuple(slice(-1, 1, size * 1j) for size in case.truth.shape)]
    inside = (k**2 / 2 + j**2 + i**2 < 0.8) & (ndimage.gaussian_filter(case.truth, 3) > 0.5)
    case = replace(case, noisy=case.noisy * inside, truth=case.truth * inside)
    edge = inside & ~ndimage.binary_erosion(inside, border_value=1)
    return f"{contender.best(case)[0][edge].mean() / case.noisy[edge].mean() - 1:+.1%}"


def tissue_shift(contender, name, air, level=NOISE):
    """The change in the tissue's mean. `air` takes a random generator and a shape."""
    clean = np.pad(head(name, SHAPE), [(0, 0), (24, 24), (24, 24)])
    case = scanned(name, clean, "Rician", level)
    if air:
        outside = ~ndimage.binary_fill_holes(
            ndimage.binary_dilation(clean > 0.2, iterations=2), np.ones((1, 3, 3))
        )
        case = replace(
            case, noisy=np.where(outside, air(np.random.default_rng(0), clean.shape), case.noisy).astype("f4")
        )
    tissue = clean > 0.5
    return f"{contender.best(case)[0][tissue].mean() / case.noisy[tissue].mean() - 1:+.2%}"


MEASURES = {
    "Error beside a bright cluster, over the noise": lambda *given: halo(*given, "Rician"),
    "The same, zero-filled": lambda *given: halo(*given, "zero-filled"),
    "Rim of a masked, zero-filled scan": rim,
    "Tissue, with air six times as noisy": lambda *given: tissue_shift(
        *given, lambda rng, shape: rng.rayleigh(6 * NOISE, shape)
    ),
    "Tissue, with mid-grey air (MP2RAGE)": lambda *given: tissue_shift(
        *given, lambda rng, shape: rng.uniform(0, 1.6, shape)
    ),
    "Tissue, under Rician noise of 30%": lambda *given: tissue_shift(*given, None, 0.3),
}


def run(contenders, heads):
    for each in contenders:
        if each.is_ours:
            rows = [[title, *(measure(each, name) for name in heads)] for title, measure in MEASURES.items()]
            table(f"Side effects: {each.name}", ["", *heads], rows)
