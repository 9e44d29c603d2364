import json

import numpy as np
import pytest

from VesselWallDenoiseLib import VesselWallDenoiseError, Volume, read_volume
from VesselWallDenoiseLib.measure import Alignment, Scan
from VesselWallDenoiseLib.study.scoring.questions import DELINEATION, parse_questions
from VesselWallDenoiseLib.study.scoring.reading_list import ReadingList, choose_repeats
from VesselWallDenoiseLib.study.scoring.scores import Score, read_scores
from VesselWallDenoiseLib.study.scoring.session import ScoringSession
from VesselWallDenoiseLib.study.scoring.volumes import code_of, list_for_reading, volume_file, write_blinded

CODES = [f"{number:016x}" for number in range(12)]


@pytest.fixture
def folder(tmp_path):
    list_for_reading(tmp_path, CODES, seed=0)
    return tmp_path


def test_the_order_depends_on_the_seed_and_the_reader_and_survives_more_people(folder):
    order = ScoringSession(folder, "AB").codes
    assert sorted(order) == CODES != order
    assert order == ScoringSession(folder, "ab ").codes != ScoringSession(folder, "CD").codes
    list_for_reading(folder, [*CODES, "f" * 16], seed=0)
    assert [code for code in ScoringSession(folder, "AB").codes if code in CODES] == order
    list_for_reading(folder, CODES, seed=1)
    assert ScoringSession(folder, "AB").codes != order


def test_any_name_gets_a_file_of_its_own_inside_the_folder(folder):
    names = ["../up", "山田", "佐藤", "=1+1"]
    for value, name in enumerate(names):
        ScoringSession(folder, name).score(value)
    assert {s.reader: s.value for s in read_scores(folder)} == dict(zip(names, range(4), strict=True))


def test_scores_of_format_1_are_read(folder):
    (folder / "scores").mkdir()
    stored = {"format_version": 1, "reader": "AB", "scores": {CODES[3]: {"vessel delineation": 2}}}
    (folder / "scores" / "ab.json").write_text(json.dumps(stored))
    assert read_scores(folder) == [Score("AB", CODES[3], DELINEATION, 2)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:20], "damaged: line 2"),
        (lambda text: text.replace(": 3", ": 7"), "other than scores"),
        (lambda text: text.replace('version": 1', 'version": 2'), "newer release"),
    ],
)
def test_a_score_file_that_cannot_be_read_is_named_and_never_overwritten(folder, change, message):
    session = ScoringSession(folder, "AB")
    session.score(3)
    (file,) = (folder / "scores").iterdir()
    file.write_text(changed := change(file.read_text()))
    with pytest.raises(VesselWallDenoiseError, match=message):
        session.score(1)
    assert file.read_text() == changed


def test_a_reference_is_stored_in_the_place_and_the_units_of_the_fast_scan(tmp_path):
    voxels = np.random.default_rng(0).uniform(0, 6, (3, 4, 5))
    shift = np.eye(4)
    shift[:3, 3] = (10, 20, 30)
    scan = Scan(Volume(voxels, (1, 2, 3), (11, 22, 33)), Alignment(shift.ravel(), gain=0.5))
    write_blinded(scan, 2.0, tmp_path / "a.nrrd")
    stored = read_volume(tmp_path / "a.nrrd")
    assert (stored.spacing, stored.origin) == ((1, 2, 3), (1, 2, 3))
    np.testing.assert_allclose(stored.voxels, voxels * 250, atol=0.51)


def test_another_picture_from_the_same_weights_gets_a_code_of_its_own(tmp_path):
    first, other = (Scan(Volume(voxels)) for voxels in np.random.default_rng(0).normal(2, 0.1, (2, 4, 9, 9)))
    code, is_stored = code_of(first, "recipe", tmp_path)
    assert not is_stored
    write_blinded(first, 2.0, volume_file(tmp_path, code))
    assert code_of(Scan(Volume(3 * first.volume.voxels)), "recipe", tmp_path) == (code, True)
    assert code_of(other, "recipe", tmp_path)[0] != code


def test_a_repeated_volume_comes_again_much_later_and_gets_a_score_of_its_own(tmp_path):
    codes = [f"{number:016x}" for number in range(100)]
    repeats = choose_repeats(codes, 0.2, seed=0, scored=())
    ReadingList(0, codes, repeats).write(tmp_path)
    order = ScoringSession(tmp_path, "AB").codes
    assert len(repeats) == 20 and len(set(order)) == 120
    assert min(order.index(f"{code} again") - order.index(code) for code in repeats) > 40
    begun = next(code for code in codes if code not in repeats)
    assert begun in choose_repeats(codes, 0.2, seed=0, scored={f"{begun} again"})

    ReadingList(0, codes[:1], codes[:1]).write(tmp_path)
    write_blinded(Scan(Volume(np.ones((2, 3, 4)))), 1.0, volume_file(tmp_path, codes[0]))
    session = ScoringSession(tmp_path, "AB")
    for value in range(4):
        assert session.volume().voxels.shape == (2, 3, 4) and session.given(session.criterion) is None
        session.score(value)
    assert session.is_finished and [score.value for score in read_scores(tmp_path)] == [0, 1, 2, 3]


def test_an_own_question_follows_the_papers_and_has_its_own_scale(tmp_path):
    ReadingList(0, CODES, own_questions=tuple(parse_questions(["Plaque? = no; yes"]))).write(tmp_path)
    session = ScoringSession(tmp_path, "AB")
    session.score(3)
    session.score(3)
    assert (session.number, session.question.title, session.question.meanings) == (
        1,
        "Plaque?",
        ("no", "yes"),
    )
    with pytest.raises(VesselWallDenoiseError, match="one of the question's answers"):
        session.score(2)
    session.score(1)
    assert session.number == 2 and read_scores(tmp_path)[-1].criterion == "Plaque?"


@pytest.mark.parametrize("text", ["", "a=yes", "a=no;;yes", "a=1;2;3;4;5;6", "=no;yes", "Image  Quality"])
def test_a_question_that_cannot_be_asked_is_refused(text):
    with pytest.raises(VesselWallDenoiseError, match="question"):
        parse_questions([text])
