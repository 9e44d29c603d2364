"""Load a scan, click Denoise, and look at the result."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from VesselWallDenoiseLib import denoise, read_volume, write_volume
from VesselWallDenoiseLib.inference.cards import shipped_cards
from VesselWallDenoiseLib.provenance import Provenance

slicer = pytest.importorskip("slicer")


def voxels(node):
    return slicer.util.arrayFromVolume(node).copy()


def window(node):
    return node.GetDisplayNode().GetWindow(), node.GetDisplayNode().GetLevel()


def test_one_click_puts_the_librarys_result_below_the_untouched_scan(user, application, scan, denoised):
    hierarchy = application.scene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.GetSceneItemID(), "Study")
    hierarchy.CreateItem(study, scan)
    scan.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    before = voxels(scan)

    user.click(user.panel.denoise.denoiseButton)

    result = application.lower.volume
    np.testing.assert_allclose(voxels(result), 0.75 * denoised + 0.25 * before, atol=0.01)
    np.testing.assert_array_equal(voxels(scan), before)
    assert application.upper.volume is scan
    assert result.GetName() == "Denoised fast (Reading)"
    assert not application.logics["Volumes"].CompareVolumeGeometry(scan, result)
    assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(result)) == study
    assert result.GetNodeReference("VesselWallDenoise.Source") is scan
    assert result.GetAttribute("VesselWallDenoise.Model") == "self-supervised"
    assert result.GetAttribute("DICOM.instanceUIDs") is None
    assert not application.dialogs.asked


def test_the_two_views_scroll_and_zoom_together_and_share_one_window(user, application, scan, result):
    application.upper.look_at((-10, -11, 2.0), 12)
    left, right = (
        slicer.util.arrayFromVTKMatrix(v.node.GetXYToRAS()) for v in (application.upper, application.lower)
    )
    np.testing.assert_allclose(left, right, atol=1e-6)
    assert window(result) == window(scan)
    for changed, values in ((result, (300, 200)), (scan, (500, 100))):
        changed.GetDisplayNode().AutoWindowLevelOff()
        changed.GetDisplayNode().SetWindowLevel(*values)
        assert window(result) == window(scan) == values


def test_the_slider_redraws_at_once_and_then_blends_every_voxel(user, application, scan, result, denoised):
    user.slide(0, wait=False)
    np.testing.assert_allclose(application.lower.picture(), application.upper.picture(), atol=2)
    for percent in (0, 35, 100):
        user.slide(percent)
        share = percent / 100
        np.testing.assert_allclose(voxels(result), share * denoised + (1 - share) * voxels(scan), atol=0.01)


def test_one_click_shows_the_removed_noise_and_another_the_result(user, application, scan, result):
    user.slide(60, wait=False)
    user.click(user.panel.denoise.result.noiseButton)
    np.testing.assert_allclose(voxels(application.lower.volume), voxels(scan) - voxels(result), atol=1e-3)
    assert window(application.lower.volume)[1] == 0
    user.click(user.panel.denoise.result.noiseButton)
    assert application.lower.volume is result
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
    titles = [section.modelBox.itemText(n) for n in range(section.modelBox.count)]
    assert titles == ["Reading (self-supervised)", "Radiomics (unsupervised)"]
    user.click(section.folderButton, answers=[tmp_path])
    assert "There is no model" in user.reads()

    folder = shutil.copytree(cards[0].folder, tmp_path / "our model")
    user.click(section.folderButton, answers=[folder])
    assert section.modelBox.currentText == "Reading (self-supervised, trained here)"
    user.click(section.matchBox)
    user.click(section.denoiseButton)

    fast, long = (read_volume(sample_files / name) for name in ("fast.nrrd", "long.nrrd"))
    np.testing.assert_allclose(voxels(application.lower.volume), denoise(fast, match=long).voxels, atol=0.01)
    assert "Matched" in application.lower.volume.GetName()

    (folder / "card.json").unlink()
    application.close_module()
    application.open_module()
    assert "There is no model" in user.reads()
    assert user.panel.denoise.modelBox.currentText == titles[0]


def test_a_dicom_series_goes_in_and_comes_out_as_derived_dicom(user, application, dicom_series, tmp_path):
    import pydicom

    files = read_volume(dicom_series("classic")).provenance.source_files
    scan = user.load(files[0])
    user.click(user.panel.denoise.denoiseButton)
    result = application.lower.volume
    assert voxels(result).mean() == pytest.approx(voxels(scan).mean(), rel=0.02)
    assert not np.allclose(voxels(result), voxels(scan))

    user.slide(80, wait=False)
    user.click(user.panel.denoise.result.exportButton, answers=[tmp_path])

    folder = tmp_path / "Denoised DICOM 1"
    assert str(folder) in user.reads()
    written = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    np.testing.assert_allclose(
        sitk.GetArrayFromImage(written),
        voxels(result),
        atol=0.51 * getattr(pydicom.dcmread(files[0]), "RescaleSlope", 1),
    )
    ours, theirs = pydicom.dcmread(next(folder.iterdir())), pydicom.dcmread(files[0])
    assert ours.SOPInstanceUID in application.dicom_files
    assert "ready for Send to DICOM server" in user.reads()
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
    assert len(user.workspace.results) == 1


def test_a_scan_that_is_no_dicom_is_not_exported_as_a_series_without_a_patient(user, result):
    user.click(user.panel.denoise.result.exportButton)
    assert "The scan was not loaded from DICOM" in user.reads()


def test_the_export_records_matching_and_the_checksum_as_the_library_does_also_after_reopening(
    user, logic, sample, tmp_path
):
    write_volume(sample.fast, tmp_path / "series")
    scan = user.load(min((tmp_path / "series").iterdir()))
    reference = slicer.util.addVolumeFromArray(sample.reference.voxels)
    reference.CopyOrientation(scan)
    logic.setReference(scan, reference)
    logic.denoise(scan, matchNoise=True).wait()
    uids = {f"1.{n}": str(file) for n, file in enumerate((tmp_path / "series").iterdir())}
    scan.SetAttribute("DICOM.instanceUIDs", " ".join(uids))
    user.application.dicom_files.update(uids)
    user.reopen_scene(tmp_path / "scene.mrb")

    logic.exportDicom(user.workspace.result.node, tmp_path / "out").wait()

    written = read_volume(tmp_path / "out").provenance
    assert (written.model, written.weights) == ("self-supervised", shipped_cards()[0].short_checksum)
    assert written.is_matched
    assert written.input_checksum == read_volume(tmp_path / "series").checksum()


def test_a_new_result_opens_at_the_readers_last_strength_unless_it_is_for_radiomics(
    user, logic, scan, result, denoised, monkeypatch
):
    asked, section = [], user.panel.denoise
    monkeypatch.setattr(section.status, "follow", lambda *_: None)
    monkeypatch.setattr(logic, "denoise", lambda *_, strength, **__: asked.append(strength))
    user.click(section.denoiseButton)
    for percent in (60, 0):
        user.slide(percent)
    user.click(section.denoiseButton)
    user.add_result(scan, denoised, "unsupervised", "radiomics")
    user.slide(30)
    user.choose(section.modelBox, "Radiomics (unsupervised)")
    user.click(section.denoiseButton)
    assert asked == [0.75, 0.6, 1.0]


def test_a_result_whose_scan_was_deleted_is_known_to_be_denoised(user, application, scan, result):
    application.scene.RemoveNode(scan)
    user.choose(user.panel.scans.scanSelector, result)
    user.click(user.panel.denoise.denoiseButton)
    assert "already denoised by the model self-supervised" in user.reads()
