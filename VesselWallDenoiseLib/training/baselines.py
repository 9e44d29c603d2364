"""The paper's two recipes that corrupt slices of long scans: with white noise, and by undersampling."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..inference.constrained import undersampled
from ..simulate.acquisition import white_noise
from ..simulate.anatomy import piece_with_tissue
from .method import Job, Method, Verdict, gain_in_decibels
from .patches import Batch
from .scans import ScanStore


class _CorruptedSlices(Method):
    """Adam at a constant rate on the mean squared error."""

    architecture: str
    decays = False

    def corrupt(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        return {"slice": {"architecture": self.architecture, "arguments": {"widths": self.settings.widths}}}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.networks.parameters(), self.settings.learning_rate, fused=True)

    def _batch(self, store: ScanStore, rng: np.random.Generator) -> Batch:
        side, pairs = self.settings.patch_size, []
        for index in rng.integers(len(store.scans), size=self.settings.batch_size):
            voxels = store.scans[index].voxels
            clean = voxels[rng.integers(len(voxels))]
            pair = np.stack([clean, self.corrupt(clean, rng)])
            pairs.append(piece_with_tissue(pair, np.array([2, side, side]), rng))
        clean, noisy = np.split(np.stack(pairs), 2, axis=1)
        return {"noisy": noisy.copy(), "clean": clean.copy()}

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        while True:
            yield self._batch(self.job.reference.training, rng)

    def learn(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        loss = functional.mse_loss(self.networks["slice"](batch["noisy"]).float(), batch["clean"])
        self.descend(loss, self.optimizers())
        return {"squared_error": loss}

    @cached_property
    def _validation_batch(self) -> Batch:
        rng = np.random.default_rng(self.settings.seed)
        batches = [self._batch(self.job.reference.validation, rng) for _ in range(2)]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def judge(self) -> Verdict:
        noisy, clean = (self.on_device(self._validation_batch[name]) for name in ("noisy", "clean"))
        restored = torch.cat([self.networks["slice"](part) for part in noisy.split(1)])
        gain = gain_in_decibels(noisy, restored, clean)
        return Verdict(gain, {"slice_gain_db": gain}, [noisy, restored, clean])


class PaperSelfSupervised(_CorruptedSlices):
    """The paper's Eq. 1 and 2."""

    summary = "The paper's self-supervised U-Net, trained on white noise."
    architecture = "paper-unet"
    grid = "stored"

    def corrupt(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        lowest, highest = self.settings.noise_range
        return white_noise(clean, rng.uniform(lowest, highest) * float(clean.mean()), rng)


class Wang(_CorruptedSlices):
    summary = "The paper's comparison method: SRCNN and a constrained reconstruction. For studies only."
    architecture = "srcnn"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.reconstruction = {
            "acceleration": job.settings.acceleration,
            "data_weight": 1.0,
            "sparsity_weight": 0.02,
        }

    def corrupt(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.abs(undersampled(clean, self.settings.acceleration))
