"""Our models and their peers, behind one call, with the peers' slow scores cached."""

import ast
import inspect
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from cases import psnr
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume
from VesselWallDenoiseLib.numerics.resampling import resample

CACHE = Path(__file__).with_name("peer_scores.json")


@dataclass(frozen=True)
class Contender:
    name: str
    run: object
    """Takes a case and a setting."""
    settings: object = lambda case: [None]
    """Those to try on a case. The best against the truth counts."""
    cached: bool = False
    is_ours: bool = False

    def best(self, case):
        """The best output, and the setting that gave it."""
        outputs = ((self.run(case, setting), setting) for setting in self.settings(case))
        return max(outputs, key=lambda each: psnr(each[0], case.truth, case.inside))

    def score(self, case, scoring):
        """`scoring(self)`, from the cache if the input, the peer and the scoring are all as before."""
        if not self.cached:
            return scoring(self)
        outline = np.round([case.noisy.mean(), case.noisy.std(), case.truth.std()], 3)
        settings = np.round(np.array(self.settings(case), float), 3)
        code = [
            ast.dump(ast.parse(inspect.getsource(part)))
            for part in (self.run, psnr, inspect.getmodule(scoring))
        ]
        stem = f"{self.name}; {case.name}; "
        key = f"{stem}{zlib.crc32(str([outline.tolist(), settings.tolist(), code]).encode()):08x}"
        scores = json.loads(CACHE.read_bytes()) if CACHE.exists() else {}
        if key not in scores:
            scores = {other: figures for other, figures in scores.items() if not other.startswith(stem)}
            scores[key] = {name: round(float(value), 4) for name, value in scoring(self).items()}
            CACHE.write_text(json.dumps(scores, indent=1, sort_keys=True) + "\n")
        return scores[key]


def ours(model):
    denoiser = Denoiser(model, "cpu")
    return Contender(
        denoiser.card.name,
        lambda case, _: denoiser(Volume(case.noisy, case.spacing[::-1])).voxels,
        is_ours=True,
    )


def bm4d_on_acquired_grid(case, sigma):
    import bm4d

    return resample(bm4d.bm4d(resample(case.noisy, case.acquired_shape), sigma), case.noisy.shape)


def true_noise(case):
    """BM4D is told the noise. Where that is not white and even, it also tries a higher figure."""
    inside = resample(case.truth, case.acquired_shape) > 0.2 if case.inside is None else case.inside
    sigma = float(resample(case.noisy - case.truth, case.acquired_shape)[inside].std())
    if case.inside is not None:  # the other repeats have noise of their own
        return [0.7 * sigma, 0.85 * sigma, 1.2 * sigma]
    return [sigma] if "white" in case.name or "flat" in case.name else [sigma, 1.2 * sigma]


def ants_denoise_image(case, _):
    import ants

    model = "Gaussian" if "white" in case.name else "Rician"
    return ants.denoise_image(ants.from_numpy(case.noisy), noise_model=model).numpy()


def slicer_diffusion(voxels, conductance=1.0, steps=5):
    """The ITK filter behind Slicer's Curvature Anisotropic Diffusion module, at its time step."""
    image = sitk.CurvatureAnisotropicDiffusion(sitk.GetImageFromArray(voxels), 0.0625, conductance, 1, steps)
    return sitk.GetArrayFromImage(image)


def diffusion(case, setting):
    return slicer_diffusion(case.noisy, *setting)


def gaussian_blur(case, sigma):
    return ndimage.gaussian_filter(case.noisy, sigma * min(case.spacing) / np.array(case.spacing))


INPUT = Contender("Input", lambda case, _: case.noisy)
BM4D = Contender("BM4D", bm4d_on_acquired_grid, true_noise, cached=True)
PEERS = [
    Contender("Gaussian blur", gaussian_blur, lambda case: [0.5, 0.65, 0.8, 1, 1.3, 1.6], cached=True),
    Contender(
        "Slicer's diffusion",
        diffusion,
        lambda case: [(1, 5), (3, 5), (2, 10)],
        cached=True,
    ),
    Contender("ANTs", ants_denoise_image, cached=True),
    BM4D,
]
