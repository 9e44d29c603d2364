"""Lightning's Trainer as we set it up: the device, the precision, checkpoints and the progress bar."""

import logging
import time
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..errors import TrainingError
from .settings import TrainingSettings

CHECKPOINT_FILE = "checkpoint.ckpt"


def make_trainer(settings: TrainingSettings, run_folder: Path, several_losses: bool) -> Trainer:
    """`several_losses` says that a step may leave some weights without a gradient."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    accelerator = settings.accelerator
    if accelerator == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    distributed = DDPStrategy(
        find_unused_parameters=several_losses,
        process_group_backend=None
        if torch.distributed.is_nccl_available()
        else "gloo",  # Windows has no NCCL
    )
    checkpoints = _TimedCheckpoint(run_folder / CHECKPOINT_FILE, 60 * settings.checkpoint_minutes)
    try:
        return Trainer(
            accelerator=accelerator,
            devices=settings.devices,
            num_nodes=settings.nodes,
            strategy=distributed if settings.devices * settings.nodes > 1 else "auto",
            precision=_precision(accelerator) if settings.precision == "auto" else settings.precision,  # type: ignore[arg-type]
            max_epochs=-1,
            logger=TensorBoardLogger(run_folder, name="", version="tensorboard", default_hp_metric=False),
            callbacks=[_ProgressBar(), checkpoints],
            benchmark=True,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
    except MisconfigurationException as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(f"{cause} Change accelerator or devices in the settings.") from error


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return f"the GPU ({torch.cuda.get_device_name(device)})"
    if device.type == "mps":
        return "the GPU (Apple)"
    return "the CPU" if torch.backends.cuda.is_built() else "the CPU (this build of torch has no CUDA)"


def _precision(accelerator: str) -> str:
    """bfloat16 doubles the speed where the hardware has it, and is ten times slower where it has not."""
    if accelerator == "cuda":
        native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"


class _TimedCheckpoint(Callback):
    """Lightning's own ModelCheckpoint ignores its time interval when a module steps its own optimizers."""

    def __init__(self, path: Path, seconds: float) -> None:
        self._path, self._seconds, self._saved_at = path, seconds, time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.strategy.broadcast(time.monotonic() - self._saved_at > self._seconds):
            draft = self._path.with_suffix(".partial")
            trainer.save_checkpoint(draft, weights_only=False)
            if trainer.is_global_zero:
                draft.replace(self._path)
            self._saved_at = time.monotonic()


class _ProgressBar(Callback):
    """Lightning's own bar counts batches, and a budget in minutes has no such count."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            print(f"Training on {device_name(module.device)}.", flush=True)
            if module.record["steps"]:
                print(f"Resuming at step {module.record['steps']}.", flush=True)
        columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}"))
        self._bar = Progress(*columns, disable=not trainer.is_global_zero, refresh_per_second=1)
        self._task = self._bar.add_task("", total=1)
        self._bar.start()

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        figures = "".join(f", {name} {value:.3g}" for name, value in list(module.latest.items())[-2:])
        self._bar.update(
            self._task,
            completed=module.record["progress"],
            description=f"step {module.record['steps']}{figures}",
        )

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._bar.update(self._task, completed=1)
        self._bar.stop()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        if hasattr(self, "_bar"):
            self._bar.stop()
