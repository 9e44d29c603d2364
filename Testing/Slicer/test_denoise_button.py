"""Load a scan, click Denoise, and look at the result."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from VesselWallDenoiseLib import denoise, read_volume, write_volume
from VesselWallDenoiseLib.inference.cards import shipped_cards
from VesselWallDenoiseLib.volume import Provenance

slicer = pytest.importorskip("slicer")


def voxels(node):
    return slicer.util.arrayFromVolume(node).copy()


def window(node):
    return node.GetDisplayNode().GetWindow(), node.GetDisplayNode().GetLevel()


def test_one_click_puts_the_librarys_result_beside_the_untouched_scan(user, application, scan, denoised):
    hierarchy = application.scene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.GetSceneItemID(), "Study")
    hierarchy.CreateItem(study, scan)
    scan.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    before = voxels(scan)

    user.click(user.panel.denoise.denoiseButton)

    result = application.yellow.volume
    np.testing.assert_allclose(voxels(result), denoised, atol=0.01)
    np.testing.assert_array_equal(voxels(scan), before)
    assert application.red.volume is scan
    assert application.scene.GetFirstNodeByClass("vtkMRMLLayoutNode").GetViewArrangement() == 29
    assert not application.logics["Volumes"].CompareVolumeGeometry(scan, result)
    assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(result)) == study
    assert result.GetNodeReference("VesselWallDenoise.Source") is scan
    assert result.GetAttribute("VesselWallDenoise.Model") == "self-supervised"
    assert result.GetAttribute("DICOM.instanceUIDs") is None
    assert not application.dialogs.asked


def test_the_two_views_scroll_and_zoom_together_and_share_one_window(user, application, scan, result):
    application.red.look_at((-10, -11, 2.0), 12)
    left, right = (
        slicer.util.arrayFromVTKMatrix(v.node.GetXYToRAS()) for v in (application.red, application.yellow)
    )
    np.testing.assert_allclose(left, right, atol=1e-6)
    assert window(result) == window(scan)
    for changed, values in ((result, (300, 200)), (scan, (500, 100))):
        changed.GetDisplayNode().AutoWindowLevelOff()
        changed.GetDisplayNode().SetWindowLevel(*values)
        assert window(result) == window(scan) == values


def test_the_slider_redraws_at_once_and_then_blends_every_voxel(user, application, scan, result, denoised):
    user.slide(0, wait=False)
    np.testing.assert_allclose(application.yellow.picture(), application.red.picture(), atol=2)
    for percent in (0, 35, 100):
        user.slide(percent)
        share = percent / 100
        np.testing.assert_allclose(voxels(result), share * denoised + (1 - share) * voxels(scan), atol=0.01)


def test_one_click_shows_the_removed_noise_and_another_the_result(user, application, scan, result):
    user.slide(60, wait=False)
    user.click(user.panel.denoise.result.noiseButton)
    np.testing.assert_allclose(voxels(application.yellow.volume), voxels(scan) - voxels(result), atol=1e-3)
    assert window(application.yellow.volume)[1] == 0
    user.click(user.panel.denoise.result.noiseButton)
    assert application.yellow.volume is result
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode") == 2


def test_the_slider_refuses_a_scan_that_was_edited_since(user, scan, result):
    before = voxels(result)
    slicer.util.updateVolumeFromArray(scan, voxels(scan) + 1)
    user.slide(50)
    assert "The scan has changed since it was denoised" in user.reads()
    assert user.panel.denoise.result.slider.value == 100
    np.testing.assert_array_equal(voxels(result), before)


def test_choosing_a_result_as_the_scan_does_not_denoise_it_twice(user, scan, result):
    user.choose(user.panel.scans.scanSelector, result)
    assert user.panel.scans.scanSelector.currentNode() is scan


def test_without_a_scan_there_is_only_the_sample_to_click(user):
    assert not user.panel.denoise.denoiseButton.enabled
    assert not any(tool.enabled for tool in user.panel.rois.tools.values())
    assert user.reach(user.panel.scans.sampleButton)


def test_a_trained_model_joins_the_list_and_matches_the_references_noise(
    user, application, reference, sample_files, tmp_path
):
    section, cards = user.panel.denoise, shipped_cards()
    assert [section.modelBox.itemText(n) for n in range(section.modelBox.count)] == [c.name for c in cards]
    user.click(section.folderButton, answers=[tmp_path])
    assert "There is no model" in user.reads()

    folder = shutil.copytree(cards[0].folder, tmp_path / "our model")
    user.click(section.folderButton, answers=[folder])
    assert section.modelBox.currentText == "self-supervised (trained here)"
    user.click(section.matchBox)
    user.click(section.denoiseButton)

    fast, long = (read_volume(sample_files / name) for name in ("fast.nrrd", "long.nrrd"))
    np.testing.assert_allclose(voxels(application.yellow.volume), denoise(fast, match=long).voxels, atol=0.01)
    assert "matched" in application.yellow.volume.GetName()

    (folder / "card.json").unlink()
    application.close_module()
    application.open_module()
    assert "There is no model" in user.reads()
    assert user.panel.denoise.modelBox.currentText == "self-supervised"


def test_a_real_philips_series_goes_in_and_comes_out_as_derived_dicom(
    user, application, dicom_series, tmp_path
):
    import pydicom

    files = read_volume(dicom_series("philips_cs4_classic")).provenance.source_files
    scan = user.load(files[0])
    user.click(user.panel.denoise.denoiseButton)
    result = application.yellow.volume
    assert voxels(result).mean() == pytest.approx(voxels(scan).mean(), rel=0.02)
    assert not np.allclose(voxels(result), voxels(scan))

    user.slide(80, wait=False)
    user.click(user.panel.denoise.result.exportButton, answers=[tmp_path])

    folder = tmp_path / "Denoised DICOM 1"
    assert str(folder) in user.reads()
    written = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    np.testing.assert_allclose(
        sitk.GetArrayFromImage(written), voxels(result), atol=voxels(result).max() / 3e4
    )
    ours, theirs = pydicom.dcmread(next(folder.iterdir())), pydicom.dcmread(files[0])
    assert ours.ImageType[0] == "DERIVED"
    assert ours.StudyInstanceUID == theirs.StudyInstanceUID

    scan.SetAndObserveStorageNodeID(None)  # as the DICOM module loads a series
    scan.SetAttribute("DICOM.instanceUIDs", " ".join(f"1.2.{number}" for number in range(len(files))))
    user.click(user.panel.denoise.result.exportButton)
    assert "not in Slicer's DICOM database" in user.reads()
    application.dicom_files.update({f"1.2.{number}": str(file) for number, file in enumerate(files)})
    user.click(user.panel.denoise.result.exportButton, answers=[tmp_path])
    assert len(list((tmp_path / "Denoised DICOM 2").iterdir())) == len(files)


def test_it_says_so_when_a_scan_was_denoised_before(user, sample, tmp_path):
    write_volume(
        replace(sample.fast, provenance=Provenance(model="earlier", strength=1.0)), tmp_path / "a.nrrd"
    )
    user.load(tmp_path / "a.nrrd")
    user.click(user.panel.denoise.denoiseButton)
    assert "already denoised by the model earlier" in user.reads()
    assert len(user.panel.workspace.results) == 1


def test_a_scan_that_is_no_dicom_is_not_exported_as_a_series_without_a_patient(user, result):
    user.click(user.panel.denoise.result.exportButton)
    assert "The scan was not loaded from DICOM" in user.reads()
