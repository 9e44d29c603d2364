"""Measure the spectrum of a scan's noise in that scan alone, and draw more noise like it."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft, ndimage

from ..check.noise_level import probe_response
from ..inference.denoiser import Denoiser
from ..inference.working_grid import WorkingScan
from ..numerics.levels import sparse_view
from ..simulate.acquisition import complex_noise

_PIECE, _THICK_PIECE = (48, 128, 128), (12, 256, 256)
"""The most of a scan that is looked at."""
_PATCH, _THICK_PATCH = (16, 16, 16), (1, 24, 24)
"""The noise of thick slices is taken to be independent from slice to slice."""
_VOXELS_A_PATCH_DRAWN = 500
_TISSUE = 0.6
_LEAST_SHARE_REMOVED = 0.15


@dataclass(frozen=True, eq=False)
class ScanNoise:
    """The noise of one scan on its working grid, where the tissue is near 1."""

    power: np.ndarray
    """On the frequencies of a small patch, in FFT order. Its mean is the variance."""
    is_thick: bool
    is_magnitude: bool
    """Whether the noise is that of a magnitude image, which lifts dark areas, or is simply added."""
    _amplitudes: dict[tuple[int, ...], np.ndarray] = field(default_factory=dict)

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.power.mean()))

    @property
    def hiding(self) -> float:
        """How many times as well this noise hides a small lesion as white noise of the same SD does.

        The mean is harmonic, because a lesion shows wherever the noise leaves its frequencies free.
        """
        frequencies = np.meshgrid(*map(fft.fftfreq, self.power.shape), indexing="ij")
        coarse = self.power[np.linalg.norm(frequencies, axis=0) < 0.25]
        return max(1.0, float(np.mean(1 / coarse) ** -0.5) / self.sd)

    def added_to(self, clean: np.ndarray, sd: float, rng: np.random.Generator) -> np.ndarray:
        """`clean` under new Gaussian noise of this spectrum, with the SD `sd`."""
        shape = clean.shape
        if shape not in self._amplitudes:
            places = (np.arange(new) * old / new for new, old in zip(shape, self.power.shape, strict=True))
            grid = np.meshgrid(*places, indexing="ij")
            power = ndimage.map_coordinates(self.power, grid, order=1, mode="grid-wrap")
            self._amplitudes[shape] = np.sqrt(power / power.mean()).astype(np.float32)
        image = clean + sd * fft.ifftn(complex_noise(shape, rng) * self._amplitudes[shape], norm="ortho")
        return np.abs(image) if self.is_magnitude else image.real


def rician_noise(sd: float, thick: bool) -> ScanNoise:
    """The white noise of a plain magnitude image."""
    return ScanNoise(np.full((1, 1, 1), sd**2), thick, is_magnitude=True)


def measure_noise(scan: WorkingScan, denoiser: Denoiser) -> ScanNoise:
    """N(f) = R(f) / H(f), in the flattest tissue of the middle of the scan.

    R is the power of what the denoiser removes. That falls short wherever noise looks like anatomy, so it
    is divided by H, the share that the denoiser removes of a little added noise at the same frequency.
    For the denoiser with the least squared error this is exact (Stein's identity).
    """
    thick = scan.has_thick_slices
    noisy = _middle(scan.voxels, _THICK_PIECE if thick else _PIECE)
    clean = denoiser.on_working_grid(noisy, scan)
    probe, response = probe_response(
        noisy, clean, lambda probed: denoiser.on_working_grid(probed, scan), clean > _TISSUE / 2, thick
    )
    sides = tuple(np.minimum(_THICK_PATCH if thick else _PATCH, noisy.shape))
    corners = _flat_corners(clean, sides)
    removed, probe, response = (_spectra(each, corners, sides) for each in (noisy - clean, probe, response))
    share = (probe * response.conj()).real.mean(0) / (np.mean(np.abs(probe) ** 2, 0) + 1e-20)
    power = np.mean(np.abs(removed) ** 2, 0) / share.clip(_LEAST_SHARE_REMOVED, 1) + 1e-10
    # Each patch has lost its mean, so the frequency 0 takes the power of its strongest neighbour.
    power[0, 0, 0] = max(power[:2, 0, 0].max(), power[0, 1, 0], power[0, 0, 1])
    negative = np.mean(sparse_view(scan.voxels) < -0.7 * np.sqrt(power.mean()))
    return ScanNoise(power, thick, is_magnitude=bool(negative < 1e-3))


def _middle(voxels: np.ndarray, sides: tuple[int, ...]) -> np.ndarray:
    """The piece around the centre of the tissue."""
    sparse = sparse_view(voxels)
    centre = np.multiply(ndimage.center_of_mass(np.abs(sparse) + 1e-9), voxels.shape) / sparse.shape
    starts = np.clip(centre - np.divide(sides, 2), 0, np.maximum(np.subtract(voxels.shape, sides), 0))
    return voxels[tuple(slice(int(at), int(at) + side) for at, side in zip(starts, sides, strict=True))]


def _flat_corners(clean: np.ndarray, sides: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Of random patches of tissue, the flattest third."""
    windows = np.lib.stride_tricks.sliding_window_view(clean, sides)[..., ::2, ::2, ::2]
    count = 30 + clean.size // _VOXELS_A_PATCH_DRAWN
    corners = np.random.default_rng(0).integers(windows.shape[:3], size=(count, 3))
    patches = windows[tuple(corners.T)].reshape(count, -1)
    means = np.abs(patches.mean(axis=1))
    in_tissue = np.flatnonzero(means >= min(_TISSUE, 0.8 * means.max()))
    flattest = in_tissue[np.argsort(patches[in_tissue].std(axis=1))[: 1 + len(in_tissue) // 3]]
    return tuple(corners[flattest].T)


def _spectra(voxels: np.ndarray, corners: tuple[np.ndarray, ...], sides: tuple[int, ...]) -> np.ndarray:
    patches = np.lib.stride_tricks.sliding_window_view(voxels, sides)[corners]
    taper = np.einsum("i,j,k->ijk", *(np.hanning(side + 2)[1:-1] for side in sides)).astype(np.float32)
    patches -= np.sum(patches * taper, axis=(1, 2, 3), keepdims=True) / taper.sum()
    return fft.fftn(patches * taper, axes=(1, 2, 3)) / np.linalg.norm(taper)
