import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage

from VesselWallDenoiseLib import read_volume
from VesselWallDenoiseLib.numerics.band import acquired_shape
from VesselWallDenoiseLib.numerics.levels import tissue_level
from VesselWallDenoiseLib.numerics.resampling import resample
from VesselWallDenoiseLib.simulate.acquisition import complex_noise


def found(voxels):
    return np.array(acquired_shape(voxels, tissue_level(voxels)))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(factors=st.tuples(*[st.sampled_from([1, 1.6, 2, 2.13, 3])] * 3), sigma=st.floats(0.03, 0.3))
def test_the_acquired_matrix_is_found_with_a_small_margin(truth, factors, sigma):
    image = truth[:, 16:80, 16:80] + sigma * complex_noise((24, 64, 64), np.random.default_rng(0))
    margins = [
        (round(size * (factor - 1) / 2),) * 2 for size, factor in zip(image.shape, factors, strict=True)
    ]
    padded = np.abs(fft.ifftn(fft.ifftshift(np.pad(fft.fftshift(fft.fftn(image)), margins))))
    assert (found(padded) >= image.shape).all()
    assert (found(padded) <= np.add(image.shape, 6)).all()


@pytest.mark.parametrize("blur", [1, 2, 5])
def test_smooth_anatomy_under_white_noise_is_not_taken_for_zero_filling(blur):
    rng = np.random.default_rng(0)
    smooth = ndimage.gaussian_filter(rng.normal(size=(48, 48, 48)), blur)
    assert (found(1 + 0.3 * smooth / smooth.std() + rng.normal(0, 0.05, smooth.shape)) == 48).all()


def test_a_real_scanners_zero_filling_is_found(shared):
    voxels = read_volume(shared / "scans" / "uihB_T1.nii.gz").voxels
    assert found(voxels) / voxels.shape == pytest.approx([0.5, 0.5, 1], abs=0.05)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(shape=st.tuples(*[st.integers(1, 20)] * 3), extra=st.tuples(*[st.integers(0, 20)] * 3))
def test_going_up_and_down_again_is_exact(shape, extra):
    voxels = np.random.default_rng(0).random(shape)
    larger = resample(voxels, tuple(np.add(shape, extra)))
    assert larger.mean() == pytest.approx(voxels.mean(), abs=1e-5)
    np.testing.assert_allclose(resample(larger, shape), voxels, atol=1e-5)
