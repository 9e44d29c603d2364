"""Is this real? All scans and noise are simulated."""

import numpy as np
import pytest
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume, check_finding
from VesselWallDenoiseLib.check import finding
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.numerics.resampling import resample
from VesselWallDenoiseLib.simulate.vessels import draw_lesion

OBLIQUE = (0.0, -1.0, 0.0, 0.8, 0.0, 0.6, -0.6, 0.0, 0.8)


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser(device="cpu")


def noise(shape=(24, 40, 40), seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("contrast", "zero_filling"), [(0.6, 1), (-0.5, 2)])
def test_a_plain_spot_is_found_beside_the_click_with_its_contrast(denoiser, contrast, zero_filling):
    voxels = np.ones((24, 40, 40), np.float32)
    draw_lesion(voxels, np.array([12, 20, 15]), np.full(3, 1.5), contrast)
    geometry = Volume(voxels, (0.4,) * 3, (5, -7, 30), OBLIQUE).index_to_world
    stored = resample(300 * (voxels + noise()), (24, 40 * zero_filling, 40 * zero_filling))
    corner = (1 / zero_filling - 1) / 2
    scan = Volume(
        stored, (0.4 / zero_filling,) * 2 + (0.4,), tuple((geometry @ [corner, corner, 0, 1])[:3]), OBLIQUE
    )
    check = check_finding(scan, (geometry @ [16, 19, 12, 1])[:3], model=denoiser)
    assert check.centre == pytest.approx((geometry @ [15, 20, 12, 1])[:3], abs=0.35)
    assert check.low - 0.03 < contrast < check.high + 0.03
    assert check.diameter_mm == pytest.approx(1.2, rel=0.1)
    assert check.chance < 1e-6
    assert check.sentences()[0].startswith("This is not noise")


def test_the_strongest_speck_of_noise_is_not_called_real(denoiser):
    voxels = 1 + noise()
    peak = np.unravel_index(ndimage.gaussian_filter(voxels, 0.7).argmax(), voxels.shape)
    assert check_finding(Volume(voxels), peak[::-1], model=denoiser).chance > 0.05


def test_the_edge_of_a_mask_is_no_spot(denoiser):
    voxels = (1 + noise()) * (np.arange(40) > 8)
    assert check_finding(Volume(voxels), (9, 20, 12), model=denoiser).chance > 0.5


@pytest.mark.parametrize("blur", [0, 0.8])
@pytest.mark.parametrize("diameter", [1, 3])
def test_the_count_of_false_spots_is_that_of_a_simulation(blur, diameter):
    everywhere = np.ones((96,) * 3, bool)
    fit = finding._spot_filter(diameter, np.ones(3), False, everywhere)
    field = np.divide(*fit(ndimage.gaussian_filter(noise(everywhere.shape), blur, mode="wrap")))
    field /= field.std()
    stated = field.size * finding._peaks_a_voxel(3.6, finding._neighbour_correlations(field, everywhere))
    assert ndimage.label(np.abs(field) > 3.6, np.ones((3, 3, 3)))[1] == pytest.approx(stated, rel=0.3)


@pytest.mark.parametrize(
    ("point", "cause"),
    [((99, 0, 0), "outside the scan"), ((1, 2), "three LPS"), ((0, np.nan, 0), "three LPS")],
)
def test_a_bad_point_names_its_cause(denoiser, point, cause):
    with pytest.raises(InputError, match=cause):
        check_finding(Volume(1 + noise()), point, model=denoiser)


def test_a_scan_without_tissue_is_refused(denoiser):
    with pytest.raises(InputError, match="too little tissue"):
        check_finding(Volume(np.zeros((24, 40, 40))), (20, 20, 12), model=denoiser)
