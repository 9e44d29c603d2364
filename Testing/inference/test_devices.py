"""These tests need no GPU: the torch runner is run on the CPU, and a GPU is only reported."""

import numpy as np
import pytest

from VesselWallDenoiseLib import Denoiser, Volume
from VesselWallDenoiseLib.errors import ModelError
from VesselWallDenoiseLib.inference import runners
from VesselWallDenoiseLib.inference.cards import shipped_cards

torch = pytest.importorskip("torch")
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="This machine has a working GPU")


@pytest.fixture
def a_gpu_that_fails(monkeypatch):
    monkeypatch.setattr(runners, "available_gpus", lambda: ["cuda"])


@pytest.mark.parametrize("card", shipped_cards(), ids=lambda card: card.name)
@pytest.mark.parametrize("thick", [False, True])
def test_torch_gives_what_onnx_runtime_gives(card, thick, noisy, rms):
    network = card.network_for(thick_slices=thick)
    batch = noisy[:4, None].copy() if network == "slice" else noisy[None, None, :16].copy()
    exact, rounded = (
        run(network, batch, lambda: None)
        for run in (runners.TorchRunner(card, "cpu"), runners.OnnxRunner(card))
    )
    assert rms(exact - rounded) < 0.1 * 0.15  # a tenth of the noise


@without_gpu
def test_auto_survives_a_gpu_that_fails_and_says_so(a_gpu_that_fails, monkeypatch, caplog, denoised, noisy):
    monkeypatch.setattr(runners, "_GPU_PAYS_FROM", 0)
    assert np.array_equal(Denoiser(device="auto")(Volume(noisy)).voxels, denoised(noisy))
    assert "Finishing on the CPU" in caplog.text


@pytest.mark.parametrize(("error", "device"), [(0, "mps"), (0.1, "cpu")])
def test_a_gpu_is_used_only_if_it_agrees_with_the_cpu(monkeypatch, noisy, denoised, rms, error, device):
    class Gpu(runners.OnnxRunner):
        def __init__(self, card, device):
            super().__init__(card)
            self.device = device

        def __call__(self, *arguments):
            return super().__call__(*arguments) + error

    monkeypatch.setattr(runners, "available_gpus", lambda: ["mps"])
    monkeypatch.setattr(runners, "TorchRunner", Gpu)
    monkeypatch.setattr(runners, "_GPU_PAYS_FROM", 0)
    result = Denoiser()(Volume(noisy))
    assert result.provenance.device == device
    assert rms(result.voxels - denoised(noisy)) < 1e-6


def test_auto_leaves_the_gpu_alone_for_a_small_job(a_gpu_that_fails, caplog, denoised, noisy):
    assert np.array_equal(Denoiser(device="auto")(Volume(noisy)).voxels, denoised(noisy))
    assert not caplog.text


@without_gpu
def test_a_gpu_that_was_asked_for_is_never_swapped_in_silence(monkeypatch, noisy):
    with pytest.raises(ModelError, match="no cuda device"):
        Denoiser(device="cuda")
    monkeypatch.setattr(runners, "available_gpus", lambda: ["cuda"])
    with pytest.raises(ModelError, match="cuda device failed"):
        Denoiser(device="cuda")(Volume(noisy))
