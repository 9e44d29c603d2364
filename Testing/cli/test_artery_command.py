import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from Testing.tubes import diseased, scan_of, segment
from VesselWallDenoiseLib import read_path, read_volume, write_volume
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.errors import VesselWallDenoiseError
from VesselWallDenoiseLib.io.rois.markups import markups_text

AXIS = segment((0, 0, -20), (0, 0, 20))
CLICKS = np.array([(0.4, 0.2, -11), (-0.3, 0.5, 11)])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A plaque that narrows by half, and enhances by 0.8 in a scan with a moved head and another gain."""
    folder, moved = tmp_path_factory.mktemp("artery"), np.eye(4)
    moved[:3] = np.c_[Rotation.from_rotvec([0.03, -0.04, 0.02]).as_matrix(), [0.9, -0.6, 1.1]]
    pre, post = scan_of(diseased(AXIS)), scan_of(diseased(AXIS, enhancement=0.8), seed=1, moved=moved)
    write_volume(pre, folder / "Jane Doe.nrrd")
    write_volume(post.with_voxels(3 * post.voxels), folder / "post.nrrd")
    labels = np.zeros(pre.voxels.shape, np.uint8)
    labels[20:40, 40:44, 15:30] = 4
    write_volume(pre.with_voxels(labels), folder / "brain.nrrd")
    (folder / "path.mrk.json").write_text(markups_text(CLICKS))
    return folder


@pytest.fixture
def artery(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    start = ["artery", "Jane Doe.nrrd", "--path", "path.mrk.json"]
    return lambda more="": CliRunner().invoke(app, start + more.split(), catch_exceptions=False).stdout


def test_one_run_gives_the_figures_the_volumes_and_a_page_without_the_patients_name(artery):
    outputs = "--csv out.csv --report out.html --subtraction less.nrrd --straightened straight.nrrd"
    result = json.loads(artery(f"--post post.nrrd --stalk brain.nrrd --json {outputs}"))
    (summary,), sections = result["summary"], result["sections"]
    assert summary["stenosis_percent"] == pytest.approx(50, abs=3)
    assert summary["enhancement_ratio"] == pytest.approx(0.8, abs=0.05)
    assert summary["stalk_ratio"] == pytest.approx(1.8, abs=0.15)
    assert sections[0]["enhancement_ratio"] == pytest.approx(0, abs=0.05)
    assert sections[0]["centre"] == pytest.approx([0, 0, -11], abs=0.1)
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["lumen_area_mm2"]) for row in rows] == [row["lumen_area_mm2"] for row in sections]
    page = Path("out.html").read_text("utf-8")
    assert f"<td>{summary['stenosis_percent']:.0f}</td>" in page and "Jane Doe" not in page
    less = read_volume("less.nrrd").voxels
    assert less[30:34, 23:25, 27].mean() == pytest.approx(80, abs=6)
    assert np.abs(less[10:54, 38:42, 10:38].mean()) < 1 and less[10:54, 38:42, 10:38].std() < 5
    straight = read_volume("straight.nrrd").voxels
    assert len(straight) == len(sections) and straight[:, 30, 30].max() < 20


def test_the_table_shows_the_figures_with_a_moved_reference_and_a_normalising_roi(artery):
    text = artery("--post post.nrrd --normalise brain.nrrd --healthy-at 11")
    cells = text.splitlines()[1].split()[2:]
    assert abs(float(cells[1])) < 6 and cells[-1] == "11.0"  # the narrowing against itself
    assert float(cells[-3]) == pytest.approx(0.8, abs=0.05) and "After contrast" in text


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--path absent.mrk.json", "Cannot read"),
        ("--path post.nrrd", "no markups file"),
        ("--normalise brain.nrrd", "needs a post-contrast scan"),
        ("--subtraction less.nrrd", "--post"),
        ("--post post.nrrd --post post.nrrd", "one each"),
        ("--straightened post.nrrd --post post.nrrd --overwrite", "input"),
        ("--straightened a.nrrd --subtraction a.nrrd --post post.nrrd", "same name"),
        ("--report page.pdf", "web page"),
        ("--healthy-at 80 --csv out.csv", "22 mm long"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(artery, tmp_path, more, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(VesselWallDenoiseError, match=message):
        artery(more)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("kind", ["Fiducial", "Line", "Curve"])
def test_a_path_is_points_a_line_or_an_open_curve_in_either_system(tmp_path, kind):
    points = [{"position": [-x, -y, z]} for x, y, z in CLICKS] + [{"positionStatus": "undefined"}]
    path = {"type": kind, "coordinateSystem": "RAS", "controlPoints": points}
    (file := tmp_path / "a.mrk.json").write_text(
        json.dumps({"markups": [path | {"type": "ClosedCurve"}, path]})
    )
    assert read_path(file) == pytest.approx(CLICKS)
    for markups, message in (([path, path], "2 paths"), ([path | {"controlPoints": points[1:]}], "no path")):
        file.write_text(json.dumps({"markups": markups}))
        with pytest.raises(VesselWallDenoiseError, match=message):
            read_path(file)
