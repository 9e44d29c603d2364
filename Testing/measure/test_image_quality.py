from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.lib.stride_tricks import sliding_window_view

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Alignment, Scan, brisque, brisque_score, noise_map


@pytest.mark.parametrize(("name", "score"), [("I03", 94.642), ("I04", -0.108), ("I06", 0.993)])
def test_brisque_matches_the_matlab_release(shared, name, score):
    pixels = sitk.GetArrayFromImage(sitk.ReadImage(shared / "brisque" / f"{name}.png"))
    assert brisque_score(pixels) == pytest.approx(score, abs=0.005)


def test_brisque_ignores_the_background_the_storage_and_a_matched_gain(head, restored):
    scan = head()
    masked = scan.with_voxels(scan.voxels * (head(noise=0).voxels > 0))
    brighter = Scan(scan.with_voxels(scan.voxels * 4), Alignment(gain=0.25))
    result = brisque([scan, masked, restored(scan), brighter, head(noise=20)])
    first, *same, noisier = result.scores.values()
    assert same == pytest.approx([first] * 3)
    assert noisier > first + 5 and 30 < result.crop_mm < 43
    assert brisque(scan.with_voxels(scan.voxels / 1024)).scores["image"] == pytest.approx(first)


def test_an_image_of_another_pixel_size_gets_no_brisque_and_changes_no_other_score(head):
    coarser = replace(head(), voxels=head().voxels[:, :100:2, ::2], spacing=(1, 1, 1))
    result = brisque({"scan": head(), "long": coarser})
    assert result.scores == {"scan": brisque(head()).scores["image"], "long": None}
    assert "long: its pixels are 1 x 1 mm and not 0.5 x 0.5 mm" in result.notes[0]


def test_brisque_refuses_blank_and_unrelated_images(head):
    with pytest.raises(InputError, match="blank"):
        brisque([head(), head().with_voxels(np.zeros((12, 128, 128)))])
    with pytest.raises(InputError, match="none fits"):
        brisque([head(), replace(head(), origin=(900, 0, 0))])


def test_the_noise_map_is_the_sd_in_5_by_5_and_does_not_overflow(restored, world):
    voxels = np.random.default_rng(0).integers(64_000, 65_535, (3, 12, 15)).astype(np.uint16)
    volume = Volume(voxels, (0.4, 0.4, 2.0), (1.0, 2.0, 3.0))
    result = noise_map(volume)
    expected = sliding_window_view(voxels, (5, 5), axis=(1, 2)).std(axis=(-1, -2), ddof=1)
    assert np.allclose(result.voxels[:, 2:-2, 2:-2], expected)
    assert np.array_equal(world(result), world(volume))
    assert np.allclose(noise_map(restored(volume)).voxels, restored(result).voxels)


@pytest.mark.filterwarnings("error")
def test_a_bad_voxel_spoils_only_its_windows():
    voxels = np.ones((2, 20, 20))
    voxels[0, 5, 5], voxels[1, 9, 9] = np.nan, np.inf
    deviations = noise_map(Volume(voxels)).voxels
    assert np.isnan(deviations).sum() == 50 and np.nanmax(deviations) == 0
