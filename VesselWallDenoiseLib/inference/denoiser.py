"""Denoise a scan: scale it, go down to the acquired grid, run the network, and come back."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..errors import InputError
from ..numerics.levels import sparse_view, tissue_level
from ..numerics.resampling import resample
from ..volume import Volume
from .band import working_grid
from .cards import DEFAULT_MODEL, read_card
from .constrained import constrained_reconstruction
from .runners import DeviceChooser
from .safeguards import fill_bad_voxels, keep_tissue_mean, restore_special_voxels
from .strength import blend, check_strength
from .tiles import run_on_slices, run_on_volume

if TYPE_CHECKING:
    import SimpleITK as sitk

Image = TypeVar("Image", bound="Volume | sitk.Image | np.ndarray")
Progress = Callable[[float], None]


class Denoiser:
    """A loaded model, for denoising many scans. The arguments are those of `denoise`."""

    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str = "auto") -> None:
        self.card = read_card(model)
        self._devices = DeviceChooser(self.card, device)

    def __call__(
        self,
        volume: Volume,
        *,
        strength: float = 1.0,
        match: Volume | None = None,
        progress: Progress | None = None,
    ) -> Volume:
        check_strength(strength)
        report = progress or (lambda done: None)
        if match is None:
            voxels = self._denoise(volume, report)
        elif strength != 1:
            raise InputError("A strength and a reference to match exclude each other. Give one of them.")
        else:
            from .matching import matched_noise  # its imports take 0.2 s

            clean = volume.with_voxels(self._denoise(volume, lambda done: report(done / 2)))
            clean_match = match.with_voxels(self._denoise(match, lambda done: report(0.5 + done / 2)))
            voxels = matched_noise(volume, clean, match, clean_match)
        if strength != 1:
            voxels = blend(volume.voxels, voxels, strength)
        report(1.0)
        provenance = replace(
            volume.provenance,
            model=self.card.name,
            weights=self.card.short_checksum,
            strength=strength,
            is_matched=match is not None,
            is_removed_noise=False,
        )
        return replace(volume, voxels=voxels, provenance=provenance)

    def _denoise(self, volume: Volume, report: Progress) -> np.ndarray:
        report(0.0)
        stored = fill_bad_voxels(volume.voxels)
        level = tissue_level(stored)
        if not level:
            return volume.voxels.astype(np.float32)
        shape, slice_axis = working_grid(stored, volume.spacing, level, self.card.grid)
        if slice_axis is None and "volume" not in self.card.networks:
            shape, slice_axis = (len(stored), *shape[1:]), 0
        noisy = resample(stored, shape) / np.float32(level)
        name = "volume" if slice_axis is None else "slice"
        runner = self._devices.runner(name, noisy.size * (1 + self.card.mirrors))

        def network(batch: np.ndarray, done: float) -> np.ndarray:
            run = partial(runner, name, heartbeat=lambda: report(0.1 + 0.8 * done))
            if not self.card.mirrors:
                return run(batch)
            sides = tuple(range(2, batch.ndim))
            return (run(batch) + np.flip(run(np.flip(batch, sides).copy()), sides)) / 2

        if slice_axis is None:
            clean = run_on_volume(network, noisy)
        else:
            slices = np.moveaxis(noisy, slice_axis, 0)
            on_slices = partial(run_on_slices, network)
            settings = self.card.reconstruction
            slices = (
                constrained_reconstruction(on_slices, slices, **settings) if settings else on_slices(slices)
            )
            clean = np.ascontiguousarray(np.moveaxis(slices, 0, slice_axis))
        keep_tissue_mean(clean, noisy)
        report(0.9)
        result = _to_stored_grid(clean, noisy, stored, level)
        restore_special_voxels(result, volume.voxels)
        return result


def _to_stored_grid(clean: np.ndarray, noisy: np.ndarray, stored: np.ndarray, level: float) -> np.ndarray:
    """Undo the scaling and the resampling.

    What lies outside the acquired band is a small by-product of the noise in a noisy scan, and is
    dropped. In a scan with little noise it is anatomy, and stays.
    """
    if clean.shape == stored.shape:
        return np.multiply(clean, level, out=clean)
    removed = np.mean(np.square(sparse_view(noisy) - sparse_view(clean)), dtype=np.float64)
    total = sum(np.mean(np.square(plane / np.float32(level)), dtype=np.float64) for plane in stored) / len(
        stored
    )
    outside = total - np.mean(np.square(noisy), dtype=np.float64)
    kept = np.float32(max(0.0, 1 - 0.5 * removed / outside) if outside > 0 else 0.0)
    result = resample((clean - kept * noisy) * np.float32(level), stored.shape)
    if kept:
        for result_plane, plane in zip(result, stored, strict=True):
            result_plane += kept * plane
    return result


def denoise(
    image: Image,
    *,
    model: str | Path = DEFAULT_MODEL,
    strength: float = 1.0,
    match: Image | None = None,
    device: str = "auto",
    spacing: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> Image:
    """Denoise a Volume, a SimpleITK image or an array, and return a new float32 one of the same kind.

    Args:
        image: A scalar 2D or 3D MR image, in any intensity units.
        model: The name of a shipped model, or the folder of a trained one.
        strength: From 0 (the input) to 1 (fully denoised).
        match: A long scan whose noise the result should have. It need not align with `image`.
        device: "auto", "cpu", "cuda" or "mps".
        spacing: For arrays, the voxel size along each axis of the array. Cubic if not given.
        progress: Called with the part done, from 0 to 1. Raise `Cancelled` in it to stop.
    """
    reference = None if match is None else _as_volume(match, spacing)
    volume = _as_volume(image, spacing)
    result = Denoiser(model, device)(volume, strength=strength, match=reference, progress=progress)
    return _as_kind_of(image, result)


def _as_kind_of(image: Any, result: Volume) -> Any:
    if isinstance(image, Volume):
        return result
    if isinstance(image, np.ndarray):
        return result.voxels.reshape(image.shape)
    output = result.to_sitk() if image.GetDimension() == 3 else result.to_sitk()[:, :, 0]
    output.CopyInformation(image)
    return output


def _as_volume(image: Any, spacing: Sequence[float] | None) -> Volume:
    if isinstance(image, Volume):
        return image
    if isinstance(image, np.ndarray):
        steps = (1.0,) * 3 if spacing is None else tuple(float(step) for step in reversed(spacing))
        if image.ndim == 2:
            return Volume(image[None], (*steps, 1.0)[:3])
        return Volume(image[..., 0] if image.shape[3:] == (1,) else image, steps)
    simple_itk = sys.modules.get("SimpleITK")
    if simple_itk and isinstance(image, simple_itk.Image):
        return Volume.from_sitk(simple_itk.JoinSeries(image) if image.GetDimension() == 2 else image)
    raise InputError(
        f"Cannot denoise a {type(image).__name__}. Give a Volume, a SimpleITK image or an array."
    )
