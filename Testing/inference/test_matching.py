"""`match` gives a scan the sharpness and the noise of a long one, and invents nothing on the way."""

import numpy as np
import pytest
from scipy import ndimage

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.inference.texture import Gains, even_out, measure_texture, with_texture
from VesselWallDenoiseLib.numerics.resampling import resample
from VesselWallDenoiseLib.simulate.compressed_sensing import Protocol, compressed_sense


def with_noise(clean, sd, seed=3):
    return (clean + sd * np.random.default_rng(seed).standard_normal(clean.shape)).astype(np.float32)


@pytest.fixture(scope="module")
def detailed():
    """Tissue with faint detail at every scale, as a real head has and the phantom has not."""
    rng = np.random.default_rng(0)
    layers = [ndimage.gaussian_filter(rng.standard_normal((32, 64, 64)), blur) for blur in (0.7, 1.5, 3, 9)]
    fine, middle, coarse, where = (layer / layer.std() for layer in layers)
    return 1 + (0.07 * fine + 0.1 * middle + 0.1 * coarse) * (where > -0.3)


def test_after_compressed_sensing_it_keeps_more_detail_than_a_mix_with_the_long_scans_grain(
    denoised, detailed
):
    fast = np.abs(compressed_sense(detailed, 0.1, Protocol(coils=6), np.random.default_rng(1)))
    long = with_noise(detailed, 0.04)

    def detail_kept(image):
        fine, true = (each - ndimage.gaussian_filter(each, 1) for each in (image, detailed))
        return np.sum(fine * true) / np.sum(true**2)

    matched, mix = denoised(fast, match=Volume(long)), denoised(fast, strength=0.67)
    assert detail_kept(mix) + 0.02 < detail_kept(matched) < 1
    assert ndimage.laplace(matched).std() == pytest.approx(ndimage.laplace(long).std(), rel=0.15)


def test_a_busy_reference_draws_nothing_into_flat_tissue(denoised, detailed):
    flat = np.ones(detailed.shape)
    matched = denoised(with_noise(flat, 0.15, seed=1), match=Volume(with_noise(detailed, 0.05)))
    blotches, usual = (ndimage.uniform_filter(each, 2).std() for each in (matched, with_noise(flat, 0.05)))
    assert blotches < 1.1 * usual


def test_a_scan_matched_to_itself_stays_as_it_is(denoised, noisy, rms):
    assert rms(denoised(noisy, match=Volume(noisy)) - noisy) < 0.005


def test_streaks_follow_the_world_axes_and_not_the_arrays(denoised, noisy, truth):
    streaks = ndimage.gaussian_filter1d(np.random.default_rng(3).standard_normal(truth.shape), 0.8, axis=2)
    swapped = (truth + 0.05 * streaks / streaks.std()).transpose(0, 2, 1)
    reference = Volume(np.ascontiguousarray(swapped), direction=(0, 1, 0, 1, 0, 0, 0, 0, 1))
    left = denoised(noisy, match=reference) - denoised(noisy)
    along, across = (np.corrcoef(left.ravel(), np.roll(left, 1, axis).ravel())[0, 1] for axis in (2, 1))
    assert along > across + 0.4


@pytest.mark.parametrize(
    ("slices", "spacing", "reference_slices", "reference_spacing"),
    [
        (24, (1, 1, 4), 24, (1, 1, 4)),
        (24, (1, 1, 4), 24, (1, 1, 1)),
        (24, (1, 1, 1), 24, (1, 1, 4)),
        (24, (1, 1, 1), 24, (0.7, 0.7, 0.7)),
        (1, (1, 1, 1), 24, (1, 1, 1)),
        (7, (1, 1, 1), 1, (1, 1, 1)),
    ],
)
def test_any_two_geometries_match(
    denoised, noisy, truth, slices, spacing, reference_slices, reference_spacing
):
    head = resample(truth, [round(size / reference_spacing[0]) for size in truth.shape])
    reference = Volume(with_noise(head, 0.05)[:reference_slices], reference_spacing)
    left = denoised(noisy[:slices], spacing, match=reference) - denoised(noisy[:slices], spacing)
    assert left[truth[:slices] > 0.8].std() == pytest.approx(0.05, rel=0.25)


def test_only_pieces_of_a_large_reference_are_denoised(denoiser, truth, monkeypatch):
    small, seen = with_noise(truth, 0.05), []
    expected = denoiser.texture_of(Volume(small)).noise.mean()
    monkeypatch.setattr("VesselWallDenoiseLib.inference.texture._PIECES", 4)
    run = denoiser.without_noise
    monkeypatch.setattr(
        denoiser, "without_noise", lambda voxels, scan: seen.append(voxels.size) or run(voxels, scan)
    )
    assert denoiser.texture_of(Volume(np.tile(small, (2, 2, 2)))).noise.mean() == pytest.approx(
        expected, rel=0.1
    )
    assert sum(seen) <= 4 * 32**3


@pytest.mark.parametrize(
    "voxels", [np.zeros((16, 32, 32)), np.full((16, 32, 32), np.nan), np.ones((3, 5, 5))]
)
def test_a_reference_without_tissue_is_refused(denoised, noisy, voxels):
    with pytest.raises(InputError, match="no tissue"):
        denoised(noisy, match=Volume(voxels))


def test_masks_and_nans_stay(denoised, noisy, truth):
    scan = np.where(truth > 0.2, noisy, 0)
    scan[5, 40, 20] = np.nan
    matched = denoised(scan, match=Volume(with_noise(truth, 0.05)))
    assert not matched[:, :4, :4].any()
    np.testing.assert_array_equal(np.isnan(matched), np.isnan(scan))


def test_the_strongest_sharpening_draws_no_rim_at_a_mask_and_a_faint_one_round_a_bright_spot(denoiser):
    clean = np.ones((24, 48, 48), np.float32)
    clean[12, 30, 30], clean[:, :10] = 15, 0
    noisy = with_noise(clean, 0.1) * (clean > 0)
    texture = measure_texture(noisy[None], clean[None], denoiser.to_working_grid(Volume(noisy)))
    gains = Gains(np.full((6, 6, 6), 2.0), np.zeros((6, 6, 6)))
    gains.anatomy[0, 0, 0] = 1
    change = with_texture(noisy, clean, texture, gains) - clean
    assert np.abs(change[:, 10:12]).max() < 0.005
    assert 0.01 < np.abs(change[:, 10:]).max() < 0.05


def test_patchy_noise_is_evened_out_and_its_slow_rise_stays():
    noise = with_noise(np.zeros((32, 64, 128)), 1) * np.linspace(1, 2, 128, dtype=np.float32)
    noise[10:22, 26:38, 58:70] *= 1.7
    even_out(noise, np.ones(noise.shape, bool), [True] * 3, 1)
    assert noise[13:19, 29:35, 61:67].std() == pytest.approx(1.5, rel=0.2)
    assert noise[..., -20:].std() / noise[..., :20].std() == pytest.approx(1.8, rel=0.08)
