import csv
import json

import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

from VesselWallDenoiseLib import VesselWallDenoiseError, Volume, read_volume, write_volume
from VesselWallDenoiseLib.cli import app

pytest.importorskip("radiomics")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    anatomy = 100 + 150 * ndimage.gaussian_filter(generator.normal(size=(8, 64, 64)), (1, 3, 3))
    long = anatomy + generator.normal(0, 3, anatomy.shape)
    scans = {"same": long, "fast": anatomy + generator.normal(0, 12, anatomy.shape), "long": 2 * long}
    for name, voxels in scans.items():
        write_volume(Volume(voxels, (0.5, 0.5, 1.0)), f"{name}.nrrd")


def test_without_rois_it_proposes_squares_and_prints_only_json(vwdenoise, tmp_path):
    arguments = "radiomics same.nrrd fast.nrrd --reference long.nrrd --squares 6 --json --csv out.csv"
    run = vwdenoise(*arguments.split())
    assert (run.returncode, run.stderr) == (0, "")
    result = json.loads(run.stdout)
    counts = {row["volume"]: row["reproducible"] for row in result["groups"] if row["group"] == "all"}
    assert counts["same"] == 465 and counts["fast"] < 150
    assert len(result["squares"]) == 6 and result["alignment"]["gain"] == pytest.approx(0.5)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["ccc"]) for row in rows] == [row["ccc"] for row in result["features"]]


def test_a_label_map_is_tiled_and_no_align_leaves_the_gain():
    labels = np.zeros((8, 64, 64), np.uint8)
    labels[:6, 10:50, 10:50], labels[7, :5, :5] = 4, 3
    write_volume(Volume(labels, (0.5, 0.5, 1.0)), "labels.nrrd")
    arguments = "radiomics same.nrrd --reference long.nrrd --rois labels.nrrd --no-align"
    text = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    first_order = text.splitlines()[1].split()
    assert first_order[:5] == ["same", "long", "first", "order", "18"] and float(first_order[5]) < 0.5
    assert "6 squares of 40 x 40 voxels (20.0 x 20.0 mm)" in text and "Left out CSF" in text


def test_no_align_still_refuses_a_mirrored_reference():
    long = read_volume("long.nrrd")
    write_volume(long.with_voxels(long.voxels[..., ::-1]), "mirrored.nrrd")
    with pytest.raises(VesselWallDenoiseError, match="mirror image"):
        CliRunner().invoke(
            app, "radiomics same.nrrd --reference mirrored.nrrd --no-align", catch_exceptions=False
        )
