"""A reader scores a study blind. The scores here are a test's, and nobody's opinion."""

import numpy as np
import pytest
import slicer
import vtk
from PySide6 import QtWidgets

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.study.scoring import questions, scores, volumes
from VesselWallDenoiseLib.study.scoring.session import ScoringSession

CODES = [f"{number:016x}" for number in range(1, 4)]


@pytest.fixture
def study(tmp_path):
    """Each volume is filled with its own code's number."""
    folder = tmp_path / "study" / volumes.READING_FOLDER
    for code in CODES:
        scan = Scan(Volume(np.full((4, 16, 16), int(code, 16), np.float32)))
        volumes.write_blinded(scan, volumes.TISSUE_VALUE, volumes.volume_file(folder, code))
    volumes.list_for_reading(folder, CODES, seed=0)
    return folder.parent


def start(user, study, reader="Reader 1"):
    user.type(user.panel.scoring.readerBox, reader)
    user.click(user.panel.scoring.openButton, answers=[study])
    user.application.frame.activateWindow()
    user.wait()


def shown(user):
    assert user.application.red.volume is user.application.yellow.volume
    return f"{slicer.util.arrayFromVolume(user.application.red.volume).max():016x}"


def saved(study):
    return {(s.code, s.criterion): s.value for s in scores.read_scores(study / volumes.READING_FOLDER)}


def test_two_keys_score_the_volume_in_view_and_each_is_saved_at_once(user, study):
    start(user, study)
    expected = {}
    for quality, delineation in ((0, 3), (2, 1), (3, 3)):
        code = shown(user)
        user.press(quality)
        expected[code, questions.QUALITY] = quality
        assert saved(study) == expected
        user.press(delineation)
        expected[code, questions.DELINEATION] = delineation
    assert saved(study) == expected
    assert len(expected) == 6
    assert "All 3 volumes are scored" in user.reads()
    user.press(1)
    assert saved(study) == expected


def test_nothing_in_the_panel_or_the_scene_tells_the_volume(user, result, study):
    start(user, study)
    node = user.application.red.volume
    assert node.GetName() == "Blinded volume"
    assert not (node.GetStorageNode() or node.GetAttributeNames() or node.GetSaveWithScene())
    assert "Volume 1 of 3" in user.reads()
    assert "Model" not in user.reads()
    user.click(user.panel.scoring.stopButton)
    assert user.application.lower.volume is result
    assert not slicer.mrmlScene.GetFirstNodeByName("Blinded volume")


def test_a_reading_goes_on_after_the_scene_is_closed_and_a_slip_can_be_mended(user, study):
    start(user, study)
    first = shown(user)
    user.press(1, 1, "Backspace")
    assert shown(user) == first
    user.press(2)
    second = shown(user)
    user.press(3)
    user.application.close_scene()
    user.wait()
    user.press(0)
    start(user, study, reader=" reader 1")
    assert shown(user) == second
    assert "Delineation" in user.reads()
    assert saved(study) == {
        (first, questions.QUALITY): 1,
        (first, questions.DELINEATION): 2,
        (second, questions.QUALITY): 3,
    }


def test_no_score_is_taken_while_another_volume_is_in_view(user, study, sample_files):
    start(user, study)
    code = shown(user)
    user.load(sample_files / "fast.nrrd")
    user.press(3)
    assert not saved(study)
    assert "Nothing was scored" in user.reads()
    assert shown(user) == code


def test_no_score_is_taken_without_a_slice_view_or_under_a_label_map(user, study):
    start(user, study)
    application = user.application
    application.layout.SetViewArrangement(application.layout.SlicerLayoutOneUp3DView)
    user.press(3)
    assert application.red.node.IsMappedInLayout()
    labels = slicer.util.addVolumeFromArray(
        np.ones((2, 2, 2), np.uint8), None, "a", "vtkMRMLLabelMapVolumeNode"
    )
    application.red.logic.GetSliceCompositeNode().SetLabelVolumeID(labels.GetID())
    user.press(3)
    assert not saved(study)
    user.press(3)
    assert len(saved(study)) == 1


def test_other_work_is_hidden_during_a_reading_and_every_view_is_given_back(user, scan, result, study):
    application = user.application
    application.green.logic.GetSliceCompositeNode().SetBackgroundVolumeID(scan.GetID())
    kinds = ("vtkMRMLMarkupsLineNode", "vtkMRMLSegmentationNode", "vtkMRMLModelNode", "vtkMRMLModelNode")
    others = [slicer.mrmlScene.AddNewNodeByClass(kind) for kind in kinds]
    for node in others:
        node.CreateDefaultDisplayNodes()
    others[-1].SetDisplayVisibility(False)

    def state():
        planes = [
            slicer.util.arrayFromVTKMatrix(v.node.GetXYToRAS()).round(6).tolist() for v in application.views
        ]
        visible = [node.GetDisplayVisibility() for node in others]
        return planes, visible, [(view.volume, view.node.IsMappedInLayout()) for view in application.views]

    before = state()
    start(user, study)
    assert not any(node.GetDisplayVisibility() for node in others)
    on_screen = [view.node.GetOrientation() for view in application.views if view.node.IsMappedInLayout()]
    assert on_screen == ["Axial", "Sagittal", "Coronal"]
    user.press(1, 1)
    user.click(user.panel.scoring.stopButton)
    assert state() == before


def test_a_blinded_volume_is_never_taken_for_the_scan(user, study):
    start(user, study)
    user.press(1, 1)
    assert user.scan is None


def test_no_volume_is_deleted_while_it_is_in_view(user, result, study):
    """Slicer would show some other volume instead, with its name, and in the linked views too."""
    scene, views, in_view = slicer.mrmlScene, user.application.views, []

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def note(_scene, _event, node):
        if node.IsA("vtkMRMLVolumeNode"):
            in_view.append(any(view.volume is node for view in views))

    tag = scene.AddObserver(scene.NodeAboutToBeRemovedEvent, note)
    for _ in range(2):
        user.click(user.panel.denoise.result.noiseButton)
    start(user, study)
    user.press(1, 1)
    scene.RemoveObserver(tag)
    assert in_view == [False, False]


def test_the_keys_score_and_do_not_go_to_the_python_console(user, study):
    frame, console = user.application.frame, QtWidgets.QPlainTextEdit()
    frame.layout().addWidget(console)
    frame.activateWindow()
    user.wait(frame.isActiveWindow)
    start(user, study)
    user.press(2)
    assert list(saved(study).values()) == [2]
    assert not console.toPlainText()


def test_a_missing_name_a_wrong_folder_and_a_lost_volume_are_explained(user, study, tmp_path):
    user.click(user.panel.scoring.openButton)
    assert "Type your name" in user.reads()
    start(user, tmp_path)
    assert "holds no volumes to score" in user.reads()
    second = ScoringSession(study, "Reader 1").codes[1]
    volumes.volume_file(study / volumes.READING_FOLDER, second).unlink()
    start(user, study)
    user.press(1, 1, 2)
    assert "does not exist" in user.reads()
    assert len(saved(study)) == 2


def test_a_large_volume_is_read_ahead_and_each_score_still_goes_to_the_one_in_view(user, study, monkeypatch):
    from VesselWallDenoiseUI.scene import volumes as nodes

    monkeypatch.setattr(nodes, "SLAB_VOXELS", 300)
    start(user, study)
    codes, here = [shown(user)], []
    read = ScoringSession.volume
    monkeypatch.setattr(ScoringSession, "volume", lambda self: here.append(self.number) or read(self))
    user.press(0, 0)
    codes.append(shown(user))
    user.press("Backspace")
    assert shown(user) == codes[0]
    assert codes == user.panel.scoring.scoring.session.codes[:2]
    assert here == [1]
