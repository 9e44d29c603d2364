"""A training run from start to end: check, read, resume or begin, train, and write the model."""

import json
import logging
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer, seed_everything
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from .. import __version__
from ..errors import OutputError, TrainingError
from ..inference.cards import (
    CARD_FILE,
    DEFAULT_MODEL,
    WEIGHTS_FILE,
    ModelCard,
    checksum,
    graph_file,
    read_card,
    shipped_names,
)
from ..inference.networks import build_networks
from ..io import atomic_write, check_output, list_cohorts
from . import export
from .baselines import PaperSelfSupervised, Wang
from .method import CHECKPOINT_FILE, Job, Method
from .scans import Cohort, split_people
from .self_supervised import SelfSupervised
from .settings import Settings, read_settings
from .unsupervised import PaperUnsupervised, Unsupervised

_WORKSPACE = "run"
_PLAN_FILE = "plan.json"
_METHODS: dict[tuple[str, str], tuple[type[Method], str]] = {
    ("self-supervised", "default"): (SelfSupervised, "residual-unet"),
    ("self-supervised", "paper"): (PaperSelfSupervised, "paper-unet"),
    ("unsupervised", "default"): (Unsupervised, "residual-unet"),
    ("unsupervised", "paper"): (PaperUnsupervised, "paper-unet"),
    ("wang", "default"): (Wang, "srcnn"),
    ("wang", "paper"): (Wang, "srcnn"),
}


def train(
    method: str,
    *,
    reference: str | Path,
    out: str | Path,
    fast: str | Path | None = None,
    preset: str = "default",
    start: str | Path | None = None,
    minutes: float | None = None,
    settings_file: str | Path | None = None,
) -> ModelCard | None:
    """Train a model into the folder `out`, or go on with the run that was stopped there.

    Returns the model's card; in the other processes of a distributed run, None.
    """
    out = Path(out)
    settings = read_settings(
        method,
        preset,
        Path(settings_file) if settings_file else None,
        minutes=minutes,
        fine_tuning=bool(start),
    )
    kind, architecture = _METHODS[method, preset]
    if kind.needs_fast_scans and not fast:
        raise TrainingError(f"{method} learns from fast scans too. Give their folder with --fast.")
    if fast and not (kind.needs_fast_scans or kind is SelfSupervised):
        raise TrainingError("This recipe learns from long scans alone. Leave out --fast.")
    start_card = _starting_model(start or (DEFAULT_MODEL if kind is Unsupervised else None), architecture)
    folders = list_cohorts(*filter(None, (reference, fast)))
    split = split_people(folders, settings)
    workspace = out / _WORKSPACE
    if (out / CARD_FILE).exists():
        raise OutputError(f"{out} already holds a finished model. Choose another folder.")
    check_output(out, folder=True, overwrite=workspace.is_dir(), inputs=filter(None, (reference, fast)))

    most_bytes = settings.memory_gb * 1e9 / len(folders)
    cohorts = [Cohort.load(paths, split, kind.grid, most_bytes) for paths in folders]
    seen = sorted(
        {
            each
            for cohort in cohorts
            for store in (cohort.training, cohort.validation)
            for each in store.fingerprints
        }
    )
    plan = {
        "method": method,
        "preset": preset,
        "start": start_card and {"name": start_card.name, "checksum": start_card.checksum},
        "settings": asdict(replace(settings, minutes=None)),
        "split": asdict(split),
        "scans": seen,
    }
    seed_everything(settings.seed, verbose=False)
    learner = kind(Job(settings, cohorts[0], cohorts[1] if fast else None, start_card, workspace))
    trainer = _trainer(settings, workspace, several_losses=kind.needs_fast_scans)
    checkpoint = workspace / CHECKPOINT_FILE
    if checkpoint.exists():
        if json.loads((workspace / _PLAN_FILE).read_bytes()) != json.loads(json.dumps(plan)):
            raise TrainingError(
                f"{out} holds a stopped run with other scans or settings. Choose another folder."
            )
    elif trainer.is_global_zero:
        with atomic_write(workspace / _PLAN_FILE, overwrite=True) as draft:
            draft.write_text(json.dumps(plan, indent=2), encoding="utf-8")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice about loaders, not for our users
        trainer.fit(learner, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
    if not trainer.is_global_zero:
        return None
    card = _write_model(learner, plan, out)
    checkpoint.unlink(missing_ok=True)
    return card


def _starting_model(model: str | Path | None, architecture: str) -> ModelCard | None:
    card = read_card(model) if model else None
    if card and card.networks["slice"]["architecture"] != architecture:
        raise TrainingError(
            f"{model} is not a {architecture}, which this recipe trains. Start from another model."
        )
    return card


def _trainer(settings: Settings, workspace: Path, several_losses: bool) -> Trainer:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    accelerator = settings.accelerator
    if accelerator == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    distributed = "ddp_find_unused_parameters_true" if several_losses else "ddp"
    try:
        return Trainer(
            accelerator=accelerator,
            devices=settings.devices,
            num_nodes=settings.nodes,
            strategy=distributed if settings.devices * settings.nodes > 1 else "auto",
            precision=_precision(accelerator) if settings.precision == "auto" else settings.precision,  # type: ignore[arg-type]
            max_epochs=-1,
            logger=TensorBoardLogger(workspace, name="", version="tensorboard", default_hp_metric=False),
            callbacks=[_ProgressBar()],
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
    except MisconfigurationException as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(f"{cause} Change accelerator or devices in the settings.") from error


def _precision(accelerator: str) -> str:
    """bfloat16 doubles the speed where the hardware has it, and is ten times slower where it has not."""
    if accelerator == "cuda":
        native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"


class _ProgressBar(Callback):
    """Lightning's own bar counts batches, and a budget in minutes has no such count."""

    def on_train_start(self, trainer: Trainer, learner: Any) -> None:
        if trainer.is_global_zero and learner.record["steps"]:
            print(f"Resuming at step {learner.record['steps']}.", flush=True)
        columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}"))
        self._bar = Progress(*columns, disable=not trainer.is_global_zero, refresh_per_second=1)
        self._task = self._bar.add_task("", total=1)
        self._bar.start()

    def on_train_batch_end(self, trainer: Trainer, learner: Any, *_: Any) -> None:
        figures = "".join(f", {name} {value:.3g}" for name, value in list(learner.latest.items())[-2:])
        self._bar.update(
            self._task,
            completed=learner.record["progress"],
            description=f"step {learner.record['steps']}{figures}",
        )

    def on_train_end(self, trainer: Trainer, learner: Any) -> None:
        self._bar.update(self._task, completed=1)
        self._bar.stop()

    def on_exception(self, trainer: Trainer, learner: Any, exception: BaseException) -> None:
        if hasattr(self, "_bar"):
            self._bar.stop()
        if trainer.is_global_zero and isinstance(exception, KeyboardInterrupt):
            print("Stopped. The same command goes on from the last checkpoint.")


def _write_model(learner: Method, plan: dict[str, Any], out: Path) -> ModelCard:
    """The card comes last: without it the folder is not a model, and the same command tries again."""
    record, start = learner.record, learner.job.start
    if not (best := record["best"]):
        raise TrainingError("The network's output diverged. Lower learning_rate in the settings.")
    networks = build_networks(learner.descriptions).eval()
    networks.load_state_dict(best["weights"])
    files = {WEIGHTS_FILE: export.weights_file(networks)}
    descriptions = {}
    for name, network in networks.items():
        files[graph_file(name)] = export.graph(name, network, learner.calibration_batches(name))
        cost = export.multiply_adds_per_voxel(name, network)
        descriptions[name] = {**learner.descriptions[name], "multiply_adds_per_voxel": cost}
    settings = {
        name: value for name, value in asdict(learner.settings).items() if name not in ("validation", "test")
    }
    card = ModelCard(
        folder=out,
        name=f"own {name}" if (name := out.resolve().name) in shipped_names() else name,
        method=plan["method"],
        summary=learner.summary,
        networks=descriptions,
        grid=learner.grid,
        files={name: checksum(content) for name, content in files.items()},
        mirrors=learner.mirrors,
        reconstruction=learner.reconstruction,
        settings={"preset": plan["preset"], **settings},
        training={
            "started_from": plan["start"],
            "people": {part: len(people) for part, people in plan["split"].items()},
            "scan_fingerprints": sorted(
                {*plan["scans"], *(start.training["scan_fingerprints"] if start else ())}
            ),
            "steps": record["steps"],
            "minutes": round(record["seconds"] / 60, 2),
            "kept_step": best["step"],
            "validation": best["figures"],
            "faults": best["faults"],
            "versions": {"vessel-wall-denoise": __version__, "torch": str(torch.__version__)},
        },
    )
    for name, content in {**files, CARD_FILE: card.to_json().encode()}.items():
        with atomic_write(out / name, overwrite=True) as draft:
            draft.write_bytes(content)
    return card
