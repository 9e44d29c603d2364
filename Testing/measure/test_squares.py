import numpy as np
import pytest

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import propose_squares, square_corners, tile_region
from VesselWallDenoiseLib.rois import MaskRoi, SquareRoi


def coverage(volume, squares, world):
    """How many squares hold each voxel."""
    points, counts = world(volume), np.zeros(volume.voxels.shape, int)
    for square in squares:
        corners = square_corners(volume, square)
        counts += ((points > corners.min(axis=0) - 0.01) & (points < corners.max(axis=0) + 0.01)).all(axis=-1)
    return counts


@pytest.mark.parametrize("axis", range(3))
def test_a_click_in_each_plane_takes_1600_voxels_around_it(world, restored, axis):
    volume = Volume(np.zeros((50, 50, 50)), (0.4, 0.5, 0.6))
    square = SquareRoi("a", world(volume)[25, 24, 23], np.eye(3)[axis] + 0.1)
    taken = coverage(volume, [square], world)
    assert taken.sum() == taken.take((23, 24, 25)[axis], 2 - axis).sum() == 1600
    assert np.argwhere(taken).mean(axis=0) == pytest.approx((25, 24, 23), abs=0.5)
    assert np.allclose(square_corners(restored(volume), square), square_corners(volume, square))


def test_tiles_fill_a_mask_exactly(head, world):
    mask = np.zeros(head().voxels.shape, np.uint8)
    mask[3, 11:91, 7:127] = mask[8, 50:90, 33:73] = 1
    squares = tile_region(head(), MaskRoi("parenchyma", head().with_voxels(mask)))
    assert np.array_equal(coverage(head(), squares, world), mask)


def test_tiles_stay_inside_a_curve_or_the_size_needed_is_named(head, circle, world):
    taken = coverage(head(), tile_region(head(), circle("region", 28, (0, 0, 6))), world)
    assert taken.max() == 1 and taken.sum() >= 3200
    assert np.linalg.norm(world(head())[taken > 0] - (0, 0, 6), axis=1).max() < 28
    with pytest.raises(InputError, match=r"20\.0 x 20\.0 mm"):
        tile_region(head(), circle("region", 10, (0, 0, 6)))


def test_proposals_avoid_air_and_a_ventricle_and_each_other(head, world, restored):
    volume = head()
    volume.voxels[:, 60:70, 20:60] = 20
    squares = propose_squares(volume, 15)
    taken = coverage(volume, squares, world)
    assert len(squares) == 15 and taken.max() == 1 and taken.sum() == 15 * 1600
    assert np.mean(volume.voxels[taken > 0] < 50) < 0.005
    assert np.allclose([s.centre for s in propose_squares(restored(volume), 15)], [s.centre for s in squares])


def test_proposals_lie_inside_the_other_scans(head):
    lower_half = head().with_voxels(head().voxels[:6])
    assert {square.centre[2] for square in propose_squares(head(), within=[lower_half])} == {2, 3, 4, 5, 6, 7}


@pytest.mark.parametrize(
    ("voxels", "message"), [(np.zeros((3, 64, 64)), "No uniform"), (np.ones((3, 39, 64)), "smaller")]
)
def test_a_scan_without_room_is_explained(voxels, message):
    with pytest.raises(InputError, match=message):
        propose_squares(Volume(voxels))


def test_no_proposed_square_touches_a_voxel_without_a_value():
    voxels = np.random.default_rng(0).normal(100, 5, (8, 120, 120))
    voxels[:, 60, 60] = np.nan
    for square in propose_squares(Volume(voxels), 12):
        assert np.abs(square.centre[:2] - 60).max() > 24
