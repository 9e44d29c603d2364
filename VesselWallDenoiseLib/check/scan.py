"""Check a scan with no reference: its noise, the faintest findings that survive, and what was removed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..inference.cards import DEFAULT_MODEL
from ..inference.denoiser import Denoiser, Progress
from ..inference.working_grid import WorkingScan
from ..io.magnitude import kind_by_voxels
from ..numerics.levels import flat_tissue_noise
from ..provenance import MadeWith, Provenance
from ..volume import Volume
from .detection_limit import SPREADS, faintest_contrast
from .insertion import SPOT_MM, WALL_MM, Box, full_pieces, sphere, wall
from .noise_level import is_plain_tissue, probe_response, share_removed
from .removed_noise import check_removed_noise

_PIECE, _PIECE_OF_THICK_SLICES = (32, 72, 96), (6, 128, 128)
"""In acquired voxels: where findings are added."""
_FAINTEST_USABLE_WALL = 0.35
"""A healthy wall stands about 0.5 of the brain's level above the CSF around it."""
_COARSEST_USABLE_MM = 1.5
"""Past this, a whole artery with its wall spans under three voxels."""
_MOST_NOISE_LEFT = 0.6
_VISIBLE_NOISE = 0.045
_NOISE_IN_FLAT_TISSUE = 0.9
"""The rest of its SD is fine anatomy."""
_MOST_REGIONS = 20


@dataclass(frozen=True)
class FadedRegion:
    centre: tuple[float, ...]
    """LPS, in mm."""
    fading: float
    """The share of the contrast of its edges that was removed."""


@dataclass(frozen=True)
class Plane:
    """A picture through the middle of the tissue, which is near 1, turned as radiologists view it."""

    name: str
    noisy: np.ndarray
    clean: np.ndarray
    pixel_mm: tuple[float, float]


@dataclass(frozen=True)
class ScanCheck:
    """What one scan can show after denoising. docs/reference/checks.md explains each figure."""

    model: str
    weights: str
    """The start of the checksum of the model's weights."""
    noise_sd: float
    snr: float | None
    acquired_mm: tuple[float, ...]
    faintest_spot: float | None
    faintest_wall: float | None
    fading: float
    faded_regions: tuple[FadedRegion, ...]
    cautions: tuple[str, ...]
    planes: tuple[Plane, ...] = field(default=(), repr=False, compare=False)

    @property
    def made_with(self) -> MadeWith:
        return MadeWith({"result": Provenance(model=self.model, weights=self.weights, strength=1.0)})

    def to_record(self) -> dict[str, Any]:
        """The figures by their keys in `check --json`."""
        return {
            "model": self.model,
            "noise_sd": self.noise_sd,
            "snr": self.snr,
            "acquired_mm": list(self.acquired_mm),
            "faintest_spot": self.faintest_spot,
            "faintest_wall": self.faintest_wall,
            "fading": self.fading,
            "faded_regions": [
                {"centre": list(each.centre), "fading": each.fading} for each in self.faded_regions
            ],
            "cautions": list(self.cautions),
        }

    def sentences(self) -> list[str]:
        """The figures as a reader is told them, without the cautions."""
        snr = f", and the SNR is {self.snr:.1f}" if self.snr else ""
        voxel = " x ".join(f"{step:.2f}" for step in self.acquired_mm)
        return [
            f"The noise in tissue has an SD of {self.noise_sd:.3g}{snr}.",
            f"The scan was acquired with voxels of about {voxel} mm.",
            _limit_sentence(f"A {SPOT_MM} mm spot", self.faintest_spot),
            _limit_sentence(f"A {WALL_MM} mm wall", self.faintest_wall),
            *([] if self.faded_regions else ["What was removed looks like noise."]),
        ]


def _limit_sentence(finding: str, contrast: float | None) -> str:
    if contrast is None:
        return f"{finding} could not be tried: there is too little tissue to add it to."
    if not contrast:
        return f"{finding} keeps over half of its contrast, however faint it is."
    return f"{finding} survives if it differs from the tissue by {contrast:.0%} or more. A fainter one fades."


def check_scan(
    volume: Volume,
    *,
    model: str | Path | Denoiser = DEFAULT_MODEL,
    device: str = "auto",
    progress: Progress | None = None,
) -> ScanCheck:
    """Say how far a scan can be trusted after denoising. No reference is needed, and nothing is changed.

    Args:
        volume: The original scan, before denoising.
        model: A shipped model's name, a model folder, or a loaded `Denoiser`.
        device: As for `denoise`.
        progress: Called with the part done, from 0 to 1. Raise `Cancelled` in it to stop.

    Returns:
        `noise_sd` in the scan's units; `snr`, the tissue's level over it; `acquired_mm` in (i, j, k) order;
        `faintest_spot` and `faintest_wall`, the contrast over the tissue's level at which a 1.2 mm sphere
        and a 0.5 mm wall keep half of it; `faded_regions`; and `cautions` in plain words.

    Example:
        >>> check = check_scan(read_volume("scan.nii.gz"))
        >>> print(check.snr, check.faintest_spot, *check.cautions)
    """
    report = progress or (lambda done: None)
    denoiser = model if isinstance(model, Denoiser) else Denoiser(model, device)
    scan = denoiser.to_working_grid(volume)
    thick, head = scan.has_thick_slices, _box_of_tissue(scan.voxels)
    noisy, corner = np.ascontiguousarray(scan.voxels[head]), np.array([side.start for side in head])
    clean = denoiser.on_working_grid(noisy, scan, lambda done: report(0.85 * done))
    removed = check_removed_noise(noisy, clean, thick=thick)

    def denoise(piece: np.ndarray) -> np.ndarray:
        return denoiser.on_working_grid(piece, scan, lambda done: report(0.9))

    boxes = full_pieces(clean, _PIECE_OF_THICK_SLICES if thick else _PIECE, len(SPREADS))
    pieces = [(piece := np.ascontiguousarray(noisy[box]), denoise(piece)) for box in boxes]
    piece, clean_piece = pieces[0]
    tissue = is_plain_tissue(clean_piece)
    seen = removed.sd / np.sqrt(
        share_removed(*probe_response(piece, clean_piece, denoise, tissue, thick), tissue)
    )
    # Noise that the model takes for anatomy still shows in the flattest tissue.
    before, after = (flat_tissue_noise(each, thick=thick) for each in (piece, clean_piece))
    noise_is_left = after > max(_MOST_NOISE_LEFT * before, _VISIBLE_NOISE)
    noise = max(float(seen), _NOISE_IN_FLAT_TISSUE * before)
    spot, thin_wall = (
        faintest_contrast(finding, pieces, denoise, scan.voxel_mm, noise) for finding in (sphere(), wall())
    )
    regions = tuple(
        FadedRegion(tuple((scan.to_world @ [*(corner + index), 1])[:3].tolist()), fading)
        for index, fading in removed.faded_regions[:_MOST_REGIONS]
    )
    report(1.0)
    return ScanCheck(
        model=denoiser.card.name,
        weights=denoiser.card.short_checksum,
        noise_sd=noise * scan.level,
        snr=1 / noise if noise else None,
        acquired_mm=tuple(
            np.insert(scan.voxel_mm[1:], scan.slice_axis or 0, scan.voxel_mm[0])[::-1].tolist()
        ),
        faintest_spot=spot,
        faintest_wall=thin_wall,
        fading=removed.fading,
        faded_regions=regions,
        cautions=tuple(_cautions(volume, scan, thin_wall, noise_is_left, regions)),
        planes=_middle_planes(scan, noisy, clean),
    )


def _box_of_tissue(voxels: np.ndarray) -> Box:
    """Air takes as long to denoise as tissue, and no figure needs it."""
    is_tissue = np.abs(voxels) > 0.6
    box = []
    for axis, size in enumerate(voxels.shape):
        counts = np.count_nonzero(is_tissue, axis=tuple(set(range(3)) - {axis}))
        filled = np.flatnonzero(counts > 0.02 * np.max(counts))
        if not filled.size:
            raise InputError("The scan shows no tissue. Give an MR magnitude image.")
        box.append(slice(max(0, filled[0] - 4), min(size, filled[-1] + 5)))
    return tuple(box)


def _cautions(
    volume: Volume,
    scan: WorkingScan,
    faintest_wall: float | None,
    noise_is_left: bool,
    regions: tuple[FadedRegion, ...],
) -> Iterator[str]:
    if kind := volume.provenance.not_magnitude or kind_by_voxels(volume.voxels):
        yield f"This is not a magnitude image: it seems to be {kind}. Do not trust the result."
    if warning := volume.provenance.earlier_denoising:
        yield warning
    if np.median(scan.voxel_mm) > _COARSEST_USABLE_MM:
        yield "The voxels of this scan are too large to show a thin wall, with or without denoising."
    elif faintest_wall and faintest_wall > _FAINTEST_USABLE_WALL:
        yield "This scan is too noisy for thin walls: a healthy wall may fade or break up in the result."
    if noise_is_left:
        yield "Much noise is left in the result. It is of a kind that the model does not know."
    if regions:
        left, posterior, superior = regions[0].centre
        yield (
            f"What was removed holds anatomy in places. Edges lost most, {regions[0].fading:.0%} of their "
            f"contrast, near RAS ({-left:.0f}, {-posterior:.0f}, {superior:.0f}) mm. Read the original there."
        )


def _middle_planes(scan: WorkingScan, noisy: np.ndarray, clean: np.ndarray) -> tuple[Plane, ...]:
    directions = scan.to_world[:3, :3] / scan.voxel_mm
    axes = np.array(max(permutations(range(3)), key=lambda order: np.abs(directions[[2, 1, 0], order]).sum()))
    # Down, backwards and to the patient's left.
    flips = tuple(np.flatnonzero(directions[[2, 1, 0], axes] * [-1, 1, 1] < 0).tolist())
    before, after = (np.flip(each.transpose(axes), flips) for each in (noisy, clean))
    return tuple(
        Plane(
            name,
            before.take(before.shape[axis] // 2, axis),
            after.take(after.shape[axis] // 2, axis),
            tuple(np.delete(scan.voxel_mm[axes], axis).tolist()),
        )
        for axis, name in enumerate(("Axial", "Coronal", "Sagittal"))
    )
