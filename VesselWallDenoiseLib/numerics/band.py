"""Find the grid that a scanner acquired, from where the noise spectrum of a zero-filled scan ends."""

import math

import numpy as np
from scipy import fft, ndimage

from ..volume import Volume
from .levels import tissue_level
from .missing import fill_bad_voxels

_LINE_LENGTH = 128
_LINES = 1500
_SHORTEST_AXIS = 16
_CLIFF = 7.0
"""Past the edge of the band, power is this many times lower than at 70% of the edge."""
_WORTHWHILE = 0.72
"""The networks cope with a wider band as it is."""
_THICK = 2.2
"""Slices are thick if they lie this many times as far apart as their acquired pixels."""
FEWEST_SLICES = 4


def acquired_voxel_mm(volume: Volume) -> np.ndarray:
    """The size of the voxels that the scanner acquired, in mm along (k, j, i).

    It is the stored size times the zero-filling factor of each axis. A scan that was acquired at
    0.4 mm and stored at 0.2 mm in plane gives about `[0.4, 0.4, 0.4]`.
    """
    voxels = fill_bad_voxels(volume.voxels)
    shape = acquired_shape(voxels, tissue_level(voxels) or 1.0)
    return np.multiply(volume.spacing[::-1], voxels.shape) / shape


def thick_axis(shape: tuple[int, ...], voxel_mm: np.ndarray) -> int | None:
    """The axis that runs across thick slices, or across too few to be a volume. None for a 3D scan."""
    if min(shape) < FEWEST_SLICES:
        return int(np.argmin(shape))
    return int(np.argmax(voxel_mm)) if voxel_mm.max() > _THICK * np.median(voxel_mm) else None


def acquired_shape(voxels: np.ndarray, level: float) -> tuple[int, ...]:
    """The smallest grid that holds the acquired band. `level` is the tissue's intensity."""
    return tuple(
        math.ceil(size * _band_fraction(line_spectrum(voxels, axis, level)))
        if size >= _SHORTEST_AXIS
        else size
        for axis, size in enumerate(voxels.shape)
    )


def line_spectrum(voxels: np.ndarray, axis: int, level: float) -> np.ndarray:
    """The typical power along `axis`, from zero to the Nyquist frequency, of lines through tissue.

    Bright lines are used because the magnitude spreads noise past the band where the signal is low.
    Differences between nearby lines, and the median, leave out most of the anatomy.
    """
    lines = np.moveaxis(voxels, axis, -1)
    length = min(_LINE_LENGTH, lines.shape[-1])
    sides = [3 if size >= 3 else 1 for size in lines.shape[:2]]
    windows = np.lib.stride_tricks.sliding_window_view(lines, (*sides, length))[..., ::2, ::2, :]
    rng = np.random.default_rng(0)
    picked = windows[tuple(rng.integers(0, size, 3 * _LINES) for size in windows.shape[:3])] / np.float32(
        level
    )
    taper = np.hanning(length + 2)[1:-1].astype(np.float32)
    brightness = np.sqrt(np.clip(picked[:, 0, 0], 0, 0.5)) @ taper
    chosen = min(_LINES, max(100, np.count_nonzero(brightness > 0.8 * brightness.max())))
    picked = picked[np.argsort(-brightness, kind="stable")[:chosen]]
    for across in (1, 2):
        picked = np.diff(picked, picked.shape[across] - 1, across)
    picked = picked[:, 0, 0] - np.average(picked[:, 0, 0], axis=1, weights=taper)[:, None]
    return np.median(np.abs(fft.rfft(picked * taper, 2 * _LINE_LENGTH)) ** 2, axis=0)


def _band_fraction(power: np.ndarray) -> float:
    frequencies = np.linspace(0, 1, len(power))
    beyond = np.maximum.accumulate(ndimage.uniform_filter1d(power, 3)[::-1])[::-1]
    before, after = (np.interp(factor * frequencies, frequencies, beyond) for factor in (0.7, 1.25))
    # Where the scanner's filter blurs the edge, go on to its foot.
    at_foot = (beyond * 3 * _CLIFF < before) | (beyond < 2 * after)
    edges = frequencies[(beyond * _CLIFF < before) & at_foot & (frequencies > 0.18)]
    return float(edges[0]) if edges.size and edges[0] < _WORTHWHILE else 1.0
