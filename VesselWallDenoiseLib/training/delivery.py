"""The end of a run: deliver the new model if it is better than its start, and say how the two compare."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from .. import __version__
from ..errors import TrainingError
from ..inference.cards import ModelCard, shipped_names
from ..inference.networks import load_networks
from ..io import atomic_write_folder
from .method import TrainingMethod, beats
from .model_folder import copy_model, export_model


@dataclass(frozen=True)
class _Comparison:
    """The two models' `figures`, `words` and `faults`, and the one to deliver."""

    start: dict[str, Any]
    new: dict[str, Any]
    card: ModelCard
    shortfall: str | None = None
    """Why the trained weights are not delivered."""


def deliver_model(module: TrainingMethod, plan: dict[str, Any], out: Path, notes: list[str]) -> ModelCard:
    """Write the model folder `out`. Its card's `training["outcome"]` holds the result in sentences.

    Args:
        module: A method whose training has ended.
        plan: What the run was told: its method, preset, start, split and scans.
        out: The model folder.
        notes: Sentences about the scans, which the outcome begins with.
    """
    record, start, fast = module.record, module.job.start, module.job.fast
    with tempfile.TemporaryDirectory() as scratch:
        rival = start if module.begins_as_its_start else None
        comparison = _compare(module, rival, plan["method"], Path(scratch))
        delivered = comparison.start if comparison.shortfall else comparison.new
        training = {
            "started_from": plan["start"],
            "people": {part: len(people) for part, people in plan["split"].items()},
            "scan_fingerprints": sorted(
                {*plan["scans"], *(start.training["scan_fingerprints"] if start else ())}
            ),
            "site_noise": fast and round(fast.noise_sd, 3),
            "steps": record["steps"],
            "minutes": round(record["seconds"] / 60, 2),
            "device": record["device"],
            "kept_step": 0 if comparison.shortfall else record["best"]["step"],
            "start_validation": comparison.start["figures"],
            "validation": delivered["figures"],
            "faults": delivered["faults"],
            "outcome": [*notes, *_outcome(comparison, rival)],
            "versions": {"vessel-wall-denoise": __version__, "torch": str(torch.__version__)},
        }
        card = replace(
            comparison.card,
            name=f"own {name}" if (name := out.resolve().name) in shipped_names() else name,
            settings={"preset": plan["preset"], **module.settings.model_dump(exclude={"validation", "test"})},
            training=training,
        )
        with atomic_write_folder(out) as draft:
            copy_model(card, draft)
    return replace(card, folder=out)


def _compare(module: TrainingMethod, start: ModelCard | None, method: str, scratch: Path) -> _Comparison:
    """Export the best weights into `scratch`, unless they are no better than the first."""
    first, best = module.record["start"], module.record["best"]
    if not best:
        raise TrainingError("The network's output diverged. Lower learning_rate in the settings.")
    if not beats(best, first):
        card = start or export_model(module, first["weights"], method, scratch)
        return _Comparison(first, best, card, "scored no better")
    if start and not module.trusted_share():
        return _Comparison(first, best, start, "gained too little to be trusted")
    if not (start and (old := module.check_model(start.folder))):
        card = export_model(module, best["weights"], method, scratch)
        new = module.check_model(scratch)
        return _Comparison(first, best | new.record if new else best, card)
    # Weights part of the way from the start keep most of the gain, and less of any harm.
    weights = load_networks(start).state_dict()
    for share in (module.trusted_share(), module.trusted_share() / 2):
        moved = {name: weights[name].lerp(tensor, share) for name, tensor in best["weights"].items()}
        card = export_model(module, weights | moved, method, scratch)
        new = module.check_model(scratch)
        assert new
        comparison = _Comparison(first | old.record, best | new.record, card, new.shortfall(old))
        if not comparison.shortfall:
            return comparison
    return replace(comparison, card=start)


def _outcome(comparison: _Comparison, start: ModelCard | None) -> list[str]:
    starting = f"starting model ({start.name})" if start else "untrained network"
    sentences = [
        f"In validation, the {starting} {comparison.start['words']}.",
        f"The new model {comparison.new['words']}.",
    ]
    if comparison.shortfall:
        sentences.append(f"The new model {comparison.shortfall}, so the folder holds the {starting}.")
    return sentences
