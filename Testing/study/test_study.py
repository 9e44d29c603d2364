"""The study, on small simulated people. The scores here are a test's, and nobody's opinion."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from scipy import stats

from Testing.study.outputs import Page, rows, values
from VesselWallDenoiseLib import (
    VesselWallDenoiseError,
    denoise,
    measure_rois,
    read_rois,
    read_volume,
    run_study,
    write_volume,
)
from VesselWallDenoiseLib.errors import Cancelled
from VesselWallDenoiseLib.inference.cards import CARD_FILE, fingerprint, read_card
from VesselWallDenoiseLib.simulate.sample import sample_scan
from VesselWallDenoiseLib.study.cohort import CohortFolders, pair_people
from VesselWallDenoiseLib.study.scoring.session import ScoringSession

pytest.importorskip("radiomics")

ODD_NAME = "=<img src=x onerror=f()> $a$ 山田"
PEOPLE = [ODD_NAME, "p2", "p3"]
OWN = "<b>$own^$"
METHODS = ["input", "reference", "self-supervised", "unsupervised", OWN, "matched", "mix", "Gaussian blur"]


def write_person(folder, name, seed):
    sample = sample_scan(seed, (12, 64, 64))
    long = replace(sample.reference, voxels=3 * sample.reference.voxels, origin=(1.0, -0.6, 0.0))
    for kind, volume in (("fast", sample.fast), ("long", long), ("rois", sample.labels)):
        write_volume(volume, folder / kind / f"{name}.nrrd")
    return sample


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The own model's card says that it saw p3, stored with other axes."""
    folder = tmp_path_factory.mktemp("cohort")
    for seed, name in enumerate(PEOPLE):
        last = write_person(folder, name, seed)
    write_volume(last.fast, folder / "fast" / "alone.nrrd")
    card = read_card("unsupervised")
    shutil.copytree(card.folder, folder / "model")
    seen = fingerprint(last.fast.with_voxels(last.fast.voxels[::-1].transpose(2, 0, 1)))
    (folder / "model" / CARD_FILE).write_text(
        replace(card, name=OWN, training={"scan_fingerprints": [seen]}).to_json()
    )
    return folder


def command(cohort, out):
    folders = ("--fast", cohort / "fast", "--reference", cohort / "long", "--rois", cohort / "rois")
    return ("study", *folders, "--model", cohort / "model", "--squares", 6, "--out", out)


@pytest.fixture(scope="module")
def out(cohort, vwdenoise):
    result = vwdenoise(*command(cohort, cohort / "out"))
    assert (result.returncode, result.stderr) == (0, "")
    return cohort / "out"


def test_the_report_is_self_contained_and_has_every_figure_beside_it(out):
    page, figures = Page(out), list((out / "figures").glob("*.png"))
    assert len(page.links) == len(figures) == 12
    assert all(link.startswith("data:image/png;base64,") for link in page.links)
    assert all(figure.with_suffix(".pdf").is_file() for figure in figures)
    for expected in (
        "0.71 ± 0.20",
        read_card("unsupervised").checksum,
        "Nobody has scored",
        "too few people",
        "Does the CycleGAN beat a plain mix?",
        "Stored voxel, mm 0.20 x 0.20 x 0.40 0.20 x 0.20 x 0.40",
    ):
        assert expected in page.text
    assert "alone: the fast scan has no reference scan" in page.text
    assert not (out / "scores.csv").exists()


def test_the_numbers_are_those_of_the_functions_that_the_panel_uses(cohort, out):
    fast, long = (read_volume(cohort / kind / "p2.nrrd") for kind in ("fast", "long"))
    images = {"input": fast, "self-supervised": denoise(fast), "matched": denoise(fast, match=long)}
    images |= {"unsupervised": denoise(fast, model="unsupervised"), "mix": denoise(fast, strength=0.67)}
    for row in measure_rois(images, read_rois(cohort / "rois" / "p2.nrrd"), reference=long):
        (found,) = rows(out, "rois", person="p2", method=row.volume, roi=row.roi)
        assert float(found["snr"]) == pytest.approx(row.snr, rel=1e-4)


def test_a_paired_test_has_one_value_a_person(out):
    (row,) = rows(out, "tests", outcome="wall_snr", method="self-supervised", against="input")
    gains = values(out, "wall_snr", "self-supervised") - values(out, "wall_snr", "input")
    t = gains.mean() / (gains.std(ddof=1) / np.sqrt(3))
    assert (row["n"], float(row["p"])) == ("3", pytest.approx(2 * stats.t.sf(abs(t), 2)))


def test_the_report_leads_with_the_agreement_of_thickness_with_the_long_scan(out):
    differences = values(out, "wall_thickness_mm", "self-supervised") - values(
        out, "wall_thickness_mm", "reference"
    )
    (row,) = rows(out, "agreement", outcome="wall_thickness_mm", method="self-supervised")
    assert float(row["upper_limit"]) == pytest.approx(differences.mean() + 1.96 * differences.std(ddof=1))
    text = Page(out).text
    assert "about as noisy" not in text
    assert (
        text.index("replace the long one?")
        < text.index("limits of agreement were")
        < text.index("findings hold?")
    )


def test_blur_is_exposed_by_its_lesions_its_walls_and_the_anatomy_that_it_removes(out):
    def both(outcome):
        return [values(out, outcome, method).mean() for method in ("self-supervised", "Gaussian blur")]

    ours, blur = both("lesion_retention")
    assert 40 < blur < 70 < 80 < ours < 105
    ours, blur = both("removed_anatomy")
    assert abs(ours) < 0.06 < 0.2 < blur
    ours, blur = both("removed_fading")
    assert abs(ours) < 10 < 15 < blur
    ours, blur = both("wall_thickness_mm")
    assert blur > ours + 0.1


def test_a_model_has_no_result_for_a_person_that_it_was_trained_on(out):
    assert {row["method"] for row in rows(out, "values", person="p2")} == set(METHODS)
    assert {row["method"] for row in rows(out, "values", person="p3")} == set(METHODS) - {OWN}
    assert f"p3 is excluded from the results of {OWN}" in Page(out).text
    (row,) = rows(out, "tests", outcome="wall_snr", method=OWN, against="input")
    assert (row["n"], row["p"]) == ("2", "")


def test_a_name_stays_text_in_the_tables(out):
    assert rows(out, "people")[0]["person"] == f"'{ODD_NAME}"


def test_the_volumes_for_reading_tell_neither_method_nor_person(out):
    files = list((out / "reading").glob("*.nrrd"))
    assert len(files) == 3 * (len(METHODS) - 1)  # the own model is a copy of a shipped one
    assert len({file.stat().st_mtime for file in files}) == 1
    assert len({len(file.read_bytes().partition(b"\n\n")[0].splitlines()) for file in files}) == 1
    for file in (out / "reading").iterdir():
        text = file.name + file.read_bytes().partition(b"\n\n")[0].decode()
        assert not any(word in text for word in (*METHODS, *PEOPLE, "Denoised"))


def test_a_second_run_redoes_only_who_changed_and_picks_up_the_scores(cohort, out, vwdenoise, tmp_path):
    again = shutil.copytree(out, tmp_path / "again")
    reading = ScoringSession(again, "<i>AB")
    truth = read_volume(cohort / "fast" / "p2.nrrd").voxels
    while not reading.is_finished:
        is_that_input = np.corrcoef(reading.volume().voxels.ravel(), truth.ravel())[0, 1] > 0.9999
        reading.score(0 if is_that_input else 2)
    os.utime(cohort / "fast" / "p2.nrrd")
    result = vwdenoise(*command(cohort, again))
    assert "p2: done" in result.stdout
    assert result.stdout.count("already done") == 2
    assert values(again, "score_image_quality", "input").tolist() == [2, 0, 2]
    assert len(rows(again, "scores")) == 2 * (3 * len(METHODS) - 1)
    assert {(row["kind"], row["volumes"], row["same_percent"]) for row in rows(again, "kappa")} == {
        ("within", "5", "100.0")
    }
    assert {row["test"] for row in rows(again, "tests", outcome="score_image_quality")} == {"Wilcoxon"}
    for expected in ("blinded to the arm and the person", "3, Excellent, with no artefact", "residual U-Net"):
        assert expected in Page(again).text
    assert "<i>AB, 46" in Page(again).text
    np.testing.assert_array_equal(values(again, "wall_snr", "matched"), values(out, "wall_snr", "matched"))


def test_a_person_who_has_left_is_deleted_and_a_copy_is_not_counted_twice(cohort, out, vwdenoise, tmp_path):
    changed = shutil.copytree(cohort, tmp_path / "cohort")
    for kind in ("fast", "long"):
        (changed / kind / "p3.nrrd").unlink()
        shutil.copy(changed / kind / "p2.nrrd", changed / kind / "p2 copy.nrrd")
    result = vwdenoise(*command(changed, changed / "out"))
    assert result.returncode == 1
    assert "p2 copy: failed: These scans are a copy of those of p2" in result.stdout
    assert len(rows(changed / "out", "people")) == 2
    assert len(list((changed / "out" / "reading").glob("*.nrrd"))) == 2 * (len(METHODS) - 1)
    assert not any('"p3"' in file.read_text() for file in (changed / "out" / "work").glob("*.json"))


def test_swapped_folders_are_noticed(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("VesselWallDenoiseLib.study.report.write._figures", lambda *_: ())
    (tmp_path / "fast").mkdir()
    shutil.copy(cohort / "long" / "p2.nrrd", tmp_path / "fast")
    run_study(
        fast=tmp_path / "fast", reference=cohort / "fast", out=tmp_path / "out", squares=6, for_reading=False
    )
    assert "about as noisy as the fast ones" in Page(tmp_path / "out").text


def test_names_pair_as_different_systems_and_slicer_spell_them(tmp_path):
    files = {
        "fast": ["M\u00fcller.nii.gz", "P01.nrrd", "c.mha", "c.json"],
        "long": ["Mu\u0308ller.nrrd", "p01.nii", "c.nrrd"],
        "rois": ["m\u00fcller.seg.nrrd", "P01-label.nrrd", "P01.mrk.json", "nobody.nrrd"],
    }
    for folder, names in files.items():
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / folder / name).touch()
    (tmp_path / "rois" / "c").mkdir()
    people, unpaired = pair_people(CohortFolders(*(tmp_path / folder for folder in files)))
    assert {person.name: len(person.rois) for person in people} == {"M\u00fcller": 1, "P01": 2, "c": 0}
    assert [line.partition(":")[0] for line in unpaired] == ["nobody.nrrd"]


def test_a_dicom_cohort_without_rois_is_resumed_names_its_bad_scan_and_shows_no_identity(tmp_path):
    sample = write_person(tmp_path / "files", "a", 0)
    for kind, volume in (("fast", sample.fast), ("long", sample.reference)):
        write_volume(volume, tmp_path / kind / "a")
        for file in (tmp_path / kind / "a").iterdir():
            header = pydicom.dcmread(file)
            header.PatientName, header.PatientID = "Secretname^Jo", "Secretid"
            header.RepetitionTime, header.SeriesDescription = 2000, "Secretseries"
            header.save_as(file)
        (shutil.copytree(tmp_path / kind / "a", tmp_path / kind / "Cut") / "Secretname.dcm").write_bytes(b"0")
        (tmp_path / kind / f"{ODD_NAME}.nrrd").write_text("NRRD0004")
    folders = {"fast": tmp_path / "fast", "reference": tmp_path / "long", "out": tmp_path / "out"}

    def stop_at_the_end(done):
        if done == 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_study(**folders, squares=6, progress=stop_at_the_end)
    lines = []
    results = run_study(**folders, squares=6, say=lines.append)
    assert lines[-1].endswith("a: already done")
    assert list(results.failed) == [ODD_NAME, "Cut"]
    assert "Secretname.dcm" in results.failed["Cut"]
    page = Page(tmp_path / "out")
    for expected in (
        f"{ODD_NAME} could not be studied",
        "need drawn ROIs",
        "no parenchyma ROI was drawn",
        "Repetition time, ms 2000 2000",
    ):
        assert expected in page.text
    assert all(link.startswith("data:") for link in page.links)
    before, after = (values(tmp_path / "out", "parenchyma_snr", each) for each in METHODS[0:3:2])
    assert after > 2 * before
    assert not any(b"Secret" in file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"out": "fast/study"}, "holds the input"),
        ({"out": "model"}, "not a study"),
        ({"reference": "fast"}, "same folder"),
        ({"rois": "model"}, "no ROIs with a person's name"),
        ({"example": "nobody"}, "no person"),
        ({"compare": {"Mix": "rois"}}, "empty or taken"),
        ({"compare": {"other": "long"}}, "that of --fast or --reference"),
        ({"read": ["blur"]}, "no arm 'blur'"),
        ({"read": ["self-supervised:50"]}, "at most 1"),
        ({"reference": None, "read": ["matched"]}, "no arm"),
        ({"margins": {"thickness": 0.1}}, "wall_thickness_mm"),
        ({"repeats": 20}, "from 0 to 1"),
        ({"settings": "own.yaml"}, "Give --masks"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(cohort, change, message, monkeypatch):
    monkeypatch.chdir(cohort)
    before = set(cohort.rglob("*"))
    with pytest.raises(VesselWallDenoiseError, match=message):
        run_study(**{"fast": "fast", "reference": "long", "out": "new"} | change)
    assert set(cohort.rglob("*")) == before
