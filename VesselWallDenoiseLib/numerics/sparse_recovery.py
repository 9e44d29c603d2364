"""The two halves of compressed sensing (Lustig et al. 2007): random sampling and sparse recovery."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from .resampling import multiply_along


@dataclass(frozen=True)
class Sampling:
    acceleration: float = 5.8
    calibration: float = 0.12
    """The fully sampled part of each phase-encoding axis."""
    density_slope: float = 1.5
    """How much further apart samples lie at the edge of k-space than at its centre."""


@dataclass(frozen=True)
class Recovery:
    iterations: int = 30
    wavelet: str = "db4"
    levels: int = 3
    axes: tuple[int, ...] = (0, 1, 2)
    cycle_spinning: bool = False


def poisson_disc_mask(shape: tuple[int, ...], sampling: Sampling, rng: np.random.Generator) -> np.ndarray:
    """Which lines are sampled, in FFT order. Each new sample goes where the largest gap is."""
    rows, columns = np.meshgrid(*(2 * fft.fftshift(fft.fftfreq(size)) for size in shape), indexing="ij")
    disc = (1 + sampling.density_slope * np.hypot(rows, columns)) * rng.uniform(0.85, 1.15, shape)
    mask = np.maximum(abs(rows), abs(columns)) <= sampling.calibration
    gap = np.where(mask, 0, float(sum(shape)))
    row_gap, widest = gap.max(axis=1), disc.max()
    for _ in range(round(mask.size / sampling.acceleration) - mask.sum()):
        row = int(row_gap.argmax())
        column = int(gap[row].argmax())
        mask[row, column] = True
        reach = int(gap[row, column] * widest) + 1
        near = tuple(
            slice(max(0, at - reach), min(size, at + reach + 1))
            for at, size in zip((row, column), shape, strict=True)
        )
        down, across = np.ogrid[near]
        np.minimum(gap[near], np.hypot(down - row, across - column) / disc[near], out=gap[near])
        row_gap[near[0]] = gap[near[0]].max(axis=1)
    return fft.ifftshift(mask)


def l1_wavelet_recovery(
    start: np.ndarray,
    gradient: Callable[[np.ndarray], np.ndarray],
    weight: float,
    recovery: Recovery,
    rng: np.random.Generator,
) -> np.ndarray:
    """Minimise |Ax - y|^2 / 2 + weight |Wx|_1 by FISTA (Beck and Teboulle 2009), for |A| <= 1."""
    image = guess = start
    momentum = 1.0
    shift = tuple(rng.integers(0, 8, 3))
    for _ in range(recovery.iterations):
        if recovery.cycle_spinning:
            shift = tuple(rng.integers(0, 8, 3))
        stepped = np.roll(guess - gradient(guess), shift, (0, 1, 2))
        shrunk = _shrink_wavelets(np.stack([stepped.real, stepped.imag]), weight, recovery, recovery.levels)
        previous, image = image, np.roll(shrunk[0] + 1j * shrunk[1], np.negative(shift), (0, 1, 2))
        last, momentum = momentum, (1 + (1 + 4 * momentum**2) ** 0.5) / 2
        guess = image + (last - 1) / momentum * (image - previous)
    return image


def _shrink_wavelets(parts: np.ndarray, threshold: float, recovery: Recovery, levels: int) -> np.ndarray:
    """Soft-threshold the detail bands of a complex image, held as (real, imaginary)."""
    if not levels:
        return parts
    matrices = {axis + 1: _wavelet_matrix(parts.shape[axis + 1], recovery.wavelet) for axis in recovery.axes}
    for axis, matrix in matrices.items():
        parts = multiply_along(parts, matrix, axis)
    coarse = tuple(slice(size // 2 if axis in matrices else None) for axis, size in enumerate(parts.shape))
    smooth = (
        _shrink_wavelets(parts[coarse].copy(), threshold, recovery, levels - 1) if parts[coarse].size else 0
    )
    parts *= np.maximum(1 - threshold / (np.sqrt(parts[0] ** 2 + parts[1] ** 2) + 1e-12), 0)
    parts[coarse] = smooth
    for axis, matrix in matrices.items():
        parts = multiply_along(parts, matrix.T, axis)
    return parts


@lru_cache(maxsize=64)
def _wavelet_matrix(size: int, wavelet: str) -> np.ndarray:
    """One orthogonal level as a matrix, which is far quicker than filtering. An odd sample is a detail."""
    matrix = np.eye(size, dtype=np.float32)
    import pywt

    if even := size - size % 2:
        matrix[:even, :even] = np.concatenate(pywt.dwt(np.eye(even), wavelet, "periodization", axis=0))
    return matrix
