"""What a scanner adds to the anatomy: noise, k-space filters, zero-filling and the magnitude."""

import math

import numpy as np
from scipy import fft

from ..numerics.resampling import multiply_along, resample
from .fields import coordinates


def tissue_mean(clean: np.ndarray) -> float:
    """The mean of a clean scan inside the head. Noise levels are fractions of it."""
    return float(clean[clean > 0.15 * np.percentile(clean, 99)].mean())


def white_noise(clean: np.ndarray, sigma: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The paper's Eq. 1: x = y + g(0, sigma)."""
    return clean + sigma * rng.standard_normal(clean.shape, np.float32)


def complex_noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """White noise with an SD of 1 in the real part and in the imaginary part."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def central_gain(shape: tuple[int, ...], peak: float = 1.6) -> np.ndarray:
    """Noise that is `peak` times as strong at the centre as far from it, as with a head coil."""
    gain = 1 + (peak - 1) * np.exp(-2.5 * sum(axis**2 for axis in coordinates(shape)))
    return gain / gain.mean()


def filtered(image: np.ndarray, window: np.ndarray) -> np.ndarray:
    result = fft.ifftn(fft.fftn(image) * window)
    return result if np.iscomplexobj(image) else result.real


def zero_filled_magnitude(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The magnitude of a real or complex image after its spectrum is padded with zeros to `shape`."""
    real = resample(image.real, shape)
    return np.hypot(real, resample(image.imag, shape)) if np.iscomplexobj(image) else np.abs(real)


def linearly_upsampled(image: np.ndarray, factors: np.ndarray, centred: bool) -> np.ndarray:
    """Linear interpolation onto a finer grid, whose voxel centres or else corners meet the old ones."""
    for axis, (size, factor) in enumerate(zip(image.shape, factors, strict=True)):
        places = (np.arange(round(size * factor)) + centred / 2) / factor - centred / 2
        weights = np.maximum(1 - np.abs(places.clip(0, size - 1)[:, None] - np.arange(size)), 0)
        image = multiply_along(image, weights.astype(np.float32), axis)
    return image


def padded_shape(shape: tuple[int, ...], factors: tuple[float, ...]) -> tuple[int, ...]:
    return tuple(math.floor(size * factor + 0.5) for size, factor in zip(shape, factors, strict=True))
