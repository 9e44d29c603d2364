"""Does fine-tuning help at a site whose noise the shipped model never saw?

The noise is simulated: streaks along one axis with a ripple across them. The site has fast scans of
three training heads and long scans of three others. The test heads are scored.
"""

import tempfile
from pathlib import Path

import numpy as np
from cases import head, psnr, table
from scipy import ndimage

from VesselWallDenoiseLib import Volume, denoise, write_volume

MINUTES = 1.5
FAST = ("myconnectome_T1", "colin27_T1", "seg3d_T1")
LONG = ("philips_T1", "osprey1_T1", "forrest_T1")


def with_streaks(clean, rng):
    noise = ndimage.gaussian_filter1d(rng.normal(size=clean.shape), 2.5, axis=2)
    noise = ndimage.convolve1d(noise, np.hanning(9) * np.cos(1.3 * np.arange(-4, 5)), axis=1)
    return (clean + 0.15 * noise / noise.std()).astype(np.float32)


def run(models, heads):
    from VesselWallDenoiseLib.training.run import train

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        fast, long, tuned = (Path(folder, name) for name in ("fast", "long", "tuned"))
        for name in FAST:
            write_volume(Volume(with_streaks(head(name, (80, 160, 160)), rng)), fast / f"{name}.nrrd")
        for name in LONG:
            write_volume(Volume(head(name, (80, 160, 160))), long / f"{name}.nrrd")
        train("self-supervised", reference=long, fast=fast, out=tuned, start=models[0], minutes=MINUTES)
        rows = []
        for name in heads:
            noisy = with_streaks(head(name), rng)
            images = (noisy, denoise(noisy, model=models[0]), denoise(noisy, model=tuned))
            rows.append([name, *(psnr(image, head(name)) for image in images)])
    table("PSNR in dB under streaks", ["", "Input", models[0], f"Fine-tuned for {MINUTES} minutes"], rows)
