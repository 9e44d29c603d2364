"""Judge a self-supervised model as it is delivered: in 8 bits, and with the safeguards around it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import ndimage

from ..inference.denoiser import Denoiser
from ..inference.working_grid import to_working_grid
from ..volume import Volume
from .method import gain_in_decibels, gain_in_words
from .scan_noise import ScanNoise, rician_noise

_RICIAN_SDS = (0.15, 0.2, 0.25, 0.3)
_FLAT_SIDE = 144
_FLAT_SLICES_AN_EXAMPLE = 4
"""So a very short run, which has few validation examples, is also checked on less flat tissue."""
_MOST_FLAT_SLICES = 48
_FINDING_STRENGTH = 10
_FINDING_PITCH = 12
_SPOTS_BY_CHANCE = 1
_SITE_SPOT_FACTOR = 1.25
"""The site's spots are counted in less tissue, and under only a likeness of its noise."""
_ENOUGH_KEPT, _MOST_LOST = 0.85, 0.03


@dataclass(frozen=True)
class ModelScores:
    gains: dict[str, float]
    """The rise in PSNR, in dB, under the names that validation gives it."""
    false_spots: tuple[int, ...]
    """For each network, under Rician noise, in `flat_voxels` of flat tissue in all."""
    flat_voxels: int
    findings_kept: tuple[float, ...]
    """For each network, under Rician noise and the site's: the mean share of a plain finding's contrast."""
    site_spots: tuple[int, ...]
    """For each network, the false spots under the site's noise."""

    @property
    def record(self) -> dict[str, Any]:
        """The `figures` and the `words`, as a validation has them."""
        figures = self.gains | {
            "false_spots_a_million": sum(self.false_spots) / self.flat_voxels * 1e6,
            "findings_kept": float(np.mean(self.findings_kept)),
        }
        words = (
            f"{gain_in_words(self.gains)}, makes {figures['false_spots_a_million']:.1f} false spots in a "
            f"million voxels, and keeps {figures['findings_kept']:.0%} of a plain finding's contrast"
        )
        return {"figures": figures, "words": words}

    def shortfall(self, start: "ModelScores") -> str | None:
        """How this model is worse than `start`, if it is."""
        if not sum(self.gains.values()) > sum(start.gains.values()):
            return "removed no more noise"
        allowed = (
            np.array([start.false_spots, _SITE_SPOT_FACTOR * np.add(start.site_spots, 1)]) + _SPOTS_BY_CHANCE
        )
        if np.any(np.array([self.false_spots, self.site_spots]) > allowed):
            return "made more false spots"
        if np.any(self.findings_kept < np.minimum(np.array(start.findings_kept) - _MOST_LOST, _ENOUGH_KEPT)):
            return "kept less of a plain finding"
        return None


def check_model(
    folder: Path, examples: Mapping[str, np.ndarray], site_noises: Mapping[str, Sequence[ScanNoise]]
) -> ModelScores:
    """Score a model on the validation `examples` of each network, and on flat tissue.

    The flat tissue has Rician noise, and then the site's. Every model is given the same noise.
    """
    denoiser, rng = Denoiser(folder, "cpu"), np.random.default_rng(0)
    gains, kept, voxels = {}, [], 0
    spots: list[int] = []
    site_spots: list[int] = []
    for kind, blocks in examples.items():
        thick = kind != "volume"
        denoise = _on_working_grid(denoiser, thick)
        noisy, clean, _ = np.moveaxis(blocks.astype(np.float32), -1, 0)
        restored = np.stack([denoise(block) for block in noisy])
        gains[f"{kind}_gain_db"] = gain_in_decibels(*map(torch.from_numpy, (noisy, restored, clean)))
        slices = min(_MOST_FLAT_SLICES, _FLAT_SLICES_AN_EXAMPLE * len(blocks))
        flat = np.ones((slices, _FLAT_SIDE, _FLAT_SIDE), np.float32)
        rician = [rician_noise(sd, thick) for sd in _RICIAN_SDS]
        site = site_noises.get(kind, ())[:1]
        for noises, counts in ((rician, spots), (site, site_spots)):
            results = ((denoise(each.added_to(flat, each.sd, rng)), each.sd) for each in noises)
            counts.append(sum(count_false_spots(*each) for each in results))
            kept += [
                _findings_kept(denoise, flat[: slices // 2 + 4, :96, :96], each, rng) for each in noises[:1]
            ]
        voxels += flat.size * len(rician)
    return ModelScores(gains, tuple(spots), voxels, tuple(kept), tuple(site_spots))


def count_false_spots(result: np.ndarray, noise_sd: float) -> int:
    """In denoised flat tissue: the separate places whose mean over 2 x 2 x 2 voxels is half an SD off."""
    deviation = np.abs(ndimage.uniform_filter(result, 2) - np.median(result))
    return int(ndimage.label(deviation > noise_sd / 2)[1])


def _on_working_grid(denoiser: Denoiser, thick: bool) -> Callable[[np.ndarray], np.ndarray]:
    geometry = to_working_grid(Volume(np.ones((8, 8, 8), np.float32), (1, 1, 5 if thick else 1)), "stored")
    return lambda noisy: denoiser.on_working_grid(np.ascontiguousarray(noisy), geometry)


def _findings_kept(
    denoise: Callable[[np.ndarray], np.ndarray], flat: np.ndarray, noise: ScanNoise, rng: np.random.Generator
) -> float:
    """Bright blocks 1 to 3 voxels wide, on a grid. Training draws none with square corners."""
    change, findings = np.zeros_like(flat), []
    for index, cell in enumerate(np.ndindex(*(size // _FINDING_PITCH for size in flat.shape))):
        width, corner = 1 + index % 3, np.multiply(cell, _FINDING_PITCH) + rng.integers(4, 6, 3)
        sides = (1 if noise.is_thick else width, width, width)
        findings.append(tuple(slice(at, at + side) for at, side in zip(corner, sides, strict=True)))
        change[findings[-1]] = _FINDING_STRENGTH * noise.hiding * noise.sd / np.sqrt(np.prod(sides))
    result = denoise(noise.added_to(flat + change, noise.sd, rng))
    appeared = result - np.median(result)
    return float(np.mean([appeared[box].mean() / change[box].mean() for box in findings]))
