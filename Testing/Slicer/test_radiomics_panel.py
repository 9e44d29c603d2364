"""Squares, CCC, the noise map and BRISQUE, from the panel."""

import csv

import numpy as np
import pytest

from VesselWallDenoiseLib import measure, read_volume
from VesselWallDenoiseLib.io import read_rois

slicer = pytest.importorskip("slicer")

from Testing.Slicer.rig.pythonqt import unwrap  # noqa: E402

SPOTS = [(-7.1, -8.1), (-12.1, -6.1), (-18.1, -8.1), (-7.1, -17.1), (-12.1, -19.1), (-18.1, -17.1)]


def drop_squares(user, spots):
    user.click(user.panel.radiomics.tools["drop squares"])
    for spot in spots:
        user.application.upper.click((*spot, 1.6))
        user.wait()
    user.application.upper.click((*spots[-1], 1.6), "Right")
    user.wait()


def squares():
    return slicer.mrmlScene.GetFirstNodeByName("Squares")


def test_dropped_squares_give_the_librarys_ccc_which_survives_reopening(
    user, reference, sample_files, tmp_path
):
    pytest.importorskip("radiomics")
    section = user.panel.radiomics
    user.click(section.addResultBox)
    drop_squares(user, SPOTS[:4])
    assert "Squares: 4, each 40 x 40 voxels or 8.0 x 8.0 mm" in user.reads()
    user.click(section.computeButton)
    assert "Add 2 or more" in user.reads()
    drop_squares(user, SPOTS[4:])
    user.click(section.computeButton)

    storage = slicer.vtkMRMLMarkupsJsonStorageNode()
    storage.SetFileName(str(tmp_path / "Squares.mrk.json"))
    storage.WriteData(squares())
    fast, long = (read_volume(sample_files / name) for name in ("fast.nrrd", "long.nrrd"))
    expected = measure.radiomics_concordance(fast, long, read_rois(tmp_path / "Squares.mrk.json")).volumes[
        "image"
    ]
    table = user.table(section.view.table)
    assert table[0] == ["", "Original", "Reading 100%"]
    assert table[1][:2] == ["CCC above 0.8", f"{expected.reproducible} of 465"]
    assert table[5][1] == f"{np.nanmean(expected.ccc):.2f} ± {np.nanstd(expected.ccc, ddof=1):.2f}"
    assert "against the reference, across 6 squares" in user.reads()
    assert (
        unwrap(section.view.plot.widget).lines()["Original"][1].sum() == 2 * np.isfinite(expected.ccc).sum()
    )

    user.click(section.view.featuresButton)
    by_feature = user.table(section.view.featureTable)
    assert len(by_feature) == 1 + 465
    assert by_feature[1][1] == f"{expected.ccc[0]:.3f} ({expected.low[0]:.3f} to {expected.high[0]:.3f})"
    user.click(section.view.exportFeaturesButton, answers=[tmp_path / "ccc.csv"])
    rows = list(csv.DictReader((tmp_path / "ccc.csv").read_text("utf-8-sig").splitlines()))
    np.testing.assert_allclose([float(row["ccc"] or "nan") for row in rows[:465]], expected.ccc, atol=1e-6)

    user.reopen_scene(tmp_path / "scene.mrb")
    assert user.table(user.panel.radiomics.view.table) == table
    user.slide(50)
    assert not user.table(user.panel.radiomics.view.table)
    user.reach(user.panel.radiomics.computeButton)
    assert "Click Compute CCC again" in user.reads()
    user.slide(100)
    assert user.table(user.panel.radiomics.view.table) == table
    squares().SetNthControlPointPosition(0, -9, -9, 1.6)
    user.wait()
    assert not user.table(user.panel.radiomics.view.table)


@pytest.fixture
def uniform_scan(user):
    """Room for a few squares, with a denoised version."""
    ramp = np.linspace(95, 105, 100)
    noise = np.random.default_rng(0).normal(0, 5, (2, 100, 100))
    scan = slicer.util.addVolumeFromArray(ramp + noise, name="uniform")
    user.choose(user.panel.scans.scanSelector, scan)
    user.add_result(scan, np.float32(ramp + noise / 2))
    return scan


def test_one_click_proposes_squares_adds_the_radiomics_result_and_says_what_it_compared(user, uniform_scan):
    pytest.importorskip("radiomics")
    user.click(user.panel.radiomics.computeButton)
    assert "No reference: CCC is against the original scan" in user.reads()
    assert f"across {squares().GetNumberOfControlPoints()} squares" in user.reads()
    assert user.table(user.panel.radiomics.view.table)[0] == ["", "Reading 100%", "Radiomics 100%"]


def test_propose_and_compute_choose_the_same_squares_as_the_command_line(user, logic, tmp_path):
    """The two scans are uniform in different places, so it matters on which one the squares are chosen."""
    pytest.importorskip("radiomics")
    from VesselWallDenoiseUI.scene import volumes
    from VesselWallDenoiseUI.scene.ParameterNode import Parameter

    fast, long = 100 + np.random.default_rng(0).normal(0, 5, (2, 3, 130, 130))
    fast[:, :, 70:] += 25 * np.sin(np.arange(130) / 3)[:, None]
    long[:, :, :60] += 25 * np.sin(np.arange(130) / 3)[:, None]
    scan, reference = map(slicer.util.addVolumeFromArray, (fast, long))
    logic.setReference(scan, reference)
    workspace, unmoved = logic.workspace(scan), measure.alignment_record(measure.Alignment())
    workspace.parameters.store(Parameter.ALIGNMENT, unmoved, workspace.alignmentKey())
    scan_volume, long_scan = volumes.storedVolume(scan), measure.Scan(volumes.storedVolume(reference))
    expected = [square.centre for square in measure.choose_squares(scan_volume, long_scan).squares]
    assert not np.array_equal(expected, [square.centre for square in measure.propose_squares(scan_volume)])

    for step in (logic.proposeSquares, logic.concordance):
        logic.clearSquares(scan)
        step(scan).wait()
        np.testing.assert_allclose([square.centre for square in workspace.squares.read()], expected)


def test_squares_are_proposed_or_tile_a_drawn_region_and_are_outlined(user, application, uniform_scan):
    section = user.panel.radiomics
    user.click(section.proposeButton)
    assert squares().GetNumberOfControlPoints() >= 2
    user.click(section.clearButton)
    assert squares() is None

    application.upper.look_at((50, 50, 0), 140)
    plain = application.upper.picture()
    corners = [
        (x, y, 0) for x, y in ((4, 4), (50, 4), (96, 4), (96, 50), (96, 96), (50, 96), (4, 96), (4, 50))
    ]
    user.draw(section.tools["tile a region"], corners)
    assert squares().GetNumberOfControlPoints() == 4
    assert not application.scene.GetNumberOfNodesByClass("vtkMRMLMarkupsClosedCurveNode")
    assert (application.upper.picture() != plain).any(axis=-1).sum() > 12 * 40 * 480 / 140 * 0.9

    user.draw(section.tools["tile a region"], [(-9, -9, 0), (9, -9, 0), (0, 12, 0)])
    assert "No square of 40 x 40 voxels" in user.reads()


def test_a_square_keeps_the_plane_of_the_view_that_it_was_dropped_in(user, application, scan, tmp_path):
    from VesselWallDenoiseUI.scene.Squares import Squares

    user.click(user.panel.radiomics.tools["drop squares"])
    application.upper.click((-7, -12, 1.2))
    user.wait()
    application.yellow.click((-12.6, -12, 1.4))
    user.wait()
    user.click(user.panel.radiomics.tools["drop squares"])
    application.yellow.drag((-12.6, -12, 1.4), (-12.6, -16, 1.4))
    assert squares().GetNthControlPointPositionWorld(1)[1] == pytest.approx(-16, abs=0.1)
    user.reopen_scene(tmp_path / "scene.mrb")
    normals = [square.normal for square in Squares(user.scan).read()]
    np.testing.assert_allclose(np.abs(normals), [(0, 0, 1), (1, 0, 0)], atol=1e-6)
    assert [squares().GetNthControlPointLabel(n) for n in range(2)] == ["square 1 axial", "square 2 sagittal"]


def test_without_pyradiomics_the_way_to_get_it_is_offered(user, application, result, monkeypatch):
    from VesselWallDenoiseUI.jobs import packages

    monkeypatch.setattr(packages, "isInstalled", lambda module: module != "radiomics")
    user.click(user.panel.radiomics.computeButton)
    assert "CCC needs PyRadiomics" in user.reads()
    user.click(user.panel.radiomics.installButton, answers=[True])
    assert application.dialogs.asked == ["Install SlicerRadiomics?"]
    assert "Restart Slicer" in user.reads()


def test_noise_maps_appear_side_by_side_in_one_window(user, application, scan, result):
    user.click(user.panel.quality.mapButton)
    for view, source in ((application.upper, scan), (application.lower, result)):
        window = slicer.util.arrayFromVolume(source)[3, 48:53, 58:63].astype(float)
        assert slicer.util.arrayFromVolume(view.volume)[3, 50, 60] == pytest.approx(
            window.std(ddof=1), rel=1e-4
        )
    upper, lower = (view.volume.GetDisplayNode() for view in (application.upper, application.lower))
    assert upper.GetWindow() == lower.GetWindow()
    lower.SetWindowLevel(50, 20)
    assert upper.GetWindow() == 50 != scan.GetDisplayNode().GetWindow()
    user.click(user.panel.quality.mapButton)
    assert (application.upper.volume, application.lower.volume) == (scan, result)


def test_brisque_is_the_librarys_and_goes_when_the_strength_changes(user, result, denoised, sample_files):
    user.click(user.panel.quality.brisqueButton)
    fast = read_volume(sample_files / "fast.nrrd")
    expected = measure.brisque([fast, fast.with_voxels(denoised)]).scores.values()
    assert user.table(user.panel.quality.table)[1] == ["BRISQUE", *(f"{score:.1f}" for score in expected)]
    user.slide(30)
    assert not user.table(user.panel.quality.table)


def test_the_features_of_a_plaque_are_exported_for_every_volume(user, logic, scan, result, tmp_path):
    pytest.importorskip("radiomics")
    user.click(user.panel.radiomics.featuresButton)
    assert "There is no mask" in user.reads()
    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segment = segmentation.GetSegmentation().AddEmptySegment("", "plaque")
    mask = np.zeros(slicer.util.arrayFromVolume(scan).shape, np.uint8)
    mask[4, 40:52, 60:70] = 1
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask, segmentation, segment, scan)
    logic.setSegmentation(scan, segmentation)

    user.click(user.panel.radiomics.featuresButton, answers=[tmp_path / "plaque"])

    rows = list(csv.DictReader((tmp_path / "plaque.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["roi"], row["model"]) for row in rows] == [("plaque", ""), ("plaque", "self-supervised")]
    means = [slicer.util.arrayFromVolume(node)[mask > 0].mean() for node in (scan, result)]
    assert [float(row["original_firstorder_Mean"]) for row in rows] == pytest.approx(means, rel=1e-4)
