"""TrainingSettings, splits, memory, stopping, resuming and several processes."""

import pickle
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from VesselWallDenoiseLib.errors import VesselWallDenoiseError
from VesselWallDenoiseLib.inference.cards import read_card
from VesselWallDenoiseLib.training.run import train
from VesselWallDenoiseLib.training.scans import ScanStore
from VesselWallDenoiseLib.training.settings import TrainingSettings
from VesselWallDenoiseLib.training.split import split_people

TINY = {"widths": [8, 8], "patch_size": 16, "batch_size": 2, "validations": 2}


def command(method, cohort, out, settings, *more):
    arguments = [
        "train",
        method,
        "--reference",
        cohort / "reference",
        "--out",
        out,
        "--settings",
        settings,
        *more,
    ]
    return [sys.executable, "-m", "VesselWallDenoiseLib", *map(str, arguments)]


def people(names):
    return {name: Path("folder", name) for name in map(str, names)}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learning_rat": 0.1}, "Did you mean learning_rate"),
        ({"steps": 2.5}, "steps is 2.5. It should be a valid integer"),
        ({"minutes": -1}, "greater than 0"),
        ({"widths": 32}, "a list"),
        ({"noise_range": [0.4, 0.2]}, "lowest, highest"),
        ({"patch_size": 100}, "patch_size is 16"),
        ({"precision": "half"}, "should be 'auto'"),
        ({"validation": ["Nobody"]}, "Nobody"),
    ],
)
def test_settings_are_checked_before_anything_is_written(trained, tmp_path, settings, cause):
    with pytest.raises(VesselWallDenoiseError, match=cause):
        trained("self-supervised", **settings)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("count", "preset", "sizes"),
    [
        (14, "paper", [10, 2, 2]),
        (14, "default", [6, 2, 6]),
        (3, "default", [2, 1, 0]),
        (5, "default", [4, 1, 0]),
        (6, "default", [2, 1, 3]),
        (70, "default", [50, 10, 10]),
    ],
)
def test_the_split_leaves_enough_test_people_for_a_study_or_none(count, preset, sizes):
    split = split_people([people(range(count))], TrainingSettings(), preset)
    assert [len(part) for part in (split.training, split.validation, split.test)] == sizes


def test_the_split_follows_the_seed():
    split = split_people([people(range(14))] * 2, TrainingSettings())
    assert len({*split.training, *split.validation, *split.test}) == 14
    assert (
        split
        == split_people([people(range(14))], TrainingSettings())
        != split_people([people(range(14))], TrainingSettings(seed=1))
    )


def test_the_settings_name_a_person_in_any_case_and_with_accents_as_any_system_stores_them():
    split = split_people([people(["Mu\u0308ller", "b", "c"])], TrainingSettings(test=("MÜLLER",)))
    assert split.test == ("Mu\u0308ller",)


def test_folders_of_different_people_each_get_a_validation_person():
    split = split_people([people("abc"), people("xyz")], TrainingSettings())
    assert [len(set(split.validation) & set(names)) for names in ("abc", "xyz")] == [1, 1]


@pytest.mark.parametrize(
    ("method", "preset", "folders", "advice"),
    [
        ("self-supervised", "default", (), "Give --fast, --reference or both"),
        ("self-supervised", "paper", ("fast",), "needs long scans"),
        ("unsupervised", "default", ("fast",), "needs long scans"),
        ("unsupervised", "default", ("reference",), "with --fast"),
        ("wang", "default", ("fast", "reference"), "Leave out --fast"),
    ],
)
def test_a_missing_or_needless_folder_is_named(cohort, tmp_path, method, preset, folders, advice):
    with pytest.raises(VesselWallDenoiseError, match=advice):
        train(method, preset=preset, out=tmp_path / "model", **{name: cohort / name for name in folders})


def test_an_empty_folder_or_an_unreadable_scan_is_named(cohort, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(VesselWallDenoiseError, match="empty holds no scan"):
        train("wang", reference=tmp_path / "empty", out=tmp_path / "model")
    scans = shutil.copytree(cohort / "reference", tmp_path / "scans")
    (scans / "Bo.nrrd").write_bytes((scans / "Bo.nrrd").read_bytes()[:900])
    with pytest.raises(VesselWallDenoiseError, match=r"Bo\.nrrd"):
        train("wang", reference=scans, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_diverging_loss_stops_the_run(trained, tmp_path):
    with pytest.raises(VesselWallDenoiseError, match="loss diverged at step"):
        trained("wang", steps=50, learning_rate=1e20, **TINY)
    assert not (tmp_path / "model" / "card.json").exists()


def test_a_cohort_larger_than_memory_takes_turns(cohort):
    store = ScanStore(sorted((cohort / "reference").iterdir()), "stored", most_bytes=1)
    seen = set()
    for _ in range(3):
        assert len(store.scans) == 1
        seen.add(store.scans[0].voxels.tobytes())
        store.load_next()
    assert len(seen) == 3


def test_a_seed_gives_the_same_weights_and_a_model_is_never_replaced(trained, tmp_path):
    first = trained("wang", steps=5, **TINY)
    with pytest.raises(VesselWallDenoiseError, match="finished model"):
        trained("wang", steps=5, **TINY)
    shutil.rmtree(first.folder)
    assert trained("wang", steps=5, **TINY).checksum == first.checksum


def test_a_stopped_run_fails_and_resumes_within_its_minutes(cohort, settings_file, tmp_path):
    out = tmp_path / "model"
    arguments = command("wang", cohort, out, settings_file(checkpoint_minutes=0.005, **TINY), "--minutes")
    with subprocess.Popen([*arguments, "5"], stdout=subprocess.DEVNULL) as first:
        while first.poll() is None and not (tmp_path / "model-run" / "checkpoint.ckpt").exists():
            time.sleep(0.02)
        first.terminate()
    assert first.returncode != 0
    assert not out.exists()
    with pytest.raises(VesselWallDenoiseError, match="other scans or settings"):
        train("wang", reference=cohort / "reference", out=out)
    output = subprocess.check_output([*arguments, "0.05"], encoding="utf-8")
    training = read_card(out).training
    assert 0 < int(re.search(r"Resuming at step (\d+)", output)[1]) < training["steps"]
    assert training["minutes"] >= 0.05
    assert not (tmp_path / "model-run" / "checkpoint.ckpt").exists()


@pytest.mark.parametrize("method", ["self-supervised", "unsupervised", "wang"])
def test_what_a_worker_gets_holds_no_network(trained, monkeypatch, method):
    """Pickling a network that is on a GPU zeroes its weights on Windows, and fails on macOS."""

    def check(stream, **_):
        pickled = pickle.dumps(stream)
        assert b"torch.nn" not in pickled
        assert next(iter(pickle.loads(pickled)))
        raise StopIteration("checked")

    monkeypatch.setattr("VesselWallDenoiseLib.training.method.DataLoader", check)
    with pytest.raises(StopIteration, match="checked"):
        trained(method, steps=1, batch_size=1, patch_size=16)


@pytest.mark.parametrize(("guard", "more"), [("True", {}), ("__name__ == '__main__'", {"workers": 1})])
def test_a_script_trains_under_spawn(cohort, settings_file, tmp_path, guard, more):
    """Without a guard, as the manual shows it, and with one if it asks for workers."""
    (tmp_path / "script.py").write_text(
        "import multiprocessing, sys\n"
        "from VesselWallDenoiseLib.training.run import train\n"
        "multiprocessing.set_start_method('spawn', force=True)\n"
        f"if {guard}: train('wang', reference=sys.argv[1], out='model', settings_file=sys.argv[2])\n"
    )
    arguments = [sys.executable, "script.py", cohort / "reference", settings_file(steps=3, **TINY, **more)]
    subprocess.run(arguments, cwd=tmp_path, check=True, timeout=200)
    assert read_card(tmp_path / "model").training["steps"] == 3


def test_two_processes_train_one_cyclegan(cohort, settings_file, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    settings = settings_file(
        devices=2,
        accelerator="cpu",
        epochs=1,
        batch_size=4,
        patch_size=32,
        widths=[4, 8],
        checkpoint_minutes=0.0001,
    )
    arguments = command(
        "unsupervised", cohort, tmp_path / "model", settings, "--fast", cohort / "fast", "--preset", "paper"
    )
    assert subprocess.check_output(arguments, encoding="utf-8").count("Wrote") == 1
    assert read_card(tmp_path / "model").training["steps"] == 2 * 24 / (2 * 4)  # slices over the joint batch
