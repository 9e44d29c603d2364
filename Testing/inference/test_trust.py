"""The default model invents nothing, erases nothing plain, and harms nothing. All noise is simulated."""

import numpy as np
import pytest
from scipy import ndimage

from VesselWallDenoiseLib.simulate.acquisition import complex_noise, zero_filled_magnitude

GEOMETRIES = pytest.mark.parametrize("spacing", [(1, 1, 1), (1, 1, 4)], ids=["3D", "thick"])


def rician(clean, sigma, seed=0):
    return np.abs(clean + sigma * complex_noise(clean.shape, np.random.default_rng(seed)))


@GEOMETRIES
@pytest.mark.parametrize("sigma", [0.15, 0.3])
def test_a_million_voxels_of_flat_tissue_get_hardly_a_spot(denoised, spacing, sigma):
    result = denoised(rician(np.ones((40, 160, 160)), sigma), spacing)
    assert ndimage.label(np.abs(ndimage.uniform_filter(result, 2) - np.median(result)) > sigma / 2)[1] <= 2


@GEOMETRIES
def test_findings_of_one_voxel_are_kept(denoised, truth, spacing):
    spots = np.zeros(truth.shape, bool)
    spots[4::8, 8::12, 8::12] = truth[4::8, 8::12, 8::12] > 0.8
    kept = (denoised(rician(truth + spots, 0.1), spacing) - truth)[spots]
    assert 0.8 < np.median(kept) < 1.1
    assert np.percentile(kept, 10) > 0.6


def test_a_bright_cluster_gets_no_halo(denoised, truth, rms):
    cluster = np.zeros(truth.shape, bool)
    cluster[10:13, 30:34, 30:34] = np.random.default_rng(0).random((3, 4, 4)) < 0.6
    clean = np.where(cluster, 15, truth)
    noisy, distance = rician(clean, 0.1), ndimage.distance_transform_cdt(~cluster)
    result = denoised(noisy)
    for shell in (distance == voxels for voxels in range(1, 6)):
        assert rms((result - clean)[shell]) < 1.001 * rms((noisy - clean)[shell])


def test_the_rim_of_a_masked_zero_filled_scan_stays(denoised):
    image = 1 + 0.15 * complex_noise((16, 64, 64), np.random.default_rng(0))
    inside = np.broadcast_to(np.hypot(*np.ogrid[-68:68, -68:68]) < 50, (32, 136, 136))
    noisy = zero_filled_magnitude(image, inside.shape) * inside
    rim = inside & ~ndimage.binary_erosion(inside, border_value=1)
    result = denoised(noisy)
    assert result[rim].mean() == pytest.approx(noisy[rim].mean(), rel=0.03)
    assert result[rim].std() < 0.8 * noisy[rim].std()


@pytest.mark.parametrize("air", [lambda rng, n: rng.rayleigh(0.6, n), lambda rng, n: rng.uniform(0, 1.6, n)])
def test_noisy_air_does_not_move_the_tissue(denoised, truth, air):
    clean = np.pad(truth, [(0, 0), (16, 16), (16, 16)])
    noisy = rician(clean, 0.1)
    noisy[clean == 0] = air(np.random.default_rng(0), np.count_nonzero(clean == 0))
    assert denoised(noisy)[clean > 0.5].mean() == pytest.approx(noisy[clean > 0.5].mean(), rel=0.01)


def test_lone_zeros_of_a_scan_with_few_grey_levels_are_no_pinholes(denoised, truth):
    scan = np.round(rician(np.where(truth < 0.5, 0.2 * truth, truth), 0.05) * 40).astype(np.int16)
    scan[truth == 0] = 0
    inside = ndimage.binary_erosion(truth > 0, iterations=2, border_value=1)
    pinholes = (scan == 0) & inside
    assert pinholes.sum() > 50
    result = denoised(scan)
    assert np.mean(result[pinholes] == 0) < 0.05
    assert not result[truth == 0].any()
