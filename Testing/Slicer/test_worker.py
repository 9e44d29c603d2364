"""Whatever happens to the background process, Slicer lives, says why, and keeps no patient's image."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import JobFolder, WorkerRequest, run_through

slicer = pytest.importorskip("slicer")
QtCore = pytest.importorskip("PySide6.QtCore")

CHECKOUT = Path(__file__).parents[2]
STUCK = """
import ctypes, os, pathlib
pathlib.Path(__file__).with_name("pid.new").write_text(str(os.getpid()))
pathlib.Path(__file__).with_name("pid.new").rename(pathlib.Path(__file__).with_name("pid"))
while True:
    ctypes.CDLL(None).sleep(1000)
"""


@pytest.fixture
def runtime(tmp_path, monkeypatch):
    """`runtime(code)` makes the worker run that code when it imports ONNX Runtime."""

    def replace(code):
        (tmp_path / "onnxruntime.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return replace


@pytest.fixture
def stuck_worker(user, scan, runtime, tmp_path):
    """The process ID of a worker that is deep in a call to C, where it would stay."""
    runtime(STUCK)
    user.click(user.panel.denoise.denoiseButton, wait=False)
    user.wait((tmp_path / "pid").exists)
    return int((tmp_path / "pid").read_text())


def is_alive(pid):
    return subprocess.run(["sh", "-c", f"kill -0 {pid}"], capture_output=True, check=False).returncode == 0


def volume_count():
    return slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode")


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("raise OSError('DLL load failed')", "DLL load failed"),
        ("import os; os.write(2, b'Illegal instruction \\x8a'); os._exit(132)", "Illegal instruction"),
    ],
)
def test_a_worker_that_dies_on_import_is_reported(user, scan, runtime, code, told):
    runtime(code)
    user.click(user.panel.denoise.denoiseButton)
    assert told in user.reads()
    assert user.panel.denoise.denoiseButton.enabled
    assert volume_count() == 1


def test_a_launcher_that_cannot_start_is_reported(user, application, scan):
    application.launcher.write_text("#!/no/such/shell\n")
    user.click(user.panel.denoise.denoiseButton)
    assert "The background process stopped" in user.reads()


def test_a_full_temporary_folder_is_reported(user, scan, monkeypatch, tmp_path):
    monkeypatch.setattr(slicer.app, "temporaryPath", str(tmp_path / "missing"))
    user.click(user.panel.denoise.denoiseButton)
    assert "temporary folder cannot be written" in user.reads()


def test_slicer_runs_on_during_a_job_and_cancel_ends_the_real_worker(user, application, stuck_worker):
    ticks, timer = [], QtCore.QTimer(interval=1)
    timer.timeout.connect(lambda: ticks.append(1))
    timer.start()
    user.wait(lambda: len(ticks) > 20)
    assert is_alive(stuck_worker)
    assert not user.panel.denoise.denoiseButton.enabled

    user.click(user.panel.denoise.status.cancelButton)

    assert not is_alive(stuck_worker)
    assert "Cancelled" in user.reads()
    assert volume_count() == 1
    assert not list(application.temporary_path.glob("*job*"))


@pytest.mark.parametrize("event", ["scan deleted", "scene closed", "Slicer quit"])
def test_a_job_ends_with_what_it_was_for(user, application, scan, stuck_worker, event):
    if event == "scan deleted":
        application.scene.RemoveNode(scan)
    elif event == "scene closed":
        application.close_scene()
    else:
        application.close_module()
        application.open_module()
    user.wait()
    assert not is_alive(stuck_worker)


def test_stray_bytes_and_a_japanese_folder_do_not_stop_a_run(user, application, scan):
    assert "山田 太郎" in slicer.app.temporaryPath
    application.write_launcher(r"printf '\212\nprogress \212\n\212'; printf '\212' >&2")
    shares, activity = [], user.panel.denoise.status
    user.click(user.panel.denoise.denoiseButton, wait=False)
    user.reach(activity.bar).valueChanged.connect(shares.append)
    user.wait()
    assert volume_count() == 2
    assert not activity.hasFailed
    assert shares == sorted(shares)
    assert shares[-1] == 100


def test_the_worker_tidies_up_when_slicer_has_crashed(sample, runtime, tmp_path):
    runtime(STUCK)
    job, arguments = (
        JobFolder.create(tmp_path),
        {"scan": sample.fast, "model": "self-supervised", "match": None},
    )
    run_through(job.put_request(WorkerRequest(tasks.denoise, arguments)))
    assert job.path.stat().st_mode & 0o077 == 0
    command = [sys.executable, "-m", "VesselWallDenoiseLib.worker", job.path]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as worker:
        worker.stdout.readline()
        worker.stdout.close()
    assert not job.path.exists()


def test_opening_the_module_removes_what_a_power_cut_left(user, application):
    old, running = (JobFolder.create(application.temporary_path) for _ in range(2))
    os.utime(old.path, (time.time() - 7200,) * 2)
    application.close_module()
    application.open_module()
    assert (old.path.exists(), running.path.exists()) == (False, True)
    running.discard()


def test_a_job_gets_the_voxels_of_when_it_was_started_though_they_are_copied_in_steps(logic, scan, result):
    scoring = logic.brisque(scan)
    logic.setStrength(result, 0)
    original, denoised = scoring.wait().scores.values()
    assert original != pytest.approx(denoised)


def test_a_request_of_many_pieces_arrives_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("VesselWallDenoiseLib.worker.job._STEP_BYTES", 100)
    voxels, job = np.random.default_rng(0).random((5, 6, 7)), JobFolder.create(tmp_path)
    sent = {"whole": voxels, "turned": voxels.T, "part": voxels[:, ::2], "empty": np.zeros(0)}
    assert len(list(job.put_request(WorkerRequest(tasks.sample, sent)))) > 30
    arrived = job.take_request().arguments
    assert all(np.array_equal(arrived[name], array) for name, array in sent.items())
