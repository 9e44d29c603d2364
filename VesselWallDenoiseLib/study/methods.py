"""Apply every method of a study to one person's fast scan. No network sees the same voxels twice."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..inference.cards import WEIGHTS_FILE
from ..inference.denoiser import Denoiser
from ..inference.strength import blend
from ..inference.texture import Texture
from ..inference.working_grid import WorkingScan
from ..numerics.missing import fill_bad_voxels, find_mask, restore_special_voxels
from ..numerics.resampling import resample
from ..provenance import Provenance
from ..volume import Volume
from .plan import BLUR, MATCHED, SELF_SUPERVISED, StudyPlan

BLUR_VOXELS = 0.75
"""The blur's sigma, in the finest acquired voxels: 0.3 mm for the paper's scans."""


def _shares_the_grid(model: Denoiser) -> bool:
    """Whether it works on the default model's grid. The paper's networks take the stored slices."""
    return model.card.grid == "acquired" and "volume" in model.card.networks


class ComparedMethods:
    """The methods of `plan`, less those whose model is in `trained_on`, made ready for one person."""

    def __init__(
        self, plan: StudyPlan, fast: Volume, reference: Volume | None, trained_on: list[str]
    ) -> None:
        self._fast, self._default = fast, plan.models[SELF_SUPERVISED]
        unseen = {name: model for name, model in plan.models.items() if name not in trained_on}
        self._others = {name: model for name, model in unseen.items() if not _shares_the_grid(model)}
        self._models = {name: model for name, model in unseen.items() if name not in self._others}
        self._blends = {name: each for name, each in plan.blends.items() if name not in trained_on}
        self._texture = (
            self._default.texture_of(reference) if reference and MATCHED not in trained_on else None
        )

    @cached_property
    def acquired(self) -> WorkingScan:
        """The fast scan on the grid that was acquired, with its tissue level."""
        return self._default.to_working_grid(self._fast)

    @property
    def blur_mm(self) -> float:
        return BLUR_VOXELS * float(self.acquired.voxel_mm.min())

    def on_whole_scan(self, progress: Callable[[float], None]) -> dict[str, Volume]:
        """Each method's result, by the method's name."""
        fast, scan = self._fast, self.acquired
        results = {
            name: model.on_stored_grid(fast, scan, clean, texture)
            for name, model, clean, texture in self._without_noise(scan.voxels, progress)
        }
        for name, model in self._others.items():
            results[name] = model(
                replace(fast, provenance=Provenance()), progress=lambda _: progress(1)
            ).voxels
        results |= self._baselines(fast.voxels, results, np.array(fast.spacing[::-1]))
        return {name: fast.with_voxels(voxels) for name, voxels in results.items()}

    def on_piece(self, piece: np.ndarray) -> dict[str, np.ndarray]:
        """Each method's result for a piece of `acquired.voxels`, on the same grid and scale."""
        results = {
            name: model.textured(piece, clean, self.acquired, texture)
            for name, model, clean, texture in self._without_noise(piece, lambda done: None)
        }
        results |= {name: self._as_stored(model, piece) for name, model in self._others.items()}
        return results | self._baselines(piece, results, self.acquired.voxel_mm)

    def _without_noise(
        self, noisy: np.ndarray, progress: Callable[[float], None]
    ) -> Iterator[tuple[str, Denoiser, np.ndarray, Texture | None]]:
        """For each method: its model, what the networks make of `noisy`, and any texture to match."""
        by_networks: dict[tuple, np.ndarray] = {}
        for name, model in self._models.items():
            card = model.card
            if (networks := (card.files[WEIGHTS_FILE], card.mirrors)) not in by_networks:
                report = (lambda _: progress(1)) if by_networks else progress
                by_networks[networks] = model.without_noise(noisy, self.acquired, report)
            yield name, model, by_networks[networks].copy(), None
            if name == SELF_SUPERVISED and self._texture:
                yield MATCHED, model, by_networks[networks].copy(), self._texture

    def _as_stored(self, model: Denoiser, piece: np.ndarray) -> np.ndarray:
        axis = self.acquired.slice_axis or 0
        zoom = np.divide(np.moveaxis(self._fast.voxels, axis, 0).shape, self.acquired.voxels.shape)
        stored = resample(piece, np.rint(piece.shape * zoom).astype(int).tolist())
        volume = Volume(np.moveaxis(stored, 0, axis), self._fast.spacing)
        return resample(np.moveaxis(model(volume).voxels, axis, 0), piece.shape)

    def _baselines(
        self, noisy: np.ndarray, results: dict[str, np.ndarray], steps: np.ndarray
    ) -> dict[str, np.ndarray]:
        blends = {
            name: blend(noisy, results[model], strength) for name, (model, strength) in self._blends.items()
        }
        blurred = ndimage.gaussian_filter(
            fill_bad_voxels(noisy), self.blur_mm / steps, output=np.float32, truncate=3
        )
        restore_special_voxels(blurred, noisy, find_mask(noisy))
        return blends | {BLUR: blurred}
