"""Train the shipped models again, from the public training heads, and put them in the package.

python Testing/Benchmarks/retrain.py WORK_DIR [MODEL ...] --data DIR

A stopped run goes on, and a finished one in WORK_DIR is only installed. The benchmark's --write-cards
then adds the measured figures.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cases
from cases import VALIDATION_HEADS

from VesselWallDenoiseLib.inference.cards import CARD_FILE, SHIPPED, read_card

HEADS = {
    "arc2265": "MIT; Aphasia Recovery Cohort, OpenNeuro ds004884",
    "colin27": "BSD-3-Clause; Holmes et al. 1998, MNI",
    "forrest": "PDDL; Hanke et al. 2014, Sci Data 1:140003",
    **dict.fromkeys(("ms07", "ms19", "ms26"), "CC BY; Lesjak et al., Neuroinformatics, 2017"),
    "myconnectome": "MIT; Poldrack lab",
    "osprey1": "MIT; Osprey authors",
    "philips": "BSD-2-Clause; Sandeep Ganji, Chris Rorden",
    "pycortex": "BSD; Gallant lab",
    "seg3d": "MIT; SCI Institute, University of Utah",
    "stroke": "MIT; C-STAR",
    "uihA": "BSD-2-Clause; Shan C Young, Chris Rorden",
}
DATA = {
    "self-supervised": "12 public heads, with simulated vessels and noise. No real vessel-wall scan.",
    "unsupervised": "unpaired fast and long scans simulated from 12 public heads. No real vessel-wall scan.",
}


def vwdenoise(*arguments):
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # two processes, a core each
    subprocess.run(
        [sys.executable, "-m", "VesselWallDenoiseLib", *map(str, arguments)],
        check=True,
        env=os.environ | threads,
    )


def train(model, work):
    heads = work / "heads"
    heads.mkdir(parents=True, exist_ok=True)
    scans = sorted(scan for scan in cases.SCANS.glob("*.nii.gz") if scan.name.split("_")[0] in HEADS)
    if missing := sorted(HEADS.keys() - {scan.name.split("_")[0] for scan in scans}):
        raise SystemExit(f"{cases.SCANS} has no scan of {', '.join(missing)}. {cases.DATA_HELP}")
    for scan in scans:
        shutil.copyfile(scan, heads / scan.name)
    if model == "self-supervised":
        validation, inputs = VALIDATION_HEADS[0], ("--reference", heads, "--minutes", 240)
    else:
        # Two seeds cut different pieces from each head, so no fast scan has its long twin.
        for seed in (0, 1):
            if not (work / f"cohort{seed}").exists():
                vwdenoise("simulate", work / f"cohort{seed}", "--anatomy", heads, "--seed", seed)
        validation = f"person{[scan.name for scan in scans].index(f'{VALIDATION_HEADS[0]}.nii.gz') + 1:02}"
        inputs = (
            "--fast",
            work / "cohort0" / "fast",
            "--reference",
            work / "cohort1" / "reference",
            "--minutes",
            4,
        )
    settings = work / f"{model}.toml"
    settings.write_text(f'validation = ["{validation}"]\ntest = []\ndevices = 2\naccelerator = "cpu"\n')
    vwdenoise("train", model, *inputs, "--settings", settings, "--out", work / model)


def install(model, work):
    card = read_card(work / model)
    folder = SHIPPED / model
    folder.mkdir(parents=True, exist_ok=True)
    for name in card.files:
        (folder / name).write_bytes(card.read(name))
    card = replace(card, name=model, training={"data": DATA[model], "licences": HEADS, **card.training})
    (folder / CARD_FILE).write_text(card.to_json())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("models", nargs="*", default=list(DATA))
    parser.add_argument("--data", metavar="DIR", type=cases.use_data_folder, help=cases.DATA_HELP)
    options = parser.parse_args()
    for model in options.models:
        if not (options.work / model / CARD_FILE).exists():
            train(model, options.work)
        install(model, options.work)
