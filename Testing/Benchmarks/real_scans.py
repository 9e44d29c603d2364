"""Scans as they are, with no noise added, and whether the direction of the slices matters."""

import itertools

import numpy as np
from cases import head, psnr, real_scan, scanned, table
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume
from VesselWallDenoiseLib.simulate.acquisition import tissue_mean
from VesselWallDenoiseLib.simulate.sample import sample_scan


def own_noise_figures(scan, output):
    """Flat white matter is the flattest fiftieth of the tissue, judged on a blurred copy."""
    voxels = scan.voxels.astype(np.float32)
    blur = 1.5 / np.array(scan.spacing[::-1])
    smooth = ndimage.gaussian_filter(voxels, blur)
    tissue = ndimage.binary_erosion(smooth > 0.5 * tissue_mean(voxels), iterations=2)
    slope = ndimage.uniform_filter(
        np.linalg.norm(np.gradient(smooth), axis=0) / (smooth + 1), np.maximum(1, 2 * blur).astype(int)
    )
    flat = tissue & (slope < np.percentile(slope[tissue], 2))
    before, after = ((image - ndimage.gaussian_filter(image, blur))[flat].std() for image in (voxels, output))
    # If the output were a blur, what it removed would follow the anatomy's band-pass image.
    anatomy = ndimage.gaussian_filter(output, blur / 2) - ndimage.gaussian_filter(output, blur)
    removed = voxels - output
    return [
        float(after / before),
        f"{output[tissue].mean() / voxels[tissue].mean() - 1:+.2%}",
        float(np.corrcoef(removed[tissue], anatomy[tissue])[0, 1]),
        psnr(output, voxels),
    ]


def run(models, heads):
    for denoiser in map(Denoiser, models):
        names = (
            [*heads, "adi_T2tse"] if "adi_T1" in heads else [*heads, "uihA_T1", "philips_T1", "colin27_T1"]
        )
        rows = [[name, *own_noise_figures(scan := real_scan(name), denoiser(scan).voxels)] for name in names]
        header = [
            "",
            "SD in flat tissue, after / before",
            "Tissue mean",
            "Removed noise against anatomy, r",
            "PSNR to the input",
        ]
        table(f"Real scans with their own noise: {denoiser.card.name}", header, rows)

        phantom = sample_scan().truth
        case = scanned(heads[0], head(heads[0]), "white")
        outputs = [
            denoiser(Volume(case.noisy.transpose(order))).voxels.transpose(np.argsort(order))
            for order in itertools.permutations(range(3))
        ]
        decibels = [psnr(output, case.truth) for output in outputs]
        error = (outputs[0] - case.truth) ** 2
        stripes = [
            np.sqrt(part[::2].mean() / part[1::2].mean())
            for part in (np.moveaxis(error, axis, 0) for axis in range(3))
        ]
        rows = [
            ["A noise-free phantom comes back at, dB", psnr(denoiser(phantom).voxels, phantom.voxels)],
            ["Range of PSNR over the six axis orders, dB", float(np.ptp(decibels))],
            [
                "PSNR between two axis orders, at worst, dB",
                min(psnr(output, outputs[0]) for output in outputs[1:]),
            ],
            [
                "RMS error of even slices against odd ones, at worst",
                f"{np.abs(np.subtract(stripes, 1)).max():.1%}",
            ],
        ]
        table(f"Clean scans and direction: {denoiser.card.name}", ["", ""], rows)
