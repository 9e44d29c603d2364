import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from Testing.scanner import write_classic
from VesselWallDenoiseLib.cli import main
from VesselWallDenoiseLib.errors import InputError, OutputError
from VesselWallDenoiseLib.inference.denoiser import denoise
from VesselWallDenoiseLib.io import read_volume, write_volume
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.workflows.denoise_file import Outputs, denoise_file


@pytest.fixture
def scan(tmp_path):
    voxels = np.random.default_rng(0).normal(500, 40, (8, 32, 32)).astype(np.int16)
    voxels[:, 10:20, 10:20] += 400
    write_volume(Volume(voxels, (0.5, 0.5, 0.6), (1.0, -2.0, 3.0)), tmp_path / "血管 scan v1.2.nii.gz")
    return tmp_path / "血管 scan v1.2.nii.gz"


def test_the_command_gives_what_the_library_gives(vwdenoise, scan, tmp_path):
    output, noise = tmp_path / "out.nrrd", tmp_path / "noise.mha"
    run = vwdenoise("denoise", scan, output, "--strength", 0.5, "--removed-noise", noise, "--device", "cpu")
    assert (run.returncode, run.stderr) == (0, "")
    assert f"Wrote {output} (model self-supervised, strength 0.5)." in run.stdout
    original, denoised, removed = map(read_volume, (scan, output, noise))
    np.testing.assert_allclose(denoised.voxels, denoise(original, strength=0.5, device="cpu").voxels, 1e-5)
    np.testing.assert_allclose(denoised.voxels + removed.voxels, original.voxels, 1e-6)
    np.testing.assert_array_equal(denoised.index_to_world, original.index_to_world)
    assert (denoised.provenance.model, denoised.provenance.strength) == ("self-supervised", 0.5)
    assert removed.provenance.is_removed_noise and not denoised.provenance.is_removed_noise

    again = vwdenoise("denoise", output, noise, "--overwrite", "--match", scan)
    assert again.returncode == 0 and f"matched to {scan})." in again.stdout
    assert "already denoised by the model self-supervised" in again.stderr
    assert read_volume(noise).provenance.is_matched


def test_an_echo_goes_from_dicom_to_dicom(vwdenoise, dicom_series, tmp_path):
    folder = dicom_series("dual_echo")
    run = vwdenoise("denoise", folder, tmp_path / "out", "--series", 2)
    assert (run.returncode, run.stderr) == (0, "")
    original, denoised = read_volume(folder, series=2), read_volume(tmp_path / "out")
    np.testing.assert_allclose(denoised.index_to_world, original.index_to_world, 0, 1e-5)
    np.testing.assert_allclose(denoised.voxels, denoise(original).voxels, 0, 0.51)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.nii out.nii", "does not exist"),
        ("cut.nii.gz out.nii", "cut short"),
        ("SCAN cut.nii.gz", "already exists"),
        ("SCAN SCAN --overwrite", "never replaced"),
        ("SCAN cut.nii.gz --match cut.nii.gz --overwrite", "never replaced"),
        ("SCAN out.nii --removed-noise SCAN --overwrite", "never replaced"),
        ("SCAN out.nii --strength 2", "from 0 to 1"),
        ("SCAN out.nii --strength 1 --match SCAN", "not both"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(vwdenoise, scan, tmp_path, arguments, cause):
    (tmp_path / "cut.nii.gz").write_bytes(scan.read_bytes()[:5000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = vwdenoise(
        "denoise", *(scan if word == "SCAN" else word for word in arguments.split()), cwd=tmp_path
    )
    assert run.returncode == 1
    assert run.stderr.startswith("Error: ") and run.stderr.count("\n") == 1 and cause in run.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_phase_series_is_denoised_only_on_purpose(tmp_path):
    (tmp_path / "in").mkdir()
    write_classic(tmp_path / "in", ImageType=["ORIGINAL", "PRIMARY", "P", "ND"])
    run = partial(denoise_file, tmp_path / "in", Outputs(tmp_path / "out.nii"), model="self-supervised")
    with pytest.raises(InputError, match="is a phase image"):
        run()
    assert run(series="1").provenance.model == "self-supervised"


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("Failed to allocate memory"), RuntimeError("std::bad_alloc")]
)
def test_a_lack_of_memory_ends_in_one_line(scan, tmp_path, monkeypatch, error):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("onnxruntime.InferenceSession", fail)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["vwdenoise", "denoise", str(scan), str(tmp_path / "out.nii")])
    with pytest.raises(SystemExit, match=r"^Error: There is not enough memory[^\n]*$"):
        main()


def test_every_format_works_under_a_name_outside_the_code_page(vwdenoise, dicom_series, tmp_path):
    folder = tmp_path / "Müller 환자"
    folder.mkdir()
    source = dicom_series("jpeg").rename(folder / "série")
    volume = read_volume(source)
    for name in ("환자.nii.gz", "환자1.nrrd", "환자2.mha"):
        write_volume(volume, folder / name)
    temporary = tmp_path / "Jürgen"
    temporary.mkdir()
    env = os.environ | dict.fromkeys(("TMP", "TMPDIR"), str(temporary)) | {"PYTHONIOENCODING": "cp1252"}
    run = vwdenoise("batch", folder, tmp_path / "결과", "--strength", 0, encoding="cp1252", env=env)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "4 denoised, 0 already done, 0 failed.")
    for name in ("série", "환자.nii.gz", "환자1.nrrd", "환자2.mha"):
        np.testing.assert_array_equal(read_volume(tmp_path / "결과" / name).voxels, volume.voxels)


def test_outputs_keep_clear_of_each_other_and_of_the_input_folder(tmp_path):
    (tmp_path / "in").mkdir()
    for outputs, cause in [
        (Outputs(tmp_path / "a.nii", tmp_path / "A.nii"), "would share"),
        (Outputs(tmp_path / "out", tmp_path / "out" / "noise.nii"), "would share"),
        (Outputs(tmp_path / "in" / "denoised"), "would mix"),
    ]:
        with pytest.raises(OutputError, match=cause):
            outputs.check([tmp_path / "in"], overwrite=True)


@pytest.mark.skipif(os.name != "posix", reason="Needs signals")
def test_a_schedulers_kill_while_writing_leaves_nothing(scan, tmp_path):
    code = """if True:
        import os, signal
        from VesselWallDenoiseLib.cli import main
        os.fsync = lambda file: signal.raise_signal(signal.SIGTERM)
        main()
    """
    command = [sys.executable, "-c", code, "denoise", scan, tmp_path / "out.nrrd"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [scan]
