"""A study without long scans, with images from elsewhere, along arteries, and with a reading of one's own.

The people are simulated, and a script gives the scores.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

from Testing.study.outputs import Page, rows, values
from Testing.tubes import diseased, scan_of, segment
from VesselWallDenoiseLib import VesselWallDenoiseError, read_volume, run_study, write_volume
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.inference.cards import CARD_FILE, read_card
from VesselWallDenoiseLib.inference.denoiser import Denoiser
from VesselWallDenoiseLib.io.rois.markups import markups_text
from VesselWallDenoiseLib.study import run
from VesselWallDenoiseLib.study.report import write
from VesselWallDenoiseLib.study.scoring.session import ScoringSession

OUT = Path("out")
STENOSES = {"a": 0.3, "b": 0.45, "c": 0.55}


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    """The slow figures are left out."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(write, "_figures", lambda *_: ())
    monkeypatch.setattr("signal.signal", lambda *_: None)
    Path("paths").mkdir()
    for seed, (name, stenosis) in enumerate(STENOSES.items()):
        artery = diseased(segment((0, 0, -20), (0, 0, 20)), stenosis)
        fast, long = (
            scan_of(artery, size=(18, 18, 26), noise=sd, seed=[seed, n]) for n, sd in enumerate((0.12, 0.03))
        )
        write_volume(fast, f"fast/{name}.nrrd")
        write_volume(long, f"long/{name}.nrrd")
        Path(f"paths/{name}.mrk.json").write_text(markups_text(np.array([(0, 0, -11), (0, 0, 11)])))


def keep_only(name):
    for other in STENOSES.keys() - {name}:
        Path(f"fast/{other}.nrrd").unlink()


def test_paths_masks_and_images_from_elsewhere_get_their_agreement_with_the_long_scan():
    pytest.importorskip("radiomics")
    for name in STENOSES:
        fast = read_volume(f"fast/{name}.nrrd")
        theirs = fast.voxels if name == "c" else 7 * ndimage.gaussian_filter(fast.voxels, 0.5)
        write_volume(fast.with_voxels(theirs), f"scanner/{name.upper()}.nii")
        mask = np.zeros(fast.voxels.shape, np.uint8)
        mask[26, 12:24, 12:24] = 1
        write_volume(fast.with_voxels(mask), f"masks/{name}.nrrd")
    Path("own.yaml").write_text("setting: {binCount: 8}\nfeatureClass: {firstorder: [Mean]}")
    line = "study --fast fast --reference long --paths paths --masks masks --settings own.yaml --out out"
    line += " --compare '<AI>=scanner' --margin artery_stenosis_percent=90 --no-reading"
    assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code == 1
    stenoses = values(OUT, "artery_stenosis_percent", "self-supervised")
    assert stenoses == pytest.approx([30, 45, 55], abs=8)
    (row,) = rows(OUT, "agreement", outcome="artery_stenosis_percent", method="self-supervised")
    assert float(row["bias"]) == pytest.approx(
        np.mean(stenoses - values(OUT, "artery_stenosis_percent", "reference"))
    )
    assert row["verdict"] == "within the margin" and row["model"].startswith("self-supervised@")
    (row,) = rows(OUT, "agreement", outcome="artery_stenosis_percent", method="<AI>")
    assert row["n"] == "2" and "c: the image of <AI> was not used. It holds the same voxels" in Page(OUT).text
    means = {
        row["method"]: float(row["original_firstorder_Mean"])
        for row in rows(OUT, "feature-values", person="a")
    }
    assert means["<AI>"] == pytest.approx(means["input"], rel=0.05)
    assert rows(OUT, "ccc-people", method="mix")[0]["people"] == "3"


def test_without_long_scans_it_reports_what_needs_none_and_needs_no_pyradiomics(monkeypatch):
    monkeypatch.setattr(run, "require_pyradiomics", None)
    results = run_study(fast="fast", paths="paths", out=OUT, for_reading=False)
    assert results.methods == ["input", "self-supervised", "unsupervised", "mix", "Gaussian blur"]
    assert {row["against"] for row in rows(OUT, "change")} == {"input"}
    assert not (OUT / "agreement.csv").exists() and len(values(OUT, "lesion_retention", "mix")) == 3
    text = Page(OUT).text
    assert "because it has no long scans" in text and "The reference" not in text


def test_a_model_that_works_on_the_stored_grid_gets_the_lesion_test_too():
    keep_only("a")
    card = read_card("self-supervised")
    shutil.copytree(card.folder, "model")
    Path("model", CARD_FILE).write_text(replace(card, name="stored", grid="stored").to_json())
    run_study(fast="fast", out=OUT, models=["model"], for_reading=False)
    ours, default = (values(OUT, "lesion_retention", name) for name in ("stored", "self-supervised"))
    assert ours == pytest.approx(default, abs=3)  # this scan is not zero-filled, so the two are alike


def test_the_network_sees_a_scan_once_and_a_copy_never(monkeypatch):
    def counting(self, noisy, *others):
        sizes.append((self.card.files["weights.safetensors"], noisy.tobytes()))
        return without_noise(self, noisy, *others)

    sizes, without_noise = [], Denoiser.without_noise
    monkeypatch.setattr(Denoiser, "without_noise", counting)
    keep_only("b")
    run_study(fast="fast", out=OUT, read=["self-supervised:0.3", "self-supervised:60%"])
    assert len(set(sizes)) == len(sizes) == 3 * len({weights for weights, _ in sizes})  # and a piece, twice
    sizes.clear()
    write_volume(read_volume("fast/b.nrrd"), "fast/a copy.nii")
    results = run_study(fast="fast", out=OUT, read=["self-supervised:0.3", "self-supervised:60%"])
    assert "copy of those of b" in results.failed["a copy"] and not sizes


def test_a_reading_of_her_own_keeps_its_scores_when_long_scans_come_and_its_question_goes():
    pytest.importorskip("radiomics")
    keep_only("a")
    reading = {"read": ["Input", "self-supervised:0.5"], "questions": ["<b>Plaque?=no;yes"], "repeats": 0.5}
    run_study(fast="fast", out=OUT, **reading)
    assert len(list(OUT.glob("reading/*.nrrd"))) == 2
    assert "supervised" not in (OUT / "reading/reading.json").read_text()
    for reader in ("A", "B"):
        session = ScoringSession(OUT, reader)
        spreads = [session.volume(number).voxels[:, :4].std() for number in (1, 2, 3)]
        while not session.is_finished:
            session.score(int(spreads[session.number - 1] == min(spreads)))
    with pytest.raises(VesselWallDenoiseError, match="with the answers 'no;yes'"):
        run_study(fast="fast", out=OUT, questions=["<b>Plaque?=yes;no"])

    results = run_study(fast="fast", reference="long", out=OUT, read=["reference", "self-supervised:0.5"])
    assert not results.earlier_arms and len(results.reading.codes) == 3
    found = [values(OUT, "score: <b>Plaque?", arm).tolist() for arm in ("input", "self-supervised at 50%")]
    assert found == [[0], [1]] and len(rows(OUT, "scores-repeated")) == 2 * 3
    assert rows(OUT, "kappa", criterion="<b>Plaque?", kind="between")[0]["kappa"] == "1.0"
    assert "The scale for <b>Plaque? was: 0, no; 1, yes." in Page(OUT).text
    assert [each.name for each in results.reading.asked] == ["image quality", "vessel delineation"]

    before = shutil.copytree(OUT, "before")
    with pytest.raises(VesselWallDenoiseError, match="has long scans"):
        run_study(fast="fast", out=OUT)
    assert json.loads((OUT / "study.json").read_text()) == json.loads(Path(before, "study.json").read_text())
