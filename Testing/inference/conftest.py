import numpy as np
import pytest

from VesselWallDenoiseLib import Denoiser, Volume
from VesselWallDenoiseLib.simulate.sample import vessel_phantom


@pytest.fixture(scope="session")
def denoiser():
    return Denoiser(device="cpu")


@pytest.fixture(scope="session")
def denoised(denoiser):
    """`denoised(voxels)` runs the shipped model on an array; `spacing` is in (i, j, k) order."""
    return lambda voxels, spacing=(1, 1, 1), **options: denoiser(Volume(voxels, spacing), **options).voxels


@pytest.fixture(scope="session")
def truth():
    voxels = vessel_phantom((24, 96, 96), np.random.default_rng(5))
    voxels.flags.writeable = False
    return voxels


@pytest.fixture(scope="session")
def noisy(truth):
    voxels = truth + 0.15 * np.random.default_rng(1).standard_normal(truth.shape, np.float32)
    voxels.flags.writeable = False  # so any test fails in which the input is changed
    return voxels


@pytest.fixture(scope="session")
def rms():
    return lambda difference: float(np.sqrt(np.mean(np.square(difference, dtype=float))))
