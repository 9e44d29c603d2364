import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from VesselWallDenoiseLib.numerics.sparse_recovery import (
    Recovery,
    Sampling,
    l1_wavelet_recovery,
    poisson_disc_mask,
)
from VesselWallDenoiseLib.simulate import acquisition
from VesselWallDenoiseLib.simulate.anatomy import Anatomy
from VesselWallDenoiseLib.simulate.compressed_sensing import Protocol, compressed_sense
from VesselWallDenoiseLib.simulate.examples import BLOCK_SHAPE, STACK_SHAPE, random_example
from VesselWallDenoiseLib.simulate.generated import folded_tissue
from VesselWallDenoiseLib.simulate.sample import vessel_phantom
from VesselWallDenoiseLib.simulate.vessels import Artery, draw_artery, draw_lesion

quick = settings(max_examples=15, deadline=None, derandomize=True)


def rng(seed=0):
    return np.random.default_rng(seed)


@quick
@given(radius=st.floats(2, 7), thickness=st.floats(1, 4), slope=st.floats(-0.8, 0.8))
def test_a_wall_has_the_volume_of_its_tube(radius, thickness, slope):
    voxels = np.zeros((8, 48, 48), np.float32)
    path = np.array([23.3, 24.1]) + np.outer(np.arange(8) - 4, [slope, 0])
    draw_artery(voxels, Artery(path, radius, thickness, wall_value=1, lumen_value=0))
    ring = np.pi * ((radius + thickness) ** 2 - radius**2)
    assert voxels.sum() == pytest.approx(ring * 8 * np.hypot(1, slope), rel=0.03)


def test_a_lesion_has_the_volume_of_its_ellipsoid():
    voxels = np.zeros((24, 24, 24), np.float32)
    draw_lesion(voxels, np.array([11.2, 12.4, 11.9]), np.array([3.0, 4.0, 6.0]), 0.5)
    assert voxels.sum() == pytest.approx(0.5 * 4 / 3 * np.pi * 3 * 4 * 6, rel=0.04)


def test_noise_has_the_level_asked_for():
    flat = np.ones((32, 32, 32), np.float32)
    assert acquisition.white_noise(flat, 0.3, rng()).std() == pytest.approx(0.3, rel=0.02)
    air = acquisition.zero_filled_magnitude(0.1 * acquisition.complex_noise(flat.shape, rng()), (32, 68, 68))
    assert air.mean() == pytest.approx(0.1 * np.sqrt(np.pi / 2), rel=0.02)  # Rayleigh


def test_poisson_disc_samples_keep_their_distance_and_fill_the_centre():
    mask = np.fft.fftshift(poisson_disc_mask((96, 80), Sampling(5.8), rng()))
    assert mask.size / mask.sum() == pytest.approx(5.8, rel=0.01)
    assert mask[44:53, 37:44].all()
    outer = np.argwhere(mask[:24])
    assert KDTree(outer).query(outer, 2)[0][:, 1].min() >= 2


@pytest.mark.parametrize("wavelet", ["haar", "db4"])
def test_the_wavelet_transform_loses_nothing_at_any_size(wavelet):
    image = acquisition.complex_noise((5, 18, 23), rng())
    recovered = l1_wavelet_recovery(image, lambda guess: guess - image, 0, Recovery(2, wavelet), rng())
    np.testing.assert_allclose(recovered, image, atol=1e-4)


def test_reconstruction_undoes_the_undersampling_and_is_exact_without_it():
    clean = vessel_phantom((4, 64, 64), rng())

    def error(sigma, **changes):
        return np.std(np.abs(compressed_sense(clean, sigma, Protocol(**changes), rng())) - clean)

    assert error(0, sampling=Sampling(1), recovery=Recovery(1)) < 1e-4
    assert error(0.005) < 0.6 * error(0.005, recovery=Recovery(0))


@settings(quick, max_examples=30)
@given(seed=st.integers(0, 10**6), thick=st.booleans())
def test_training_examples_are_sound(seed, thick):
    tissue = folded_tissue((20, 50, 70), rng())
    scan = Anatomy(tissue + rng().normal(0, 0.03, tissue.shape), 0.03, tissue)
    noisy, clean, findings = random_example([scan], rng(seed), thick=thick)
    assert noisy.shape == clean.shape == findings.shape == (STACK_SHAPE if thick else BLOCK_SHAPE)
    assert 0 < np.std(noisy - clean) < 0.7
    assert abs(noisy.mean() - clean.mean()) < 0.4


def test_a_gap_leaves_part_of_a_wall_out():
    voxels, path = np.zeros((2, 2, 32, 32), np.float32), np.full((2, 2), 15.5)
    for image, gap in zip(voxels, (0, np.pi / 2), strict=True):
        draw_artery(image, Artery(path, 6, 2, wall_value=1, lumen_value=0, gap_angle=gap))
    assert voxels[1].sum() / voxels[0].sum() == pytest.approx(0.75, abs=0.02)


def test_the_same_seed_gives_the_same_example():
    assert np.array_equal(*(random_example([], rng(4)) for _ in range(2)))
