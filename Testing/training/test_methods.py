"""Short seeded runs, each through to a model that denoises a person whom it has not seen."""

import json

import numpy as np
import pytest
import torch
from scipy import ndimage

from VesselWallDenoiseLib import denoise
from VesselWallDenoiseLib.inference.constrained import undersampled
from VesselWallDenoiseLib.inference.networks import PaperUNet
from VesselWallDenoiseLib.simulate.anatomy import Anatomy
from VesselWallDenoiseLib.simulate.sample import vessel_phantom
from VesselWallDenoiseLib.training.generator_checks import check_generator, lesion_pattern
from VesselWallDenoiseLib.training.settings import read_settings
from VesselWallDenoiseLib.training.site_noise import measure_site_noise
from VesselWallDenoiseLib.training.unsupervised import Discriminator

TRUTH = vessel_phantom((16, 64, 64), np.random.default_rng(9))
NOISY = TRUTH + np.random.default_rng(0).normal(0, 0.15, TRUTH.shape)


def error_of(card, voxels=NOISY):
    return np.std(denoise(voxels, model=card.folder) - TRUTH)


def test_self_supervised_learns(trained):
    card = trained("self-supervised", steps=80, widths=[16, 16], blocks=[1, 1], patch_size=16, batch_size=4)
    assert error_of(card) < 0.085
    assert card.settings["widths"] == (16, 16)
    assert card.training["people"] == {"training": 2, "validation": 1, "test": 0}
    assert "Ann Lee" not in (card.folder / "card.json").read_text()
    assert "Ann Lee" in json.dumps(json.loads((card.folder / "run" / "plan.json").read_bytes())["split"])
    assert list((card.folder / "run" / "tensorboard").glob("events.*"))


def test_the_papers_self_supervised_recipe_learns(trained):
    card = trained("self-supervised", "paper", steps=200, widths=[8, 16], patch_size=32)
    assert error_of(card) < 0.12


def test_cyclegan_learns_to_leave_less_noise(trained):
    card = trained("unsupervised", steps=80, patch_size=16, batch_size=1)
    assert error_of(card) < 0.11
    assert card.training["validation"]["lesion_retention"] > 0.85
    assert card.training["faults"] == []


def test_wang_learns_to_beat_zero_filling(trained):
    card = trained("wang", steps=150, patch_size=32, batch_size=4, widths=[16, 8])
    assert error_of(card, TRUTH) < 0.9 * np.std(np.abs(undersampled(TRUTH, 5.8)) - TRUTH)


def test_the_papers_cyclegan_runs_at_full_width_and_exports(trained):
    card = trained("unsupervised", "paper", steps=1, patch_size=32)
    assert card.networks["slice"]["arguments"]["widths"] == (64, 128, 256, 512, 1024)
    assert np.isfinite(error_of(card))


def test_the_paper_preset_is_the_papers():
    settings = read_settings("self-supervised", "paper", None, minutes=None, fine_tuning=False)
    assert (settings.epochs, settings.learning_rate, settings.patch_size, settings.noise_range) == (
        200,
        0.002,
        256,
        (0.25, 0.35),
    )
    assert sum(each.numel() for each in PaperUNet(settings.widths).parameters()) == pytest.approx(
        31.0e6, abs=0.05e6
    )
    layers = [layer for layer in Discriminator((64, 128, 256, 512)) if isinstance(layer, torch.nn.Conv2d)]
    assert [(layer.out_channels, layer.stride[0]) for layer in layers] == [
        (64, 2),
        (128, 2),
        (256, 2),
        (512, 1),
        (1, 1),
        (1, 1),
    ]


def test_fine_tuning_starts_from_the_shipped_weights(trained, cohort):
    card = trained(
        "self-supervised", start="self-supervised", fast=cohort / "fast", steps=2, patch_size=16, batch_size=1
    )
    assert card.training["started_from"]["name"] == "self-supervised"
    assert error_of(card) < 0.05


def test_a_sites_noise_is_measured_without_pairs():
    rng = np.random.default_rng(0)
    streaks = ndimage.gaussian_filter1d(rng.normal(size=(32, 96, 96)), 2, axis=2)
    fast, long = (vessel_phantom(streaks.shape, rng) for _ in range(2))
    site = measure_site_noise([Anatomy(fast + 0.2 * streaks / streaks.std())], [Anatomy(long)])
    assert site.sigma == pytest.approx(0.2, rel=0.15)
    assert site.amplitudes[:, 32].mean() > 10 * site.amplitudes[:, :, 32].mean()


@pytest.mark.parametrize(
    ("generator", "fault"),
    [
        (lambda images: 1.2 - images, "inverts contrast"),
        (lambda images: images, "does nothing"),
        (lambda images: torch.nn.functional.avg_pool3d(images, 5, 1, 2), "of an inserted lesion survives"),
    ],
)
def test_validation_reports_a_faulty_generator(generator, fault):
    arrays = (NOISY, TRUTH + (NOISY - TRUTH) / 3, lesion_pattern(TRUTH, np.random.default_rng(0)))
    verdict = check_generator(
        generator, *(torch.tensor(each, dtype=torch.float32)[None, None] for each in arrays)
    )
    assert fault in " ".join(verdict.faults)
