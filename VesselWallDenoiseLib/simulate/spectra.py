"""Random filters of k-space: those that scanners apply, and any other colour that noise may have."""

import numpy as np
from scipy import fft

from .fields import log_uniform


def _frequencies(shape: tuple[int, ...], thick: bool) -> list[np.ndarray]:
    """From -1 to 1 at the Nyquist frequency, in FFT order. Thick slices are filtered only in plane."""
    return list(np.meshgrid(*(2 * fft.fftfreq(size) for size in shape), indexing="ij", sparse=True))[thick:]


def scanner_filter(shape: tuple[int, ...], rng: np.random.Generator, thick: bool = False) -> np.ndarray:
    """A taper, a narrower band, an elliptical shutter, a sharpening, or several."""
    axes = [np.abs(axis) for axis in _frequencies(shape, thick)]
    window = np.ones(shape, np.float32)
    if rng.random() < 0.2:
        blur = np.exp(-log_uniform(rng, 1, 12) * sum(axis**2 for axis in axes[rng.integers(2) :]))
        return window * (1 + rng.uniform(0.3, 2) * (1 - blur)).astype(np.float32)
    taper = rng.uniform(0, 1) * (rng.random() < 0.75)
    for frequency in axes:
        if rng.random() < 0.7:
            start = rng.uniform(0, 0.8)
            fall = np.clip((frequency - start) / (1 - start), 0, 1)
            window *= 1 - min(0.95, taper * rng.uniform(0.6, 1.4)) * np.sin(np.pi / 2 * fall) ** 2
        if rng.random() < 0.33:
            window *= frequency <= rng.uniform(0.66, 1)
    if rng.random() < 0.3:
        radius = np.sqrt(sum(axes[axis] ** 2 for axis in rng.permutation(len(axes))[: rng.integers(2, 4)]))
        window *= np.clip((rng.uniform(0.95, 1.2) - radius) / rng.uniform(0.02, 0.3) + 0.5, 0, 1)
    return window


def noise_colour(shape: tuple[int, ...], rng: np.random.Generator, thick: bool = False) -> np.ndarray:
    """Amplitudes with a mean square of 1: streaks, bands of k-space, ripples, or a product of two.

    None is much smoother than a voxel in every direction, for such noise would look like anatomy.
    """
    axes = _frequencies(shape, thick)
    amplitudes = np.ones(shape)
    for index, first in enumerate(rng.permutation(len(axes))[: 1 + (rng.random() < 0.3)]):
        along = np.abs(axes[first] + (rng.random() < 0.12) * rng.normal() * axes[first - 1])
        radius = np.sqrt(sum(axis**2 for axis in axes[len(axes) - rng.integers(2, len(axes) + 1) :]))
        form = rng.choice(["streaks", "band", "ripple", "blur"], p=[0.4, 0.38, 0.1, 0.12])
        if form == "streaks":
            width = log_uniform(rng, 0.04 if index == 0 else 0.3, 0.7)
            amplitudes *= (
                (1 + (along / width) ** 2) ** -1.0
                if rng.random() < 0.3
                else np.exp(-((along / width) ** 2) / 2)
            )
        elif form == "band":
            frequency = along if rng.random() < 0.55 else radius
            width = log_uniform(rng, 0.04, 0.4)
            offset = (frequency - rng.uniform(0.25, 1)) / width
            amplitudes *= np.exp(-(np.abs(offset) ** rng.choice([2, 12])) / 2)
        elif form == "ripple":
            amplitudes *= np.exp(
                rng.uniform(0.3, 1.2) * np.cos(rng.uniform(3, 16) * along + rng.uniform(0, 7))
            )
        else:
            amplitudes *= np.exp(-rng.uniform(0.3, 3) * radius**2)
    power = amplitudes**2 / (np.mean(amplitudes**2) + 1e-30) + 1e-6
    power += (rng.random() < 0.55) * log_uniform(rng, 0.005, 1)  # white noise beside it
    return np.sqrt(power / power.mean()).astype(np.float32)
