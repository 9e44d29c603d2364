"""Mix a scan with its fully denoised version, without running the network again."""

import numpy as np

from ..errors import InputError


def check_strength(strength: float) -> None:
    if not 0 <= strength <= 1:
        raise InputError(f"The strength is {strength}. Give a number from 0 to 1.")


def blend(original: np.ndarray, denoised: np.ndarray, strength: float) -> np.ndarray:
    """A new float32 array: `original` at strength 0, `denoised` at 1, linear between."""
    check_strength(strength)
    mixed = np.multiply(denoised, strength, dtype=np.float32)
    for mixed_slice, original_slice in zip(mixed, original, strict=True):  # no volume-sized temporary
        mixed_slice += np.multiply(original_slice, 1 - strength, dtype=np.float32)
    return mixed


def removed_noise(original: np.ndarray, denoised: np.ndarray) -> np.ndarray:
    """What denoising took away, as float32. It should show no anatomy."""
    return np.subtract(original, denoised, dtype=np.float32)
