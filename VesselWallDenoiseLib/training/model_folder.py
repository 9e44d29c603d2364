"""Make the files of a model folder, which holds nothing private."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from ..inference.cards import CARD_FILE, WEIGHTS_FILE, ModelCard, checksum, graph_file
from ..inference.networks import build_networks
from . import export
from .method import TrainingMethod


def export_model(module: TrainingMethod, weights: dict[str, Tensor], method: str, folder: Path) -> ModelCard:
    """Write `weights` into `folder` as a model. A network that was not trained keeps its start's graph."""
    start = module.job.start
    if start and (added := module.added_files(weights)):
        files, descriptions = {name: start.read(name) for name in start.files} | added, start.networks
    else:
        files, descriptions = _exported_networks(module, weights)
    card = ModelCard(
        folder=folder,
        name="new",
        method=method,
        summary=module.summary,
        networks=descriptions,
        grid=module.grid,
        files={name: checksum(content) for name, content in files.items()},
        mirrors=bool(start and start.mirrors),
        reconstruction=module.reconstruction,
    )
    _write(card, files, folder)
    return card


def _exported_networks(
    module: TrainingMethod, weights: dict[str, Tensor]
) -> tuple[dict[str, bytes], dict[str, dict[str, Any]]]:
    start = module.job.start
    networks = build_networks(module.descriptions).eval()
    networks.load_state_dict(weights)
    files = {WEIGHTS_FILE: export.weights_file(networks)}
    descriptions = {}
    for name, network in networks.items():
        files[graph_file(name)] = (
            start.read(graph_file(name))
            if start and name not in module.networks
            else export.graph(name, network, module.calibration_batches(name))
        )
        cost = export.multiply_adds_per_voxel(name, network)
        descriptions[name] = {**module.descriptions[name], "multiply_adds_per_voxel": cost}
    return files, descriptions


def copy_model(card: ModelCard, folder: Path) -> None:
    """Write `card`, and the files that it names, into the existing `folder`."""
    _write(replace(card, networks_in=None), {name: card.read(name) for name in card.files}, folder)


def _write(card: ModelCard, files: dict[str, bytes], folder: Path) -> None:
    for name, content in {**files, CARD_FILE: card.to_json().encode()}.items():
        (folder / name).write_bytes(content)
