"""Place ROIs with the mouse. The table must equal values that are worked out here, from the voxels."""

import csv
import re

import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from VesselWallDenoiseLib import measure_rois, read_volume
from VesselWallDenoiseLib.io import read_rois

slicer = pytest.importorskip("slicer")
vtk = pytest.importorskip("vtk")

from Testing.Slicer.rig.pythonqt import unwrap  # noqa: E402
from Testing.Slicer.rig.user import circle  # noqa: E402

BRAIN = np.array([-12.7, -18.5, 1.6])


def node(name):
    return slicer.mrmlScene.GetFirstNodeByName(name)


def inside(volume, curve):
    """The voxels within Slicer's own drawing of a curve that lies in one of the volume's planes."""
    to_index, to_world = vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
    volume.GetRASToIJKMatrix(to_index)
    slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(
        None, volume.GetParentTransformNode(), to_world
    )
    outline = slicer.util.arrayFromMarkupsCurvePoints(curve, world=True)
    matrix = slicer.util.arrayFromVTKMatrix(to_index) @ slicer.util.arrayFromVTKMatrix(to_world)
    outline = (outline @ matrix[:3, :3].T + matrix[:3, 3])[:, ::-1]
    across = np.ptp(outline, axis=0).argmin()
    indices = np.indices(slicer.util.arrayFromVolume(volume).shape)
    flat = np.delete(indices, across, axis=0).reshape(2, -1).T
    enclosed = Polygon(np.delete(outline, across, axis=1)).contains_points(flat).reshape(indices[0].shape)
    return enclosed & (indices[across] == round(outline[0, across]))


def values(volume, mask):
    return slicer.util.arrayFromVolume(volume)[mask].astype(float)


def assert_row(row, column, signal, noise, count, least_share=1):
    signals = row.get("Signal (mean)") or row["Signal (maximum)"]
    shown = [float(signals[column]), float(row["Noise"][column])]
    assert shown == pytest.approx([signal, noise], rel=1e-3)
    assert float(row["SNR"][column]) == pytest.approx(signal / noise, abs=0.051)
    assert least_share * count <= int(row["Voxels"][column]) <= count


def assert_region(user, name, volumes, mask=None):
    for column, volume in enumerate(volumes):
        found = values(volume, inside(volume, node(name)) if mask is None else mask)
        assert_row(user.roi_table()[name], column, found.mean(), found.std(ddof=1), found.size)


def draw_brain(user, centre=BRAIN):
    user.draw(user.panel.rois.tools["parenchyma"], circle(centre, 1.7))


def test_drawn_rois_give_the_papers_snr_in_each_volume(user, scan, result, lumen):
    tools = user.panel.rois.tools
    user.choose(user.panel.rois.arteryBox, "BA")
    user.draw(tools["wall"], circle(lumen, 2.5))
    assert "no lumen ROI" in user.roi_table()["BA wall"]["notes"][0]
    user.draw(tools["lumen"], circle(lumen, 1.1))
    draw_brain(user)

    assert user.table(user.panel.rois.table)[0] == ["", "Original", "Reading 100%"]
    assert_region(user, "Parenchyma", [scan, result])
    hole = inside(scan, node("BA lumen"))
    ring = inside(scan, node("BA wall")) & ~hole
    for column, volume in enumerate([scan, result]):
        signal, noise = values(volume, ring).max(), values(volume, hole).std(ddof=1)
        assert_row(user.roi_table()["BA wall"], column, signal, noise, ring.sum(), least_share=0.6)
    assert not any(tool.checked for tool in tools.values())


def test_one_click_in_a_lumen_makes_both_rois_and_plots_the_wall(user, application, reference, lumen):
    from VesselWallDenoiseUI.scene.rois import readCurve

    user.panel.rois.arteryBox.currentText = "=left M2"
    for _ in range(2):
        user.click(user.panel.rois.tools["find wall"])
        application.lower.click(np.add(lumen, (0.3, 0.2, 0)))
        user.wait()
        if node("=left M2 2 wall") is None:
            node("=left M2 wall").SetLocked(True)  # or the second click would grab it
    table = user.roi_table()
    assert list(table) == ["=left M2 wall", "=left M2 lumen", "=left M2 2 wall", "=left M2 2 lumen"]
    original, _, long = map(float, table["=left M2 wall"]["Thickness (mm)"])
    assert [original, long] == pytest.approx([0.8, 0.8], abs=0.1)
    lines = unwrap(user.panel.rois.plot.widget).lines()
    assert list(lines) == ["Original", "Reading 100%", "Reference"]
    for (_, intensity, _), row in zip(lines.values(), user.panel.rois.measurements[6:9], strict=True):
        np.testing.assert_array_equal(intensity, row.profile.intensity)
    assert application.scene.GetFirstNodeByName("Pointer") is None

    user.draw(user.panel.rois.tools["csf"], circle(np.add(lumen, (5, 0, 0)), 0.8, count=4))
    node("=left M2 lumen").SetNthControlPointPosition(0, *np.add(lumen, (0.2, 0.2, 0)))
    user.wait()
    curves = [readCurve(node(name), None) for name in user.roi_table()]
    afresh = measure_rois(user.workspace.scans(), curves, normality=False)
    assert user.panel.rois.measurements == afresh
    assert afresh[0].cnr_csf > 0


def test_a_click_outside_any_lumen_says_so_and_leaves_nothing(user, application, result):
    user.click(user.panel.rois.tools["find wall"])
    application.upper.click(BRAIN)
    user.wait()
    assert "No wall was found" in user.reads()
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLMarkupsNode") == 0


def test_the_reference_is_registered_and_matched_in_gain_and_the_panel_says_so(user, scan, reference, sample):
    draw_brain(user)
    long = sample.reference.voxels[inside(scan, node("Parenchyma"))].astype(float)
    row = user.roi_table()["Parenchyma"]
    assert float(row["Signal (mean)"][2]) == pytest.approx(long.mean(), rel=0.03)
    assert float(row["SNR"][2]) == pytest.approx(long.mean() / long.std(ddof=1), rel=0.05)
    told = re.search(r"ROIs moved by (\S+) mm .* multiplied by ([\d.]+);", user.reads())
    assert list(map(float, told.groups())) == pytest.approx([2.5, 1 / 3], rel=0.03)


def test_a_reference_of_something_else_is_refused_once_and_gets_no_column(user, result):
    draw_brain(user)
    noise = slicer.util.addVolumeFromArray(np.random.default_rng(0).random((8, 20, 20)), name="noise")
    user.choose(user.panel.scans.referenceSelector, noise)
    assert user.reads().count("The reference could not be registered") == 1
    assert "Reference" not in user.table(user.panel.rois.table)[0]


def test_the_table_follows_a_drag_and_the_slider(user, application, scan, result, denoised):
    draw_brain(user)
    before = user.roi_table()
    application.upper.drag(np.add(BRAIN, (1.7, 0, 0)), np.add(BRAIN, (3.5, 0, 0)))
    user.wait()
    assert user.roi_table() != before
    assert_region(user, "Parenchyma", [scan, result])

    application.upper.look_at(np.add(BRAIN, (0, 0, 1.2)), 20)  # so that the ROI's slice is not yet blended
    user.slide(40, wait=False)
    user.panel.refresh()
    mask = inside(scan, node("Parenchyma"))
    blend = 0.4 * denoised[mask] + 0.6 * values(scan, mask)
    assert_row(user.roi_table()["Parenchyma"], 1, blend.mean(), blend.std(ddof=1), blend.size)
    assert user.table(user.panel.rois.table)[0][2] == "Reading 40%"


def test_a_curve_in_a_coronal_or_an_oblique_view_is_measured(user, application, scan, sample):
    view = application.upper
    view.node.SetOrientationToCoronal()
    view.look_at((-12.7, -18.4, 1.4), 8)
    user.draw(user.panel.rois.tools["csf"], circle((-12.7, -18.4, 1.4), 1.1, [(1, 0, 0), (0, 0, 1)]))
    assert_region(user, "CSF", [scan])

    tilted = np.array([0, np.cos(0.4), np.sin(0.4)])
    view.node.SetSliceToRASByNTP(*np.cross((1, 0, 0), tilted), 1, 0, 0, *BRAIN, 0)
    user.draw(user.panel.rois.tools["parenchyma"], circle(BRAIN, 1.7, [(1, 0, 0), tilted]))
    row = user.roi_table()["Parenchyma"]
    assert int(row["Voxels"][0]) == pytest.approx(np.pi * 1.7**2 * np.cos(0.4) / 0.2**2, rel=0.1)
    assert float(row["Signal (mean)"][0]) == pytest.approx(
        sample.truth.voxels[4, 88:98, 59:69].mean(), rel=0.1
    )


@pytest.mark.parametrize("moved", ["scan", "curve", "both"])
def test_under_a_transform_rois_are_measured_in_world_coordinates(user, scan, moved):
    draw_brain(user)
    before = user.roi_table()
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    turn = vtk.vtkTransform()
    turn.Translate(1.03, 0.5, 0.4)
    turn.RotateZ(-7)
    transform.SetMatrixTransformToParent(turn.GetMatrix())
    for each in {"scan": [scan], "curve": [node("Parenchyma")], "both": [scan, node("Parenchyma")]}[moved]:
        each.SetAndObserveTransformNodeID(transform.GetID())
    user.wait()
    assert_region(user, "Parenchyma", [scan])
    assert (user.roi_table() == before) == (moved == "both")


def test_a_warped_scan_is_measured_where_it_is_shown(user, application, scan):
    """As for a DICOM series with irregular slices. This warp happens to be a shift."""
    draw_brain(user)
    expected = values(scan, inside(scan, node("Parenchyma")))
    field = vtk.vtkImageData()
    field.SetExtent(0, 1, 0, 1, 0, 1)
    field.AllocateScalars(vtk.VTK_DOUBLE, 3)
    field.GetPointData().GetScalars().Fill(0)
    field.GetPointData().GetScalars().FillComponent(0, 2.0)
    warp = slicer.vtkOrientedGridTransform()
    warp.SetDisplacementGridData(field)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    transform.SetAndObserveTransformToParent(warp)
    scan.SetAndObserveTransformNodeID(transform.GetID())
    points = slicer.util.arrayFromMarkupsControlPoints(node("Parenchyma"))
    slicer.util.updateMarkupsControlPointsFromArray(node("Parenchyma"), np.add(points, (2, 0, 0)))
    user.wait()
    assert_row(user.roi_table()["Parenchyma"], 0, expected.mean(), expected.std(ddof=1), expected.size)


def test_a_segment_is_an_roi_once_it_is_named_as_one_and_follows_the_brush(user, scan, result):
    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(scan)
    segment = segmentation.GetSegmentation().AddEmptySegment("", "Segment_1")
    controls = user.panel.rois.segments
    user.choose(controls.selector, segmentation)
    assert not user.roi_table()
    user.choose(controls.tissueBox, "CSF")
    user.click(controls.renameButton)
    assert user.roi_table()["CSF"]["notes"] == ["⚠ The ROI is empty."]
    mask = np.zeros(slicer.util.arrayFromVolume(scan).shape, bool)
    for stroke in (np.s_[3:5, 40:47, 60:66], np.s_[5, 30:33, 70:90]):
        mask[stroke] = True
        slicer.util.updateSegmentBinaryLabelmapFromArray(mask.view(np.uint8), segmentation, segment, scan)
        user.wait()
        assert_region(user, "CSF", [scan, result], mask)


def test_an_empty_a_one_voxel_and_an_outside_roi_each_get_their_reason(user, scan, result):
    draw_brain(user)
    shapes = {
        "CSF empty": np.zeros((0, 3)),
        "CSF tiny": circle((-12, -12, 1.6), 0.1),
        "CSF far": circle((90, 0, 0), 2),
    }
    for name, points in shapes.items():
        curve = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode", name)
        for point in points:
            curve.AddControlPoint(*point)
    user.wait()
    table = user.roi_table()
    for name, reason in zip(shapes, ("is empty", "only one voxel", "outside the image"), strict=True):
        assert reason in table[name]["notes"][0]
        assert table[name]["SNR"] == ["\N{EN DASH}"] * 2
    assert_region(user, "Parenchyma", [scan, result])


def test_a_curve_gets_no_number_until_it_is_finished_and_an_unused_tool_leaves_none(user, application, scan):
    tool = user.panel.rois.tools["csf"]
    user.click(tool)
    for point in circle(BRAIN, 2)[:4]:
        application.upper.click(point)
    application.upper.hover(BRAIN)
    user.wait()
    assert tool.checked
    assert not user.roi_table()
    user.click(user.panel.rois.tools["wall"])
    user.click(user.panel.rois.tools["wall"])
    assert list(user.roi_table()) == ["CSF"]
    assert node("CSF").GetNumberOfControlPoints() == 4


def test_a_row_is_clicked_to_delete_its_roi(user, scan):
    draw_brain(user)
    draw_brain(user, np.add(BRAIN, (5, 0, 0)))
    user.click_row(user.panel.rois.table, 0)
    user.click(user.panel.rois.deleteButton)
    assert list(user.roi_table()) == ["Parenchyma 2"]


def test_the_csv_equals_what_the_library_makes_of_the_saved_roi(user, scan, sample_files, tmp_path):
    draw_brain(user)
    storage = node("Parenchyma").CreateDefaultStorageNode()
    storage.UnRegister(None)
    storage.SetFileName(str(tmp_path / "Parenchyma.mrk.json"))
    storage.WriteData(node("Parenchyma"))
    node("Parenchyma").SetName("=parenchyma")
    user.wait()
    user.click(user.panel.rois.exportButton, answers=[tmp_path / "snr"])
    assert user.application.dialogs.asked[0].startswith(slicer.app.defaultScenePath)

    (row,) = csv.DictReader((tmp_path / "snr.csv").read_text("utf-8-sig").splitlines())
    (expected,) = measure_rois(
        read_volume(sample_files / "fast.nrrd"), read_rois(tmp_path / "Parenchyma.mrk.json")
    )
    assert [float(row["snr"]), float(row["normality_p"])] == pytest.approx(
        [expected.snr, expected.normality_p]
    )
    assert row["roi"] == "'=parenchyma"
    user.click(user.panel.rois.exportButton, answers=[tmp_path / "snr.csv" / "below a file.csv"])
    assert user.panel.rois.status.hasFailed


def test_the_table_opens_with_what_is_read_and_the_views_name_the_rois(user, logic, scan, result, lumen):
    wall, _ = logic.findWall(scan, lumen, (0, 0, 1), "BA")
    user.wait()
    table = user.roi_table(details=False)
    assert {roi: list(rows) for roi, rows in table.items()} == {
        "BA wall": ["SNR", "notes", "CNR to lumen", "Thickness (mm)", "Greatest (mm)", "Eccentricity"]
    }
    wall.SetName("basilar wall")
    node("BA lumen").SetName("basilar lumen")
    user.wait()
    names = node("RoiNames")
    assert [names.GetNthControlPointLabel(n) for n in range(2)] == ["basilar wall", "basilar lumen"]
    distances = np.linalg.norm(slicer.util.arrayFromMarkupsControlPoints(names) - lumen, axis=1)
    assert distances.min() > 2, "a name covers the artery"

    user.click_row(user.panel.rois.table, 0)
    user.click(user.panel.rois.deleteButton)
    assert slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLMarkupsNode") == 0
