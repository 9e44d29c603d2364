"""Train the shipped models again, from the public training heads, and put them in the package.

python Testing/Benchmarks/retrain.py WORK_DIR [MODEL ...] --data DIR

A stopped run goes on, and a finished one in WORK_DIR is only installed. The benchmark's --write-cards
then adds the measured figures. `unsupervised` has the default model's networks: train it again after that.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cases
from cases import VALIDATION_HEADS
from unpaired_cohort import write_cohort

from VesselWallDenoiseLib.inference.cards import CARD_FILE, DEFAULT_MODEL, GENERATOR_FILE, SHIPPED, read_card
from VesselWallDenoiseLib.io import atomic_write_folder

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
    "unsupervised": "unpaired scans simulated from the default model's heads. No real vessel-wall scan.",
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
        inputs = ("--reference", heads, "--minutes", 240)
        validation, more = VALIDATION_HEADS, "devices = 2"
    else:
        cohort = work / "cohort"
        if not cohort.exists():
            with atomic_write_folder(cohort) as draft:
                write_cohort(scans, draft)
        inputs = ("--fast", cohort / "fast", "--reference", cohort / "reference")
        validation = sorted(scan.stem for scan in cohort.glob(f"*/{VALIDATION_HEADS[0]}*"))
        more = "steps = 2000\nvalidations = 1"  # one head is too few to choose between checkpoints
    settings = work / f"{model}.toml"
    settings.write_text(f'validation = {json.dumps(validation)}\ntest = []\naccelerator = "cpu"\n{more}\n')
    vwdenoise("train", model, *inputs, "--settings", settings, "--out", work / model)


def install(model, work):
    card = read_card(work / model)
    names = list(card.files)
    if GENERATOR_FILE in names:
        if card.training["started_from"]["checksum"] != read_card(DEFAULT_MODEL).checksum:
            raise SystemExit(f"{card.folder} was trained from another default model. Delete it and its run.")
        names, card = [GENERATOR_FILE], replace(card, networks_in=DEFAULT_MODEL)
    folder = SHIPPED / model
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in names:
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
