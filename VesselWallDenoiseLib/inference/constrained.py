"""The paper's comparison method (Wang et al., ISBI 2016): a network inside a reconstruction."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft

from ..numerics.sparse_recovery import Recovery, Sampling, l1_wavelet_recovery, poisson_disc_mask


@lru_cache(maxsize=8)
def _mask(shape: tuple[int, ...], acceleration: float) -> np.ndarray:
    return poisson_disc_mask(shape, Sampling(acceleration), np.random.default_rng(0))


def undersampled(slices: np.ndarray, acceleration: float) -> np.ndarray:
    """The complex zero-filled image of each slice's Poisson-disc samples."""
    return fft.ifft2(fft.fft2(slices) * _mask(slices.shape[-2:], acceleration))


def constrained_reconstruction(
    network: Callable[[np.ndarray], np.ndarray],
    slices: np.ndarray,
    acceleration: float,
    data_weight: float,
    sparsity_weight: float,
) -> np.ndarray:
    """Minimise |u - C(f)|^2 / 2 + data_weight |Mu - f|^2 / 2 + sparsity_weight |Wu|_1 for each slice.

    f is the slice's undersampled image, M the undersampling, C the network and W a wavelet transform.
    """
    result = network(np.abs(undersampled(slices, acceleration)))
    for index, original in enumerate(slices):
        predicted = result[index, None].astype(np.complex64)

        def gradient(
            guess: np.ndarray, predicted: np.ndarray = predicted, original: np.ndarray = original
        ) -> np.ndarray:
            return (guess - predicted + data_weight * undersampled(guess - original, acceleration)) / (
                1 + data_weight
            )

        recovery = Recovery(iterations=8, axes=(1, 2))
        weight = sparsity_weight / (1 + data_weight)
        result[index] = np.abs(
            l1_wavelet_recovery(predicted, gradient, weight, recovery, np.random.default_rng(0))
        )[0]
    return result
