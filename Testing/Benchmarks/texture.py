"""Does a result have a long scan's texture? Radiomic features that agree with its, and spots beside its."""

import zlib
from functools import cache

import false_spots
import fidelity
import numpy as np
from cases import Case, head, headline, scanned, table
from contenders import Contender, ours
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume, radiomics_concordance
from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL
from VesselWallDenoiseLib.inference.strength import blend
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.numerics.resampling import resample
from VesselWallDenoiseLib.numerics.sparse_recovery import Recovery
from VesselWallDenoiseLib.rois import SquareRoi
from VesselWallDenoiseLib.simulate.compressed_sensing import Protocol, compressed_sense
from VesselWallDenoiseLib.study.plan import MIX_STRENGTH

SQUARES = 50
SHAPE = (40, 128, 160)
MIX, MATCH, OTHER, SECOND = "Mix", "--match", "--match, another head", "A second long scan"
# For each kind of fast scan, the kind and the noise of its long scan.
LONG_SCANS = {"zero-filled": ("zero-filled", 0.05), "CS": ("Rician", 0.04), "smooth CS": ("Rician", 0.04)}
SMOOTH_CS = Protocol(recovery=Recovery(iterations=15), regularisation=0.5)


def as_volume(case):
    return Volume(case.noisy, case.spacing[::-1])


def fast_scan(name, clean, noise):
    if noise != "smooth CS":
        return scanned(name, clean, noise)
    image = compressed_sense(clean, 0.1, SMOOTH_CS, np.random.default_rng(zlib.crc32(name.encode())))
    return Case(name, np.abs(image).astype(np.float32), clean, clean.shape)


@cache
def long_scan(name, noise, visit="long"):
    return as_volume(scanned(f"{name} {visit}", head(name, SHAPE), *LONG_SCANS[noise]))


def anywhere_in_tissue(truth):
    """Squares that also cross cortex and sulci, as a region that is tiled would give."""
    filled = ndimage.uniform_filter((truth.voxels > 0.4).astype(np.float32), (1, 50, 50), mode="constant")
    filled[:, :25] = filled[:, -25:] = filled[..., :25] = filled[..., -25:] = 0
    places = np.random.default_rng(0).choice(np.argwhere(filled > 0.88), SQUARES, replace=False)
    return [SquareRoi(f"square {index}", place[::-1] * truth.spacing) for index, place in enumerate(places)]


def reproducible(denoisers, name, other_name, noise):
    case, default = fast_scan(f"{name} fast", head(name, SHAPE), noise), Denoiser(device="cpu")
    fast, long = as_volume(case), long_scan(name, noise)
    images = {"Input": fast, DEFAULT_MODEL: default(fast)}
    images[MIX] = fast.with_voxels(blend(fast.voxels, images[DEFAULT_MODEL].voxels, MIX_STRENGTH))
    images |= {each.card.name: each(fast) for each in denoisers if each.card.name != DEFAULT_MODEL}
    images[MATCH], images[OTHER] = (
        default(fast, match=each) for each in (long, long_scan(other_name, noise))
    )
    images[SECOND] = long_scan(name, noise, "second long")
    result = radiomics_concordance(images, Scan(long), anywhere_in_tissue(fast.with_voxels(case.truth)))
    return {image: concordance.reproducible for image, concordance in result.volumes.items()}


def run(models, heads):
    denoisers, columns = [Denoiser(model, "cpu") for model in models], []
    for noise in LONG_SCANS:
        by_head = [reproducible(denoisers, name, heads[index - 1], noise) for index, name in enumerate(heads)]
        counts = {image: [each[image] for each in by_head] for image in by_head[0]}
        columns.append(
            {image: f"{np.mean(each):.0f} ({', '.join(map(str, each))})" for image, each in counts.items()}
        )
        for image, each in counts.items():
            figure = (
                f"{np.mean(each):.0f} (input {np.mean(counts['Input']):.0f}, mix {np.mean(counts[MIX]):.0f})"
            )
            headline(image, f"Features of 465 with CCC above 0.8, simulated {noise} noise", figure)
    rows = [[image, *(column[image] for column in columns)] for image in columns[0]]
    table("Features of 465 with CCC above 0.8: the mean, and each head", ["", *LONG_SCANS], rows)


def run_safety(models, heads):
    """These results keep noise on purpose, so their spots and walls stand beside those of a long scan."""
    default = Denoiser(device="cpu")

    def long_of(case, _=None):
        clean = resample(case.truth, case.acquired_shape)
        kind = "Rician" if clean.shape == case.truth.shape else "zero-filled"
        return scanned(f"{case.name}, long", clean, kind, 0.05).noisy

    def matched(case, _):
        return default(as_volume(case), match=as_volume(case).with_voxels(long_of(case))).voxels

    textured = [
        Contender(MIX, lambda case, _: default(as_volume(case), strength=MIX_STRENGTH).voxels),
        *(ours(model) for model in models if model != DEFAULT_MODEL),
        Contender(MATCH, matched),
    ]
    cases = {geometry: false_spots.flat_case(geometry, 0.15) for geometry in false_spots.GEOMETRIES}
    cases |= {
        noise: fast_scan("flat", np.ones((48, 128, 128), np.float32), noise) for noise in ("CS", "smooth CS")
    }
    rows = [
        [
            each.name,
            *(f"{false_spots.spots_a_million(each.run(case, None), 0.15):.0f}" for case in cases.values()),
        ]
        for each in (*textured, Contender("A long scan", long_of))
    ]
    table("Spots a million voxels of flat tissue", ["", *cases], rows)
    fidelity.run(textured, heads)
