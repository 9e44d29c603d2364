"""The views and the panel always show the same patient, in the module's own layout."""

import numpy as np
import pytest

from VesselWallDenoiseLib import Volume, write_volume

slicer = pytest.importorskip("slicer")

from Testing.Slicer.rig.user import circle  # noqa: E402

BRAIN = (-12.7, -18.5, 1.6)


@pytest.fixture
def other_patient(tmp_path):
    """A file with the sample's grid, so that the first patient's ROIs would fall inside it."""
    voxels = np.random.default_rng(0).integers(100, 200, (8, 128, 128), np.int16)
    write_volume(Volume(voxels, (0.2, 0.2, 0.4)), tmp_path / "other.nrrd")
    return tmp_path / "other.nrrd"


def on_screen(application):
    return [view.volume for view in application.on_screen]


def pick_in_menu(view, volume):
    view.logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())


def loaded_curve(name):
    curve = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode", name)
    slicer.util.updateMarkupsControlPointsFromArray(curve, circle(BRAIN, 1.7))
    return curve


@pytest.mark.parametrize("while_away", [False, True])
def test_loading_a_second_patient_takes_the_panel_along(
    user, application, scan, result, other_patient, while_away
):
    user.click(user.panel.denoise.result.exportButton)
    application.select_module("Data" if while_away else "VesselWallDenoise")
    second = user.load(other_patient)
    application.select_module("VesselWallDenoise")
    assert user.panel.scans.scanSelector.currentNode() is second
    assert on_screen(application) == [second]
    assert not user.panel.denoise.result.slider.visible
    assert "not loaded from DICOM" not in user.reads()

    pick_in_menu(application.upper, result)
    user.wait()
    assert user.scan is scan
    assert on_screen(application) == [scan, result]
    assert application.red.volume is scan


@pytest.mark.parametrize("first_is_deleted", [False, True])
def test_no_roi_of_one_patient_is_measured_or_drawn_on_the_next(
    user, application, logic, scan, other_patient, first_is_deleted
):
    user.draw(user.panel.rois.tools["csf"], circle(np.add(BRAIN, (5, 0, 0)), 1.7))
    loaded_curve("parenchyma from a file")
    logic.addSquare(scan, BRAIN, (0, 0, 1))
    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segmentation.CreateDefaultDisplayNodes()
    user.choose(user.panel.rois.segments.selector, segmentation)
    assert list(user.roi_table()) == ["CSF", "parenchyma from a file"]
    if first_is_deleted:
        application.scene.RemoveNode(scan)

    second = user.load(other_patient)

    assert user.scan is second
    assert not user.roi_table()
    assert not logic.measure(second)
    assert not len(user.workspace.squares.places())
    drawn = [node for node in application.scene.GetNodes() if node.IsA("vtkMRMLMarkupsNode")]
    assert not any(node.GetDisplayVisibility() for node in [*drawn, segmentation])
    loaded_curve("CSF of the second")
    user.wait()
    assert list(user.roi_table()) == ["CSF of the second"]


def test_a_job_that_ends_under_another_patient_leaves_the_views_alone(
    user, application, logic, scan, other_patient
):
    user.click(user.panel.denoise.denoiseButton, wait=False)
    second = application.logics["Volumes"].AddArchetypeVolume(str(other_patient), "other", 0)
    user.choose(user.panel.scans.scanSelector, second, wait=False)
    user.panel.refresh()
    assert "For fast: Denoising" in user.reads()
    user.wait()
    assert set(on_screen(application)) == {second}
    assert len(logic.workspace(scan).results) == 1


def test_the_pair_comes_back_after_another_module_or_a_views_menu(user, application, scan, result, denoised):
    second = user.add_result(scan, denoised)
    application.select_module("SegmentEditor")
    pick_in_menu(application.lower, scan)
    application.select_module("VesselWallDenoise")
    assert on_screen(application) == [scan, second]
    pick_in_menu(application.lower, result)
    user.wait()
    assert on_screen(application) == [scan, result]
    assert user.panel.denoise.result.resultBox.currentText == "Reading 100%"


def test_deleting_a_result_shows_the_one_before_and_never_another_patient(
    user, application, scan, result, denoised, other_patient
):
    stranger = user.load(other_patient)
    second, _third = (user.add_result(scan, denoised) for _ in range(2))
    user.click(user.panel.denoise.result.noiseButton)
    user.click(user.panel.denoise.result.deleteButton)
    assert on_screen(application) == [scan, second]
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode") == 4

    application.scene.RemoveNode(second)
    pick_in_menu(application.lower, stranger)  # a view's selector falls on a neighbour by itself
    user.wait()
    assert on_screen(application) == [scan, result]


def test_three_planes_and_the_reference_lie_where_the_scan_does(
    user, application, scan, result, reference, lumen
):
    controls, before = user.panel.denoise.result, slicer.util.arrayFromVolume(reference).copy()
    user.choose(controls.planesBox, "Three planes")
    user.click(controls.referenceButton)
    views = application.on_screen
    assert [view.node.GetOrientation() for view in views[::3]] == ["Axial", "Sagittal", "Coronal"]
    assert [view.node.GetLayoutLabel() for view in views] == 3 * ["Original", "Denoised", "Reference"]

    views[2].look_at(lumen, 8)
    denoised, long = (view.picture()[..., 0].astype(float) for view in (views[1], views[2]))
    assert np.corrcoef(denoised.ravel(), long.ravel())[0, 1] > 0.95  # it is stored 2.5 mm away
    assert long.mean() == pytest.approx(denoised.mean(), rel=0.1)  # and with three times the gain
    assert reference.GetParentTransformNode() is None
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(reference), before)
    user.click(controls.referenceButton)
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode") == 3


def test_the_whole_scan_stays_in_view_when_the_views_get_their_size_until_the_reader_zooms(
    user, application, result
):
    upper, lower = application.upper, application.lower
    for view in (upper, lower):
        view.logic.ResizeSliceNode(200, 480)
    user.wait()
    assert upper.node.GetFieldOfView()[0] == lower.node.GetFieldOfView()[0] == pytest.approx(25.6, rel=0.01)
    lower.node.SetFieldOfView(5, 12, 1)
    upper.logic.ResizeSliceNode(300, 480)
    user.wait()
    assert upper.node.GetFieldOfView()[1] == 12


def test_a_refused_reference_is_told_with_its_figure_and_stays_refused(user, application, result, tmp_path):
    from VesselWallDenoiseUI.scene import volumes

    from VesselWallDenoiseLib import VesselWallDenoiseError, measure

    noise = slicer.util.addVolumeFromArray(np.random.default_rng(0).random((8, 20, 20)), name="noise")
    with pytest.raises(VesselWallDenoiseError, match=r"\d\.\d\d") as refusal:
        measure.align(volumes.storedVolume(user.scan), volumes.storedVolume(noise))
    user.choose(user.panel.scans.referenceSelector, noise)
    application.write_launcher("exit 1")
    user.reopen_scene(tmp_path / "scene.mrb")
    assert str(refusal.value) in user.reads()
    assert not user.panel.denoise.result.referenceButton.enabled
    user.click(user.panel.quality.brisqueButton)
    assert user.panel.quality.status.hasFailed
    pick_in_menu(application.upper, refused := user.workspace.reference)
    user.wait()
    assert user.scan is refused


def test_choosing_a_volume_that_was_just_loaded_as_the_reference_goes_back_to_the_scan(
    user, application, scan, result, reference
):
    assert (user.scan, user.workspace.reference) == (scan, reference)
    assert on_screen(application) == [scan, result]
    assert application.red.volume is scan
