"""A scan's noise, measured in that scan alone."""

import numpy as np
import pytest
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume
from VesselWallDenoiseLib.inference.working_grid import to_working_grid
from VesselWallDenoiseLib.simulate.sample import vessel_phantom
from VesselWallDenoiseLib.training.scan_noise import ScanNoise, measure_noise

CLEAN = vessel_phantom((24, 64, 64), np.random.default_rng(0))


@pytest.fixture(scope="module")
def measured():
    """The noise of an array, and its SD in the array's own units."""
    denoiser = Denoiser(device="cpu")

    def measure(voxels, spacing=(1, 1, 1)):
        scan = to_working_grid(Volume(voxels.astype(np.float32), spacing), "stored")
        noise = measure_noise(scan, denoiser)
        return noise, noise.sd * scan.level

    return measure


@pytest.mark.parametrize(("axis", "sd", "slice_mm"), [(0, 0.1, 1), (2, 0.2, 1), (1, 0.15, 5)])
def test_the_level_and_the_direction_of_streaks_are_found(measured, axis, sd, slice_mm):
    streaks = ndimage.gaussian_filter1d(np.random.default_rng(axis).normal(size=CLEAN.shape), 1.5, axis)
    noise, found = measured(CLEAN + sd * streaks / streaks.std(), (1, 1, slice_mm))
    assert found == pytest.approx(sd, rel=0.2)
    assert noise.is_thick == (slice_mm > 1)
    again = noise.added_to(np.full(CLEAN.shape, 5.0), 0.1, np.random.default_rng(1))
    assert again.std() == pytest.approx(0.1, rel=0.05)
    steps = [np.diff(again, axis=each).std() for each in range(3)]
    assert steps.pop(axis) < 0.6 * min(steps)


def test_anatomy_is_not_taken_for_noise(measured):
    assert measured(CLEAN)[1] < 0.02


def test_a_magnitude_image_is_told_from_one_with_added_noise(measured):
    clean = CLEAN * (np.arange(64) > 12)
    real, imaginary = np.random.default_rng(0).normal(0, 0.15, (2, *clean.shape))
    assert measured(np.hypot(clean + real, imaginary))[0].is_magnitude
    assert not measured(clean + real)[0].is_magnitude


@pytest.mark.parametrize("shape", [(1, 64, 64), (3, 17, 40), (5, 16, 16)])
def test_a_small_scan_is_measured(measured, shape):
    assert measured(np.random.default_rng(0).normal(1, 0.1, shape))[1] == pytest.approx(0.1, rel=0.35)


def test_smooth_noise_hides_a_lesion_better_than_white_noise_and_streaks_do_not():
    low, white = np.exp(-((np.fft.fftfreq(16) / 0.15) ** 2)), np.ones((16, 16, 16))
    smooth, streaks = np.einsum("i,j,k->ijk", low, low, low), white * low**4
    assert [ScanNoise(power, False, True).hiding for power in (white, streaks)] == pytest.approx([1, 1])
    assert ScanNoise(smooth, False, True).hiding > 2
