"""A scene that 0.1.0 saved opens whole. The figures here are those that 0.1.0 showed for it."""

from pathlib import Path

import numpy as np
import pytest

slicer = pytest.importorskip("slicer")

SCENE = Path(__file__).parents[1] / "released" / "scene" / "scene-0.1.0.mrb"


@pytest.fixture
def released(user):
    assert slicer.mrmlScene.ReadFromMRB(str(SCENE), True)
    user.wait()


def test_its_results_rois_registration_ccc_and_brisque_are_all_shown(user, released):
    panel = user.panel
    assert user.roi_table()["Parenchyma"]["SNR"] == ["4.7", "9.6", "8.9", "13.9"]
    assert user.roi_table()["MCA wall"]["Thickness (mm)"] == ["0.72", "0.73", "0.73", "0.77"]
    assert "ROIs moved by 1.05 mm and 1.0 degrees; values multiplied by 0.518" in user.reads()
    assert user.table(panel.radiomics.view.table)[1] == [
        "CCC above 0.8",
        "4 of 465",
        "75 of 465",
        "32 of 465",
    ]
    assert user.table(panel.quality.table)[1] == ["BRISQUE", "35.9", "68.8", "66.1", "98.2"]
    assert panel.denoise.result.slider.value == 60


def test_its_results_keep_their_model_and_matching_and_can_still_be_mixed(user, released, tmp_path):
    matched, plain = (result.provenance for result in user.workspace.results)
    assert (matched.model, matched.is_matched, matched.strength) == ("self-supervised", True, 1)
    assert (plain.model, plain.is_matched, plain.strength) == ("self-supervised", False, 0.6)
    assert user.table(user.panel.quality.table)[0][2:4] == ["Matched 100%", "Reading 60%"]
    user.slide(0)
    original, mixed = map(slicer.util.arrayFromVolume, user.workspace.shownPair)
    assert (mixed == original).all()


def test_a_wrong_reference_that_it_accepted_is_refused_now(user, monkeypatch):
    from VesselWallDenoiseUI.scene import volumes

    assert slicer.mrmlScene.ReadFromMRB(str(SCENE), True)
    reference = slicer.mrmlScene.GetFirstNodeByName("long")
    # Other voxels under the stored checksum stand in for a wrong head that 0.1.0 registered.
    checksum, usual = volumes.voxelChecksum(reference), volumes.cachedVoxelChecksum
    monkeypatch.setattr(volumes, "cachedVoxelChecksum", lambda n: checksum if n is reference else usual(n))
    voxels = slicer.util.arrayFromVolume(reference)
    voxels[:] = np.random.default_rng(0).integers(0, 900, voxels.shape)
    assert user.workspace.alignment
    user.wait()
    assert "The reference is not used" in user.reads()
    assert "Reference" not in user.table(user.panel.rois.table)[0]
    assert not user.table(user.panel.radiomics.view.table)
