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
from pathlib import Path

import false_spots
import numpy as np
from cases import DATA_HELP, TEST_HEADS, VALIDATION_HEADS, head, psnr, table, use_data_folder
from contenders import ours
from findings import PLAIN, inserted
from sites import SITES

from VesselWallDenoiseLib import Volume, denoise, write_volume
from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL

MINUTES = 2
FAST = ("myconnectome_T1", "colin27_T1", "seg3d_T1")
LONG = ("philips_T1", "osprey1_T1", "forrest_T1")
SHAPE = (64, 128, 128)
RUNS = {
    "Fast scans alone": {"fast": "fast"},
    "Fast and long scans": {"fast": "fast", "reference": "long"},
}
STRENGTH = 1.5 * PLAIN
"""Strength is reckoned for white noise, and these sites' noise hides a finding about 1.5 times as well."""


def scanned_at(site, name, clean):
    return SITES[site](clean, np.random.default_rng(zlib.crc32(name.encode()))).astype(np.float32)


def site_scores(site, model, heads):
    """The mean PSNR, and the share of each plain finding that the result keeps."""
    decibels, kept = [], []
    for name in heads:
        clean = head(name)
        change, findings = inserted(clean, STRENGTH, np.random.default_rng(0), thick=False)
        healthy, diseased = (scanned_at(site, name, each) for each in (clean, clean + change))
        if model:
            healthy, diseased = (denoise(each, model=model, device="cpu") for each in (healthy, diseased))
        decibels.append(psnr(healthy, clean))
        kept += [np.mean((diseased - healthy)[voxels] / change[voxels]) for _, voxels in findings]
    return float(np.mean(decibels)), f"{np.median(kept):.0%} ({np.percentile(kept, 10):.0%})"


def spot_rates(site, model):
    """In a million voxels of flat tissue: the worse of two levels of Rician noise, and the site's noise."""
    rician = max(false_spots.scores(ours(model), "3D", level)["spots"] for level in false_spots.LEVELS)
    # With no grain at all, tissue under streaks would be taken for a zero-filled scan.
    noisy = scanned_at(site, "flat", np.random.default_rng(0).normal(1, 0.02, SHAPE).astype(np.float32))
    at_site = false_spots.spots_a_million(denoise(noisy, model=model, device="cpu"), noisy.std())
    return f"{rician:.1f}", f"{at_site:.1f}"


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
                ["Input", *site_scores(site, None, heads), "", "", "", ""],
                ["Starting model", *site_scores(site, start, heads), *spot_rates(site, start), "", ""],
            ]
            for title in runs:
                card, seconds = tuned(folder, title, start, steps, **RUNS[title])
                scores = (*site_scores(site, card.folder, heads), *spot_rates(site, card.folder))
                rows.append([title, *scores, card.training["kept_step"], f"{seconds:.0f}"])
        header = ["PSNR, dB", "Findings kept", "False spots, Rician", "False spots, site", "Steps", "Seconds"]
        table(site, ["", *header], rows)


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
