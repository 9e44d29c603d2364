"""PSNR and SSIM under each kind of simulated noise."""

import numpy as np
from cases import CONTRASTS, NOISES, head, headline, psnr, scanned, table
from skimage.metrics import structural_similarity


def scores(contender, case):
    def scoring(contender):
        output, _ = contender.best(case)
        peak = np.percentile(case.truth, 99.9)
        _, similarity = structural_similarity(output, case.truth, data_range=peak, full=True)
        return {"psnr": psnr(output, case.truth), "ssim": similarity[case.truth > 0.2].mean()}

    return contender.score(case, scoring)


def main_cases(heads):
    return [
        scanned(name, head(name), noise, through_plane=1 + name.startswith("uih"))
        for name in heads
        for noise in NOISES
    ]


def run(contenders, heads):
    cases = main_cases(heads)
    results = {each.name: [scores(each, case) for case in cases] for each in contenders}
    rows = []
    for name, by_case in results.items():
        decibels, ssim = (
            np.reshape([each[key] for each in by_case], (-1, len(NOISES))) for key in ("psnr", "ssim")
        )
        by_noise = ", ".join(
            f"{noise} {mean:.2f}" for noise, mean in zip(NOISES, decibels.mean(axis=0), strict=True)
        )
        headline(name, "PSNR in dB, simulated noise", by_noise)
        rows.append([name, *decibels.mean(axis=0), decibels.mean(), f"{ssim.mean():.3f}"])
    table("PSNR in dB, mean of the heads", ["", *NOISES, "Mean", "Mean SSIM"], rows)
    rows = [
        [case.name, *(by_case[index]["psnr"] for by_case in results.values())]
        for index, case in enumerate(cases)
    ]
    table("PSNR in dB, case by case", ["", *results], rows)


def run_breadth(contenders, heads):
    """Other contrasts, levels and slice thicknesses, on smaller pieces."""
    small = (24, 96, 96)
    cases = [
        *(
            scanned(f"{heads[0]} {contrast}", head(f"{heads[0]} {contrast}", small), noise)
            for contrast, noise in zip(CONTRASTS, ("white", "CS"), strict=True)
        ),
        *(
            scanned(f"{heads[0]} at {level:.0%}", head(heads[0], small), "white", level)
            for level in (0.08, 0.5)
        ),
    ]
    name = f"{heads[0]} PD-like thick"
    cases += [scanned(name, head(name, (16, 96, 96)), noise, spacing=(2.4, 1, 1)) for noise in NOISES]
    if "adi_T1" in heads:
        cases.append(
            scanned(
                "adi_T2tse, 2.5 mm slices, at 15%",
                head("adi_T2tse", (10, 160, 160)),
                "white",
                0.15,
                spacing=(2.5, 0.43, 0.43),
            )
        )
    rows = [[case.name, *(scores(each, case)["psnr"] for each in contenders)] for case in cases]
    table("PSNR in dB, other conditions", ["", *(each.name for each in contenders)], rows)
