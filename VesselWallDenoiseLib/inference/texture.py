"""The texture of a scan, and how a denoised scan is given another one.

Texture is the power of the anatomy and of the noise in each band of spatial frequency. It is changed by two
filters: one sharpens the anatomy, and one puts back a part of the noise. `matching.py` fits their gains to a
long scan, and `generator.py` predicts them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..numerics.blocks import padded_to_blocks, reduce_blocks, window_mean
from ..numerics.cores import usable_cores
from ..numerics.resampling import multiply_along
from .working_grid import WorkingScan

BANDS = 6
"""Along each axis."""
FREQUENCIES = (np.arange(BANDS) + 0.25) / BANDS
"""The middle of each band, as a share of the Nyquist frequency."""
MOST_SHARPENING = 2.0
_CUBE = 2 * BANDS
_CUBES = 1200
_PIECE = 32
_PIECES = 30
_DARK = 0.35
"""Of the tissue's level."""
_MOST_CHANGE_SDS = 0.3
"""Sharpening moves no voxel by more than this many SDs of the scan's noise."""
_FLOOR = 1e-12
"""Keeps the log of a power finite."""
_PATCHY_TAILS = 0.04
_NEAR, _WIDE = 5, 21
"""Windows for the noise's level, in pairs of voxels."""


class Gains(NamedTuple):
    """By how much the amplitude in each band is multiplied. An axis of length 1 is not filtered."""

    anatomy: Any
    noise: Any


@dataclass(frozen=True)
class Texture:
    """Mean power in each band, shaped (2, bands, bands, bands): in flat tissue, and in tissue with detail.

    It is relative to the tissue's level. Across thick slices there is one band.
    """

    anatomy: np.ndarray
    """Of the denoised scan."""
    noise: np.ndarray
    """Of what was removed."""
    shared: np.ndarray
    """The mean product of the two."""
    tails: float
    """The log of the noise's kurtosis, over that of Gaussian noise. Compressed sensing raises it."""
    steps: np.ndarray
    """Its columns are a voxel's steps along the three axes, in LPS millimetres."""

    @property
    def frequencies(self) -> np.ndarray:
        """How far each band lies from the coarsest, as a share of the Nyquist frequency."""
        return np.linalg.norm(np.indices(self.noise.shape[1:]), axis=0) / BANDS

    @property
    def patchiness(self) -> float:
        """From 0 for Gaussian noise to 1 for that of compressed sensing."""
        return min(max(self.tails / _PATCHY_TAILS, 0), 1)


def power(anatomy: Any, noise: Any, shared: Any, gains: Gains) -> Any:
    """The power of a scan after both filters, from numpy arrays or from tensors."""
    total = gains.anatomy**2 * anatomy + 2 * gains.anatomy * gains.noise * shared + gains.noise**2 * noise
    return total.clip(min=_FLOOR)


def tissue_pieces(*images: np.ndarray) -> list[np.ndarray]:
    """The same pieces of each image, shaped (count, *sides), from all over the tissue of the first.

    They hold about a million voxels. A smaller scan is one piece.
    """
    if images[0].size <= _PIECES * _PIECE**3:
        return [image[None] for image in images]
    sides = np.minimum(_PIECE, images[0].shape)
    count = _PIECES * _PIECE**3 // int(sides.prod())
    windows = [sliding_window_view(image, tuple(sides)) for image in images]
    rng = np.random.default_rng(0)
    corners = np.stack([rng.integers(0, size, 40 * count) for size in windows[0].shape[:3]])
    filled = np.mean(windows[0][..., ::4, ::4, ::4][tuple(corners)] > _DARK, axis=(1, 2, 3))
    best = np.argsort(-np.minimum(filled, 0.9 * filled.max()), kind="stable")[:count]
    return [each[tuple(corners[:, best])] for each in windows]


def measure_texture(noisy: np.ndarray, clean: np.ndarray, scan: WorkingScan) -> Texture | None:
    """The texture of `tissue_pieces` of `scan`, before and after denoising. None if they hold no tissue."""
    sides = [_CUBE if size >= _CUBE else 1 for size in clean.shape[1:]]
    if scan.has_thick_slices:
        sides[0] = 1
    axes = (1, 2, 3)
    before, after = (sliding_window_view(each, sides, axes) for each in (noisy, clean))
    count = _CUBES * (4 if 1 in sides else 1)
    rng = np.random.default_rng(0)
    places = np.stack([rng.integers(0, size, 5 * count) for size in after.shape[:4]])
    coarse = [each[..., ::2, ::2, ::2][tuple(places)] for each in (before, after)]
    filled = np.mean(coarse[1] > _DARK, axes) * np.where(coarse[0].all(axes), 1, 0.5)  # 0 is a mask
    if not filled.any() or max(sides) == 1:
        return None
    chosen = tuple(places[:, filled >= 0.95 * np.percentile(filled[filled > 0], 90)][:, :count])
    anatomy = after[chosen]
    noise = before[chosen] - anatomy
    if not noise.any():
        return None
    kurtosis = np.mean(np.square(noise**2), axes) / (np.mean(noise**2, axes) ** 2 + 1e-20)
    anatomy, noise = _spectra(anatomy), _spectra(noise)
    order = np.argsort(np.sum(anatomy**2, axes))
    # The busiest tenth is mostly scalp and vessels, which would swamp the mean.
    groups = order[: len(order) // 4 + 1], order[len(order) // 4 : len(order) * 9 // 10 + 1]
    in_bands = [length for side in sides for length in ((BANDS, 2) if side > 1 else (1, 1))]

    def mean(products: np.ndarray) -> np.ndarray:
        means = np.stack([products[group].mean(0, dtype=float) for group in groups])
        return means.reshape(2, *in_bands).mean((2, 4, 6))

    return Texture(
        mean(anatomy**2) + _FLOOR,
        mean(noise**2) + _FLOOR,
        mean(anatomy * noise),
        float(np.log(np.median(kurtosis) / 3 + 1e-6)),
        scan.to_world[:3, :3],
    )


def _spectra(cubes: np.ndarray) -> np.ndarray:
    """The cosine transform of each cube, tapered so that coarse anatomy does not leak into fine bands."""
    tapers = (np.hanning(side + 2)[1:-1] for side in cubes.shape[1:])
    taper = reduce(np.multiply.outer, tapers).astype(np.float32)
    taper /= np.sqrt(np.mean(taper**2))
    cubes = cubes - np.average(cubes, (1, 2, 3), taper, keepdims=True)
    return fft.dctn(cubes * taper, axes=(1, 2, 3), norm="ortho")


def interpolation(frequencies: np.ndarray, bands: int = BANDS) -> np.ndarray:
    """The matrix that takes one value a band to one at each of `frequencies`."""
    weights = [np.interp(frequencies, FREQUENCIES[:bands], each) for each in np.eye(bands)]
    return np.stack(weights, 1).astype(np.float32)


def with_texture(noisy: np.ndarray, clean: np.ndarray, texture: Texture, gains: Gains) -> np.ndarray:
    """A new array: `clean`, sharpened, and with a part of `noisy - clean` put back.

    Args:
        noisy: A scan on its working grid, with the tissue near 1 and masked voxels 0.
        clean: The same without noise.
        texture: Its texture.
        gains: The two filters.
    """
    measured = noisy != 0
    clean = clean * measured
    result = _filtered(clean, gains.anatomy - 1)
    if not measured.all():  # the edge of a mask is no detail
        result -= clean * _filtered(measured.astype(np.float32), gains.anatomy - 1)
    limit = sharpening_limit(texture)
    np.clip(result, -limit, limit, out=result)
    result += clean
    noise = np.subtract(noisy, clean, out=clean)
    if degree := texture.patchiness * share_removed(texture, gains):
        even_out(noise, measured, [bands > 1 for bands in texture.noise.shape[1:]], degree)
    result += _filtered(noise, gains.noise)
    return result


def sharpening_limit(texture: Texture) -> float:
    """Only faint detail was lost. A larger change would draw a rim round what is bright or dark."""
    return float(_MOST_CHANGE_SDS * np.sqrt(texture.noise.mean()))


def share_removed(texture: Texture, gains: Gains) -> float:
    """The share of the noise's power that does not come back."""
    return float(1 - np.sum(gains.noise**2 * texture.noise) / texture.noise.sum())


def even_out(noise: np.ndarray, measured: np.ndarray, along: Sequence[bool], degree: float) -> None:
    """In place: scale patches of `noise` towards the level around them, by a `degree` from 0 to 1.

    The noise of compressed sensing is patchy, and a long scan's is not. The slow rise towards the middle of
    the head, which both have, stays.
    """
    block = [2 if each else 1 for each in along]
    sums, counts = (
        reduce_blocks(padded_to_blocks(each, block), block).astype(np.float32, copy=False)
        for each in (np.abs(noise), measured.view(np.uint8))
    )
    near, wide = (
        window_mean(sums, counts, [side + 4 * (not all(along)) if each else 1 for each in along]).clip(1e-9)
        for side in (_NEAR, _WIDE)
    )
    factors = (wide / near).clip(0.5, 1.3) ** np.float32(degree)
    for index, plane in enumerate(noise):
        plane *= (
            factors[index // block[0]].repeat(block[1], 0).repeat(block[2], 1)[: len(plane), : plane.shape[1]]
        )


def _filtered(voxels: np.ndarray, gains: np.ndarray) -> np.ndarray:
    axes = [axis for axis, bands in enumerate(gains.shape) if bands > 1]
    shape = [
        fft.next_fast_len(size, True) if axis in axes else size for axis, size in enumerate(voxels.shape)
    ]
    padded = np.pad(voxels, [(0, extra) for extra in np.subtract(shape, voxels.shape)], "symmetric")
    spectrum = fft.dctn(padded, axes=axes, overwrite_x=True, workers=usable_cores())
    across, *within = (
        interpolation(np.arange(size) / size, bands) for size, bands in zip(shape, gains.shape, strict=True)
    )
    planes = multiply_along(multiply_along(gains, within[0], 1), within[1], 2)
    for plane, weights in zip(spectrum, across, strict=True):
        plane *= np.tensordot(weights, planes, 1)
    result = fft.idctn(spectrum, axes=axes, overwrite_x=True, workers=usable_cores())
    return result[tuple(map(slice, voxels.shape))]
