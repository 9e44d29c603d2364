"""What is removed must look like noise, whatever the network does. Here the "network" erases everything."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from VesselWallDenoiseLib.inference import removed_structure
from VesselWallDenoiseLib.inference.removed_structure import restore_structure

SHAPE = (40, 70, 90)


def flat_noise(sigma=0.1, seed=0, shape=SHAPE):
    return (1 + sigma * np.random.default_rng(seed).standard_normal(shape)).astype(np.float32)


def restored(noisy, thick=False):
    clean = np.ones_like(noisy)
    restore_structure(noisy, clean, thick=thick)
    return clean


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    side=st.integers(1, 5),
    sign=st.sampled_from([-1, 1]),
    sigma=st.floats(0.002, 0.06),
    corner=st.tuples(*(st.integers(2, size - 7) for size in SHAPE)),
    thick=st.booleans(),
)
def test_a_plain_finding_is_put_back(side, sign, sigma, corner, thick):
    noisy = flat_noise(sigma)
    box = tuple(slice(at, at + (1 if thick and not axis else side)) for axis, at in enumerate(corner))
    noisy[box] += sign * 15 * sigma / np.sqrt(noisy[box].size)
    result = restored(noisy, thick)
    assert (result[box] - 1).mean() / (noisy[box] - 1).mean() > 0.75
    assert np.count_nonzero(result != 1) <= (side + 5) ** 3


@pytest.mark.parametrize("thick", [False, True])
@pytest.mark.parametrize("blur", [0, 0.7, (0, 0, 3)])
def test_noise_of_any_colour_and_an_uneven_level_is_not_put_back(blur, thick):
    noise = ndimage.gaussian_filter(flat_noise(shape=(40, 160, 160)) - 1, blur, mode="wrap")
    noisy = 1 + noise * np.linspace(0.3, 2, 160, dtype=np.float32)
    assert np.count_nonzero(np.abs(restored(noisy, thick) - 1) > 0.5 * np.abs(noisy - 1)) < 60


def test_the_noise_floor_may_leave_a_lumen():
    truth = np.ones(SHAPE, np.float32)
    truth[:, 30:35, 40:45] = 0
    noisy = np.hypot(truth + flat_noise(0.15, 1) - 1, flat_noise(0.15, 2) - 1)
    restore_structure(noisy, truth, thick=False)
    assert truth[:, 30:35, 40:45].mean() < 0.005


def test_tiles_find_what_the_whole_volume_finds(monkeypatch):
    noisy = flat_noise()
    noisy[5::10, 5::10, 5::10] += 1.5
    whole = restored(noisy)
    monkeypatch.setattr(removed_structure, "_MOST_VOXELS", 40_000)
    assert np.array_equal(restored(noisy) > 2, whole > 2)
    assert np.count_nonzero(whole > 2) == 4 * 7 * 9
