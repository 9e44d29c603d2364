"""Our self-supervised method: corrupt long scans as many scanners would, and learn to undo it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..simulate.examples import random_example
from .method import Job, Method, Verdict, gain_in_decibels
from .muon import ConvolutionMuon
from .patches import Batch, random_patch
from .scans import ScanStore
from .site_noise import measure_site_noise

_SLICE_SIDE = 40
_POOL_SIZE = 400
_VOXELS_AN_EXAMPLE = 1_800_000
"""Simulating a voxel costs as much as training on it, so each example is drawn from about 11 times over."""
_EARLY_WEIGHTS = (1.0, 2.0, 8.0)
_WEIGHTS = (1.0, 2.0, 22.0)
"""Of the error in plain tissue, on walls and on lesions. Plain denoising is learnt first."""
_VALIDATION_EXAMPLES = 24


def residual_unets(widths: tuple[int, ...], blocks: tuple[int, ...]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "architecture": "residual-unet",
            "arguments": {"dims": dims, "widths": widths, "blocks": blocks},
        }
        for name, dims in (("volume", 3), ("slice", 2))
    }


def calibration_piece(noisy: np.ndarray) -> np.ndarray:
    """A small batch: calibration holds every feature of every batch in memory."""
    return (noisy[:16, :48, :48] if noisy.ndim == 3 else noisy)[None, None]


class SelfSupervised(Method):
    summary = "For reading: removes as much noise as it can, and keeps walls and small lesions."
    mirrors = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        for network in self.networks.values():
            network.gain.fill_(1)
        self._site_noise = (
            measure_site_noise(job.fast.training.scans, job.reference.training.scans) if job.fast else None
        )

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        return residual_unets(self.settings.widths, self.settings.blocks)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        inner: list[Tensor] = []
        outer: list[Tensor] = []
        for name, parameter in self.networks.named_parameters():
            is_inner = parameter.ndim > 1 and name.split(".")[1] in ("encoders", "decoders", "downs", "ups")
            (inner if is_inner else outer).append(parameter)
        rate = self.settings.learning_rate
        dtype = torch.bfloat16 if self.trainer.precision == "bf16-mixed" else torch.float32
        return [
            ConvolutionMuon(inner, rate, dtype),
            torch.optim.Adam(outer, rate / 4, (0.9, 0.98), fused=True),
        ]

    def _example(self, store: ScanStore, rng: np.random.Generator) -> np.ndarray:
        return np.stack(random_example(store.scans, rng, self._site_noise), dtype=np.float32)

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        count, side = self.settings.batch_size, self.settings.patch_size
        pool: list[np.ndarray] = []
        owed = 4.0
        while True:
            while owed >= 1:
                pool = [*pool[1 - _POOL_SIZE :], self._example(self.job.reference.training, rng)]
                owed -= 1
            # A young pool grows faster, or the first examples would be learnt by heart.
            owed += count * side**3 / _VOXELS_AN_EXAMPLE * (4 if len(pool) < _POOL_SIZE / 4 else 1)
            volumes = [
                random_patch(pool[index], (side,) * 3, rng) for index in rng.integers(len(pool), size=count)
            ]
            slices = [
                random_patch(pool[index], (1, _SLICE_SIDE, _SLICE_SIDE), rng)[:, 0]
                for index in rng.integers(len(pool), size=2 * count)
            ]
            yield {"volume": np.stack(volumes), "slice": np.stack(slices)}

    def learn(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        is_early = self.record["progress"] < 0.25 and not self.job.start
        losses = {}
        for name, network in self.networks.items():
            noisy, clean, findings = batch[name].split(1, dim=1)
            weights = clean.new_tensor(_EARLY_WEIGHTS if is_early else _WEIGHTS)[findings.long()]
            losses[name] = _loss(noisy, network(noisy.contiguous()), clean, weights)
        self.descend(
            losses["volume"] + losses["slice"], *self.optimizers(), clipped=tuple(self.networks.values())
        )
        return losses

    @cached_property
    def _validation_examples(self) -> np.ndarray:
        rng = np.random.default_rng(self.settings.seed)
        count = self.validation_size(_VALIDATION_EXAMPLES)
        return np.stack([self._example(self.job.reference.validation, rng) for _ in range(count)])

    def _validation_batch(self, network: str) -> np.ndarray:
        examples = self._validation_examples
        return examples if network == "volume" else np.concatenate([examples[:, :, 10], examples[:, :, 30]])

    def judge(self) -> Verdict:
        figures = {}
        pictures: list[Tensor] = []
        for name, network in self.networks.items():
            noisy, clean, _ = self.on_device(self._validation_batch(name)).split(1, dim=1)
            restored = torch.cat([network(part.contiguous()) for part in noisy.split(4)])
            figures[f"{name}_gain_db"] = gain_in_decibels(noisy, restored, clean)
            pictures = pictures or [noisy, restored, clean]
        return Verdict(sum(figures.values()), figures, pictures)

    def calibration_batches(self, network: str) -> list[np.ndarray]:
        return [calibration_piece(example[0]) for example in self._validation_batch(network)]


def _loss(noisy: Tensor, restored: Tensor, clean: Tensor, weights: Tensor) -> Tensor:
    """The log of each patch's squared error, so that a dB counts the same at every noise level.

    The floor keeps easy patches from drawing all the attention.
    """
    error = ((restored - clean).square() * weights).flatten(1).mean(1)
    floor = 0.05 * (noisy - clean).square().flatten(1).mean(1) + 4e-5
    return torch.log(error + floor).mean()
