import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from Testing.tubes import Tube, cistern, diseased, hairpin, scan_of, segment
from VesselWallDenoiseLib import measure_artery, read_volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.measure.artery import ArteryEdits, CentreLine, centre_line, trace_artery
from VesselWallDenoiseLib.rois import CurveRoi

AXIS = segment((0, 0, -20), (0, 0, 20))
CLICKS = np.array([(0.5, 0.3, -11), (-0.4, 0.6, 11)])
LINE = CentreLine.through(np.array([(0, 0, -11), (0, 0, 11)]))


def column(result, key, name="image"):
    return np.array([getattr(row, key) for row in result.of(name)], dtype=float)


def ring(radius, z, x=0.0):
    angles = np.arange(12) * np.pi / 6
    return np.c_[x + radius * np.cos(angles), radius * np.sin(angles), np.full(12, z)]


@pytest.fixture(scope="module")
def plaque():
    """Half of the lumen's 3 mm is lost, the outer area grows by a fifth, and the wall is up to 2.86 mm."""
    return scan_of(diseased(AXIS))


@pytest.fixture(scope="module")
def edited(plaque):
    traced = {"image": trace_artery(plaque, LINE)}
    return lambda edits: measure_artery(plaque, LINE, edits=edits, traced=traced)


@pytest.mark.parametrize("seed", range(4))
def test_a_plaque_in_any_direction_gets_its_true_figures(seed):
    rng, turn = np.random.default_rng(seed), np.eye(4)
    turn[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    stenosis, remodelling = rng.uniform(0.3, 0.7), rng.uniform(0.9, 1.4)
    tube = diseased(AXIS, stenosis, remodelling)
    scan = scan_of(tube, size=(30, 30, 30), noise=0.1, seed=seed, moved=turn)

    result = measure_artery(scan, CLICKS @ turn[:3, :3])

    (summary,), (away, at) = result.summary, KDTree(AXIS @ turn[:3, :3]).query(result.line.points)
    assert away.max() < 0.15 and summary.length_mm == 22
    assert np.diff(column(result, "distance_mm")) == pytest.approx(0.5)
    assert column(result, "lumen_diameter_mm") == pytest.approx(2 * tube.lumen[at], abs=0.2)
    assert column(result, "normalised_wall_index") == pytest.approx(
        1 - (tube.lumen / tube.outer)[at] ** 2, abs=0.06
    )
    assert summary.stenosis_percent == pytest.approx(100 * stenosis, abs=5)
    assert summary.remodelling_ratio == pytest.approx(remodelling, abs=0.1)
    thickest = 2 * (tube.outer - tube.lumen).max() - 0.9
    assert summary.max_thickness_mm == pytest.approx(thickest, abs=0.2)
    assert summary.eccentricity == pytest.approx(1 - 0.9 / thickest, abs=0.08)
    assert abs(summary.narrowest_mm - 11) <= 1 < 5 <= abs(summary.reference_mm - 11)


def test_a_stenosis_as_narrow_as_a_voxel_is_followed_and_said_to_be_near_the_resolution():
    summary = measure_artery(scan_of(diseased(AXIS, 0.8), noise=0.06), CLICKS).summary[0]
    assert summary.stenosis_percent == pytest.approx(80, abs=6) and "may be tighter" in summary.note


def test_a_dilatation_is_not_taken_for_the_healthy_artery():
    bulge = 1.5 * np.exp(-0.5 * (AXIS[:, 2] / 1.8) ** 2)
    summary = measure_artery(scan_of(Tube(AXIS, 1.5 + bulge, 2.3 + bulge), outside=0.3), LINE).summary[0]
    assert summary.stenosis_percent < 6


def test_it_goes_round_a_siphon_and_not_through_csf_as_dark_as_blood():
    axis = hairpin(2.8, 20)
    scan = scan_of(Tube(axis, 1.5, 2.1), outside=0.05, noise=0.1)
    line = centre_line(scan, [(-2.8, 0, -12), (2.8, 0, -12)])
    assert KDTree(axis).query(line.points)[0].max() < 0.2
    assert line.length_mm == pytest.approx(2 * 19.2 + 2.8 * np.pi, abs=1)
    assert np.sum(line.axes[1:, 0] * line.axes[:-1, 0], axis=1).min() > 0.95  # no twist


def test_a_branch_is_bridged_and_is_no_plaque_but_can_be_followed():
    scan = scan_of(Tube(AXIS), Tube(segment((0, 0, 0), (14, 0, 14)), 1.1, 1.8))
    result = measure_artery(scan, CLICKS)
    assert np.linalg.norm(result.line.points[:, :2], axis=1).max() < 0.2
    assert result.summary[0].max_thickness_mm < 1.15 and result.summary[0].stenosis_percent < 5
    assert "bridged" in result.sections[25].note and not result.sections[5].bridged_share
    assert centre_line(scan, [CLICKS[0], (8, 0, 8)]).points[-1] == pytest.approx((8, 0, 8), abs=0.3)


def test_a_wall_against_brain_is_bridged_and_one_buried_in_it_has_no_figures():
    def brain(points):
        x, _, z = np.moveaxis(points, -1, 0)
        return np.where(((x > 1.2) & (x < 3.8)) | (z > 5), 1.0, 0.3)  # its far edge is no outer wall

    result = measure_artery(scan_of(Tube(AXIS), outside=brain), CLICKS)
    touching, buried = result.sections[10], result.sections[-3]
    assert 0.15 < touching.bridged_share < 0.45
    assert result.contours["image"].outer_bridged[10][result.outline("image", 10, "outer")[:, 0] > 2].all()
    assert touching.outer_area_mm2 == pytest.approx(np.pi * 2.4**2, rel=0.05)
    assert result.summary[0].max_thickness_mm < 1.15
    assert buried.lumen_diameter_mm == pytest.approx(3, abs=0.1) and "too little of the wall" in buried.note
    assert buried.outer_area_mm2 is buried.max_thickness_mm is result.outline("image", 42, "outer") is None


def test_bright_csf_on_t2_is_no_wall_but_its_lumen_is_measured():
    def t2(points):
        return np.where(np.abs(points[..., 1]) < 2.6, 2.2, 1.0)

    summary = measure_artery(scan_of(Tube(AXIS, value=2.2), outside=t2, size=(40, 40, 26)), CLICKS).summary[0]
    assert summary.max_thickness_mm is None and "T2-weighted" in summary.note
    assert summary.reference_diameter_mm == pytest.approx(3, abs=0.1)
    enhancing = scan_of(Tube(AXIS, value=2.2), size=(40, 40, 26))
    assert measure_artery(enhancing, LINE).summary[0].max_thickness_mm == pytest.approx(0.9, abs=0.15)


def test_a_rough_dense_curve_and_any_storage_give_the_same_artery(plaque, restored):
    curve = AXIS[90:311:10] + np.random.default_rng(0).uniform(-0.6, 0.6, (23, 3)) * (1, 1, 0)
    expected = measure_artery(plaque, CLICKS).summary[0]
    for scan, path in ((plaque, curve), (restored(plaque.with_voxels(plaque.voxels * 1e-4)), CLICKS[::-1])):
        summary = measure_artery(scan, path).summary[0]
        assert summary.stenosis_percent == pytest.approx(expected.stenosis_percent, abs=1.5)
        assert summary.max_thickness_mm == pytest.approx(expected.max_thickness_mm, abs=0.06)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([CLICKS[0], (0, 9, 8)], "Point 2 is not in a lumen"),
        ([(2.2, 0, 0), CLICKS[1]], "Point 1 is not in a lumen"),
        ([CLICKS[0], (0, 8, 0), CLICKS[1]], "Point 2 is not in a lumen"),
        ([(6, 0, -4), (6, 0, 4)], "lumen"),
        ([CLICKS[0], (0, 0, 90)], "Point 2 lies outside the image"),
        ([*CLICKS, (0, 0, 3)], "turns back"),
        ([CLICKS[0]], "two points"),
        ([CLICKS[0], CLICKS[0]], "shorter than"),
        ([CLICKS[0], (0, np.nan, 0)], "finite"),
        ("basilar.mrk.json", "list of points"),
        ([(0, 0, 0), (0, 0, 500)], "limit"),
    ],
)
def test_a_bad_path_is_explained(plaque, points, message):
    with pytest.raises(InputError, match=message):
        measure_artery(plaque, points)


def test_no_path_crosses_a_wall_or_an_occlusion_or_runs_along_a_sulcus():
    aside, options = np.array([2.3, 0, 0]), {"outside": 0.05, "noise": 0.1, "size": (16, 12, 28)}
    pair = scan_of(Tube(AXIS - aside, 1.5, 2.1), Tube(AXIS + aside, 1.5, 2.1), **options)
    blocked = scan_of(Tube(AXIS, 1.5 * np.clip(np.abs(AXIS[:, 2]) - 1, 0, 1)), **options)
    for scan, points in ((pair, [CLICKS[0] - aside, CLICKS[1] + aside]), (blocked, CLICKS)):
        with pytest.raises(InputError, match="No open lumen joins points 1 and 2"):
            centre_line(scan, points)
    assert "a tighter stenosis could lie there" in measure_artery(blocked, LINE).summary[0].note
    options["outside"] = lambda at: np.where((np.abs(at[..., 0]) < 1.2) & (at[..., 1] < 2), 0.2, 1.0)
    with pytest.raises(InputError, match="lumen"):
        centre_line(scan_of(**options), CLICKS)


def test_the_user_corrects_a_contour_leaves_sections_out_and_moves_the_reference(edited):
    plain = edited(ArteryEdits())
    edits = ArteryEdits().with_contour("inner", ring(0.3, 0)).with_contour("outer", ring(9, -8))
    edits = edits.with_contour("inner", ring(0.5, 0.02, x=0.1)).with_contour("outer", ring(3, -8))
    result = edited(ArteryEdits.from_dict(json.loads(json.dumps(edits.to_dict()))))
    narrow, wide = result.sections[22], result.sections[6]
    assert len(edits.corrections) == 2 and narrow.corrected and "Corrected" in narrow.note
    assert narrow.lumen_diameter_mm == pytest.approx(1, abs=0.01)
    assert narrow.outer_area_mm2 == pytest.approx(plain.sections[22].outer_area_mm2, rel=0.01)
    assert wide.outer_area_mm2 == pytest.approx(9 * np.pi, rel=0.01)
    assert result.summary[0].stenosis_percent == pytest.approx(67, abs=2)
    assert result.sections[30] == plain.sections[30]
    assert edited(edits.without_contours((0, 0, 0)).without_contours((0, 0, -8))).summary == plain.summary

    result = edited(edits.with_left_out((0, 0, 0)))
    assert result.sections[22].left_out and result.sections[22].lumen_area_mm2 is None
    assert 45 < result.summary[0].stenosis_percent <= plain.summary[0].stenosis_percent
    assert edits.with_left_out((0, 0, 0)).with_left_out((0, 0, 0.1), False) == edits

    moved = edited(ArteryEdits().with_reference((0.5, 0, 2.5))).summary[0]
    assert moved.reference_mm == 13.5 and moved.stenosis_percent == pytest.approx(28, abs=4)
    assert "off this path" in edited(ArteryEdits().with_left_out((30, 0, 0))).summary[0].note


def test_a_line_is_kept_and_edited_by_its_control_points():
    line = CentreLine.through(hairpin())
    assert np.array_equal(CentreLine.from_dict(json.loads(json.dumps(line.to_dict()))).points, line.points)
    again = centre_line(None, line.control_points(), follow=False)
    assert again.points == pytest.approx(line.points, abs=0.05)
    with pytest.raises(InputError, match="newer"):
        ArteryEdits.from_dict(ArteryEdits().to_dict() | {"format_version": 2})


def test_images_share_the_path_and_on_request_the_contours(plaque):
    images = {"sharp": plaque, "soft": scan_of(diseased(AXIS), blur=0.4)}
    own, same = (measure_artery(images, LINE, same_contours=name) for name in (None, "sharp"))
    assert own.summary[0].reference_mm == own.summary[1].reference_mm
    assert own.of("soft")[0].mean_thickness_mm > own.of("sharp")[0].mean_thickness_mm + 0.1
    assert np.array_equal(column(same, "outer_area_mm2", "soft"), column(own, "outer_area_mm2", "sharp"))
    assert same.of("soft")[0].wall_signal < 0.9 * same.of("sharp")[0].wall_signal
    with pytest.raises(InputError, match="No image is called"):
        measure_artery(images, LINE, same_contours="other")


@pytest.mark.parametrize(("voxel", "is_near"), [((0.35, 0.35, 1), False), ((0.35, 0.7, 0.5), True)])
def test_a_wall_is_near_the_resolution_in_the_plane_of_its_sections(voxel, is_near):
    result = measure_artery(scan_of(Tube(AXIS), voxel=voxel, size=(12, 12, 26)), LINE)
    assert ("resolution" in result.summary[0].note) == ("resolution" in result.sections[9].note) == is_near


def test_enhancement_ignores_the_gain_and_enhancing_neighbours_unless_one_is_the_normaliser(plaque):
    post = scan_of(
        diseased(AXIS), outside=lambda at: cistern(at) * np.where((at[..., 1] > 4) & (at[..., 0] > 0), 1.6, 1)
    )
    post = Scan(post.with_voxels(2.5 * post.voxels))
    assert column(measure_artery(plaque, LINE, post=post), "enhancement_ratio") == pytest.approx(0, abs=0.03)
    vein = CurveRoi("vein", ring(1.5, 0) + np.array([5, 9, 0]))
    summary = measure_artery(plaque, LINE, post=post, normalise=vein).summary[0]
    assert (
        summary.enhancement_ratio == pytest.approx(1 / 1.6 - 1, abs=0.03) and "itself changes" in summary.note
    )
    with pytest.raises(InputError, match="normalising ROI cannot be measured"):
        measure_artery(plaque, LINE, post=post, normalise=CurveRoi("far", ring(2, 80)))


def test_a_post_contrast_scan_that_is_short_or_of_another_head_gives_no_number(plaque, head):
    short = measure_artery(plaque, LINE, post=Scan(plaque.with_voxels(plaque.voxels[:22])))
    assert short.sections[0].enhancement_ratio == pytest.approx(0, abs=0.01)
    assert short.summary[0].enhancement_ratio is None and "outside the post" in short.summary[0].note
    healthy = scan_of(Tube(AXIS))
    summary = measure_artery(healthy, LINE, post=Scan(healthy.with_voxels(healthy.voxels[:16]))).summary[0]
    assert summary.enhancement_ratio == pytest.approx(0, abs=0.01)
    with pytest.raises(InputError, match="post-contrast scan could not be registered"):
        measure_artery(plaque, LINE, post=head())


def test_bad_voxels_and_the_edge_of_the_scan_leave_valid_json_and_the_scan_unchanged(plaque):
    voxels = plaque.voxels[10:, :, 19:].copy()
    voxels[30, 24, 8], voxels[12, 27, 5] = np.nan, np.inf
    voxels.flags.writeable = False
    scan = replace(plaque, voxels=voxels, origin=np.add(plaque.origin, (9.5, 0, 5)))
    record = json.loads(
        json.dumps(measure_artery(scan, [(0, 0, -10.5), CLICKS[1]]).to_record(), allow_nan=False)
    )
    assert record["summary"][0]["stenosis_percent"] == pytest.approx(50, abs=4)
    nowhere = measure_artery(plaque, CentreLine(LINE.points + 100)).summary[0]
    assert nowhere.stenosis_percent is None and "No figures" in nowhere.note


def test_it_follows_a_real_basilar_artery_whose_blood_is_grey(shared):
    """The three points are model-labelled."""
    points = np.array([(-5.6, -22.4, -28), (-1.7, -20.8, -22), (0.6, -18.8, -18)])
    result = measure_artery(read_volume(shared / "scans" / "forrest_T1.nii.gz"), points[::2])
    assert np.linalg.norm(result.line.points - points[1], axis=1).min() < 0.7
    assert 1.3 < np.nanmedian(column(result, "lumen_diameter_mm")) < 2.5
    assert "not black" in result.summary[0].note


def test_measuring_imports_nothing_that_slicer_lacks():
    code = "import sys, VesselWallDenoiseLib.measure.artery; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "numpy" in loaded and not {"matplotlib", "jinja2", "typer", "skimage"} & set(loaded.split())
