"""Our CycleGAN: what it learns, and the model folder that it writes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume, denoise, write_volume
from VesselWallDenoiseLib.errors import ModelError, TrainingError
from VesselWallDenoiseLib.inference.cards import CARD_FILE, GENERATOR_FILE, WEIGHTS_FILE, read_card
from VesselWallDenoiseLib.inference.generator import FEATURES, predicted_gains
from VesselWallDenoiseLib.simulate.sample import vessel_phantom
from VesselWallDenoiseLib.training.model_folder import copy_model
from VesselWallDenoiseLib.training.run import train
from VesselWallDenoiseLib.training.texture_samples import read_samples

RELEASED_MODEL = Path(__file__).parents[1] / "released" / "model" / "our-site"


def scan(seed, sigma, spacing=(1, 1, 1)):
    rng = np.random.default_rng(seed)
    clean = vessel_phantom((16, 64, 64), rng)
    return Volume(300 * (clean + rng.normal(0, sigma, clean.shape)), spacing)


@pytest.fixture(scope="module")
def site_model(tmp_path_factory):
    """Its long scans have 60% of the noise of the fast ones, and training starts from a third."""
    folder = tmp_path_factory.mktemp("site")
    for index in range(3):
        write_volume(scan(index, 0.15), folder / "fast" / f"{index}.nrrd")
        write_volume(scan(10 + index, 0.09), folder / "long" / f"{index}.nrrd")
    (settings := folder / "settings.toml").write_text(
        "steps = 250\nbatch_size = 2\nvalidations = 2\nworkers = 0"
    )
    return train(
        "unsupervised",
        fast=folder / "fast",
        reference=folder / "long",
        out=folder / "model",
        settings_file=settings,
    )


def test_it_learns_how_much_noise_the_sites_long_scans_have(site_model):
    made, long = denoise(scan(9, 0.15), model=site_model.folder), scan(9, 0.09)
    assert ndimage.laplace(made.voxels).std() == pytest.approx(ndimage.laplace(long.voxels).std(), rel=0.2)
    assert site_model.training["start_validation"]["noise_over_long_scans"] < 0.7
    assert site_model.training["validation"]["lesion_retention"] > 0.85
    assert site_model.training["faults"] == []


def test_it_starts_from_the_default_model_and_keeps_a_copy_of_it(site_model, monkeypatch, tmp_path):
    default, fast = read_card("self-supervised"), scan(9, 0.15)
    assert site_model.training["started_from"]["checksum"] == default.checksum != site_model.checksum
    assert site_model.read(WEIGHTS_FILE) == default.read(WEIGHTS_FILE)
    before = denoise(fast, model=site_model.folder).voxels
    monkeypatch.setattr("VesselWallDenoiseLib.inference.cards.SHIPPED", tmp_path)
    np.testing.assert_array_equal(denoise(fast, model=site_model.folder).voxels, before)


def test_a_model_that_shares_the_default_networks_checks_them(site_model, tmp_path):
    shutil.copy(site_model.folder / GENERATOR_FILE, tmp_path)
    card, fast = replace(site_model, networks_in="self-supervised"), scan(9, 0.15)
    (tmp_path / CARD_FILE).write_text(card.to_json())
    np.testing.assert_array_equal(
        *(denoise(fast, model=each).voxels for each in (tmp_path, site_model.folder))
    )
    (tmp_path / "copy").mkdir()
    copy_model(read_card(tmp_path), tmp_path / "copy")
    assert read_card(tmp_path / "copy").networks_in is None
    (tmp_path / CARD_FILE).write_text(replace(card, files=card.files | {WEIGHTS_FILE: "0" * 64}).to_json())
    with pytest.raises(ModelError, match="of the release that it came with"):
        Denoiser(tmp_path)


def test_a_damaged_generator_is_refused(site_model, tmp_path):
    folder = shutil.copytree(site_model.folder, tmp_path / "model")
    (folder / GENERATOR_FILE).write_bytes(b"")
    with pytest.raises(ModelError, match="is damaged"):
        Denoiser(folder)


def test_it_trains_on_thick_slices_from_a_model_of_format_1(tmp_path, settings_file):
    for index in range(3):
        write_volume(scan(index, 0.15, (1, 1, 5)), tmp_path / "fast" / f"{index}.nrrd")
        write_volume(scan(index, 0.05), tmp_path / "long" / f"{index}.nrrd")
    card = train(
        "unsupervised",
        fast=tmp_path / "fast",
        reference=tmp_path / "long",
        out=tmp_path / "model",
        start=RELEASED_MODEL,
        settings_file=settings_file(steps=2, validations=1, workers=0),
    )
    fast, truth = scan(9, 0.15, (1, 1, 5)), scan(9, 0).voxels
    assert np.std(denoise(fast, model=card.folder).voxels - truth) < 0.9 * np.std(fast.voxels - truth)


def test_a_scan_without_tissue_is_named(tmp_path):
    write_volume(Volume(np.ones((3, 5, 5))), tmp_path / "scout.nrrd")
    with pytest.raises(TrainingError, match=r"scout\.nrrd shows no tissue"):
        read_samples([tmp_path / "scout.nrrd"], Denoiser())


@pytest.mark.parametrize("seed", range(3))
def test_no_weights_can_blur_or_add_noise_and_torch_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    layers = [rng.normal(0, 30, shape) for shape in ((FEATURES + 1, 4), (5, 2))]
    features = rng.uniform(0, 1, (200, FEATURES))
    gains = predicted_gains(layers, features)
    assert 1 <= gains.anatomy.min() <= gains.anatomy.max() <= 2
    assert 0 <= gains.noise.min() <= gains.noise.max() <= 1
    in_torch = predicted_gains(map(torch.tensor, layers), torch.tensor(features))
    np.testing.assert_allclose(torch.stack(in_torch), gains)
