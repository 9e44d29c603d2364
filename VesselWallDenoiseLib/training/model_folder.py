"""Write the best weights of a run as a model folder, which holds nothing private."""

from pathlib import Path
from typing import Any

import torch

from .. import __version__
from ..errors import TrainingError
from ..inference.cards import CARD_FILE, WEIGHTS_FILE, ModelCard, checksum, graph_file, shipped_names
from ..inference.networks import build_networks
from ..io import atomic_write_folder
from . import export
from .method import TrainingMethod


def write_model(module: TrainingMethod, plan: dict[str, Any], out: Path) -> ModelCard:
    """`plan` is what the run was told: its method, preset, start, split and scans."""
    record, start = module.record, module.job.start
    if not (best := record["best"]):
        raise TrainingError("The network's output diverged. Lower learning_rate in the settings.")
    networks = build_networks(module.descriptions).eval()
    networks.load_state_dict(best["weights"])
    files = {WEIGHTS_FILE: export.weights_file(networks)}
    descriptions = {}
    for name, network in networks.items():
        files[graph_file(name)] = export.graph(name, network, module.calibration_batches(name))
        cost = export.multiply_adds_per_voxel(name, network)
        descriptions[name] = {**module.descriptions[name], "multiply_adds_per_voxel": cost}
    card = ModelCard(
        folder=out,
        name=f"own {name}" if (name := out.resolve().name) in shipped_names() else name,
        method=plan["method"],
        summary=module.summary,
        networks=descriptions,
        grid=module.grid,
        files={name: checksum(content) for name, content in files.items()},
        reconstruction=module.reconstruction,
        settings={"preset": plan["preset"], **module.settings.model_dump(exclude={"validation", "test"})},
        training={
            "started_from": plan["start"],
            "people": {part: len(people) for part, people in plan["split"].items()},
            "scan_fingerprints": sorted(
                {*plan["scans"], *(start.training["scan_fingerprints"] if start else ())}
            ),
            "steps": record["steps"],
            "minutes": round(record["seconds"] / 60, 2),
            "device": record["device"],
            "kept_step": best["step"],
            "validation": best["figures"],
            "faults": best["faults"],
            "versions": {"vessel-wall-denoise": __version__, "torch": str(torch.__version__)},
        },
    )
    with atomic_write_folder(out) as draft:
        for name, content in {**files, CARD_FILE: card.to_json().encode()}.items():
            (draft / name).write_bytes(content)
    return card
