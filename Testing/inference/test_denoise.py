import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from VesselWallDenoiseLib import Volume, denoise
from VesselWallDenoiseLib.errors import Cancelled, InputError
from VesselWallDenoiseLib.numerics.levels import flat_tissue_noise
from VesselWallDenoiseLib.simulate.sample import sample_scan

OBLIQUE = (0.0, -1.0, 0.0, 0.8, 0.0, 0.6, -0.6, 0.0, 0.8)


def test_each_kind_of_image_comes_back_as_that_kind(noisy):
    volume = Volume(noisy, (0.4, 0.5, 0.6), (1.0, -2.0, 3.0), OBLIQUE)
    result, image, array = denoise(volume), denoise(volume.to_sitk()), denoise(noisy, spacing=(0.6, 0.5, 0.4))
    assert np.array_equal(result.index_to_world, volume.index_to_world)
    assert (result.provenance.model, result.provenance.strength) == ("self-supervised", 1)
    assert np.array_equal(Volume.from_sitk(image).index_to_world, volume.index_to_world)
    assert np.array_equal(sitk.GetArrayFromImage(image), result.voxels)
    assert np.array_equal(array, result.voxels)


def test_a_single_slice_comes_back_as_one(noisy):
    image = sitk.GetImageFromArray(noisy[12])
    image.SetOrigin((4.0, 5.0))
    result = denoise(image)
    assert result.GetOrigin() == (4.0, 5.0)
    assert np.array_equal(sitk.GetArrayFromImage(result), denoise(noisy[12]))
    assert denoise(noisy[..., None]).shape == (*noisy.shape, 1)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.ones((4, 4, 4, 3)), {}, "one 3D volume"),
        (np.ones((4, 4, 4), complex), {}, "magnitude"),
        ("scan.nii", {}, "Cannot denoise a str"),
        (np.ones((4, 4, 4)), {"strength": 1.5}, "from 0 to 1"),
        (np.ones((4, 4, 4)), {"device": "tpu"}, "no device"),
        (np.ones((4, 4, 4)), {"match": np.zeros((4, 4, 4))}, "no tissue"),
        (np.ones((4, 4, 4)), {"match": np.ones((4, 4, 4)), "strength": 0.5}, "exclude each other"),
    ],
)
def test_bad_arguments_name_their_cause(image, options, cause):
    with pytest.raises(InputError, match=cause):
        denoise(image, **options)


def test_strength_mixes_the_input_with_the_result(denoised, noisy):
    assert np.array_equal(denoised(noisy, strength=0), noisy)
    np.testing.assert_allclose(
        denoised(noisy, strength=0.25), 0.75 * noisy + 0.25 * denoised(noisy), atol=1e-6
    )


def test_progress_rises_to_one_and_can_cancel(denoised, noisy):
    reports = []
    denoised(noisy, progress=reports.append)
    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == (0, 1)

    def cancel_in_the_network(done):
        if done > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        denoised(noisy, progress=cancel_in_the_network)


def test_denoising_needs_no_torch_and_sends_no_telemetry():
    script = (
        "import os, sys, numpy, VesselWallDenoiseLib as library\n"
        "assert 'onnxruntime' not in sys.modules\n"
        "library.denoise(numpy.random.rand(8, 20, 20))\n"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "1"]


def test_a_second_pass_is_warned_of(noisy, caplog):
    once = denoise(Volume(noisy))
    assert not caplog.text
    denoise(once)
    assert "already denoised" in caplog.text


@pytest.mark.parametrize("model", ["self-supervised", "unsupervised"])
def test_matching_leaves_the_noise_of_another_persons_long_scan_at_any_gain(model):
    fast, long = sample_scan(1).fast, sample_scan(2).reference
    result = denoise(fast, model=model, match=long.with_voxels(long.voxels * 37))
    assert result.provenance.is_matched
    assert flat_tissue_noise(result.voxels) == pytest.approx(flat_tissue_noise(long.voxels), rel=0.12)


def test_matching_copies_the_texture_of_the_noise(denoised, noisy, truth):
    from scipy.ndimage import gaussian_filter1d

    streaks = gaussian_filter1d(np.random.default_rng(3).standard_normal(truth.shape), 0.8, axis=2)
    left = denoised(noisy, match=Volume(truth + 0.07 * streaks / streaks.std())) - denoised(noisy)
    along, across = (np.corrcoef(left.ravel(), np.roll(left, 1, axis).ravel())[0, 1] for axis in (2, 1))
    assert along > 0.45
    assert abs(across) < 0.15


def test_matching_a_noisier_reference_adds_no_noise(denoised, noisy, truth, rms):
    worse = Volume(truth + 0.4 * np.random.default_rng(3).standard_normal(truth.shape))
    assert rms(denoised(noisy, match=worse) - truth) == pytest.approx(rms(noisy - truth), rel=0.05)
