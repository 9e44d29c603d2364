"""A training run from start to end: check, read, resume or begin, train, and write the model."""

import json
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lightning.pytorch import seed_everything

from ..errors import Cancelled, OutputError, TrainingError
from ..inference.cards import CARD_FILE, DEFAULT_MODEL, ModelCard, read_card
from ..io import atomic_write, check_output, list_cohorts
from .baselines import PaperSelfSupervised, Wang
from .cohorts import load_job
from .delivery import deliver_model
from .method import TrainingMethod
from .self_supervised import SelfSupervised
from .settings import read_settings
from .site_tuning import SiteTuning
from .split import split_people
from .texture_gan import Unsupervised
from .trainer import CHECKPOINT_FILE, make_trainer
from .unsupervised import PaperUnsupervised

_PLAN_FILE = "plan.json"
_METHODS: dict[tuple[str, str], tuple[type[TrainingMethod], str]] = {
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
    out: str | Path,
    reference: str | Path | None = None,
    fast: str | Path | None = None,
    preset: str = "default",
    start: str | Path | None = None,
    minutes: float | None = None,
    settings_file: str | Path | None = None,
) -> ModelCard | None:
    """Train a model into the folder `out`, or go on with the run that was stopped there.

    What is private (names, pictures of scans, the checkpoint) goes into the folder `OUT-run` beside it.
    The run prints its device, and the scores of its start and of the new model. If the new model is not
    the better one, `out` gets the starting model.

    Args:
        method: "self-supervised", "unsupervised" or "wang".
        out: The model folder to write. It must be new or empty.
        reference: A folder of long scans, one a person. Only "self-supervised" can do without.
        fast: A folder of fast scans, which need not align or pair with the long ones.
        preset: "default" for our recipe, or "paper".
        start: A shipped model or a model folder to fine-tune. With no `reference`, the default model.
        minutes: The time budget, to which the learning rate's schedule is fitted.
        settings_file: A TOML file that changes the preset.

    Returns:
        The model's card, whose `training["outcome"]` holds the printed sentences. In the other processes
        of a distributed run, None.

    Example:
        >>> train("self-supervised", fast="fast", out="our-site")
        >>> train("self-supervised", reference="long", out="our-site", start="self-supervised", minutes=5)
    """
    out, start = Path(out), start or (None if reference else DEFAULT_MODEL)
    settings = read_settings(
        method,
        preset,
        Path(settings_file) if settings_file else None,
        minutes=minutes,
        fine_tuning=bool(start),
        has_long_scans=bool(reference),
    )
    kind, architecture = _METHODS[method, preset]
    _check_folders_given(kind, bool(reference), bool(fast))
    start_card = _starting_model(start or (DEFAULT_MODEL if kind is Unsupervised else None), architecture)
    inputs = list(filter(None, (reference, fast)))
    folders = list_cohorts(*inputs)
    split = split_people(folders, settings, preset)
    run_folder = out.resolve().parent / f"{out.resolve().name}-run"
    if (out / CARD_FILE).exists():
        raise OutputError(f"{out} already holds a finished model. Choose another folder.")
    check_output(out, folder=True, inputs=inputs)
    check_output(run_folder, folder=True, overwrite=(run_folder / _PLAN_FILE).is_file(), inputs=inputs)

    job, notes = load_job(kind, settings, start_card, folders, split, has_long_scans=bool(reference))
    plan = {
        "method": method,
        "preset": preset,
        "start": start_card and {"name": start_card.name, "checksum": start_card.checksum},
        "settings": settings.model_dump(exclude={"minutes"}),
        "split": asdict(split),
        "scans": sorted({each for cohort in job.cohorts for each in cohort.fingerprints}),
    }
    seed_everything(settings.seed, verbose=False)
    module = SiteTuning(job) if kind is SelfSupervised and job.fast else kind(job)
    trainer = make_trainer(settings, run_folder, several_losses=kind.needs_fast_scans)
    checkpoint = run_folder / CHECKPOINT_FILE
    if checkpoint.exists():
        _check_same_plan(plan, run_folder)
    elif trainer.is_global_zero:
        with atomic_write(run_folder / _PLAN_FILE, overwrite=True) as draft:
            draft.write_text(json.dumps(plan, indent=2), encoding="utf-8")
    for note in notes if trainer.is_global_zero else ():
        print(note, flush=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice about loaders, not for our users
        try:
            trainer.fit(module, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
        except SystemExit as stop:  # Lightning exits, after SIGTERM even with status 0
            raise Cancelled(
                "Training was stopped. The same command goes on from the last checkpoint."
            ) from stop
    if not trainer.is_global_zero:
        return None
    card = deliver_model(module, plan, out, notes)
    checkpoint.unlink(missing_ok=True)
    print(*card.training["outcome"][len(notes) :], sep="\n")
    return card


def _check_folders_given(kind: type[TrainingMethod], has_reference: bool, has_fast: bool) -> None:
    if kind.learns_without_long_scans:
        if not (has_reference or has_fast):
            raise TrainingError("There is nothing to learn from. Give --fast, --reference or both.")
    elif not has_reference:
        raise TrainingError(
            "This recipe needs long scans. Give their folder with --reference. With fast scans alone, "
            "train self-supervised with the default preset."
        )
    elif kind.needs_fast_scans and not has_fast:
        raise TrainingError("This recipe learns from fast scans too. Give their folder with --fast.")
    elif has_fast and not kind.needs_fast_scans:
        raise TrainingError("This recipe learns from long scans alone. Leave out --fast.")


def _check_same_plan(plan: dict[str, Any], run_folder: Path) -> None:
    if json.loads((run_folder / _PLAN_FILE).read_bytes()) != json.loads(json.dumps(plan)):
        raise TrainingError(
            f"{run_folder} holds a stopped run with other scans or settings. Choose another --out."
        )


def _starting_model(model: str | Path | None, architecture: str) -> ModelCard | None:
    card = read_card(model) if model else None
    if card and card.networks[card.network_for(thick_slices=True)]["architecture"] != architecture:
        raise TrainingError(
            f"{model} is not a {architecture}, which this recipe trains. Start from another model."
        )
    return card
