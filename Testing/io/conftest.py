import numpy as np
import pydicom
import pytest
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib.volume import Volume


@pytest.fixture
def oblique():
    """A small volume in which no two axes, spacings or offsets are alike."""
    voxels = np.random.default_rng(0).integers(0, 4000, (6, 20, 24)).astype(np.int16)
    direction = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
    return Volume(voxels, (0.4, 0.6, 2.0), (-80.5, 12.25, 33.0), tuple(direction.flat))


@pytest.fixture(scope="session")
def edit():
    """`edit(file, Rows=3)` changes a DICOM file; None removes an attribute, and a function may do more."""

    def apply(file, change=None, *, to=None, **attributes):
        dataset = pydicom.dcmread(file)
        for keyword, value in attributes.items():
            if value is None:
                dataset.pop(keyword, None)
            else:
                setattr(dataset, keyword, value)
        if change:
            change(dataset)
        dataset.save_as(to or file)

    return apply


@pytest.fixture(scope="session")
def assert_same_place():
    """Two volumes hold the same values at the same points, whatever the order of their axes."""

    def check(actual, expected, atol=0.0):
        to_actual = np.linalg.inv(actual.index_to_world) @ expected.index_to_world
        k, j, i = np.indices(expected.voxels.shape).reshape(3, -1)
        points = (to_actual @ [i, j, k, np.ones_like(i)])[:3]
        indices = np.rint(points).astype(int)
        assert actual.voxels.size == expected.voxels.size
        assert np.abs(points - indices).max() < 0.01
        assert indices.min() == 0
        np.testing.assert_allclose(actual.voxels[tuple(indices[::-1])], expected.voxels.ravel(), 0, atol)

    return check
