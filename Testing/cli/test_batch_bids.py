import json
import shutil
import subprocess

import numpy as np
import pytest

from Testing.batches import add_scan, run
from VesselWallDenoiseLib import __version__, read_volume
from VesselWallDenoiseLib.errors import OutputError

DENOISED = {
    "sub-01/anat/sub-01_T1w.nii.gz": "sub-01/anat/sub-01_desc-denoised_T1w.nii.gz",
    "sub-01/anat/sub-01_ce-gad_T1w.nii": "sub-01/anat/sub-01_ce-gad_desc-denoised_T1w.nii",
    "sub-adc2/ses-a/anat/sub-adc2_ses-a_acq-cs_run-1_part-mag_T2w.nii.gz": (
        "sub-adc2/ses-a/anat/sub-adc2_ses-a_acq-cs_run-1_part-mag_desc-denoised_T2w.nii.gz"
    ),
    "sub-01/anat/sub-01_VWI.nii.gz": "sub-01/anat/sub-01_desc-denoised_VWI.nii.gz",
}
LEFT_OUT = {
    "sub-adc2/ses-a/anat/sub-adc2_ses-a_acq-cs_run-1_part-phase_T2w.nii.gz": "part-phase",
    "sub-01/anat/sub-01_T1map.nii.gz": "T1map",
    "sub-01/anat/sub-01_UNIT1.nii.gz": "UNIT1",
    "sub-01/fmap/sub-01_magnitude1.nii.gz": "anat folder",
}
JSON_FILES = {
    "dataset_description.json": {"Name": "Walls", "BIDSVersion": "1.9.0", "License": "CC0"},
    "T1w.json": {"MagneticFieldStrength": 3, "FlipAngle": 90},
    "acq-other_T1w.json": {"FlipAngle": 5},
    "sub-01/anat/sub-01_T1w.json": {"EchoTime": 0.02, "PatientName": "Doe^Jane", "PatientPosition": "HFS"},
    "sub-01/anat/sub-01_ce-gad_T1w.json": {"FlipAngle": 120, "InstitutionName": "Hôpital"},
}


def content(file):
    return json.loads(file.read_bytes())


def files_in(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


@pytest.fixture
def data_set(tmp_path):
    root = tmp_path / "walls"
    for name in [*DENOISED, *LEFT_OUT, "derivatives/x/sub-01/anat/sub-01_T1w.nii", "sourcedata/a.nii"]:
        add_scan(root / name)
    for name, keys in JSON_FILES.items():
        (root / name).write_text(json.dumps(keys, ensure_ascii=False), "utf-8-sig")
    (root / ".bidsignore").write_text("*_VWI.*")
    return root


def test_only_anatomical_magnitude_images_are_taken_and_nothing_else_is_touched(data_set):
    before, out = files_in(data_set), data_set / "derivatives" / "vwdenoise"
    outcomes = run(data_set, out)
    assert outcomes.keys() == {*DENOISED.values(), *LEFT_OUT}
    assert all(words in outcomes[name] for name, words in LEFT_OUT.items())
    for source, result in DENOISED.items():
        np.testing.assert_array_equal(
            read_volume(out / result).voxels * 2, read_volume(data_set / source).voxels
        )
    assert {
        k: v for k, v in files_in(data_set).items() if not k.startswith("derivatives/vwdenoise/")
    } == before
    first = files_in(out)
    assert list(run(data_set, out).values()).count("already done") == len(DENOISED)
    assert files_in(out) == first


def test_a_sidecar_holds_what_its_source_inherits_and_our_record(data_set, tmp_path):
    run(data_set, out := tmp_path / "out", strength=0.5)
    plain, enhanced = (out / f"sub-01/anat/sub-01_{ce}desc-denoised_T1w.json" for ce in ("", "ce-gad_"))
    expected = {"MagneticFieldStrength": 3, "FlipAngle": 90, "EchoTime": 0.02, "PatientPosition": "HFS"}
    assert content(plain).items() >= expected.items() and b"Doe" not in b"".join(files_in(out).values())
    assert content(enhanced).items() >= {"FlipAngle": 120, "InstitutionName": "Hôpital"}.items()
    assert "EchoTime" not in content(enhanced)
    record = {"model": "halver", "weights": "0123abcd", "strength": "0.5", "software": __version__}
    assert content(plain)["VesselWallDenoise"].items() >= record.items()

    description = content(out / "dataset_description.json")
    _, link, name = content(plain)["Sources"][0].split(":")
    assert (out / description["DatasetLinks"][link] / name).samefile(data_set / next(iter(DENOISED)))
    (step,) = description["GeneratedBy"]
    assert step["Version"] == __version__ and "halver" in step["Description"]

    (out / "dataset_description.json").write_text(json.dumps(description | {"Authors": ["A", "B"]}))
    (data_set / "T1w.json").write_text('{"FlipAngle": 80}')
    enhanced.unlink()
    run(data_set, out, strength=0.5)
    assert (content(plain)["FlipAngle"], content(enhanced)["FlipAngle"]) == (80, 120)
    assert content(out / "dataset_description.json")["Authors"] == ["A", "B"]


def test_a_damaged_sidecar_fails_its_scan_alone(data_set):
    (data_set / "sub-01/anat/sub-01_T1w.json").write_text('{"EchoTime": ')
    outcomes = run(data_set, include=("*T1w*",))
    assert "sub-01_T1w.json cannot be read" in outcomes.pop("sub-01/anat/sub-01_T1w.nii.gz")
    assert list(outcomes.values()) == ["denoised"]


def test_a_source_keeps_its_own_desc(data_set):
    add_scan(data_set / "sub-3/anat/sub-3_desc-preproc_T1w.nii")
    assert list(run(data_set, include=("sub-3",))) == ["sub-3/anat/sub-3_desc-preprocDenoised_T1w.nii"]


@pytest.mark.parametrize("folder", ["derivatives", "derivatives/x", "sub-01/denoised"])
def test_the_folders_of_other_data_are_refused(data_set, folder):
    (data_set / "derivatives/x/dataset_description.json").write_text('{"GeneratedBy": [{"Name": "x"}]}')
    with pytest.raises(OutputError, match="a folder of its own"):
        run(data_set, data_set / folder, overwrite=True)


@pytest.mark.skipif(not shutil.which("bids-validator-deno"), reason="The BIDS validator is not installed")
def test_the_validator_accepts_both_derivatives(data_set, tmp_path, monkeypatch):
    def errors(folder):
        report = subprocess.run(["bids-validator-deno", "--json", folder], capture_output=True, check=False)
        issues = json.loads(report.stdout)["issues"]["issues"]
        return [issue for issue in issues if issue["severity"] == "error"]

    monkeypatch.setenv("DENO_NO_UPDATE_CHECK", "1")
    out, noise = data_set / "derivatives" / "vwdenoise", tmp_path / "noise"
    for index in (1, 2):
        run(data_set, out, removed_noise_dir=noise, check=True, shard=(index, 2))
    assert (noise / "sub-01/anat/sub-01_desc-removednoise_T1w.json").exists()
    assert errors(out) == errors(noise) == []
    (out / "sub-01/anat/sub-01_desc-denoised_T1w.json").unlink()
    assert errors(out)  # so it did look at the images
