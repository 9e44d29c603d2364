"""Denoise a scan: scale it, go down to the acquired grid, run the network, and come back."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..errors import InputError
from ..numerics.levels import tissue_level
from ..numerics.missing import restore_special_voxels
from ..volume import Volume
from .cards import DEFAULT_MODEL, GENERATOR_FILE, check_validation_faults, read_card
from .constrained import constrained_reconstruction
from .generator import noise_features, predicted_gains, read_layers
from .matching import matching_gains
from .removed_structure import restore_structure
from .runners import DeviceChooser
from .strength import blend, check_strength
from .texture import Texture, measure_texture, tissue_pieces, with_texture
from .tiles import run_in_tiles
from .working_grid import WorkingScan, to_working_grid

if TYPE_CHECKING:
    import SimpleITK as sitk

Image = TypeVar("Image", bound="Volume | sitk.Image | np.ndarray")
Progress = Callable[[float], None]


log = logging.getLogger(__name__)


class Denoiser:
    """A loaded model, for denoising many scans. The arguments are those of `denoise`.

    Example:
        >>> denoiser = Denoiser("self-supervised", device="cpu")
        >>> results = [denoiser(read_volume(path), strength=0.75) for path in paths]
    """

    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str = "auto") -> None:
        self.card = read_card(model)
        check_validation_faults(self.card)
        self._devices = DeviceChooser(self.card, device)
        has_generator = GENERATOR_FILE in self.card.files
        self._generator = read_layers(self.card.read(GENERATOR_FILE)) if has_generator else []

    def __call__(
        self,
        volume: Volume,
        *,
        strength: float = 1.0,
        match: Volume | None = None,
        progress: Progress | None = None,
    ) -> Volume:
        check_strength(strength)
        if match is not None and strength != 1:
            raise InputError("A strength and a reference to match exclude each other. Give one of them.")
        if warning := volume.provenance.earlier_denoising:
            log.warning(warning)
        report = progress or (lambda done: None)
        report(0.0)
        voxels = self._denoise(volume, None if match is None else self.texture_of(match), report)
        if strength != 1:
            voxels = blend(volume.voxels, voxels, strength)
        report(1.0)
        return volume.as_denoised(
            voxels,
            model=self.card.name,
            weights=self.card.short_checksum,
            strength=strength,
            reference=match,
            device=self._devices.last_used,
        )

    def _denoise(self, volume: Volume, wanted: Texture | None, report: Progress) -> np.ndarray:
        if not tissue_level(volume.voxels):
            return volume.voxels.astype(np.float32)
        scan = self.to_working_grid(volume)
        return self.on_stored_grid(volume, scan, self.without_noise(scan.voxels, scan, report), wanted)

    def to_working_grid(self, volume: Volume) -> WorkingScan:
        """The scan as this model's networks see it."""
        return to_working_grid(volume, self.card.grid, slice_by_slice="volume" not in self.card.networks)

    def on_working_grid(
        self, noisy: np.ndarray, scan: WorkingScan, report: Progress = lambda done: None
    ) -> np.ndarray:
        """What the model makes of `scan.voxels`, or of the piece of them in `noisy`."""
        return self.textured(noisy, self.without_noise(noisy, scan, report), scan, None)

    def on_stored_grid(
        self, volume: Volume, scan: WorkingScan, clean: np.ndarray, wanted: Texture | None = None
    ) -> np.ndarray:
        """The voxels of the result, from `clean`, which is `scan` `without_noise` and may be overwritten.

        `wanted` is the `texture_of` a reference to match.
        """
        result = scan.to_stored_grid(self.textured(scan.voxels, clean, scan, wanted))
        restore_special_voxels(result, volume.voxels, scan.mask)
        return result

    def texture_of(self, reference: Volume) -> Texture:
        """The sharpness and the noise of a long scan. Only pieces of it are denoised."""
        scan = self.to_working_grid(reference)
        texture = measure_texture(*self.denoised_pieces(scan), scan)
        if texture is None:
            raise InputError(
                "The reference shows no tissue whose noise could be matched. Give a long MR scan."
            )
        return texture

    def denoised_pieces(self, scan: WorkingScan) -> tuple[np.ndarray, np.ndarray]:
        """The `tissue_pieces` of a scan, as they are and `without_noise`."""
        (pieces,) = tissue_pieces(scan.voxels)
        clean = self.without_noise(np.concatenate(pieces, 1), scan)
        return pieces, np.stack(np.split(clean, len(pieces), 1))

    def textured(
        self, noisy: np.ndarray, clean: np.ndarray, scan: WorkingScan, wanted: Texture | None
    ) -> np.ndarray:
        """`clean` with the texture that is `wanted`, or else with that of the model's generator, if any."""
        if not (wanted or self._generator):
            return clean
        before, after = tissue_pieces(noisy, clean)
        if not (own := measure_texture(before, after, scan)):
            return clean
        gains = (
            matching_gains(own, wanted) if wanted else predicted_gains(self._generator, noise_features(own))
        )
        return with_texture(noisy, clean, own, gains)

    def without_noise(
        self, noisy: np.ndarray, scan: WorkingScan, report: Progress = lambda done: None
    ) -> np.ndarray:
        """Denoise `scan.voxels`, or the piece of them in `noisy`, and put back any structure that went."""
        passes = self._passes(scan)

        def run_pass(index: int, kind: str, is_mirrored: bool) -> np.ndarray:
            runner = self._devices.runner(kind, noisy.size * len(passes))

            def network(batch: np.ndarray, done: float) -> np.ndarray:
                sides = tuple(range(2, batch.ndim)) if is_mirrored else ()
                heartbeat = partial(report, 0.1 + 0.8 * (index + done) / len(passes))
                return np.flip(runner(kind, np.ascontiguousarray(np.flip(batch, sides)), heartbeat), sides)

            in_tiles = partial(run_in_tiles, network, kind)
            if self.card.reconstruction:
                return constrained_reconstruction(in_tiles, noisy, **self.card.reconstruction)
            return in_tiles(noisy)

        clean = run_pass(0, *passes[0])
        if len(passes) == 2:
            clean += run_pass(1, *passes[1])
            clean /= 2
        report(0.9)
        restore_structure(noisy, clean, thick=scan.has_thick_slices)
        return clean

    def _passes(self, scan: WorkingScan) -> list[tuple[str, bool]]:
        """The networks whose results are averaged, and whether each sees the scan mirrored.

        The errors of two passes are partly independent. Thick slices are few, so they can afford two.
        """
        kind = self.card.network_for(thick_slices=scan.has_thick_slices)
        if kind == "stack" and scan.has_similar_slices:
            return [(kind, False), ("volume", False)]
        return [(kind, False), (kind, True)] if kind == "stack" or self.card.mirrors else [(kind, False)]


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
        match: A long scan whose sharpness and noise the result should have. It need not align with `image`.
        device: "auto", "cpu", "cuda" or "mps".
        spacing: For arrays, the voxel size along each axis of the array. Cubic if not given.
        progress: Called with the part done, from 0 to 1. Raise `Cancelled` in it to stop.

    Example:
        >>> result = denoise(read_volume("scan.nii.gz"), strength=0.75)
        >>> write_volume(result, "denoised.nii.gz")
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
