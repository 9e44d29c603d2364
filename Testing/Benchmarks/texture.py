"""Radiomic features that agree with those of a long scan, which has a third of the noise."""

import numpy as np
from cases import head, headline, scanned, table

from VesselWallDenoiseLib import Denoiser, Volume, radiomics_concordance
from VesselWallDenoiseLib.measure import Scan

SQUARES = 60


def run(models, heads):
    counts = {}
    for name in heads:
        cases = [
            scanned(f"{name} {visit}", head(name, (40, 128, 160)), "zero-filled", level)
            for visit, level in (("fast", 0.15), ("long", 0.05), ("second long", 0.05))
        ]
        fast, long, second = (Volume(case.noisy, case.spacing[::-1]) for case in cases)
        images = {"Input": fast}
        for denoiser in map(Denoiser, models):
            images[denoiser.card.name] = denoiser(fast)
        images["--match"] = Denoiser(models[0])(fast, match=long)
        images["A second long scan"] = second
        result = radiomics_concordance(images, Scan(long), count=SQUARES)
        for image, concordance in result.volumes.items():
            counts.setdefault(image, []).append(concordance.reproducible)
    means = {image: np.mean(found) for image, found in counts.items()}
    for image, mean in means.items():
        headline(
            image, "Features of 465 with CCC above 0.8, simulated", f"{mean:.0f} (input {means['Input']:.0f})"
        )
    rows = [
        [
            image,
            *counts[image],
            f"{mean:.0f}",
            f"{mean / means['Input']:.2f}x",
            f"{mean / means['A second long scan']:.0%}",
        ]
        for image, mean in means.items()
    ]
    table(
        "Features of 465 with CCC above 0.8",
        ["", *heads, "Mean", "Against the input", "Of the ceiling"],
        rows,
    )
