"""Saving, reopening, closing and deleting, at any moment."""

import numpy as np
import pytest

slicer = pytest.importorskip("slicer")

from Testing.Slicer.rig.user import circle  # noqa: E402

BRAIN = (-12.7, -18.5, 1.6)


@pytest.fixture
def worked_on(user, reference, application, lumen):
    user.click(user.panel.rois.tools["find wall"])
    application.upper.click(lumen)
    user.wait()
    user.draw(user.panel.rois.tools["parenchyma"], circle(BRAIN, 1.7))


def test_a_scene_saved_in_the_middle_of_a_slide_reopens_whole(
    user, application, worked_on, denoised, tmp_path
):
    user.click(user.panel.denoise.matchBox)
    user.slide(40, wait=False)
    table = user.roi_table()
    application.write_launcher("exit 1")  # nothing may be worked out again
    user.reopen_scene(tmp_path / "scene.mrb")

    assert user.roi_table() == table
    assert user.panel.denoise.matchBox.checked
    assert user.panel.denoise.result.slider.value == 40
    user.slide(100)
    np.testing.assert_allclose(slicer.util.arrayFromVolume(application.lower.volume), denoised, atol=0.01)


def test_the_checksums_in_saved_scenes_keep_their_meaning(user):
    from VesselWallDenoiseUI.scene.volumes import voxelChecksum

    voxels = np.arange(4 * 400 * 400, dtype=np.float32).reshape(4, 400, 400)
    assert {voxelChecksum(slicer.util.addVolumeFromArray(v)) for v in (voxels, voxels[::-1])} == {
        "(4, 400, 400) db6e2307"
    }


def test_a_scene_from_a_newer_release_is_left_alone(user, application, result):
    result.SetAttribute("VesselWallDenoise.FormatVersion", "3")
    user.wait()
    assert "saved by a newer release" in user.reads()
    assert not user.panel.denoise.denoiseButton.visible
    application.close_scene()
    user.wait()
    assert user.panel.denoise.denoiseButton.visible


def test_one_patients_rois_and_reference_never_show_under_anothers_scan(
    user, application, worked_on, sample_files
):
    first, table = user.scan, user.roi_table()
    user.choose(user.panel.scans.scanSelector, user.load(sample_files / "fast.nrrd"))
    assert not user.roi_table()
    assert user.panel.scans.referenceSelector.currentNode() is None
    assert not application.scene.GetFirstNodeByName("MCA wall").GetDisplayVisibility()
    user.choose(user.panel.scans.scanSelector, first)
    assert user.roi_table() == table
    assert application.lower.volume is user.workspace.result.node


def test_deleting_the_reference_does_not_make_another_volume_the_reference(user, application, reference):
    application.scene.RemoveNode(reference)
    user.wait()
    assert user.workspace.reference is None
    assert user.panel.scans.referenceSelector.currentNode() is None


@pytest.mark.parametrize("seed", range(4))
def test_any_node_may_be_deleted_in_the_middle_of_anything(user, application, scan, result, lumen, seed):
    """The fixture fails the test on any exception or VTK error on the way."""
    random, panel = np.random.default_rng(seed), user.panel
    user.draw(panel.rois.tools["wall"], circle(lumen, 2.5))
    user.draw(panel.rois.tools["lumen"], circle(lumen, 1.1))
    buttons = [*panel.rois.tools.values(), *panel.radiomics.tools.values(), panel.denoise.result.noiseButton]
    for _ in range(12):
        if user.scan:
            buttons[random.integers(len(buttons))].click()
            application.upper.click(np.add(BRAIN, [*random.uniform(-3, 3, 2), 0]))
            panel.denoise.result.slider.value = float(random.integers(101))
        kinds = ("vtkMRMLVolumeNode", "vtkMRMLMarkupsNode", "vtkMRMLModelNode", "vtkMRMLScriptedModuleNode")
        nodes = [node for node in application.scene.GetNodes() if any(map(node.IsA, kinds))]
        nodes = [node for node in nodes if node.GetName().split()[-1] not in ("Slice", "fast")] or [scan]
        application.scene.RemoveNode(nodes[random.integers(len(nodes))])
        application.qt.processEvents()
    application.close_scene()
    user.wait()
    assert not user.roi_table()
    assert user.scan is None
    assert (
        application.logic.GetInteractionNode().GetCurrentInteractionMode()
        != slicer.vtkMRMLInteractionNode.Place
    )


def test_two_results_of_an_oblique_left_handed_scan_keep_their_own_strengths(user, application, tmp_path):
    """Slicer reverses the slices of such a volume when it reopens it."""
    original, first, second = np.random.default_rng(0).random((3, 5, 12, 10), np.float32)
    grid = np.array([[0.4, 0.3, 0, 5], [-0.3, 0.4, 0, 6], [0, 0, -2, 7], [0, 0, 0, 1]])
    scan = slicer.util.addVolumeFromArray(original, grid, "oblique")
    user.choose(user.panel.scans.scanSelector, scan)
    for voxels, percent in ((first, 25), (second, 50)):
        result = user.add_result(scan, voxels, "m", None)
        user.slide(percent, wait=False)
        assert not application.logics["Volumes"].CompareVolumeGeometry(scan, result)
    for view in application.views:
        view.reset()  # Slicer itself logs an error on reopening an oblique view
    user.reopen_scene(tmp_path / "scene.mrb")

    assert list(user.workspace.namedVolumes()) == ["Original", "m 25%", "m 50%"]
    user.choose(user.panel.denoise.result.resultBox, "m 25%")
    user.slide(100)
    shown = [slicer.util.arrayFromVolume(result.node)[::-1] for result in user.workspace.results]
    np.testing.assert_allclose(shown, [first, (original + second) / 2], atol=1e-5)
    assert application.lower.volume is user.workspace.results[0].node
