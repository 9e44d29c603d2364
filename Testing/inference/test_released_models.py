"""A model folder that 0.1.0 trained, with a scan and what 0.1.0 made of it."""

import json
from pathlib import Path

import numpy as np
import pytest

from VesselWallDenoiseLib import denoise
from VesselWallDenoiseLib.inference import runners
from VesselWallDenoiseLib.inference.cards import read_card

RELEASED = Path(__file__).parents[1] / "released" / "model"
MODEL = RELEASED / "our-site"
STORED = np.load(RELEASED / "results.npz")


def test_its_card_opens_whole():
    stored = json.loads((MODEL / "card.json").read_bytes())
    assert stored["format_version"] == 1
    assert json.loads(read_card(MODEL).to_json()) | {"format_version": 1} == stored


@pytest.mark.parametrize(("network", "spacing"), [("volume", (1, 1, 1)), ("slice", (5, 1, 1))])
def test_it_denoises_as_it_did(network, spacing):
    np.testing.assert_allclose(
        denoise(STORED["scan"], model=MODEL, spacing=spacing), STORED[network], rtol=0.01
    )


@pytest.mark.parametrize("network", ["volume", "slice"])
def test_its_weights_give_in_torch_what_its_graphs_give(network, rms):
    pytest.importorskip("torch")
    scan, card = STORED["scan"] / 130, read_card(MODEL)
    batch = scan[None, None] if network == "volume" else scan[:, None]
    exact, rounded = (
        run(network, batch, lambda: None)
        for run in (runners.TorchRunner(card, "cpu"), runners.OnnxRunner(card))
    )
    assert rms(exact - rounded) < 0.05 * rms(exact - batch)
