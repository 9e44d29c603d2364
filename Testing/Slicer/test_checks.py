"""Check this scan, and Is this real?"""

import numpy as np
import pytest

from VesselWallDenoiseLib import check_finding, check_scan, read_volume

slicer = pytest.importorskip("slicer")


def ring():
    from VesselWallDenoiseUI.scene.tags import Kind, taggedNodes

    return next(iter(taggedNodes(Kind.CHECKED_SPOT)), None)


def test_check_this_scan_gives_the_librarys_words_until_the_scan_changes(
    user, result, sample_files, tmp_path
):
    user.click(user.panel.checks.scanButton)
    user.reopen_scene(tmp_path / "scene.mrb")
    expected = check_scan(read_volume(sample_files / "fast.nrrd"))
    assert all(sentence in user.reads() for sentence in (*expected.sentences(), *expected.cautions))
    slicer.util.updateVolumeFromArray(user.scan, slicer.util.arrayFromVolume(user.scan) // 2)
    user.wait()
    assert "The noise in tissue" not in user.reads()


def test_a_click_in_the_result_is_measured_in_the_original_where_it_is_shown(
    user, application, scan, result, lumen, sample_files
):
    shift, transform = np.array([2.0, -1.0, 0.0]), slicer.vtkMRMLLinearTransformNode()
    slicer.mrmlScene.AddNode(transform).SetMatrixTransformToParent(
        slicer.util.vtkMatrixFromArray(np.c_[np.eye(4, 3), [*shift, 1]])
    )
    for node in (scan, result):
        node.SetAndObserveTransformNodeID(transform.GetID())
    user.click(user.panel.checks.tools["check finding"])
    application.lower.click(lumen + shift + (0.03, 0.03, 0))
    user.wait()

    expected = check_finding(
        read_volume(sample_files / "fast.nrrd"), (lumen + np.array([0.03, 0.03, 0])) * (-1, -1, 1)
    )
    assert user.workspace.findingCheck["contrast"] == pytest.approx(expected.contrast, abs=0.02)
    assert f"Ringed spot: {expected.sentences()[0]}" in user.reads()
    centre = np.multiply(expected.centre, (-1, -1, 1)) + shift
    np.testing.assert_allclose(ring().GetPolyData().GetCenter(), centre, atol=0.45)
    red, green, _ = np.moveaxis(application.lower.picture().astype(int), -1, 0)
    rows, columns = np.nonzero(green - red > 50)
    assert len(rows) > 20, "the ring is not in the slice that is shown"
    assert np.hypot(rows - rows.mean(), columns - columns.mean()).min() > 15, "the ring covers the spot"

    user.click(user.panel.checks.tools["check finding"])
    assert ring() is None
    assert "Ringed spot" not in user.reads()
