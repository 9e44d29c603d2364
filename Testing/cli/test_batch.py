import shutil
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from VesselWallDenoiseLib.errors import InputError, OutputError
from VesselWallDenoiseLib.io import read_volume, write_volume
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.workflows import denoise_file as results
from VesselWallDenoiseLib.workflows.batch import Batch
from VesselWallDenoiseLib.workflows.find_scans import FoundScan

NAMES = ["a.nrrd", "site 2/b.v1.nii.gz", "site 2/患者/series"]


class Halver:
    """In a model's place, so that each output can be traced to its input exactly."""

    def __init__(self, name="halver", weights="0123abcd"):
        self.card = SimpleNamespace(name=name, short_checksum=weights)
        self.references = []

    def __call__(self, volume, *, strength, match, progress):
        self.references.append(match and match.provenance.source_files[0].name)
        provenance = replace(
            volume.provenance, model=self.card.name, weights=self.card.short_checksum, strength=strength
        )
        return replace(volume, voxels=volume.voxels / 2, provenance=provenance)


def add_scan(path):
    voxels = np.random.default_rng(len(path.name)).normal(250, 20, (4, 16, 16)).astype(np.int16) * 2
    write_volume(Volume(voxels), path)


@pytest.fixture
def tree(tmp_path):
    for name in NAMES:
        add_scan(tmp_path / "in" / name)
    (tmp_path / "in" / "notes.txt").write_text("Scanned on Monday")
    add_scan(tmp_path / "in" / "rois.seg.nrrd")
    return tmp_path / "in"


def run(tree, output=None, denoiser=None, **options):
    """Each scan's reason for failing, or else its status."""
    batch = Batch(tree, output or tree.with_name("out"), **options)
    return {
        o.name.as_posix(): o.reason or o.status.value for o in batch.run(batch.scans(), denoiser or Halver())
    }


def test_the_command_goes_on_past_a_bad_scan_and_then_does_only_what_is_left(vwdenoise, tree, tmp_path):
    (tree / "bad.nii").write_bytes(b"cut")
    first = vwdenoise("batch", tree, tmp_path / "out")
    assert first.returncode == 1
    assert first.stdout.endswith("3 denoised, 0 already done, 1 failed.\nFailed:\n  bad.nii\n")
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
    assert set(run(tree, overwrite=True).values()) == {"denoised"}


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


def test_every_volume_of_a_real_export_is_done_or_named(dicom_series, tmp_path):
    tree = tmp_path / "in"
    for name, folder in [("siemens_dual_echo", "p1"), ("hitachi", "p2"), ("bad_slice_gap", "p3")]:
        shutil.copytree(dicom_series(name), tree / folder)
    shutil.copy(dicom_series("philips_enhanced") / "0001.dcm", tree / "p4.dcm")
    outcomes = run(tree)
    assert "slice is missing" in outcomes.pop("p3")
    assert outcomes == dict.fromkeys(["p1/series-3-1", "p1/series-3-2", "p2", "p4"], "denoised")
    second_echo = read_volume(tmp_path / "out" / "p1" / "series-3-2")
    np.testing.assert_allclose(second_echo.voxels * 2, read_volume(tree / "p1", series=2).voxels, 0, 0.1)
    assert run(tree, series="echo 2") == {"p1/series-3-2": "already done"}


def test_each_person_is_matched_to_their_own_reference(tree, tmp_path):
    add_scan(tree / "z.nii")
    for name in ("a.nii", "site 2.mha"):
        add_scan(tmp_path / "references" / name)
    halver = Halver()
    assert "no reference named z" in run(tree, denoiser=halver, match=tmp_path / "references")["z.nii"]
    assert halver.references == ["a.nii", "site 2.mha", "site 2.mha"]


def test_reading_and_writing_go_on_while_the_network_runs(tree, monkeypatch):
    all_three = threading.Barrier(3, timeout=30)  # opens only if they are under way at once

    def meeting(function, name_of, name):
        def call(*arguments, **options):
            if Path(name_of(*arguments)).name == Path(name).name:
                all_three.wait()
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(results, "write_volume", meeting(write_volume, lambda _, path: path, NAMES[0]))
    monkeypatch.setattr(
        Halver, "__call__", meeting(Halver.__call__, lambda _, v: v.provenance.source_files[0], NAMES[1])
    )
    monkeypatch.setattr(FoundScan, "read", meeting(FoundScan.read, lambda scan: scan.name, NAMES[2]))
    assert run(tree) == dict.fromkeys(NAMES, "denoised")
