"""Properties over shape, spacing, direction, type and scale."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib.io import read_volume, write_volume
from VesselWallDenoiseLib.volume import Volume

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def three(values):
    return st.tuples(values, values, values)


@st.composite
def volumes(draw):
    shape = draw(three(st.integers(1, 7)))
    dtype = np.dtype(draw(st.sampled_from(["u1", "i1", "i2", "u2", ">i2", "i4", "u4", "i8", "f4", "f8"])))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    if dtype.kind == "f":
        voxels = random.uniform(draw(st.sampled_from([-1, 0])), 1, shape) * 10.0 ** draw(st.integers(-8, 8))
    else:
        voxels = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
    angles = draw(three(st.sampled_from([0, 90, 180]) | st.integers(-180, 180)))
    direction = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * draw(
        three(st.sampled_from([1, -1]))
    )
    voxels = voxels.astype(dtype, order=draw(st.sampled_from("CF")))
    return Volume(
        voxels, draw(three(st.floats(0.1, 6))), draw(three(st.floats(-300, 300))), tuple(direction.flat)
    )


@pytest.mark.parametrize("extension", [".nii", ".nii.gz", ".nrrd", ".mha"])
@quick
@given(volume=volumes())
def test_a_file_gives_back_what_went_in_to_us_and_to_itk(extension, volume):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"a{extension}")
        write_volume(volume, path)
        for back in (read_volume(path), Volume.from_sitk(sitk.ReadImage(path))):
            assert back.voxels.dtype == volume.voxels.dtype.newbyteorder("=")
            np.testing.assert_array_equal(back.voxels, volume.voxels)
            precision = 1e-4 if "nii" in extension else 1e-12  # NIfTI keeps geometry as float32
            np.testing.assert_allclose(back.index_to_world, volume.index_to_world, 0, precision)


@quick
@given(volume=volumes())
def test_a_series_gives_back_what_went_in_to_half_a_step(volume, assert_same_place):
    is_exact = volume.voxels.dtype.itemsize <= 2
    largest = np.abs(volume.voxels.astype(float)).max()
    half_step = max(largest / 65000, 0.5 if largest >= 99.5 else 0)  # whole numbers, if they are fine enough
    with tempfile.TemporaryDirectory() as folder:
        write_volume(volume, folder)
        assert_same_place(read_volume(folder), volume, atol=0 if is_exact else half_step)
