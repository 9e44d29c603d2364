"""Our self-supervised method: corrupt long scans as many scanners would, and learn to undo it."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..simulate.examples import BLOCK_SHAPE, STACK_SHAPE, random_example
from .example_pool import ExamplePool
from .loss import restoration_loss
from .method import TrainingJob, TrainingMethod, ValidationResult, gain_in_decibels
from .model_checks import ModelScores, check_model
from .muon import ConvolutionMuon
from .patches import Batch, BatchSource
from .scan_noise import ScanNoise
from .scans import ScanStore

_USES_OF_A_VOXEL = 24
_EXAMPLES_KEPT_A_PATCH = 80
_STACK_SLICES = 8
_STEPS_A_SINGLE_SLICE_STEP = 7
_VALIDATION_EXAMPLES = 24


def residual_unets(widths: tuple[int, ...], blocks: tuple[int, ...]) -> dict[str, dict[str, Any]]:
    """The `networks` of a new model's card."""
    arguments = {"dims": 3, "widths": widths, "blocks": blocks, "bounded": True}
    return {
        kind: {"architecture": "residual-unet", "arguments": {**arguments, "thick": kind == "stack"}}
        for kind in ("volume", "stack")
    }


def calibration_batch(noisy: np.ndarray, kind: str) -> np.ndarray:
    """A small piece of a block: calibration holds every feature of every batch in memory."""
    pieces = {"volume": noisy[:16, :48, :48], "stack": noisy[:4], "slice": noisy[0]}
    return pieces[kind][None, None]


@dataclass
class ExampleSource:
    """The examples that join the pools at each step, `rates` of each kind on average."""

    store: ScanStore
    rates: dict[str, float]
    calls: int = 0

    def __call__(self, rng: np.random.Generator) -> Batch:
        self.calls += 1
        batch = {}
        for kind, rate in self.rates.items():
            # A young pool grows faster, or its first examples would be learnt by heart.
            count = int(max(rate, self.calls**-0.5) + rng.random())
            if count:
                batch[kind] = self.examples(kind, count, rng)
        return batch

    def examples(self, kind: str, count: int, rng: np.random.Generator) -> np.ndarray:
        """Shaped (count, k, j, i, 3): the noisy block, the clean one and the labels of its findings."""
        made = (random_example(self.store.scans, rng, thick=kind != "volume") for _ in range(count))
        return np.stack([np.stack(example, -1) for example in made]).astype(np.float16)


class SelfSupervised(TrainingMethod):
    summary = "For reading: removes as much noise as it can, and keeps walls and small lesions."
    needs_denoised_references = True
    learns_without_long_scans = True

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        for network in self.networks.values():
            network.gain.fill_(1)
        self.validation_noises: dict[str, list[ScanNoise]] = {}
        size = _EXAMPLES_KEPT_A_PATCH * self.settings.batch_size
        self.pools = {kind: ExamplePool(size, kind == "volume") for kind in self.networks}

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

    def _patch_sides(self, kind: str) -> tuple[int, ...]:
        side = self.settings.patch_size
        return (side,) * 3 if kind == "volume" else (_STACK_SLICES, side + 16, side + 16)

    def batch_source(self) -> BatchSource:
        rates = {
            kind: self.settings.batch_size
            * math.prod(self._patch_sides(kind))
            / math.prod(BLOCK_SHAPE if kind == "volume" else STACK_SHAPE)
            / _USES_OF_A_VOXEL
            for kind in self.networks
        }
        return ExampleSource(self.job.reference.training, rates)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        step = self.record["steps"]
        rng = np.random.default_rng([self.settings.seed, self.global_rank, step])
        losses = {}
        for kind, network in self.networks.items():
            if kind in batch:
                self.pools[kind].add(batch[kind])
            patches = self.pools[kind].patches(self.settings.batch_size, self._patch_sides(kind), rng)
            if kind == "slice":
                patches = _as_slices(patches)
            elif kind == "stack" and step % _STEPS_A_SINGLE_SLICE_STEP == 0:  # a 2D image has no neighbours
                patches = _as_slices(patches)[:, :, None]
            noisy, clean, findings = patches.split(1, dim=1)
            losses[kind] = restoration_loss(noisy, network(noisy.contiguous()), clean, findings)
        self.backward_and_step(
            torch.stack([*losses.values()]).sum(), *self.optimizers(), clipped=tuple(self.networks.values())
        )
        return losses

    def make_validation_examples(self, kind: str, rng: np.random.Generator) -> np.ndarray:
        source = ExampleSource(self.job.reference.validation, {})
        return source.examples(kind, self.validation_size(_VALIDATION_EXAMPLES), rng)

    @cached_property
    def _validation_examples(self) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(self.settings.seed)
        return {kind: self.make_validation_examples(kind, rng) for kind in self.networks}

    def validate_networks(self) -> ValidationResult:
        figures = {}
        pictures: list[Tensor] = []
        for kind, network in self.networks.items():
            examples = self.on_device(self._validation_examples[kind]).movedim(-1, 1)
            noisy, clean, _ = (_as_slices(examples[:, :, ::6]) if kind == "slice" else examples).split(
                1, dim=1
            )
            restored = torch.cat([network(part.contiguous()) for part in noisy.split(4)])
            figures[f"{kind}_gain_db"] = gain_in_decibels(noisy, restored, clean)
            pictures = pictures or [noisy, restored, clean]
        return ValidationResult(sum(figures.values()), figures, pictures)

    def check_model(self, folder: Path) -> ModelScores:
        return check_model(folder, self._validation_examples, self.validation_noises)

    def calibration_batches(self, kind: str) -> list[np.ndarray]:
        blocks = self._validation_examples[kind][..., 0].astype(np.float32)
        return [calibration_batch(block, kind) for block in blocks]


def _as_slices(stacks: Tensor) -> Tensor:
    return stacks.movedim(2, 1).flatten(0, 1)
