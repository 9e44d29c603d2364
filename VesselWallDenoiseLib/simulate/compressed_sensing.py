"""Compressed SENSE: many coils, Poisson-disc undersampling of the last two axes, L1-wavelet recovery."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from ..numerics.sparse_recovery import Recovery, Sampling, l1_wavelet_recovery, poisson_disc_mask
from .acquisition import complex_noise
from .fields import coordinates, log_uniform, smooth_field


@dataclass(frozen=True)
class Protocol:
    """How a fast scan is sampled and reconstructed. The defaults follow the paper's acceleration."""

    sampling: Sampling = field(default_factory=Sampling)
    recovery: Recovery = field(default_factory=Recovery)
    regularisation: float = 0.2
    """The weight of the L1 term, as a multiple of the noise."""
    coils: int = 12
    coil_distance: float = 1.3
    """The radius of the ring of coils, in half fields of view."""

    @classmethod
    def random(cls, rng: np.random.Generator, thick: bool = False) -> "Protocol":
        """Vendors do not publish their reconstructions, so training covers many."""
        return cls(
            Sampling(
                acceleration=rng.uniform(4.5, 7) if rng.random() < 0.75 else rng.uniform(2.5, 9),
                calibration=rng.uniform(0.07, 0.2),
                density_slope=log_uniform(rng, 0.3, 6),
            ),
            Recovery(
                iterations=round(log_uniform(rng, 6, 45)),
                wavelet=str(rng.choice(["haar", "db2", "db4", "sym4"], p=[0.25, 0.2, 0.45, 0.1])),
                levels=int(rng.integers(2, 4)),
                axes=(0, 1, 2) if rng.random() < 0.6 and not thick else (1, 2),
                cycle_spinning=rng.random() < 0.35,
            ),
            regularisation=log_uniform(rng, 0.07, 0.7),
            coils=int(rng.integers(6, 13)),
            coil_distance=rng.uniform(1.1, 1.8),
        )


def coil_sensitivities(shape: tuple[int, ...], protocol: Protocol, rng: np.random.Generator) -> np.ndarray:
    """Loops on a ring around the phase-encoding plane; their squared magnitudes add up to 1."""
    readout, rows, columns = coordinates(shape)
    maps = np.empty((protocol.coils, *shape), np.complex64)
    turn, falloff, twist = rng.uniform(0, 1), rng.uniform(0.5, 1.5), rng.uniform(0.3, 1)
    for coil in range(protocol.coils):
        angle = 2 * np.pi * (coil + turn) / protocol.coils
        down = rows - np.float32(protocol.coil_distance * np.sin(angle))
        across = columns - np.float32(protocol.coil_distance * np.cos(angle))
        squared_distance = down**2 + across**2 + (0.4 * readout - 0.2 * (-1) ** coil) ** 2 + 0.05
        phase = twist * np.angle((across + 1j * down) * -np.exp(-1j * angle))
        maps[coil] = squared_distance**-falloff * np.exp(1j * phase).astype(np.complex64)
    return maps / np.linalg.norm(maps, axis=0)


def compressed_sense(
    clean: np.ndarray, sigma: float, protocol: Protocol, rng: np.random.Generator
) -> np.ndarray:
    """The complex reconstruction of a fast scan whose fully sampled version would have noise `sigma`."""
    maps = coil_sensitivities(clean.shape, protocol, rng)
    conjugates = maps.conj()
    mask = poisson_disc_mask(clean.shape[1:], protocol.sampling, rng).astype(np.complex64)
    phase = rng.uniform(0, 0.8) * smooth_field(clean.shape, max(clean.shape), rng)
    image = clean * np.exp(1j * phase)

    def through_scanner(image: np.ndarray, noise: float = 0) -> np.ndarray:
        result = np.zeros_like(image)
        for sensitivity, conjugate in zip(maps, conjugates, strict=True):
            spectrum = fft.fft2(image * sensitivity, norm="ortho", overwrite_x=True)
            if noise:
                spectrum += noise * complex_noise(image.shape, rng)
            spectrum *= mask
            result += fft.ifft2(spectrum, norm="ortho", overwrite_x=True) * conjugate
        return result

    measured = through_scanner(image, sigma)
    return l1_wavelet_recovery(
        measured,
        lambda guess: through_scanner(guess) - measured,
        protocol.regularisation * sigma,
        protocol.recovery,
        rng,
    )
