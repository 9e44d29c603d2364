"""What 0.1.0 wrote still opens. The fixtures hold one simulated person, and scores that a script gave."""

import csv
import json
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from VesselWallDenoiseLib import run_study
from VesselWallDenoiseLib.cli import app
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
        return sorted(tuple(row.values()) for row in csv.DictReader(file))


def test_a_reader_goes_on_where_she_stopped():
    assert ScoringSession("study", "AB").is_finished
    session = ScoringSession("study/reading", "zoë")
    assert (session.number, session.criterion) == (3, "vessel delineation")
    assert session.volume().voxels.shape == (4, 64, 64)


def test_a_study_that_is_run_again_keeps_the_scores_of_the_scans():
    before = [row for row in scores() if row[1] in ("input", "reference")]
    run_study(fast="fast", reference="long", rois="rois", out="study", squares=6)
    assert before and set(before) <= set(scores())
