"""What a study finds on simulated cohorts, whose anatomy is cut from the test heads."""

import tempfile
from pathlib import Path

import cases
import numpy as np

from VesselWallDenoiseLib import run_study
from VesselWallDenoiseLib.study.measures import outcomes
from VesselWallDenoiseLib.study.report import paper
from VesselWallDenoiseLib.workflows.practice_cohort import write_practice_cohort

PEOPLE = 9
SHOWN = (outcomes.SNRS[0], outcomes.SNRS[2], outcomes.REPRODUCIBLE, outcomes.THICKNESS, outcomes.LESIONS)


def run(_models, heads):
    for noise in ("zero-filled", "CS"):
        with tempfile.TemporaryDirectory() as temporary:
            cohort = Path(temporary) / "people"
            scans = [cases.SCANS / f"{name}.nii.gz" for name in heads]
            write_practice_cohort(cohort, scans, subjects=PEOPLE, compressed_sensing=noise == "CS")
            folders = {kind: cohort / kind for kind in ("fast", "reference", "rois", "paths")}
            report(run_study(**folders, out=Path(temporary) / "study", for_reading=False), noise)


def report(results, noise):
    def mean(outcome, method):
        values = list(results.values(outcome, method).values())
        return f"{np.mean(values):.{outcome.decimals}f}" if values else ""

    def limits(outcome, method):
        found, decimals = results.agreement(outcome, method), outcome.decimals
        return "{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(
            decimals, found.bias, found.lower_limit, found.upper_limit
        )

    methods = results.methods
    cases.table(
        f"Means, {noise}", ["", *methods], [[each.title, *(mean(each, m) for m in methods)] for each in SHOWN]
    )
    methods = ["input", "self-supervised", "Gaussian blur"]
    rows = [
        [each.title, *(limits(each, m) for m in methods)]
        for each in (outcomes.THICKNESS, outcomes.PLAQUE, outcomes.STENOSIS)
    ]
    cases.table(f"Bias (limits of agreement), {noise}", ["", *methods], rows)
    rows = [
        [
            each.outcome.title,
            f"{each.better} > {each.worse}",
            f"{each.test.difference:.2f} ({each.test.low:.2f} to {each.test.high:.2f})",
            f"{each.adjusted_p:.2g}",
            each.verdict,
        ]
        for each in (*paper.claims(results), *paper.claims_over_mix(results))
    ]
    cases.table(
        f"Findings, {noise}", ["Measure", "Order", "Difference (95% interval)", "Adjusted p", "Verdict"], rows
    )
