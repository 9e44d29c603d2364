"""Small analytic phantoms. They share no code with the simulator, so that expected values are independent."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import ndtr

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.rois import CurveRoi


def _world(volume):
    k, j, i = np.indices(volume.voxels.shape)
    return (np.stack([i, j, k], axis=-1) * volume.spacing) @ np.reshape(
        volume.direction, (3, 3)
    ).T + volume.origin


@pytest.fixture(scope="session")
def world():
    """`world(volume)[k, j, i]` is that voxel's centre in LPS."""
    return _world


@pytest.fixture(scope="session")
def artery():
    """A straight artery through the origin, with Gaussian edges. `outside` may be a function of position."""

    def make(thickness=0.8, *, radius=1.5, axis=(0, 0, 1), blur=0.15, outside=30, noise=0, seed=0, voxel=0.2):
        size = round(12.8 / voxel)
        grid = Volume(np.zeros((size // 2, size, size)), (voxel,) * 3, (-6.33, -6.29, -size // 4 * voxel))
        points = _world(grid)
        off_axis = np.linalg.norm(np.cross(points, axis), axis=-1) / np.linalg.norm(axis)
        beyond = outside(points, off_axis) if callable(outside) else outside
        voxels = 10 + 90 * ndtr((off_axis - radius) / blur)
        voxels += (beyond - 100) * ndtr((off_axis - radius - thickness) / blur)
        grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=voxels.shape), 0.14 / voxel)
        return grid.with_voxels((voxels + noise * grain / grain.std()).astype(np.float32))

    return make


@pytest.fixture(scope="session")
def circle():
    def make(name, radius, centre=(0, 0, 0), normal=(0, 0, 1)):
        across = np.linalg.svd([normal])[2][1:]
        angles = np.arange(24) * np.pi / 12
        return CurveRoi(name, centre + radius * np.c_[np.cos(angles), np.sin(angles)] @ across)

    return make


@pytest.fixture(scope="session")
def restored():
    """The same scan stored in another axis order, with some axes reversed."""

    def store(volume, order=(2, 0, 1), flips=(0, 1)):
        points = np.flip(_world(volume).transpose(*order, 3), flips)
        steps = np.array([points[0, 0, 1], points[0, 1, 0], points[1, 0, 0]]) - points[0, 0, 0]
        spacing = np.linalg.norm(steps, axis=1)
        voxels = np.flip(volume.voxels.transpose(order), flips).copy()
        return Volume(voxels, tuple(spacing), tuple(points[0, 0, 0]), tuple((steps.T / spacing).ravel()))

    return store


@pytest.fixture(scope="session")
def head():
    """An ellipse of textured tissue in air, 12 x 128 x 128. Only the noise depends on the seed."""
    shape = (12, 128, 128)
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), (1.5, 4, 4))
    _, j, i = np.indices(shape)
    anatomy = (np.hypot((j - 64) / 62, (i - 64) / 58) < 1) * (100 + 10 * texture / texture.std())

    def make(noise=5, seed=1):
        real, imaginary = np.random.default_rng(seed).normal(0, noise, (2, *shape))
        return Volume(np.hypot(anatomy + real, imaginary).astype(np.float32), (0.5, 0.5, 1.0), (-30, -34, 2))

    return make
