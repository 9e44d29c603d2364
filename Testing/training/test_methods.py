"""Short seeded runs, each through to a model that denoises a person whom it has not seen."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from VesselWallDenoiseLib import denoise
from VesselWallDenoiseLib.inference.cards import read_card
from VesselWallDenoiseLib.inference.constrained import undersampled
from VesselWallDenoiseLib.inference.networks import PaperUNet
from VesselWallDenoiseLib.simulate.sample import vessel_phantom
from VesselWallDenoiseLib.training.example_pool import ExamplePool
from VesselWallDenoiseLib.training.generator_checks import check_generator, lesion_pattern
from VesselWallDenoiseLib.training.settings import read_settings
from VesselWallDenoiseLib.training.unsupervised import Discriminator

RELEASED_MODEL = Path(__file__).parents[1] / "released" / "model" / "our-site"
TRUTH = vessel_phantom((16, 64, 64), np.random.default_rng(9))
NOISY = TRUTH + np.random.default_rng(0).normal(0, 0.15, TRUTH.shape)


def error_of(card, voxels=NOISY):
    return np.std(denoise(voxels, model=card.folder) - TRUTH)


def test_self_supervised_learns(trained, capsys):
    card = trained("self-supervised", steps=80, widths=[16, 16], blocks=[1, 1], patch_size=16, batch_size=4)
    assert error_of(card) < 0.085
    assert card.settings["widths"] == (16, 16)
    assert card.training["people"] == {"training": 2, "validation": 1, "test": 0}
    assert {file.name for file in card.folder.iterdir()} == {"card.json", *card.files}
    assert "Ann Lee" not in (card.folder / "card.json").read_text()
    private = card.folder.with_name("model-run")
    assert "Ann Lee" in json.dumps(json.loads((private / "plan.json").read_bytes())["split"])
    assert list((private / "tensorboard").glob("events.*"))
    assert "Training on the" in capsys.readouterr().out


def test_the_papers_self_supervised_recipe_learns(trained):
    card = trained("self-supervised", "paper", steps=200, widths=[8, 16], patch_size=32)
    assert error_of(card) < 0.12


def test_wang_learns_to_beat_zero_filling(trained):
    card = trained("wang", steps=150, patch_size=32, batch_size=4, widths=[16, 8])
    assert error_of(card, TRUTH) < 0.9 * np.std(np.abs(undersampled(TRUTH, 5.8)) - TRUTH)


def test_the_papers_cyclegan_learns_to_keep_the_anatomy(trained):
    card = trained("unsupervised", "paper", steps=120, patch_size=32, widths=[4, 8])
    assert abs(np.corrcoef(denoise(NOISY, model=card.folder).ravel(), TRUTH.ravel())[0, 1]) > 0.8


def test_the_papers_networks_have_the_papers_size():
    settings = read_settings("self-supervised", "paper", None, minutes=None, fine_tuning=False)
    with torch.device("meta"):
        network, discriminator = PaperUNet(settings.widths), Discriminator((64, 128, 256, 512))
        assert sum(each.numel() for each in network.parameters()) == pytest.approx(31.0e6, abs=0.05e6)
        slices = torch.empty(2, 1, 640, 640)
        assert network(slices).shape == slices.shape
        assert torch.nn.Sequential(*[*discriminator][:-2])(slices).shape == (
            2,
            1,
            78,
            78,
        )  # 640 / 8, less two unpadded pixels


def test_patches_are_turned_and_mirrored_pieces_of_the_latest_examples():
    pool, places = ExamplePool(2, first_axis_turns=False), torch.tensor(np.indices((6, 9, 8))).movedim(0, -1)
    pool.add(torch.stack([places + 100 * index for index in range(3)]).half())
    patches = pool.patches(200, (4, 5, 5), np.random.default_rng(0))
    assert set((patches // 100).flatten().tolist()) == {1, 2}
    steps = torch.stack([patches.diff(dim=axis).flatten(2) for axis in (2, 3, 4)][1:], 1)
    assert (steps == steps[..., :1]).all()
    assert len(steps[..., 0].flatten(1).unique(dim=0)) == 8  # the symmetries of a square
    assert (patches[:, 0].diff(dim=1).abs() == 1).all()


def test_a_model_of_format_1_can_be_fine_tuned(trained):
    card = trained("self-supervised", start=RELEASED_MODEL, steps=3, patch_size=16, batch_size=1)
    assert set(card.networks) == {"volume", "slice"}
    assert error_of(card) < 1.1 * error_of(read_card(RELEASED_MODEL))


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
    result = check_generator(
        generator, *(torch.tensor(each, dtype=torch.float32)[None, None] for each in arrays)
    )
    assert fault in " ".join(result.faults)
