import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib import measure_rois, read_volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Alignment, align


def moved(volume, degrees, shift):
    turn = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    direction = turn @ np.reshape(volume.direction, (3, 3))
    matrix = np.r_[np.c_[turn, shift], [[0, 0, 0, 1]]]
    return replace(
        volume, origin=tuple(turn @ volume.origin + shift), direction=tuple(direction.ravel())
    ), matrix


@pytest.mark.parametrize("shift", [(2, -1, 0.7), (150, 40, -80)])
def test_rois_move_to_the_same_voxels_of_a_reference_stored_elsewhere(head, restored, circle, shift):
    quiet = head(noise=3, seed=2)
    reference, _ = moved(restored(quiet.with_voxels(quiet.voxels * 275)), (2, -1, 5), shift)
    roi = circle("parenchyma", 8, (0, 0, 8))

    _, row = measure_rois(head(noise=12), roi, reference=reference)

    (expected,) = measure_rois(quiet, roi)
    assert row.volume == "reference" and row.gain == pytest.approx(1 / 275, rel=0.015)
    assert (row.voxels, row.signal, row.snr) == pytest.approx(
        (expected.voxels, expected.signal, expected.snr), rel=0.015
    )


def test_a_real_head_on_a_coarser_grid_is_found_to_a_fifth_of_a_voxel(shared):
    scan = read_volume(shared / "scans" / "adi_T2tse.nii.gz")
    coarser = replace(
        scan, voxels=scan.voxels[2:, ::2, ::2], spacing=tuple(np.multiply(scan.spacing, (2, 2, 1)))
    )
    coarser = replace(coarser, origin=tuple((scan.index_to_world @ [0, 0, 2, 1])[:3]))
    reference, truth = moved(coarser, (3, 0, -6), (4, 3, -2))
    alignment = align(scan, reference)
    corners = scan.index_to_world @ np.array([[0, 0, 0, 1], [383, 381, 22, 1]]).T
    assert np.abs((np.reshape(alignment.matrix, (4, 4)) - truth) @ corners).max() < 0.17
    assert alignment.rotation_degrees == pytest.approx(np.hypot(3, 6), abs=0.1)


def test_an_aligned_pair_stays_put_and_the_result_survives_json(head):
    scan = head(noise=0)
    holed = scan.voxels / 2
    holed[0, 0, 0] = np.nan
    alignment = align(scan, scan.with_voxels(holed))
    assert (alignment.shift_mm, alignment.gain) == (0, pytest.approx(2))
    assert str(Alignment(**json.loads(json.dumps(asdict(alignment))))) == str(alignment)


@pytest.mark.parametrize("other", [np.zeros, np.ones, np.random.default_rng(0).random])
def test_a_reference_that_shows_something_else_is_refused(head, other):
    with pytest.raises(InputError, match="could not be registered"):
        align(head(), head().with_voxels(other((12, 128, 128))))
