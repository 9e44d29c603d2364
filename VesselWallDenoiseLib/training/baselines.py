"""The paper's two recipes that corrupt slices of long scans: with white noise, and by undersampling."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..inference.constrained import undersampled
from ..simulate.acquisition import white_noise
from ..simulate.anatomy import piece_with_tissue
from .method import TrainingJob, TrainingMethod, ValidationResult, gain_in_decibels
from .patches import Batch, BatchSource
from .scans import ScanStore
from .settings import TrainingSettings

Corruption = Callable[[np.ndarray, TrainingSettings, np.random.Generator], np.ndarray]


def _corrupted_slices(
    store: ScanStore, corrupt: Corruption, settings: TrainingSettings, rng: np.random.Generator
) -> Batch:
    side, pairs = settings.patch_size, []
    for index in rng.integers(len(store.scans), size=settings.batch_size):
        voxels = store.scans[index].voxels
        clean = voxels[rng.integers(len(voxels))]
        pair = np.stack([clean, corrupt(clean, settings, rng)])
        pairs.append(piece_with_tissue(pair, np.array([2, side, side]), rng))
    clean, noisy = np.split(np.stack(pairs), 2, axis=1)
    return {"noisy": noisy.copy(), "clean": clean.copy()}


class _CorruptedSlices(TrainingMethod):
    """Adam at a constant rate on the mean squared error."""

    architecture: str
    decays = False

    @staticmethod
    def corrupt(clean: np.ndarray, settings: TrainingSettings, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        return {"slice": {"architecture": self.architecture, "arguments": {"widths": self.settings.widths}}}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.networks.parameters(), self.settings.learning_rate, fused=True)

    def batch_source(self) -> BatchSource:
        return partial(_corrupted_slices, self.job.reference.training, self.corrupt, self.settings)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        loss = functional.mse_loss(self.networks["slice"](batch["noisy"]).float(), batch["clean"])
        self.backward_and_step(loss, self.optimizers())
        return {"squared_error": loss}

    @cached_property
    def _validation_batch(self) -> Batch:
        rng = np.random.default_rng(self.settings.seed)
        batches = [
            _corrupted_slices(self.job.reference.validation, self.corrupt, self.settings, rng)
            for _ in range(2)
        ]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def validate_networks(self) -> ValidationResult:
        noisy, clean = (self.on_device(self._validation_batch[name]) for name in ("noisy", "clean"))
        restored = torch.cat([self.networks["slice"](part) for part in noisy.split(1)])
        gain = gain_in_decibels(noisy, restored, clean)
        return ValidationResult(gain, {"slice_gain_db": gain}, [noisy, restored, clean])


class PaperSelfSupervised(_CorruptedSlices):
    """The paper's Eq. 1 and 2."""

    summary = "The paper's self-supervised U-Net, trained on white noise."
    architecture = "paper-unet"
    grid = "stored"

    @staticmethod
    def corrupt(clean: np.ndarray, settings: TrainingSettings, rng: np.random.Generator) -> np.ndarray:
        lowest, highest = settings.noise_range
        return white_noise(clean, rng.uniform(lowest, highest) * float(clean.mean()), rng)


class Wang(_CorruptedSlices):
    summary = "The paper's comparison method: SRCNN and a constrained reconstruction. For studies only."
    architecture = "srcnn"

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        self.reconstruction = {
            "acceleration": job.settings.acceleration,
            "data_weight": 1.0,
            "sparsity_weight": 0.02,
        }

    @staticmethod
    def corrupt(clean: np.ndarray, settings: TrainingSettings, rng: np.random.Generator) -> np.ndarray:
        return np.abs(undersampled(clean, settings.acceleration))
