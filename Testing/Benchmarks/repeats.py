"""Real noise: denoise the first of several acquisitions, and compare it with the others.

With e(x) the mean squared difference from the mean of the others, and n the variance of the first's
noise, the error of a result is e(result) - e(first) + n. No clean image is needed.
"""

import os

import numpy as np
from cases import SCANS, Case, headline, table
from contenders import Contender

from VesselWallDenoiseLib import read_volume

REPEATS = SCANS.with_name("repeats")
SETS = {"m4raw": "A head at 0.3 T, 5 mm slices", "nist": "The NIST phantom at 3 T, 3D"}


def read_repeats(name):
    """The acquisitions, the region to score, and the spacing in array order."""
    volumes = [read_volume(path) for path in sorted(REPEATS.glob(f"{name}_[0-9].nii.gz"))]
    inside = read_volume(REPEATS / f"{name}_mask.nii.gz").voxels > 0
    level = volumes[0].voxels[inside].mean()
    return [(each.voxels / level).astype("f4") for each in volumes], inside, volumes[0].spacing[::-1]


def gain_in_decibels(contender, name):
    (first, *others), inside, spacing = read_repeats(name)
    case = Case(f"{name}, real", first, np.mean(others, axis=0), first.shape, spacing, inside)
    product = np.mean(((first - others[0]) * (first - others[-1]))[inside])
    variance = product if len(others) > 1 else product / 2

    def scoring(contender):
        result = contender.best(case)[0]
        after, before = (np.mean((image - case.truth)[inside] ** 2) for image in (result, first))
        return {"gain": 10 * np.log10(variance / (after - before + variance))}

    return contender.score(case, scoring)["gain"]


def ffdnet(case, sigma):
    """FFDNet (Zhang et al. 2018) on slices; in 3D, the mean of the three planes."""
    import h5py
    import torch
    from torch.nn import functional

    with h5py.File(os.environ["FFDNET_WEIGHTS"]) as file:
        layers = [file[each] for each in file["net/layers"][()].ravel()]
        layers = [
            [torch.from_numpy(file[part][()]).float() for part in layer["weights"][()].ravel()]
            for layer in layers
            if bytes(layer["type"][()].ravel().astype("u1")) == b"conv"
        ]
    peak = np.percentile(case.noisy, 99.9)

    def on_slices(slices):
        features = functional.pixel_unshuffle(torch.from_numpy(slices.copy())[:, None] / peak, 2)
        features = torch.cat([features, torch.full_like(features[:, :1], sigma / peak)], 1)
        for index, (kernel, bias) in enumerate(layers):
            features = functional.conv2d(
                features.relu() if index else features, kernel, bias.ravel(), padding=1
            )
        return functional.pixel_shuffle(features, 2)[:, 0].numpy() * peak

    axes = [0] if max(case.spacing) > 2 * min(case.spacing) else [0, 1, 2]
    return np.mean(
        [np.moveaxis(on_slices(np.moveaxis(case.noisy, axis, 0)), 0, axis) for axis in axes], axis=0
    )


def noise_levels(case):
    sigma = float((case.noisy - case.truth)[case.inside].std())
    return [round(factor * sigma, 4) for factor in (0.7, 0.85, 1, 1.3, 1.7)]


def run(contenders, _heads):
    if any(each.cached for each in contenders) and "FFDNET_WEIGHTS" in os.environ:
        contenders = sorted(
            [*contenders, Contender("FFDNet", ffdnet, noise_levels, cached=True)],
            key=lambda each: each.is_ours,
        )
    rows = []
    for each in contenders[1:]:
        gains = {name: gain_in_decibels(each, name) for name in SETS}
        headline(
            each.name,
            "Gain in dB on real repeated scans",
            ", ".join(f"{name} {gain:.2f}" for name, gain in gains.items()),
        )
        rows.append([each.name, *map(float, gains.values())])
    table("Gain in dB on real noise", ["", *SETS.values()], rows)
