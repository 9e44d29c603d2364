import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

from VesselWallDenoiseLib import Volume, write_volume
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.errors import VesselWallDenoiseError


@pytest.fixture
def files(tmp_path, monkeypatch):
    """An artery with a wall of 1 mm in scan.nrrd, and its ROIs in labels.nii.gz."""
    monkeypatch.chdir(tmp_path)
    k, j, i = np.indices((8, 80, 80))
    radius = 0.2 * np.hypot(j - 30.3, i - 29.6)
    tissue = np.select([radius < 1.6, radius < 2.6, radius < 4.5], [10.0, 100.0, 40.0], 80.0)
    voxels = ndimage.gaussian_filter(tissue, 0.7) + np.random.default_rng(0).normal(0, 3, tissue.shape)
    places = [
        (radius > 1.6) & (radius < 2.6),
        radius < 1.2,
        (radius > 3.2) & (radius < 4),
        (j == 70) & (i == 70),
    ]
    labels = (np.select(places, [1, 2, 3, 4]) * (k == 4)).astype(np.uint8)
    scan = Volume(voxels, (0.2, 0.2, 0.4))
    write_volume(scan, "scan.nrrd")
    write_volume(scan.with_voxels(labels), "labels.nii.gz")
    return scan, labels


def measure(*arguments):
    return CliRunner().invoke(app, ["measure", *arguments], catch_exceptions=False).stdout


def test_json_and_csv_hold_the_unrounded_numbers(files, vwdenoise, tmp_path):
    voxels, labels = files[0].voxels, files[1]
    run = vwdenoise("measure", "scan.nrrd", "--rois", "labels.nii.gz", "--json", "--csv", "out.csv")
    assert (run.returncode, run.stderr) == (0, "")
    wall, _, csf, parenchyma = json.loads(run.stdout)["rows"]
    assert wall["snr"] == pytest.approx(
        voxels[labels == 1].max() / voxels[labels == 2].std(ddof=1), rel=1e-12
    )
    assert csf["snr"] == pytest.approx(
        voxels[labels == 3].mean() / voxels[labels == 3].std(ddof=1), rel=1e-12
    )
    assert wall["thickness_mm"] == pytest.approx(1, abs=0.1)
    assert max(wall["profile"]["intensity"]) == pytest.approx(100, abs=3)
    assert parenchyma["snr"] is None and "one voxel" in parenchyma["note"]
    first = next(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert (first["volume"], first["roi"], float(first["snr"])) == ("scan", "wall", wall["snr"])


def test_the_table_shows_reasons_the_reference_and_brisque(files):
    scan = files[0]
    write_volume(replace(scan, voxels=scan.voxels * 4, origin=(1.0, 0.0, 0.0)), "long.nrrd")
    text = measure("scan.nrrd", "--rois", "labels.nii.gz", "--reference", "long.nrrd", "--brisque")
    first, second = (line.split() for line in text.splitlines()[1:3])
    assert first[:2] == ["scan", "wall"] and second[:2] == ["reference", "wall"] and first[2:7] == second[2:7]
    assert first[4] == "maximum" and "fine anatomy correlates at" in text
    assert "scan, parenchyma: The ROI holds only one voxel" in text
    shift, gain = re.search(r"moved by (\S+) mm.*multiplied by (0\.\d+)", text).groups()
    assert (float(shift), float(gain)) == pytest.approx((1, 0.25), rel=0.02) and "BRISQUE" in text


def test_images_of_the_same_name_stay_apart(files):
    write_volume(files[0].with_voxels(files[0].voxels * 2), "denoised/scan.nrrd")
    rows = json.loads(measure("scan.nrrd", "denoised/scan.nrrd", "--rois", "labels.nii.gz", "--json"))["rows"]
    assert rows[0]["volume"] != rows[1]["volume"] and rows[1]["signal"] == 2 * rows[0]["signal"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--rois scan.nrrd", "not a label map"),
        ("--rois absent.nrrd", "does not exist"),
        ("--rois labels.nii.gz scan.nrrd", "twice"),
        ("--rois labels.nii.gz --csv labels.nii.gz --overwrite", "input"),
        ("--rois labels.nii.gz --csv old.csv", "already exists"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(files, tmp_path, arguments, message):
    (tmp_path / "old.csv").write_text("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(VesselWallDenoiseError, match=message):
        measure("scan.nrrd", *arguments.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
