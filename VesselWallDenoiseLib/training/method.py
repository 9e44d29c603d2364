"""What all training methods share: the budget, the schedule, validation and the best weights."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..errors import TrainingError
from ..inference.cards import ModelCard
from ..inference.networks import build_networks, load_networks
from .patches import Batch, Stream
from .scans import Cohort
from .settings import Settings

CHECKPOINT_FILE = "checkpoint.ckpt"


@dataclass(frozen=True)
class Job:
    settings: Settings
    reference: Cohort
    fast: Cohort | None
    start: ModelCard | None
    """The model whose weights training starts from."""
    workspace: Path

    @property
    def cohorts(self) -> list[Cohort]:
        return [cohort for cohort in (self.reference, self.fast) if cohort]


class Verdict(NamedTuple):
    """What validation found."""

    score: float
    """The weights with the highest score are kept."""
    figures: dict[str, float]
    pictures: list[Tensor]
    """Batches of one shape, shown side by side."""
    faults: tuple[str, ...] = ()


class Method(LightningModule):
    summary: str
    grid = "acquired"
    mirrors = False
    needs_fast_scans = False
    decays = True
    """Whether the learning rates warm up and then fall to zero as the budget runs out."""
    reconstruction: dict[str, float] | None = None

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.job, self.settings = job, job.settings
        self.descriptions = job.start.networks if job.start else self.describe_networks()
        self.networks: Any = load_networks(job.start) if job.start else build_networks(self.descriptions)
        self.record: dict[str, Any] = {
            "steps": 0,
            "seconds": 0.0,
            "progress": 0.0,
            "validations": 0,
            "best": None,
        }
        self.latest: dict[str, float] = {}

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        """The `networks` of the model card."""
        raise NotImplementedError

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        """Runs in a worker process, without end."""
        raise NotImplementedError

    def learn(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Take one step, and return the losses."""
        raise NotImplementedError

    def judge(self) -> Verdict:
        raise NotImplementedError

    def calibration_batches(self, network: str) -> list[np.ndarray]:
        """Typical inputs, from which the ranges of an int8 graph are set. With none it stays float32."""
        return []

    def validation_size(self, usual: int) -> int:
        """Fewer examples for a very short run, whose time validation would otherwise take."""
        steps = min(self.settings.steps or math.inf, 200 * (self.settings.minutes or math.inf))
        return int(min(usual, 4 + steps / 20))

    def descend(self, loss: Tensor, *optimisers: Any, clipped: tuple[nn.Module, ...] = ()) -> None:
        if not self.trainer.strategy.reduce_boolean_decision(bool(loss.isfinite())):
            raise TrainingError(
                f"The loss diverged at step {self.record['steps'] + 1}. Lower learning_rate in the settings."
            )
        with torch.autocast(self.device.type, enabled=False):
            for optimiser in optimisers:
                optimiser.zero_grad()
            self.manual_backward(loss)
            for network in clipped:
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for optimiser in optimisers:
                optimiser.step()

    def setup(self, stage: str) -> None:
        """With the channels last in memory, convolutions need no reordering."""
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
        for parameter in self.parameters():
            parameter.data = parameter.data.to(
                memory_format=layouts.get(parameter.ndim, torch.preserve_format)
            )

    def train_dataloader(self) -> DataLoader:
        seed = (self.settings.seed, self.global_rank, self.record["steps"])
        stream = Stream(self.batches, [cohort.training for cohort in self.job.cohorts], seed)
        return DataLoader(stream, batch_size=None, num_workers=1, prefetch_factor=16)

    def on_train_start(self) -> None:
        self._clock = self._saved_at = time.monotonic()

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        progress, steps = self.record["progress"], self.record["steps"]
        warmed = min(1, max((steps + 1) / 200, progress / 0.03))
        factor = min(warmed, (1 - progress) / 0.8) if self.decays else 1
        for optimiser in self.trainer.optimizers:
            for group in optimiser.param_groups:
                group["lr"] = factor * group.setdefault("peak_rate", group["lr"])

    def training_step(self, batch: dict[str, Tensor]) -> None:
        losses = {name: loss.item() for name, loss in self.learn(batch).items()}
        if self.logger and self.record["steps"] % 10 == 0:
            self.logger.log_metrics(
                {f"loss/{name}": loss for name, loss in losses.items()}, self.record["steps"]
            )

    def on_train_batch_end(self, *_: Any) -> None:
        record, now = self.record, time.monotonic()
        record["steps"] += 1
        record["seconds"] += now - self._clock
        self._clock = now
        # Every process follows the first one's clock.
        clock = torch.tensor([record["seconds"], now - self._saved_at], device=self.device) * (
            self.global_rank == 0
        )
        record["seconds"], unsaved = self.trainer.strategy.reduce(clock, reduce_op="sum").tolist()
        record["progress"] = min(
            1.0,
            max(
                record["steps"] / self._most_steps(),
                record["seconds"] / 60 / (self.settings.minutes or math.inf),
            ),
        )
        if (due := int(record["progress"] * self.settings.validations + 1e-9)) > record["validations"]:
            record["validations"] = due
            self._validate()
        if record["progress"] >= 1:
            self.trainer.should_stop = True
        elif unsaved > 60 * self.settings.checkpoint_minutes:
            self._save_checkpoint()

    def _most_steps(self) -> float:
        """An epoch draws as many patches as the training scans have slices."""
        settings = self.settings
        patches = (settings.epochs or math.inf) * self.job.reference.training.slice_count
        return min(settings.steps or math.inf, patches / (settings.batch_size * self.trainer.world_size))

    def _validate(self) -> None:
        if not self.trainer.is_global_zero:
            return
        self.networks.eval()
        with torch.no_grad(), self.trainer.precision_plugin.forward_context():
            verdict = self.judge()
        self.networks.train()
        self.latest, step, best = verdict.figures, self.record["steps"], self.record["best"]
        for fault in verdict.faults:
            print(f"Validation at step {step}: {fault}")
        writer = self.logger.experiment  # type: ignore[union-attr]
        for name, value in verdict.figures.items():
            writer.add_scalar(f"validation/{name}", value, step)
        slices = [
            batch[:6, 0] if batch.ndim == 4 else batch[:6, 0, batch.shape[2] // 2]
            for batch in verdict.pictures
        ]
        writer.add_image(
            "samples", (torch.cat(slices, -1).flatten(0, 1).float() / 2).clamp(0, 1), step, dataformats="HW"
        )
        if math.isfinite(verdict.score) and (best is None or verdict.score >= best["score"]):
            weights = {name: tensor.cpu().clone() for name, tensor in self.exported_weights().items()}
            self.record["best"] = {
                "score": verdict.score,
                "step": step,
                "figures": verdict.figures,
                "faults": list(verdict.faults),
                "weights": weights,
            }

    def exported_weights(self) -> dict[str, Tensor]:
        return self.networks.state_dict()

    def _save_checkpoint(self) -> None:
        draft = self.job.workspace / f"{CHECKPOINT_FILE}.partial"
        self.trainer.save_checkpoint(draft, weights_only=False)
        if self.trainer.is_global_zero:
            draft.replace(self.job.workspace / CHECKPOINT_FILE)
        self._saved_at = time.monotonic()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["record"] = self.record

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.record = checkpoint["record"]

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(self.device)


def gain_in_decibels(noisy: Tensor, restored: Tensor, clean: Tensor) -> float:
    """The mean over a batch of how much the PSNR rose."""
    before, after = (
        (image.float() - clean).square().flatten(1).mean(1) + 1e-5 for image in (noisy, restored)
    )
    return 10 * torch.log10(before / after).mean().item()
