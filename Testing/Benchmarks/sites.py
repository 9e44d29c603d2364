"""Simulated sites. All but the last are unlike any that training draws, and share no code with it."""

import numpy as np
from scipy import fft, ndimage

from VesselWallDenoiseLib.simulate.compressed_sensing import Protocol, compressed_sense

NOISE = 0.15


def rippled_streaks(clean, rng):
    """Streaks along one axis, with a ripple across them."""
    noise = ndimage.gaussian_filter1d(rng.normal(size=clean.shape), 2.5, axis=2)
    noise = ndimage.convolve1d(noise, np.hanning(9) * np.cos(1.3 * np.arange(-4, 5)), axis=1)
    return clean + NOISE * noise / noise.std()


def plain_streaks(clean, rng):
    """Unlike the rippled ones, these reach down to the frequencies of the anatomy."""
    noise = ndimage.gaussian_filter1d(rng.normal(size=clean.shape), 2, axis=1)
    return clean + NOISE * noise / noise.std()


def _reconstructed(clean, mask, sigma, weight, rng, iterations=20):
    """SENSE with four coils and total variation, by accelerated gradient descent. `mask` is in FFT order."""
    rows, columns = np.ogrid[-1 : 1 : clean.shape[1] * 1j, -1 : 1 : clean.shape[2] * 1j]
    coils = np.array(
        [
            np.exp(
                -((rows - down) ** 2 + (columns - across) ** 2) / 1.5 + 1j * (down * columns + across * rows)
            )
            for down in (-1, 1)
            for across in (-1, 1)
        ]
    )
    coils = (coils / np.linalg.norm(coils, axis=0)).astype(np.complex64)[:, None]

    def back(spectra):
        return np.sum(fft.ifft2(spectra * mask, norm="ortho") * coils.conj(), axis=0)

    noise = rng.standard_normal((4, *clean.shape, 2), np.float32).view(np.complex64)[..., 0]
    measured = fft.fft2(clean * coils, norm="ortho") + sigma * noise
    image = guess = back(measured)
    for step in range(iterations):
        slopes = [np.roll(guess, -1, axis) - guess for axis in range(3)]
        size = np.sqrt(sum(np.abs(slope) ** 2 for slope in slopes) + (sigma / 2) ** 2)
        variation = sum(np.roll(slope / size, 1, axis) - slope / size for axis, slope in enumerate(slopes))
        gradient = back(fft.fft2(guess * coils, norm="ortho") - measured) + weight * variation
        image, previous = guess - gradient / (1 + 24 * weight / sigma), image
        guess = image + step / (step + 3) * (image - previous)
    return np.abs(image)


def cs_of_lines(clean, rng):
    """A third of the lines along one axis, at random. Training undersamples two axes, and uses wavelets."""
    frequencies = np.abs(2 * fft.fftfreq(clean.shape[1]))
    mask = (rng.random(len(frequencies)) < 0.55 * (1 - frequencies) + 0.03) | (frequencies < 0.08)
    return _reconstructed(clean, mask[:, None], 0.11, 0.006, rng)


def cs_of_spokes(clean, rng):
    """Radial spokes that cover a quarter of k-space."""
    rows, columns = np.meshgrid(*(fft.fftfreq(size, 1 / size) for size in clean.shape[1:]), indexing="ij")
    pitch = np.pi / (min(clean.shape[1:]) // 4)
    angles = (np.arctan2(rows, columns) + rng.uniform(0, pitch)) % pitch - pitch / 2
    return _reconstructed(clean, np.hypot(rows, columns) * np.abs(angles) < 0.5, 0.12, 0.009, rng)


def known_cs(clean, rng):
    """The model was trained on this kind. Tuning has nothing to gain here, and must lose nothing."""
    return np.abs(compressed_sense(clean, 0.1, Protocol(), rng))


SITES = {
    "rippled-streaks": rippled_streaks,
    "plain-streaks": plain_streaks,
    "cs-of-lines": cs_of_lines,
    "cs-of-spokes": cs_of_spokes,
    "known-cs": known_cs,
}
