"""A scene that 0.1.0 saved opens whole. The figures here are those that 0.1.0 showed for it."""

from pathlib import Path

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
    assert user.table(panel.radiomics.view.grid)[1] == ["CCC above 0.8", "4 of 465", "75 of 465", "32 of 465"]
    assert user.table(panel.quality.grid)[1] == ["BRISQUE", "35.9", "68.8", "66.1", "98.2"]
    assert panel.denoise.result.slider.value == 60
