"""Faults that users of other denoisers reported."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion

from VesselWallDenoiseLib import read_volume
from VesselWallDenoiseLib.inference import tiles
from VesselWallDenoiseLib.inference.runners import OnnxRunner
from VesselWallDenoiseLib.simulate.acquisition import complex_noise, zero_filled_magnitude


@pytest.mark.parametrize("scale", [1e-20, 0.001, 275, 37_000, 1e20])
def test_the_output_scales_with_the_input(denoised, noisy, rms, scale):
    assert rms(denoised(noisy * np.float32(scale)) / scale - denoised(noisy)) < 0.007  # int8 rounding


@pytest.mark.parametrize(("dtype", "top"), [(np.int16, 32_767), (np.uint16, 65_535), (np.uint8, 255)])
def test_integers_near_their_limit_do_not_wrap(denoised, noisy, truth, rms, dtype, top):
    scale = top / np.abs(noisy).max()
    result = denoised((np.abs(noisy) * scale).round().astype(dtype))
    assert result.dtype == np.float32
    assert result.min() >= 0
    assert rms((result / scale - truth)[truth > 0.5]) < 0.06


def test_zeros_stay_zero_and_do_not_hide_the_noise(denoised, noisy, truth, rms):
    masked = np.pad(np.where(truth > 0, noisy, 0), [(0, 0), (16, 24), (16, 24)])
    assert np.mean(masked == 0) > 0.6
    result = denoised(masked)
    assert not result[masked == 0].any()
    tissue = binary_erosion(truth > 0, iterations=2, border_value=1)
    assert rms((result[:, 16:-24, 16:-24] - truth)[tissue]) < 1.15 * rms((denoised(noisy) - truth)[tissue])


def test_noise_that_was_clipped_at_zero_leaves_no_black_specks_in_tissue(denoised, truth):
    clipped = np.maximum(truth + 0.3 * np.random.default_rng(0).standard_normal(truth.shape), 0)
    dark_tissue = np.abs(truth - 0.45) < 0.01
    assert np.mean(clipped[dark_tissue] == 0) > 0.05
    assert np.mean(denoised(clipped)[dark_tissue] == 0) < 0.001


def test_a_crop_with_no_air_is_denoised_as_well(denoised, noisy, truth, rms):
    crop = np.s_[:, 24:72, 24:72]
    assert rms(denoised(noisy[crop]) - truth[crop]) < 1.1 * rms((denoised(noisy) - truth)[crop])


def test_a_bad_voxel_spoils_only_itself(denoised, noisy):
    spoiled = noisy.copy()
    spoiled[10, 30, 30], spoiled[12, 60, 50] = np.nan, np.inf
    result = denoised(spoiled)
    assert np.array_equal(np.isfinite(result), np.isfinite(spoiled))
    assert np.nanmax(np.abs(result - denoised(noisy))[np.isfinite(result)]) < 0.12


@pytest.mark.parametrize("value", [0, 7, -3.5, 32_000, np.nan])
def test_a_constant_comes_back(denoised, value):
    np.testing.assert_allclose(denoised(np.full((9, 20, 33), value, np.float32)), value, rtol=1e-5)


def test_the_tissue_mean_hardly_moves_at_an_snr_of_four(denoised, truth):
    magnitude = np.abs(truth + 0.25 * complex_noise(truth.shape, np.random.default_rng(0)))
    assert denoised(magnitude)[truth > 0.5].mean() == pytest.approx(magnitude[truth > 0.5].mean(), rel=0.012)


@pytest.mark.parametrize("shape", [(5, 53, 37), (1, 299, 301), (299, 301, 1), (2, 40, 40)])
def test_odd_sizes_are_denoised_to_their_edges(denoised, rms, shape):
    error = denoised(1 + 0.15 * np.random.default_rng(0).standard_normal(shape)) - 1
    assert max(rms(error.take(end, axis)) for axis in range(3) for end in (0, -1)) < 0.07


def test_tiles_leave_no_seam(denoiser, noisy, rms):
    runner = OnnxRunner(denoiser.card)
    shapes = []

    def network(batch, done):
        shapes.append(batch.shape)
        return runner("volume", batch, lambda: None)

    small = tiles.TILINGS["volume"]._replace(most_voxels=110_000)
    difference = tiles.run_in_tiles(network, "volume", noisy, small) - tiles.run_in_tiles(
        network, "volume", noisy
    )
    assert len(shapes) > 4
    assert max(rms(plane) for axis in (1, 2) for plane in np.moveaxis(difference, axis, 0)) < 0.008


def test_zero_filled_noise_is_removed_as_well_as_at_the_acquired_size(denoised, truth, rms):
    image = truth + 0.15 * complex_noise(truth.shape, np.random.default_rng(0))
    errors = []
    for shape in (truth.shape, (48, 205, 205)):
        clean = zero_filled_magnitude(truth, shape)
        errors.append(rms((denoised(zero_filled_magnitude(image, shape)) - clean)[clean > 0.3]))
    assert errors[1] < 1.1 * errors[0]


@pytest.mark.parametrize("axis", range(3))
def test_a_finding_in_a_thick_slice_does_not_spread(denoised, noisy, truth, rms, axis):
    changed = noisy.copy()
    changed[10, 20:26, 45:51] += 0.8
    spacing = tuple(2.0 if other == axis else 0.4 for other in (2, 1, 0))
    before, after = (
        np.moveaxis(denoised(np.moveaxis(each, 0, axis), spacing), axis, 0) for each in (noisy, changed)
    )
    assert (after - before)[10, 21:25, 46:50].mean() > 0.72
    assert np.abs((after - before)[[9, 11], 20:26, 45:51].mean()) < 0.02 * 0.8
    assert rms(before - truth) < 0.07


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    shape=st.tuples(*[st.integers(1, 36)] * 3),
    spacing=st.tuples(*[st.floats(0.1, 6)] * 3),
    dtype=st.sampled_from(["u1", "i2", ">i2", "u4", "i8", "f2", "f4", "f8"]),
    order=st.sampled_from("CF"),
)
def test_any_volume_comes_back_on_its_grid_and_no_noisier(denoised, shape, spacing, dtype, order):
    voxels = np.random.default_rng(0).normal(100, 10, shape).astype(dtype, order=order)
    result = denoised(voxels, spacing)
    assert (result.shape, result.dtype) == (shape, np.float32)
    assert result.std() <= voxels.std(dtype=float) + 0.5
    assert result.mean() == pytest.approx(voxels.mean(dtype=float), rel=0.011)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(shape=st.tuples(*[st.integers(1, 90)] * 3), most=st.integers(70_000, 400_000))
def test_tiles_cover_every_voxel(shape, most):
    voxels = np.random.default_rng(0).random(shape, np.float32)
    for kind, tiling in tiles.TILINGS.items():
        joined = tiles.run_in_tiles(
            lambda batch, done: batch, kind, voxels, tiling._replace(most_voxels=most)
        )
        assert np.array_equal(joined, voxels)


def test_the_mask_of_a_real_zero_filled_scan_stays_exactly(denoised, shared):
    head = read_volume(shared / "scans" / "stroke_T1.nii.gz").voxels[60:76].astype(np.float32)
    image = head + 20 * complex_noise(head.shape, np.random.default_rng(0))
    mask = np.kron(head > 0, np.ones((1, 2, 2), bool))
    assert not denoised(zero_filled_magnitude(image, mask.shape) * mask)[~mask].any()
