from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from Testing.tubes import diseased, scan_of, segment
from VesselWallDenoiseLib import measure_rois
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import find_wall, wall_profile
from VesselWallDenoiseLib.rois import MaskRoi

OBLIQUE = np.array([0.5, -0.4, 1]) / np.linalg.norm([0.5, -0.4, 1])


@pytest.mark.parametrize("thickness", [0.7, 1.0, 1.4, 2.2])
@pytest.mark.parametrize(("voxel", "blur", "noise"), [(0.2, 0.15, 0), (0.2, 0.2, 12), (0.4, 0.2, 5)])
def test_thickness_is_within_a_tenth_of_a_millimetre(artery, circle, thickness, voxel, blur, noise):
    volume = artery(thickness, axis=OBLIQUE, voxel=voxel, blur=blur, noise=noise)
    rois = circle("wall", 1.7 + thickness, normal=OBLIQUE), circle("lumen", 1.0, normal=OBLIQUE)
    assert wall_profile(volume, *rois).thickness_mm == pytest.approx(thickness, abs=0.1 if noise else 0.02)


@pytest.mark.parametrize("blur", [0.15, 0.3])
def test_edge_width_and_contrast_are_those_of_a_gaussian_edge(artery, circle, blur):
    profile = wall_profile(artery(2.0, blur=blur), circle("wall", 3.6), circle("lumen", 1.0))
    assert profile.edge_width_mm == pytest.approx(2 * ndtri(0.8) * blur, rel=0.06)
    assert (profile.peak, profile.contrast) == pytest.approx((100, 90), abs=2)
    assert np.interp(0.5, profile.distance_mm, profile.intensity) == pytest.approx(55, abs=2)


def test_blur_shows_as_a_thicker_softer_fainter_wall(artery, circle):
    rois = circle("wall", 2.2), circle("lumen", 1.0)
    sharp, blurred = (wall_profile(artery(0.5, blur=blur), *rois) for blur in (0.15, 0.3))
    assert blurred.thickness_mm > sharp.thickness_mm + 0.12
    assert blurred.edge_width_mm > sharp.edge_width_mm + 0.1
    assert blurred.contrast < 0.75 * sharp.contrast


@pytest.mark.parametrize("seed", range(8))
def test_rough_drawing_does_not_thicken_the_wall(artery, circle, seed):
    generator = np.random.default_rng(seed)
    wall, lumen = ((*generator.uniform(-0.35, 0.35, 2), 0) for _ in range(2))
    rois = (
        circle("wall", generator.uniform(2.5, 3.2), wall),
        circle("lumen", generator.uniform(0.6, 1), lumen),
    )
    assert wall_profile(artery(noise=6, seed=seed), *rois).thickness_mm == pytest.approx(0.8, abs=0.06)


def test_a_patch_on_the_wall_measures_that_side(artery, circle):
    profile = wall_profile(artery(noise=3), circle("wall", 0.5, (1.9, 0, 0)), circle("lumen", 1.0))
    assert profile.thickness_mm == pytest.approx(0.8, abs=0.05)


def test_brighter_brain_beyond_the_csf_is_not_taken_for_the_wall(artery, circle):
    volume = artery(outside=lambda points, radius: 30 + 110 * ndtr((radius - 3.1) / 0.15), noise=4)
    for rois in [(circle("wall", 3.5), circle("lumen", 1)), find_wall(volume, (0.3, 0, 0), (0, 0, 1))]:
        assert wall_profile(volume, *rois).thickness_mm == pytest.approx(0.8, abs=0.06)


def test_a_wall_that_half_touches_brain_is_measured_by_its_free_half(artery):
    volume = artery(outside=lambda points, radius: np.where(points[..., 0] > 0, 100, 30), noise=4)
    wall, lumen = find_wall(volume, (0, 0.4, 0), (0, 0, 1))
    assert np.linalg.norm(wall.points, axis=1) == pytest.approx(2.3, abs=0.2)
    assert wall_profile(volume, wall, lumen).thickness_mm == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(
    ("axis", "wall_slices", "lumen_slices"),
    [
        ((0, 0, 1), [16], [16]),
        ((0, 0, 1), [4, 10, 16], [4, 10, 16]),
        ((0, 0, 1), slice(None), slice(14, 18)),
        (OBLIQUE, slice(4, 28), slice(4, 28)),
        ((1, 0, 0), slice(None), slice(None)),
    ],
)
def test_masks_give_the_thickness_across_the_wall(artery, world, restored, axis, wall_slices, lumen_slices):
    volume = artery(1.0, axis=axis, noise=3)
    radius = np.linalg.norm(np.cross(world(volume), axis), axis=-1)
    wall, lumen = np.zeros((2, *radius.shape), np.uint8)
    wall[wall_slices] = ((radius > 1.5) & (radius < 2.5))[wall_slices]
    lumen[lumen_slices] = (radius < 1.2)[lumen_slices]
    masks = [volume.with_voxels(mask) for mask in (wall, lumen)]
    for stored in (masks, map(restored, masks)):
        rois = map(MaskRoi, ("wall", "lumen"), stored)
        assert wall_profile(volume, *rois).thickness_mm == pytest.approx(1.0, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_no_number_where_the_wall_cannot_be_told_from_its_neighbour(artery, circle, seed):
    rois = [circle("wall", 2.4), circle("lumen", 1.0)]
    merged = artery(outside=100, noise=12, seed=seed)
    only_noise = merged.with_voxels(merged.voxels - artery(outside=100).voxels + 50)
    outer, inner, *_ = measure_rois([merged, only_noise], rois)
    assert outer.thickness_mm is None and "tissue outside" in outer.note
    assert outer.snr and outer.cnr_lumen and outer.edge_width_mm
    assert (
        inner.thickness_mm is inner.edge_width_mm is inner.cnr_lumen is None
        and "from the lumen" in inner.note
    )
    with pytest.raises(InputError, match="No wall"):
        find_wall(only_noise, (0, 0, 0), (0, 0, 1))


def test_a_bad_voxel_spoils_only_its_own_rays(artery, circle):
    volume = artery()
    volume.voxels[16, 31, 41] = np.nan
    profile = wall_profile(volume, circle("wall", 2.4), circle("lumen", 1))
    assert profile.thickness_mm == pytest.approx(0.8, abs=0.03)


def test_a_wall_drawn_on_another_slice_than_its_lumen_has_no_thickness(artery, circle):
    row = measure_rois(artery(noise=3), [circle("wall", 2.4, (0, 0, 2)), circle("lumen", 1)])[0]
    assert row.snr and row.thickness_mm is None and "beside its lumen" in row.note


@pytest.mark.parametrize("seed", range(10))
def test_one_click_anywhere_in_the_lumen_outlines_the_artery(artery, seed):
    generator = np.random.default_rng(seed)
    radius, thickness = generator.uniform(0.8, 2.8), generator.uniform(0.6, 1.5)
    axis = np.array([*generator.uniform(-0.3, 0.3, 2), 1])
    aside = np.cross(axis, generator.normal(size=3))
    volume = artery(thickness, radius=radius, axis=axis, noise=10, seed=seed)

    wall, lumen = find_wall(volume, 0.6 * radius * aside / np.linalg.norm(aside), axis, "MCA")

    assert (wall.name, lumen.name) == ("MCA wall", "MCA lumen")
    assert np.linalg.norm(wall.points, axis=1) == pytest.approx(radius + thickness, abs=0.2)
    assert np.linalg.norm(lumen.outline, axis=1).max() < radius - 0.2
    assert np.abs(wall.points @ axis).max() < 1e-9


@pytest.mark.parametrize(("voxel", "axis"), [(0.2, (0, 0, 1)), (0.4, (0, 0, 1)), (0.2, OBLIQUE)])
def test_the_wall_of_one_click_holds_no_dark_lumen(artery, world, voxel, axis):
    volume = artery(1.0, axis=axis, voxel=voxel, noise=3)
    radius = np.linalg.norm(np.cross(world(volume), axis), axis=-1)
    wall, _ = measure_rois(volume, find_wall(volume, (0.2, 0, 0), axis))
    assert wall.mean == pytest.approx(volume.voxels[(radius > 1.5) & (radius < 2.5)].mean(), rel=0.03)


def test_a_painted_disc_begins_at_the_wall_and_a_painted_ring_is_taken_as_it_is(artery, world):
    volume = artery(1.0, noise=3)
    radius = np.linalg.norm(world(volume)[..., :2], axis=-1)

    def wall_row(wall):
        masks = (volume.with_voxels(each.view(np.uint8)) for each in (wall, radius < 1))
        return measure_rois(volume, list(map(MaskRoi, ("wall", "lumen"), masks)))[0]

    true_wall, ring = (radius > 1.5) & (radius < 2.5), (radius >= 1) & (radius < 2.5)
    assert wall_row(radius < 2.5).mean == pytest.approx(volume.voxels[true_wall].mean(), rel=0.03)
    assert wall_row(ring).voxels == ring.sum()


def test_bright_csf_around_an_artery_is_no_wall_but_an_enhancing_wall_is(artery):
    def cistern(level):
        return lambda points, radius: np.where(np.abs(points[..., 0]) < 2.3, level, 45)

    def in_a_head(volume):
        voxels = np.pad(volume.voxels[12:20], ((0, 0), (100, 100), (100, 100)), constant_values=45)
        return replace(volume, voxels=voxels, origin=(-26.33, -26.29, -0.8))

    with pytest.raises(InputError, match="T2-weighted"):
        find_wall(in_a_head(artery(outside=cistern(100), noise=4)), (0, 0, 0), (0, 0, 1))
    wall, _ = find_wall(in_a_head(artery(outside=cistern(15), noise=4)), (0, 0, 0), (0, 0, 1))
    assert np.linalg.norm(wall.points, axis=1) == pytest.approx(2.3, abs=0.2)


@pytest.mark.parametrize(
    ("point", "normal", "message"),
    [
        ((4.5, 4.5, 0), (0, 0, 1), "No wall"),
        ((0, 0, 0), (1, 0, 0), "No wall"),
        ((50, 0, 0), (0, 0, 1), "outside the image"),
        ((0, 0, 0), (0, 0, 0), "plane"),
    ],
)
def test_a_click_in_no_cross_section_is_explained(artery, point, normal, message):
    with pytest.raises(InputError, match=message):
        find_wall(artery(noise=5), point, normal)


def test_one_click_gives_a_plaques_greatest_thickness_and_a_patch_does_not(circle):
    scan = scan_of(diseased(segment((0, 0, -9), (0, 0, 9))), size=(16, 16, 16))
    plaque, healthy = (measure_rois(scan, find_wall(scan, (0, 0, z), (0, 0, 1)))[0] for z in (0, -7))
    assert plaque.max_thickness_mm == pytest.approx(2.86, abs=0.15)
    assert plaque.eccentricity == pytest.approx(1 - 0.9 / 2.86, abs=0.05)
    assert healthy.max_thickness_mm < 1.1 and healthy.eccentricity < 0.2
    patch = wall_profile(scan, circle("wall", 0.5, (1.9, 0, -7)), circle("lumen", 1, (0, 0, -7)))
    assert patch.thickness_mm and patch.max_thickness_mm is None


@pytest.mark.parametrize("speck", [25, 32, 40])
def test_a_speck_of_noise_in_the_middle_of_the_lumen_is_no_wall(artery, world, circle, speck):
    volume = artery()
    volume.voxels[:] += speck * np.exp(-np.sum(world(volume) ** 2, axis=-1) / 0.08)
    profile = wall_profile(volume, circle("wall", 2.4), circle("lumen", 1))
    assert profile.max_thickness_mm == pytest.approx(0.8, abs=0.1)
