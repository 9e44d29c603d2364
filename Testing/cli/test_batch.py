import json
import os
import shutil
import sys
import threading
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from scipy import ndimage

from Testing.batches import NAMES, Halver, add_scan, reports, run
from Testing.scanner import scanner_voxels, write_classic
from VesselWallDenoiseLib.errors import InputError, OutputError
from VesselWallDenoiseLib.io import read_volume, write_volume
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.workflows import denoise_file as results
from VesselWallDenoiseLib.workflows.batch import Batch
from VesselWallDenoiseLib.workflows.find_scans import FoundScan


def test_the_command_goes_on_past_a_bad_scan_and_then_does_only_what_is_left(vwdenoise, tree, tmp_path):
    (tree / "bad.nii").write_bytes(b"cut")
    (tree / "notes.txt").write_text("Scanned on Monday")
    first = vwdenoise("batch", tree, tmp_path / "out")
    assert first.returncode == 1
    assert first.stdout.endswith("3 denoised, 0 already done, 1 failed, 1 left out.\nFailed:\n  bad.nii\n")
    assert "notes.txt: left out. It is in no format of a scan." in first.stdout
    assert "bad.nii is damaged" in first.stderr and first.stderr.count("\n") == 1
    assert all(read_volume(tmp_path / "out" / name).provenance.model == "self-supervised" for name in NAMES)

    (tree / "bad.nii").unlink()
    add_scan(tree / "bad.nii")
    second = vwdenoise("batch", tree, tmp_path / "out", "--shard", "2/2")
    assert (second.returncode, second.stdout.splitlines()[-1]) == (0, "1 denoised, 1 already done, 0 failed.")


def test_the_outputs_mirror_the_tree(tree, tmp_path):
    assert run(tree, removed_noise_dir=tmp_path / "noise") == dict.fromkeys(NAMES, "denoised")
    for name in NAMES:
        for folder in ("out", "noise"):
            written = read_volume(tmp_path / folder / name)
            np.testing.assert_array_equal(written.voxels * 2, read_volume(tree / name).voxels)
            assert written.provenance.is_removed_noise == (folder == "noise")


@pytest.mark.parametrize("count", [2, 5])
def test_shards_do_each_scan_once(tree, count):
    done = [pair for index in range(1, count + 1) for pair in run(tree, shard=(index, count)).items()]
    assert sorted(done) == [(name, "denoised") for name in NAMES]
    for index in (0, count + 1):
        with pytest.raises(InputError, match="Count from 1"):
            run(tree, shard=(index, count))


def test_results_of_other_settings_do_not_pass_as_done(tree):
    run(tree, strength=0.3)
    assert set(run(tree, strength=0.3).values()) == {"already done"}
    for options in (
        {},
        {"strength": 0.3, "denoiser": Halver("other")},
        {"strength": 0.3, "denoiser": Halver(weights="ffffffff")},
        {"strength": 0.3, "match": tree / "a.nrrd"},
    ):
        assert all("other settings" in reason for reason in run(tree, **options).values())
    assert {each.status.value for each in reports(tree, overwrite=True)} == {"denoised"}


def test_another_reference_or_version_does_not_pass_as_done(tree, tmp_path, monkeypatch):
    add_scan(reference := tmp_path / "long.nii")
    run(tree, match=reference)
    assert set(run(tree, match=reference).values()) == {"already done"}
    add_scan(reference, seed=1)
    assert all("another reference" in reason for reason in run(tree, match=reference).values())
    monkeypatch.setattr("VesselWallDenoiseLib.workflows.earlier_results.__version__", "99.0")
    assert all("another version" in reason for reason in run(tree, match=reference).values())


def test_an_output_of_0_1_0_is_kept_and_does_not_pass_as_done(tree, tmp_path):
    released = Path(__file__).parents[1] / "released" / "note"
    shutil.copytree(released / "half", tmp_path / "out" / NAMES[2])
    shutil.copy(released / "half.nrrd", tmp_path / "out" / "a.nrrd")
    outcomes = run(tree, denoiser=Halver("self-supervised", "12a165f7"), strength=0.5)
    assert "another version (0.1.0)" in outcomes["a.nrrd"] and "holds a series" in outcomes[NAMES[2]]
    assert (tmp_path / "out" / "a.nrrd").read_bytes() == (released / "half.nrrd").read_bytes()


def test_a_scan_that_changed_is_done_again(tree, tmp_path):
    run(tree)
    times = (tree / "a.nrrd").stat()
    add_scan(tree / "a.nrrd", seed=1)
    os.utime(tree / "a.nrrd", ns=(times.st_atime_ns, times.st_mtime_ns))
    for file in (tree / NAMES[2]).iterdir():
        dataset = pydicom.dcmread(file)
        dataset.PatientName = "Corrected^Name"
        dataset.save_as(file)
    assert [each.status.value for each in reports(tree)] == ["denoised", "already done", "denoised"]
    np.testing.assert_array_equal(
        read_volume(tmp_path / "out/a.nrrd").voxels * 2, read_volume(tree / "a.nrrd").voxels
    )
    assert pydicom.dcmread(next((tmp_path / "out").rglob("*.dcm"))).PatientName == "Corrected^Name"


def test_an_output_that_lost_its_end_is_done_again(tree, tmp_path):
    run(tree)
    (output := tmp_path / "out" / "a.nrrd").write_bytes(output.read_bytes()[:-10])
    next((tmp_path / "out").rglob("IM00004.dcm")).unlink()
    assert [each.status.value for each in reports(tree)] == ["denoised", "already done", "denoised"]


def test_the_result_of_a_series_that_was_replaced_is_named(tree, caplog):
    earlier = reports(tree)[2].name
    add_scan(tree / NAMES[2], seed=1)
    assert run(tree)[NAMES[2]] == "denoised"
    assert f"{earlier} is the result of no series" in caplog.text


def test_a_moved_tree_is_done_but_another_tree_replaces_nothing(tree, tmp_path):
    run(tree)
    assert set(run(tree.rename(tmp_path / "moved")).values()) == {"already done"}
    add_scan(tmp_path / "other" / "a.nrrd", seed=1)
    assert "made from another scan" in run(tmp_path / "other")["a.nrrd"]


def test_an_outputs_name_does_not_depend_on_its_neighbours(tmp_path):
    flat, names = tmp_path / "in", set()
    flat.mkdir()
    for patient, uid in (("A", "1.5"), ("B", "1.2"), ("C", "1.2")):
        (tmp_path / patient).mkdir()
        write_classic(tmp_path / patient, echoes=2, PatientID=patient, SeriesInstanceUID=uid)
        for echo in ("e2", "e1"):
            for file in (tmp_path / patient).glob(f"*{echo}.dcm"):
                file.rename(flat / f"{patient}{file.name}")
            found = reports(flat)
            assert {each.name for each in found if each.status.value == "already done"} == names
            assert [each.status.value for each in found].count("denoised") == 1
            names = {each.name for each in found}
    written = [pydicom.dcmread(file).PatientID for file in (tmp_path / "out").glob("*/IM00001.dcm")]
    assert sorted(written) == list("AABBCC")


def test_a_batch_with_other_settings_is_kept_out_while_one_runs(tree, tmp_path):
    first = Batch(tree, tmp_path / "out", strength=0.5, shard=(1, 2))
    running = first.run(first.scans(), Halver())
    next(running)
    with pytest.raises(OutputError, match="Another batch"):
        run(tree, overwrite=True)
    assert run(tree, strength=0.5, shard=(2, 2)) == {NAMES[1]: "denoised"}
    assert len(list(running)) == 1
    assert not list((tmp_path / "out").glob(".*-*"))


def test_every_file_is_accounted_for_and_only_magnitude_images_are_denoised(tree, tmp_path, dicom_series):
    voxels = scanner_voxels().astype(np.int16)
    wraps = np.add.outer(np.arange(8), np.add.outer(np.arange(32), np.arange(24))) * 400 % 4096
    images = {"labels.nii": voxels // 700, "b.nii": voxels - 700, "c.nii": wraps, "dwi_ADC.nii": voxels}
    for name, values in (images | {"d.nii": voxels, "e.seg.nrrd": voxels}).items():
        write_volume(Volume(values), tree / name)
    (tree / "d.json").write_text(json.dumps({"ImageType": ["ORIGINAL", "PRIMARY", "PHASE"]}), "utf-16")
    write_volume(Halver()(Volume(voxels), strength=1, match=None, progress=None), tree / "done.nii")
    for name, values in {"f.mgz": voxels, "g.hdr": voxels, "h.nii": np.stack([voxels] * 2, -1)}.items():
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tree / name)
    shutil.make_archive(tree / "i", "zip", dicom_series("classic"))
    add_scan(tree / "$RECYCLE.BIN" / "deleted.nii")
    (tree / "j.7z").touch()
    for name, header in {
        "ct": {"Modality": "CT"},
        "adc": {"ImageType": ["DERIVED", "PRIMARY", "ADC"]},
    }.items():
        (tree / name).mkdir()
        write_classic(tree / name, **header)
    expected = dict.fromkeys([*NAMES, "f.nii.gz", "g.nii", "i"], "denoised")
    expected |= {"labels.nii": "label map", "b.nii": "negative", "c.nii": "phase", "dwi_ADC.nii": "map"}
    expected |= {"d.nii": "phase", "d.json": "no format", "e.seg.nrrd": "segmentation", "done.nii": "output"}
    expected |= {"h.nii": "several", "$RECYCLE.BIN": "system", "j.7z": "archive", "ct": "CT", "adc": "map"}
    outcomes = run(tree)
    assert outcomes.keys() == expected.keys()
    assert not {name: outcomes[name] for name, words in expected.items() if words not in outcomes[name]}
    assert {each.status.value for each in reports(tree)} == {"already done", "left out"}
    assert [name for name, reason in run(tree, series="B.V1").items() if reason == "already done"] == [
        NAMES[1]
    ]


@pytest.mark.parametrize("unit", [1e3, 1, 1e-3])
def test_an_adc_map_is_known_by_its_values_alone(tmp_path, unit):
    rng, shape = np.random.default_rng(0), (6, 48, 48)
    csf = np.clip(ndimage.gaussian_filter(rng.normal(size=shape), 1) * 4 - 0.3, 0, 1)
    head = np.hypot(*np.mgrid[-24:24, -24:24]) < 20
    adc = (0.78 + 2.3 * csf + rng.normal(0, 0.07, shape)) * head * unit
    images = {
        "map": adc,
        "t2": adc * 0.4,
        "fine": adc,
        "air": np.hypot(adc, rng.normal(0, 0.05 * unit, shape)),
    }
    for name, values in images.items():
        spacing = (1, 1, 1) if name == "fine" else (0.9, 0.9, 5)
        write_volume(Volume(values, spacing), tmp_path / "in" / f"{name}1.nii")
    outcomes = run(tmp_path / "in")
    assert outcomes.pop("map1.nii") == "It is an ADC map, by its values."
    assert list(outcomes.values()) == ["denoised"] * 3


def test_a_folder_that_cannot_be_read_fails_alone(tree, monkeypatch):
    def scandir(folder, original=os.scandir):
        if folder == tree / "site 2":
            raise PermissionError(13, "Permission denied")
        return original(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    assert {each.name.name: each.status.value for each in reports(tree)} == {
        "a.nrrd": "denoised",
        "site 2": "failed",
    }


def test_no_scan_is_overwritten(tree, tmp_path):
    for output in (tree, tmp_path):
        with pytest.raises(OutputError, match="never replaced"):
            run(tree, output, overwrite=True)
    add_scan(tree / "site 2" / "a.nrrd")
    assert "not a denoised scan" in run(tree, tree / "site 2", overwrite=True)["a.nrrd"]
    assert read_volume(tree / "site 2" / "a.nrrd").provenance.model is None


def test_outputs_inside_the_tree_are_not_taken_for_scans(tree):
    run(tree, tree / "denoised")
    assert run(tree, tree / "denoised") == dict.fromkeys(NAMES, "already done")


def test_a_series_spread_over_folders_is_one_scan_and_its_copy_another(tree):
    series = tree / NAMES[2]
    (series / "more").mkdir()
    for name in ("IM00003.dcm", "IM00004.dcm"):
        (series / name).rename(series / "more" / name)
    add_scan(tree / "c")
    shutil.copytree(tree / "c", tree / "d")
    assert run(tree) == dict.fromkeys([*NAMES, "c", "d"], "denoised")
    assert len(read_volume(tree.with_name("out") / NAMES[2]).voxels) == 4


def test_every_volume_of_an_export_is_done_or_named(dicom_series, tmp_path):
    tree = tmp_path / "in"
    dicom_series("dual_echo", tree / "p1")
    (dicom_series("classic", tree / "p2") / "0004_e1.dcm").unlink()
    (dicom_series("enhanced") / "0001.dcm").rename(tree / "p3.dcm")
    shutil.copy(tree / "p3.dcm", tree / "p3 (1).dcm")
    found = reports(tree)
    assert [(each.name.parts[0], each.status.value) for each in found] == [
        *[("p3 (1).dcm", "left out"), ("p1", "denoised"), ("p1", "denoised")],
        *[("p2", "failed"), ("p3", "denoised")],
    ]
    assert "slice is missing" in found[3].reason
    (second_echo,) = (each for each in reports(tree, series="echo 2") if each.status.value != "left out")
    assert second_echo.status.value == "already done"
    np.testing.assert_allclose(
        read_volume(tmp_path / "out" / second_echo.name).voxels * 2, scanner_voxels(2), 0, 1
    )


def test_each_person_is_matched_to_their_own_reference(tree, tmp_path):
    add_scan(tree / "z.nii")
    for name in ("A.nii", "Site 2.mha"):
        add_scan(tmp_path / "references" / name)
    halver = Halver()
    assert "no reference named z" in run(tree, denoiser=halver, match=tmp_path / "references")["z.nii"]
    assert halver.references == ["A.nii", "Site 2.mha", "Site 2.mha"]


def test_reading_and_writing_go_on_while_the_network_runs(tree, monkeypatch):
    all_three = threading.Barrier(3, timeout=30)  # opens only if they are under way at once

    def meeting(function, name_of, name):
        def call(*arguments, **options):
            if name in Path(name_of(*arguments)).as_posix():
                all_three.wait()
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(results, "write_volume", meeting(write_volume, lambda _, path: path, NAMES[0]))
    monkeypatch.setattr(
        Halver, "__call__", meeting(Halver.__call__, lambda _, v: v.provenance.source_files[0], NAMES[1])
    )
    monkeypatch.setattr(FoundScan, "read", meeting(FoundScan.read, lambda scan: scan.name, NAMES[2]))
    assert run(tree) == dict.fromkeys(NAMES, "denoised")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit")
def test_a_tight_limit_on_memory_is_refused_and_does_not_hang(vwdenoise, tree, tmp_path):
    import resource

    limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (120 << 20, 120 << 20))
    done = vwdenoise("batch", tree, tmp_path / "out", preexec_fn=limit, timeout=60)
    assert done.returncode == 1 and "limited to 120 MB" in done.stderr and done.stderr.count("\n") == 1
