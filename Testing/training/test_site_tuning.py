"""Tuning with no long scans, and what every run promises about the model that it delivers."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

from VesselWallDenoiseLib import Volume, denoise, write_volume
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.inference.cards import read_card
from VesselWallDenoiseLib.io import list_cohorts
from VesselWallDenoiseLib.numerics.levels import flat_tissue_noise
from VesselWallDenoiseLib.simulate.sample import vessel_phantom
from VesselWallDenoiseLib.training.cohorts import load_job
from VesselWallDenoiseLib.training.model_checks import ModelScores, count_false_spots
from VesselWallDenoiseLib.training.run import train
from VesselWallDenoiseLib.training.settings import TrainingSettings
from VesselWallDenoiseLib.training.site_tuning import SiteTuning
from VesselWallDenoiseLib.training.split import Split

SMALL = read_card(Path(__file__).parents[1] / "released" / "model" / "our-site")
"""It trains many times as fast as the shipped model."""
QUICK = {"patch_size": 16, "batch_size": 2, "validations": 1, "workers": 0}
SCORES = ModelScores({"volume_gain_db": 8.0}, (3,), 10**6, (0.9, 0.7), (40,))


def streaky_scan(seed):
    """A noisy phantom and its truth."""
    rng = np.random.default_rng(seed)
    clean = vessel_phantom((24, 64, 64), rng)
    noise = ndimage.gaussian_filter(rng.normal(size=clean.shape), (0, 1.2, 3))
    return clean + 0.12 * noise / noise.std() + rng.normal(0, 0.03, clean.shape), clean


def test_fast_scans_alone_improve_the_model_for_another_person(settings_file, tmp_path, monkeypatch):
    # So small a model makes thousands of spots whatever it learns, and would pass or fail by chance.
    monkeypatch.setattr("VesselWallDenoiseLib.training.model_checks._SPOTS_BY_CHANCE", 10**6)
    monkeypatch.setattr("VesselWallDenoiseLib.training.model_checks._MOST_LOST", 0.5)
    for seed in range(3):
        write_volume(Volume(streaky_scan(seed)[0]), tmp_path / "fast" / f"{seed}.nrrd")
    settings = settings_file(steps=60, **QUICK)
    arguments = ["--fast", tmp_path / "fast", "--out", tmp_path / "model", "--settings", settings]
    result = CliRunner().invoke(
        app, ["train", "self-supervised", "--from", str(SMALL.folder), *map(str, arguments)]
    )
    assert result.exit_code == 0, result.exception
    assert "Training on the" in result.output
    before, after = map(float, re.findall(r"raises PSNR by (\S+) dB on 3D scans", result.output))
    assert after > before + 0.2, result.output
    card = read_card(tmp_path / "model")
    assert card.training["started_from"]["checksum"] == SMALL.checksum
    assert card.files["slice.onnx"] == SMALL.files["slice.onnx"]
    noisy, clean = streaky_scan(9)
    old, new = (np.std(denoise(noisy, model=each.folder) - clean) for each in (SMALL, card))
    assert new < 0.99 * old


def test_a_run_that_does_harm_delivers_its_start(trained, capsys):
    card = trained("self-supervised", start=SMALL.folder, steps=2, learning_rate=0.5, **QUICK)
    assert card.files == read_card(card.folder).files == SMALL.files
    assert card.training["kept_step"] == 0
    assert card.training["validation"] == card.training["start_validation"]
    assert f"so the folder holds the starting model ({SMALL.name})" in capsys.readouterr().out


def test_thick_slices_alone_tune_the_default_model(settings_file, tmp_path):
    for seed in range(3):
        voxels = vessel_phantom((8, 64, 64), rng := np.random.default_rng(seed))
        write_volume(Volume(rng.normal(voxels, 0.15), (1, 1, 5)), tmp_path / "fast" / f"{seed}.nrrd")
    settings = settings_file(steps=2, learning_rate=1e-9, **QUICK)
    card = train("self-supervised", fast=tmp_path / "fast", out=tmp_path / "model", settings_file=settings)
    assert card.files == read_card("self-supervised").files
    assert list(card.training["validation"]) == ["stack_gain_db"]
    assert card.training["site_noise"] == pytest.approx(0.15, abs=0.03)


@pytest.mark.parametrize(
    ("names", "is_noisy"), [(["fast"], True), (["fast", "fast"], True), (["reference", "fast"], False)]
)
def test_fast_scans_are_not_taken_for_a_reference(cohort, names, is_noisy):
    folders = list_cohorts(*(cohort / name for name in names))
    split = Split(("Bo",), ("Ann Lee",), ())
    job, notes = load_job(SiteTuning, TrainingSettings(), None, folders, split, has_long_scans=True)
    assert bool(re.search("reference is as noisy as .* treated as fast scans", " ".join(notes))) == is_noisy
    assert job.fast.noise_sd == pytest.approx(0.15, abs=0.03)
    assert (flat_tissue_noise(job.reference.validation.scans[0].voxels) < 0.02) == is_noisy


def test_any_recipe_says_whether_its_reference_is_noisy(cohort, settings_file, tmp_path):
    settings = settings_file(steps=20, widths=[8, 8], **QUICK)
    for folder in ("fast", "reference"):
        card = train("wang", reference=cohort / folder, out=tmp_path / folder, settings_file=settings)
        outcome = " ".join(card.training["outcome"])
        assert ("as noisy as" in outcome) == (folder == "fast")
        assert re.search("the untrained network .* PSNR by .* The new model .* PSNR by", outcome)
        assert "Ann Lee" not in json.dumps(card.training)


@pytest.mark.parametrize(
    ("changes", "shortfall"),
    [
        ({}, None),
        ({"false_spots": (4,), "site_spots": (45,), "findings_kept": (0.86, 0.68)}, None),
        ({"gains": {"volume_gain_db": 7.9}}, "removed no more noise"),
        ({"gains": {"volume_gain_db": np.nan}}, "removed no more noise"),
        ({"false_spots": (5,), "site_spots": (0,)}, "made more false spots"),
        ({"site_spots": (60,)}, "made more false spots"),
        ({"findings_kept": (1.0, 0.6)}, "kept less of a plain finding"),
    ],
)
def test_a_higher_psnr_does_not_excuse_false_spots_or_lost_findings(changes, shortfall):
    assert replace(SCORES, **{"gains": {"volume_gain_db": 9.0}, **changes}).shortfall(SCORES) == shortfall


def test_false_spots_are_counted_once_each():
    result = np.ones((16, 32, 32))
    result[4:6, 4:6, 4:6], result[8:11, 20:23, 9:12], result[12, 9, 25] = 1.08, 0.9, 1.1
    assert count_false_spots(result, 0.1) == 2
