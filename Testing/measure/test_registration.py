import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib import Volume, measure_rois, read_volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import align, alignment_record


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


def brain(person, *, noise=0.0, enhancing=False):
    """Everyone has the same symmetric skull and ventricles, and her own folds."""
    k, j, i = np.indices((24, 64, 56)) - np.array([11.5, 31.5, 27.5])[:, None, None, None]
    generator = np.random.default_rng(person)
    folds, patches = ndimage.gaussian_filter(generator.normal(size=(2, *k.shape)), (0, 2, 2, 2))
    radius, sulci = np.sqrt((k / 30) ** 2 + (j / 30) ** 2 + (i / 26) ** 2), np.abs(folds) < 0.012
    ventricles = np.sqrt((k / 8) ** 2 + (j / 10) ** 2 + ((np.abs(i) - 4) / 2) ** 2) < 1
    tissue = np.select(
        [radius > 1, radius > 0.92, radius > 0.85, ventricles, sulci], [0, 150, 10, 30, 60], 100
    )
    tissue += 150 * (sulci & (patches > 0.07) & (radius < 0.85)) * enhancing
    grain = np.random.default_rng(round(noise)).normal(0, noise, k.shape)
    return Volume(np.abs(ndimage.gaussian_filter(tissue.astype(float), 0.6) + grain), (1.5, 1.5, 1.5))


@pytest.mark.parametrize("person", range(2))
def test_the_same_head_passes_after_contrast_and_no_other_does(person):
    scan = brain(person, noise=8)
    after_contrast, _ = moved(brain(person, noise=3, enhancing=True), (2, 0, 4), (3, -2, 1))
    assert align(scan, after_contrast).rotation_degrees == pytest.approx(np.hypot(2, 4), abs=0.5)
    with pytest.raises(InputError, match=r"fine anatomy correlates at 0\.\d\d, short of .* same person"):
        align(scan, brain(person + 10))


def test_a_mirrored_head_is_refused_whether_its_voxels_or_its_header_were_flipped():
    long = brain(0, noise=3)
    for mirrored in (
        long.with_voxels(long.voxels[..., ::-1]),
        replace(long, direction=(-1, 0, 0, 0, 1, 0, 0, 0, 1)),
    ):
        with pytest.raises(InputError, match="mirror image"):
            align(brain(0, noise=8), mirrored)


def test_real_repeats_pass_and_their_mirror_image_does_not(shared):
    first, second = (read_volume(shared / "repeats" / f"m4raw_{number}.nii.gz") for number in (1, 2))
    assert align(first, second).anatomy_correlation > 0.9
    with pytest.raises(InputError, match="mirror image"):
        align(first, replace(second, direction=tuple(np.multiply(second.direction, [-1] * 3 + [1] * 6))))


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
    assert json.loads(json.dumps(alignment_record(alignment)))["anatomy_correlation"] == pytest.approx(1)
    assert "fine anatomy correlates at 1.00" in str(alignment)


@pytest.mark.parametrize("other", [np.zeros, np.ones, np.random.default_rng(0).random])
def test_a_reference_that_shows_something_else_is_refused(head, other):
    with pytest.raises(InputError, match="could not be registered"):
        align(head(), head().with_voxels(other((12, 128, 128))))
