"""Is a spot in the result real? Measure it in the original, and ask how often noise alone makes its like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, special

from ..errors import InputError
from ..inference.cards import DEFAULT_MODEL
from ..inference.denoiser import Denoiser
from ..numerics.band import acquired_voxel_mm, thick_axis
from ..numerics.levels import sparse_view, tissue_level
from ..volume import Volume
from .noise_level import probe_response, share_removed

_DIAMETERS = (1.0, 2.0, 3.0, 4.5, 7.0)
"""Of the spots that are looked for, in the finest acquired voxels."""
_SEARCH_VOXELS = 2
_PIECE, _PIECE_OF_THICK_SLICES = 32, (4, 72)
"""Half sides, in acquired voxels, of the neighbourhood whose noise is measured."""
_MARGIN_A_VOXEL = 0.05
_FEWEST_VOXELS = 3000
UNLIKELY_NOISE, LIKELY_NOISE = 0.05, 0.5
"""Chances that a whole scan of noise has such a spot."""


@dataclass(frozen=True)
class FindingCheck:
    """A spot as the original scan shows it. docs/reference/checks.md explains each figure."""

    centre: tuple[float, ...]
    """LPS, in mm."""
    diameter_mm: float
    contrast: float
    """Against its surroundings, as a share of the tissue's level. A dark spot's is negative."""
    low: float
    high: float
    strength: float
    """The contrast over its standard error."""
    false_spots_a_scan: float
    """How many spots at least as strong, bright or dark, this noise makes in all of this scan's tissue."""

    @property
    def chance(self) -> float:
        """That noise alone makes at least one."""
        return float(-np.expm1(-self.false_spots_a_scan))

    def to_record(self) -> dict[str, Any]:
        return {
            "centre": list(self.centre),
            "diameter_mm": self.diameter_mm,
            "contrast": self.contrast,
            "low": self.low,
            "high": self.high,
            "strength": self.strength,
            "false_spots_a_scan": self.false_spots_a_scan,
            "chance": self.chance,
        }

    def sentences(self) -> list[str]:
        """The verdict first."""
        count = self.false_spots_a_scan
        if count >= 1:
            often = f"about {float(f'{count:.1g}'):,.0f} as strong in every scan like this"
        elif count > 1e-6:
            often = f"one as strong in about 1 of {float(f'{1 / count:.1g}'):,.0f} scans like this"
        else:
            often = "one as strong in fewer than 1 of a million scans like this"
        if self.chance < UNLIKELY_NOISE:
            verdict = "This is not noise. It may still be normal anatomy, or an artefact."
        else:
            verdict = (
                "This may well be noise." if self.chance > LIKELY_NOISE else "Noise cannot be ruled out."
            )
        return [
            verdict,
            f"In the original, a spot {self.diameter_mm:.1f} mm wide here differs from its surroundings by "
            f"{self.contrast:+.0%} of the tissue's level (95% interval {self.low:+.0%} to {self.high:+.0%}).",
            f"Noise alone makes {often}.",
        ]


def check_finding(
    volume: Volume, point: Sequence[float], *, model: str | Path | Denoiser = DEFAULT_MODEL
) -> FindingCheck:
    """Measure the spot at `point` in the original scan, and say how often its noise makes one as strong.

    Balls of five sizes, each less the mean of a shell around it, are fitted within two acquired voxels of
    the point, and the strongest is kept. The standard error of each comes from the noise nearby, through
    the same filter, so it holds for correlated noise. The count of false spots is that of the peaks of a
    Gaussian field on a lattice (Worsley 2005), summed over the sizes and both signs.

    Args:
        volume: The original scan, before denoising.
        point: LPS, in mm.
        model: The denoiser that tells noise from anatomy, as for `check_scan`.

    Example:
        >>> finding = check_finding(read_volume("scan.nii.gz"), (12.0, -3.5, 40.2))
        >>> print(finding.contrast, finding.chance)
    """
    denoiser = model if isinstance(model, Denoiser) else Denoiser(model, "cpu")
    level, acquired_mm = tissue_level(volume.voxels), acquired_voxel_mm(volume)
    scan = denoiser.to_working_grid(_neighbourhood(volume, point, acquired_mm))
    noisy, thick = scan.voxels, scan.has_thick_slices
    clean = denoiser.on_working_grid(noisy, scan)
    index = (
        np.rint(np.linalg.solve(scan.to_world, [*point, 1])[:3])
        .astype(int)
        .clip(0, np.subtract(noisy.shape, 1))
    )
    tissue = (clean * scan.level > 0.5 * level) & (noisy != 0)
    if np.count_nonzero(tissue) < _FEWEST_VOXELS or not level:
        raise InputError(
            "There is too little tissue around this point to measure its noise. Click in tissue."
        )
    probe, response = probe_response(
        noisy, clean, lambda each: denoiser.on_working_grid(each, scan), tissue, thick
    )
    reach = np.rint(_SEARCH_VOXELS * scan.voxel_mm.min() / scan.voxel_mm).astype(int)
    near = tuple(slice(max(0, at - far), at + far + 1) for at, far in zip(index, reach, strict=True))

    fits, correlations = [], []
    for diameter in _DIAMETERS:
        fit = _spot_filter(diameter, scan.voxel_mm, thick, noisy != 0)
        contrasts, errors = fit(noisy)
        removed, probed, answered = (fit(each)[0] / errors for each in (noisy - clean, probe, response))
        # The original's spread is exact in flat tissue, but anatomy adds to it. The denoiser's estimate is
        # free of anatomy, but falls short for wide spots in correlated noise, and so gets a margin.
        estimate = _robust_sd(removed[tissue]) / np.sqrt(share_removed(probed, answered, tissue))
        sd = min(_robust_sd((contrasts / errors)[tissue]), estimate * (1 + _MARGIN_A_VOXEL * diameter))
        strengths = np.abs(contrasts[near]) / (errors[near] * max(sd, 1e-6))
        peak = tuple(
            np.add(np.unravel_index(strengths.argmax(), strengths.shape), [side.start for side in near])
        )
        fits.append((strengths.max(), diameter, peak, contrasts[peak], errors[peak] * sd))
        correlations.append(_neighbour_correlations(removed, tissue))
    strength, diameter, peak, contrast, error = max(fits)
    searched = (
        np.mean(sparse_view(volume.voxels) > 0.5 * level) * volume.voxels.size * np.prod(volume.spacing)
    )
    contrast, error = (float(each * scan.level / level) for each in (contrast, error))
    return FindingCheck(
        centre=tuple((scan.to_world @ [*peak, 1])[:3].tolist()),
        diameter_mm=float(diameter * scan.voxel_mm.min()),
        contrast=contrast,
        low=contrast - 1.96 * error,
        high=contrast + 1.96 * error,
        strength=float(strength),
        false_spots_a_scan=float(
            searched / np.prod(scan.voxel_mm) * sum(_peaks_a_voxel(strength, each) for each in correlations)
        ),
    )


def _neighbourhood(volume: Volume, point: Sequence[float], acquired_mm: np.ndarray) -> Volume:
    if np.shape(point) != (3,) or not np.isfinite(point).all():
        raise InputError(f"The point is {point}. Give three LPS coordinates in mm.")
    index, shape = np.linalg.solve(volume.index_to_world, [*point, 1])[2::-1], np.array(volume.voxels.shape)
    if (index < -0.5).any() or (index > shape - 0.5).any():
        raise InputError("The point lies outside the scan. Click on the scan.")
    is_thick = np.arange(3) == thick_axis(volume.voxels.shape, acquired_mm)
    halves = np.where(is_thick, *_PIECE_OF_THICK_SLICES) if is_thick.any() else _PIECE
    sides = np.minimum(np.rint(2 * halves * acquired_mm / volume.spacing[::-1]), shape).astype(int)
    first = np.clip(np.rint(index - sides / 2), 0, shape - sides).astype(int)
    origin = (volume.index_to_world @ [*first[::-1], 1])[:3]
    return replace(
        volume, voxels=volume.voxels[tuple(map(slice, first, first + sides))], origin=tuple(origin)
    )


def _spot_filter(
    diameter: float, voxel_mm: np.ndarray, thick: bool, measured: np.ndarray
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Fits a ball and a constant at each voxel, for the ball's contrast and its error in unit white noise.

    Only `measured` voxels take part, so neither a mask nor the edge of the scan looks like a spot.
    """
    outer = diameter + 2.5
    steps = voxel_mm / voxel_mm.min()
    reaches = np.where(np.arange(3) < thick, 0, np.ceil(outer / steps)).astype(int)
    axes = np.ogrid[tuple(slice(-reach, reach + 1) for reach in reaches)]
    distance = np.sqrt(sum((axis * step) ** 2 for axis, step in zip(axes, steps, strict=True)))
    ball, window = np.clip(diameter / 2 + 0.5 - distance, 0, 1), distance <= outer
    padded = [fft.next_fast_len(int(size), True) for size in np.add(measured.shape, 2 * reaches)]
    inner = tuple(map(slice, reaches, reaches + measured.shape))
    kernels = [fft.rfftn(kernel.astype(np.float32), padded) for kernel in (window, ball, ball**2)]

    def sums(image: np.ndarray, count: int) -> list[np.ndarray]:
        spectrum = fft.rfftn(image.astype(np.float32), padded)
        return [fft.irfftn(spectrum * kernel, padded)[inner] for kernel in kernels[:count]]

    count, filled, squared = sums(measured, 3)
    share = filled / np.maximum(count, 1)
    spread = np.maximum(squared - share * filled, 1e-2)

    def fit(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, weighted = sums(image * measured, 2)
        return (weighted - share * total) / spread, spread**-0.5

    return fit


def _robust_sd(values: np.ndarray) -> float:
    return 1.4826 * float(np.median(np.abs(values)))


def _neighbour_correlations(field: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    power = np.mean(field[tissue] ** 2) + 1e-20
    products = [np.mean((field * np.roll(field, 1, axis))[tissue]) for axis in range(3)]
    return np.clip(np.divide(products, power), 0, 0.99) * (np.array(field.shape) > 1)


def _peaks_a_voxel(strength: float, correlations: np.ndarray) -> float:
    """The chance that a voxel passes `strength` either way, and is a peak along each axis."""
    is_peak = special.erf(max(strength, 1) * np.sqrt((1 - correlations) / (1 + correlations) / 2))
    return float(special.erfc(strength / np.sqrt(2)) * is_peak.prod())
