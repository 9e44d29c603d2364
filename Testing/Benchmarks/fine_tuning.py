"""What does fine-tuning give at a site whose noise the shipped model never saw, with long scans and without?

    python Testing/Benchmarks/fine_tuning.py --data DIR [--steps N] [SITE ...]

The sites are simulated. Each has fast scans of three training heads, and long scans of three others.
The delivered models are scored on the test heads.
"""

import argparse
import contextlib
import sys
import tempfile
import time
import zlib
from functools import cache, partial
from pathlib import Path

import false_spots
import numpy as np
from cases import DATA_HELP, TEST_HEADS, VALIDATION_HEADS, head, psnr, scanned, table, use_data_folder
from contenders import ours
from findings import NOISE, PLAIN, inserted
from sites import SITES

from VesselWallDenoiseLib import Denoiser, Volume, denoise, write_volume
from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL
from VesselWallDenoiseLib.inference.working_grid import to_working_grid

MINUTES = 2
FAST = ("myconnectome_T1", "colin27_T1", "seg3d_T1")
LONG = ("philips_T1", "osprey1_T1", "forrest_T1")
SHAPE = (64, 128, 128)
RUNS = {
    "Fast scans alone": {"fast": "fast"},
    "Fast and long scans": {"fast": "fast", "reference": "long"},
}
COLUMNS = [
    f"{noise}: {figure}" for noise in ("Site", "Rician") for figure in ("PSNR, dB", "findings", "false spots")
]
STRENGTH = 1.5 * PLAIN
"""Strength is reckoned for white noise, and these sites' noise hides a finding about 1.5 times as well."""


def scanned_at(site, name, clean):
    return SITES[site](clean, np.random.default_rng(zlib.crc32(name.encode()))).astype(np.float32)


def in_heads(scan, strength, model, heads):
    """The mean PSNR, and the median (and worst tenth) of the share of a finding that the result keeps."""
    decibels, kept = [], []
    for name in heads:
        clean = head(name)
        change, findings = inserted(clean, strength, np.random.default_rng(0), thick=False)
        healthy, diseased = (scan(name, each) for each in (clean, clean + change))
        if model:
            healthy, diseased = (denoise(each, model=model, device="cpu") for each in (healthy, diseased))
        decibels.append(psnr(healthy, clean))
        kept += [np.mean((diseased - healthy)[voxels] / change[voxels]) for _, voxels in findings]
    return float(np.mean(decibels)), f"{np.median(kept):.0%} ({np.percentile(kept, 10):.0%})"


def scores(site, model, heads):
    """A row of `COLUMNS`."""
    at_site = in_heads(partial(scanned_at, site), STRENGTH, model, heads)
    rician = in_heads(lambda name, clean: scanned(name, clean, "Rician", NOISE).noisy, PLAIN, model, heads)
    spots = [f"{rate:.1f}" for rate in (site_spots(site, model), rician_spots(model))] if model else ["", ""]
    return [*at_site, spots[0], *rician, spots[1]]


@cache
def rician_spots(model):
    return max(false_spots.scores(ours(model), "3D", level)["spots"] for level in false_spots.LEVELS)


def site_spots(site, model):
    """On the stored grid, as a head is denoised: streaks in flat tissue alone look like zero-filling."""
    scan = to_working_grid(Volume(scanned_at(site, "flat", np.ones(SHAPE, np.float32))), "stored")
    result = Denoiser(model, "cpu").on_working_grid(scan.voxels, scan)
    return false_spots.spots_a_million(result, scan.voxels.std())


def tuned(folder, out, start, steps, **folders):
    """The card of a new model, and the seconds that the whole run took."""
    from VesselWallDenoiseLib.training.run import train

    (folder / "settings.toml").write_text(f"steps = {steps}" if steps else f"minutes = {MINUTES}")
    began = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        card = train(
            "self-supervised",
            out=folder / out,
            start=start,
            settings_file=folder / "settings.toml",
            **{option: folder / name for option, name in folders.items()},
        )
    return card, time.perf_counter() - began


def run(models, heads, sites=tuple(SITES), steps=None, runs=tuple(RUNS)):
    start = models[0]
    for site in sites:
        with tempfile.TemporaryDirectory() as folder:
            folder = Path(folder)
            for name in FAST:
                write_volume(Volume(scanned_at(site, name, head(name, SHAPE))), folder / f"fast/{name}.nrrd")
            for name in LONG:
                write_volume(Volume(head(name, SHAPE)), folder / f"long/{name}.nrrd")
            rows = [
                ["Input", *scores(site, None, heads), "", ""],
                ["Starting model", *scores(site, start, heads), "", ""],
            ]
            for title in runs:
                card, seconds = tuned(folder, title, start, steps, **RUNS[title])
                effort = card.training["kept_step"], f"{seconds:.0f}"
                rows.append([title, *scores(site, card.folder, heads), *effort])
        table(site, ["", *COLUMNS, "Steps kept", "Seconds in all"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sites", nargs="*", metavar="SITE", default=list(SITES), help=", ".join(SITES))
    parser.add_argument("--steps", type=int, help=f"in place of {MINUTES} minutes, for figures that repeat")
    parser.add_argument("--run", action="append", choices=RUNS, help="only this way of tuning")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--validation", action="store_true", help="score the validation head")
    parser.add_argument("--data", metavar="DIR", type=use_data_folder, help=DATA_HELP)
    options = parser.parse_args()
    heads = VALIDATION_HEADS if options.validation else TEST_HEADS
    run([options.model], heads, options.sites, options.steps, options.run or tuple(RUNS))
