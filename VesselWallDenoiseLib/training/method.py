"""What all training methods share: the budget, the schedule, validation and the best weights."""

import math
import multiprocessing
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..errors import TrainingError
from ..inference.cards import ModelCard
from ..inference.networks import build_networks, load_networks
from ..numerics.cores import usable_cores
from .patches import BatchSource, BatchStream
from .scans import TrainingCohort
from .settings import TrainingSettings

if TYPE_CHECKING:
    from .model_checks import ModelScores

_SCANS = {"volume": "3D scans", "stack": "thick slices", "slice": "slices"}
_STEPS_A_LOG = 10
"""Reading a loss makes a GPU wait, so it is done only this often."""


@dataclass(frozen=True)
class TrainingJob:
    settings: TrainingSettings
    reference: TrainingCohort
    """The long scans or, where there are none, the fast scans without their noise."""
    fast: TrainingCohort | None
    start: ModelCard | None
    """The model whose weights training starts from."""

    @property
    def cohorts(self) -> list[TrainingCohort]:
        return [self.reference, *([self.fast] if self.fast and self.fast is not self.reference else [])]


class ValidationResult(NamedTuple):
    """What validation found."""

    score: float
    """Of the weights without faults, those with the highest score are kept."""
    figures: dict[str, float]
    pictures: list[Tensor]
    """Batches of one shape, shown side by side."""
    faults: tuple[str, ...] = ()
    words: str = ""
    """The figures as the end of a sentence that begins "The new model". A gain in PSNR needs none."""


class TrainingMethod(LightningModule):
    summary: str
    grid = "acquired"
    needs_fast_scans = False
    needs_denoised_references = False
    learns_without_long_scans = False
    begins_as_its_start = True
    """Whether the weights of step 0 are the starting model, which is then delivered if none are better."""
    decays = True
    """Whether the learning rates warm up and then fall to zero as the budget runs out."""
    reconstruction: dict[str, float] | None = None

    def __init__(self, job: TrainingJob) -> None:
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
            "start": None,
            "best": None,
        }
        self.latest: dict[str, float] = {}

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        """The `networks` of the model card."""
        raise NotImplementedError

    def batch_source(self) -> BatchSource:
        """What makes the batches for `train_step`, in worker processes."""
        raise NotImplementedError

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Take one step, and return the losses."""
        raise NotImplementedError

    def validate_networks(self) -> ValidationResult:
        raise NotImplementedError

    def calibration_batches(self, kind: str) -> list[np.ndarray]:
        """Typical inputs, from which the ranges of an int8 graph are set. With none it stays float32."""
        return []

    def added_files(self, weights: dict[str, Tensor]) -> dict[str, bytes]:
        """For a method that leaves its start's networks as they are: the files that it adds to them."""
        return {}

    def check_model(self, folder: Path) -> "ModelScores | None":
        """The scores of a finished model, for a method whose graphs may differ from its networks."""
        return None

    def trusted_share(self) -> float:
        """How much of the way from the starting weights to the best ones is delivered."""
        return 1.0

    def validation_size(self, usual: int) -> int:
        """Fewer examples for a very short run, whose time validation would otherwise take."""
        steps = min(self.settings.steps or math.inf, 200 * (self.settings.minutes or math.inf))
        return int(min(usual, 4 + steps / 20))

    def backward_and_step(self, loss: Tensor, *optimizers: Any, clipped: tuple[nn.Module, ...] = ()) -> None:
        with torch.autocast(self.device.type, enabled=False):
            for optimizer in optimizers:
                optimizer.zero_grad()
            self.manual_backward(loss)
            for network in clipped:
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for optimizer in optimizers:
                optimizer.step()

    def setup(self, stage: str) -> None:
        """With the channels last in memory, convolutions need no reordering. Apple's GPUs get that wrong."""
        if self.trainer.strategy.root_device.type == "mps":
            return
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
        for parameter in self.parameters():
            parameter.data = parameter.data.to(
                memory_format=layouts.get(parameter.ndim, torch.preserve_format)
            )

    def train_dataloader(self) -> DataLoader:
        seed = (self.settings.seed, self.global_rank, self.record["steps"])
        stream = BatchStream(self.batch_source(), [cohort.training for cohort in self.job.cohorts], seed)
        workers = self._default_workers() if self.settings.workers is None else self.settings.workers
        return DataLoader(
            stream,
            batch_size=None,
            num_workers=workers,
            prefetch_factor=16 if workers else None,
            pin_memory=self.device.type == "cuda",
        )

    def _default_workers(self) -> int:
        """None where a new process would run the user's script again, as on Windows and macOS."""
        if multiprocessing.get_start_method() != "fork":
            return 0
        return 1 if self.device.type == "cpu" else max(1, usable_cores() // self.settings.devices - 2)

    def on_train_start(self) -> None:
        if not self.record["start"]:
            self.record["start"] = self._validate()
        self._clock = time.monotonic()
        self.record["device"] = self.device.type

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        progress, steps = self.record["progress"], self.record["steps"]
        warmed = min(1, max((steps + 1) / 200, progress / 0.03))
        factor = min(warmed, (1 - progress) / 0.8) if self.decays else 1
        for optimizer in self.trainer.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = factor * group.setdefault("peak_rate", group["lr"])

    def training_step(self, batch: dict[str, Tensor]) -> None:
        losses = self.train_step(batch)
        if self.record["steps"] % _STEPS_A_LOG == 0:
            self._log_losses({f"loss/{name}": loss.item() for name, loss in losses.items()})
        self._advance()

    def _log_losses(self, losses: dict[str, float]) -> None:
        step = self.record["steps"]
        if not self.trainer.strategy.reduce_boolean_decision(math.isfinite(sum(losses.values()))):
            raise TrainingError(f"The loss diverged at step {step + 1}. Lower learning_rate in the settings.")
        if self.logger:
            self.logger.log_metrics(losses, step)

    def _advance(self) -> None:
        """Count a step against the budget, validate when that is due, and stop at the end."""
        record, now = self.record, time.monotonic()
        record["steps"] += 1
        # Every process follows the first one's clock.
        record["seconds"] = self.trainer.strategy.broadcast(record["seconds"] + now - self._clock)
        self._clock = now
        record["progress"] = min(
            1.0,
            max(
                record["steps"] / self._most_steps(),
                record["seconds"] / 60 / (self.settings.minutes or math.inf),
            ),
        )
        if (due := int(record["progress"] * self.settings.validations + 1e-9)) > record["validations"]:
            record["validations"] = due
            self._keep_if_best(self._validate())
        if record["progress"] >= 1:
            self.trainer.should_stop = True

    def _most_steps(self) -> float:
        """An epoch draws as many patches as the training scans have slices."""
        settings = self.settings
        patches = (settings.epochs or math.inf) * self.job.reference.training.slice_count
        return min(settings.steps or math.inf, patches / (settings.batch_size * self.trainer.world_size))

    def _validate(self) -> dict[str, Any] | None:
        """The present weights and their scores, in the first process."""
        if not self.trainer.is_global_zero:
            return None
        self.networks.eval()
        with torch.no_grad(), self.trainer.precision_plugin.forward_context():
            result = self.validate_networks()
        self.networks.train()
        self.latest, step = result.figures, self.record["steps"]
        for fault in result.faults if step else ():
            print(f"Validation at step {step}: {fault}")
        writer = self.logger.experiment  # type: ignore[union-attr]
        for name, value in result.figures.items():
            writer.add_scalar(f"validation/{name}", value, step)
        slices = [
            batch[:6, 0] if batch.ndim == 4 else batch[:6, 0, batch.shape[2] // 2]
            for batch in result.pictures
        ]
        writer.add_image(
            "samples", (torch.cat(slices, -1).flatten(0, 1).float() / 2).clamp(0, 1), step, dataformats="HW"
        )
        listed = ", ".join(f"{name.replace('_', ' ')} {value:.2f}" for name, value in result.figures.items())
        return {
            "score": result.score,
            "step": step,
            "figures": result.figures,
            "faults": list(result.faults),
            "words": result.words or gain_in_words(result.figures) or f"scores {listed}",
            "weights": {name: tensor.cpu().clone() for name, tensor in self.exported_weights().items()},
        }

    def _keep_if_best(self, validation: dict[str, Any] | None) -> None:
        best = self.record["best"]
        if validation and math.isfinite(validation["score"]) and not (best and beats(best, validation)):
            self.record["best"] = validation

    def exported_weights(self) -> dict[str, Tensor]:
        return self.networks.state_dict()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["record"] = self.record

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.record |= checkpoint["record"]

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(self.device)


def beats(validation: dict[str, Any], other: dict[str, Any]) -> bool:
    """Weights without faults beat any with faults. After that, the higher score wins."""
    return (not validation["faults"], validation["score"]) > (not other["faults"], other["score"])


def gain_in_decibels(noisy: Tensor, restored: Tensor, clean: Tensor) -> float:
    """The mean over a batch of how much the PSNR rose."""
    before, after = (
        (image.float() - clean).square().flatten(1).mean(1) + 1e-5 for image in (noisy, restored)
    )
    return 10 * torch.log10(before / after).mean().item()


def gain_in_words(figures: Mapping[str, float]) -> str:
    """Such as "raises PSNR by 8.48 dB on 3D scans", from `{"volume_gain_db": 8.48}`."""
    gains = {scans: figures[key] for kind, scans in _SCANS.items() if (key := f"{kind}_gain_db") in figures}
    return " and ".join(
        f"{'lowers' if gain < 0 else 'raises'} PSNR by {abs(gain):.2f} dB on {scans}"
        for scans, gain in gains.items()
    )
