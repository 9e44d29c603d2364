"""What 0.1.0 wrote still opens. The fixtures hold one simulated person, and scores that a script gave."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from VesselWallDenoiseLib import read_volume, run_study, write_volume
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.study import run
from VesselWallDenoiseLib.study.person import study_person
from VesselWallDenoiseLib.study.report import write
from VesselWallDenoiseLib.study.scoring.session import ScoringSession

pytest.importorskip("radiomics")

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("study/cohort-and-study.zip", "json/outputs.zip"):
        with zipfile.ZipFile(RELEASED / name) as archive:
            archive.extractall()


def assert_holds(now, then):
    """Every key and value of `then` is in `now`, which may have more keys."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then, rel=1e-3, abs=1e-3) if isinstance(then, float) else then)


@pytest.mark.parametrize(
    ("command", "options"), [("measure", "rois/p1.nii.gz --brisque"), ("radiomics", "squares.mrk.json")]
)
def test_json_output_keeps_its_keys_and_values(command, options):
    line = f"{command} fast/p1.nii.gz --reference long/p1.nii.gz --json --rois {options}"
    now = json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)
    assert_holds(now, json.loads(Path(f"{command}.json").read_text()))


def scores():
    with Path("study/scores.csv").open(encoding="utf-8-sig", newline="") as file:
        return sorted(tuple(row.values())[:5] for row in csv.DictReader(file))


def test_a_reader_goes_on_where_she_stopped():
    assert ScoringSession("study", "AB").is_finished
    session = ScoringSession("study/reading", "zoë")
    assert (session.number, session.criterion) == (3, "vessel delineation")
    assert session.volume().voxels.shape == (4, 64, 64)


@pytest.fixture
def study(monkeypatch):
    """Runs the study, whose default model has new weights. The slow figures are left out."""
    monkeypatch.setattr(write, "_figures", lambda *_: ())
    return lambda **options: run_study(fast="fast", reference="long", out="study", squares=6, **options)


def volumes():
    return {file.name: file.read_bytes() for file in Path("study/reading").glob("*.nrrd")}


def without_release(rows):
    return sorted((person, arm.removesuffix(" (release 0.1.0)"), *rest) for person, arm, *rest in rows)


def test_new_weights_keep_every_score_with_its_arm_and_every_volume_that_was_scored(study):
    before, seen = scores(), volumes()
    study()
    after, arms = scores(), {row[1] for row in scores()}
    assert len(before) == 17 and without_release(after) == before
    assert {"input", "reference", "self-supervised (release 0.1.0)", "matched (release 0.1.0)"} <= arms
    assert not {"self-supervised", "matched"} & arms
    assert seen.items() < volumes().items()
    assert "self-supervised (release 0.1.0)" in Path("study/report.html").read_text("utf-8")
    session = ScoringSession("study", "AB")
    while not session.is_finished:  # she had scored them all, and gets only new volumes and second showings
        assert f"{session.codes[session.number - 1]}.nrrd" not in seen
        session.score(2)
    shutil.rmtree("study/reading/scores")
    with zipfile.ZipFile(RELEASED / "study/cohort-and-study.zip") as archive:
        archive.extractall(members=[name for name in archive.namelist() if "/scores/" in name])

    for kind in ("fast", "long"):
        Path(kind, "p1.nii.gz").rename(f"{kind}/code 7.nii.gz")
    study(for_reading=False)
    assert scores() == [("code 7", *row[1:]) for row in after]
    assert seen.items() < volumes().items()


def test_scores_that_come_back_after_the_upgrade_find_their_arms(study):
    before, seen = scores(), volumes()
    shutil.move("study/reading/scores", "with the readers")
    study()
    shutil.move("with the readers", "study/reading/scores")
    study()
    assert without_release(scores()) == before and seen.items() < volumes().items()


def add_second_person():
    for kind in ("fast", "long"):
        scan = read_volume(f"{kind}/p1.nii.gz")
        write_volume(scan.with_voxels(scan.voxels + 1), f"{kind}/p2.nii.gz")


def test_a_person_who_fails_keeps_her_scores_and_an_unexpected_error_its_traceback(
    study, monkeypatch, caplog
):
    def fail_for_p1(person, *others):
        return 1 / 0 if person.name == "p1" else study_person(person, *others)

    before, seen = scores(), volumes()
    add_second_person()
    monkeypatch.setattr(run, "study_person", fail_for_p1)
    assert "ZeroDivisionError" in study().failed["p1"]
    assert "in fail_for_p1" in caplog.text and "division by zero" in caplog.text
    assert without_release(scores()) == before and seen.items() < volumes().items()


def test_a_person_who_has_left_reaches_no_reader_even_without_for_reading(study):
    add_second_person()
    Path("fast/p1.nii.gz").unlink()
    assert study(for_reading=False).unused_scores == 17
    assert not volumes() and json.loads(Path("study/reading/reading.json").read_text())["volumes"] == []
    assert not any('"p1"' in file.read_text() for file in Path("study/work").glob("*.json"))
    assert len(list(Path("study/reading/scores").iterdir())) == 2


def test_a_person_with_no_parenchyma_is_reported(study):
    results = study(for_reading=False)
    assert any(note.startswith("No parenchyma ROIs") for note in results.people[0].notes)
    assert "No parenchyma ROIs" in Path("study/report.html").read_text("utf-8")
