"""Find the grid that a scanner acquired, from where the noise spectrum of a zero-filled scan ends."""

import math

import numpy as np
from scipy import fft, ndimage

from ..numerics.levels import tissue_level
from ..numerics.resampling import resample
from ..volume import Volume
from .safeguards import fill_bad_voxels

_LINE_LENGTH = 128
_LINES = 1500
_SHORTEST_AXIS = 16
_CLIFF = 7.0
"""Past the edge of the band, power is this many times lower than at 70% of the edge."""
_WORTHWHILE = 0.72
"""The networks cope with a wider band as it is."""
_THICK = 2.2
"""Slices this many times as far apart as their pixels are denoised one by one."""
_FEWEST_SLICES = 4


def on_working_grid(volume: Volume, grid: str = "acquired") -> tuple[np.ndarray, bool]:
    """A scan as a network sees it, with the slices across the first axis; and whether they are thick."""
    stored = fill_bad_voxels(volume.voxels)
    level = tissue_level(stored) or 1.0
    shape, slice_axis = working_grid(stored, volume.spacing, level, grid)
    voxels = np.moveaxis(resample(stored, shape) / np.float32(level), slice_axis or 0, 0)
    return np.ascontiguousarray(voxels), slice_axis is not None


def working_grid(
    voxels: np.ndarray, spacing: tuple[float, ...], level: float, grid: str
) -> tuple[tuple[int, ...], int | None]:
    """The shape that a network works on, and the axis across which slices are kept apart, if they are."""
    shape = acquired_shape(voxels, level) if grid == "acquired" else voxels.shape
    steps = np.multiply(spacing[::-1], voxels.shape) / shape
    if min(shape) < _FEWEST_SLICES:
        axis = int(np.argmin(shape))
    elif steps.max() > _THICK * np.median(steps):
        axis = int(np.argmax(steps))
    else:
        return shape, None
    return (*shape[:axis], voxels.shape[axis], *shape[axis + 1 :]), axis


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
