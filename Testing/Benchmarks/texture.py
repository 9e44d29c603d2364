"""Radiomic features that agree with those of a long scan, which has a third of the noise."""

import numpy as np
from cases import head, headline, scanned, table
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume, radiomics_concordance
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.rois import SquareRoi

SQUARES = 50


def anywhere_in_tissue(truth):
    """Squares that also cross cortex and sulci, as a region that is tiled would give."""
    filled = ndimage.uniform_filter((truth.voxels > 0.5).astype(np.float32), (1, 50, 50), mode="constant")
    places = np.random.default_rng(0).choice(np.argwhere(filled > 0.93), SQUARES, replace=False)
    return [SquareRoi(f"square {index}", place[::-1] * truth.spacing) for index, place in enumerate(places)]


def run(models, heads):
    counts = {"anywhere in tissue": {}, "proposed in uniform tissue": {}}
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
        for found, squares in zip(
            counts.values(), (anywhere_in_tissue(fast.with_voxels(cases[0].truth)), None), strict=True
        ):
            result = radiomics_concordance(images, Scan(long), squares, count=SQUARES)
            for image, concordance in result.volumes.items():
                found.setdefault(image, []).append(concordance.reproducible)
    for where, found in counts.items():
        means = {image: np.mean(by_head) for image, by_head in found.items()}
        rows = []
        for image, mean in means.items():
            gain, share = mean / means["Input"], mean / means["A second long scan"]
            rows.append([image, *found[image], f"{mean:.0f}", f"{gain:.2f}x", f"{share:.0%}"])
            figure = f"Features of 465 with CCC above 0.8, simulated, squares {where}"
            headline(image, figure, f"{mean:.0f} (input {means['Input']:.0f})")
        header = ["", *heads, "Mean", "Against the input", "Of the ceiling"]
        table(f"Features of 465 with CCC above 0.8, squares {where}", header, rows)
