import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, signal, stats
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib import Volume, measure_rois
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.rois import CurveRoi, MaskRoi, SquareRoi, Tissue, UnusableRoi, tissue_of


@pytest.fixture
def scan():
    return Volume(np.random.default_rng(0).normal(100, 10, (20, 24, 28)), (0.5, 0.6, 0.8), (-3.0, 4.0, 10.0))


def painted(name, volume, where):
    mask = np.zeros(volume.voxels.shape, np.uint8)
    mask[where] = 1
    return MaskRoi(name, volume.with_voxels(mask))


def test_wall_and_tissue_follow_the_papers_equations(artery, circle, world):
    volume = artery(noise=5)
    x, y, z = np.moveaxis(world(volume), -1, 0)
    values, radius, on_slice = volume.voxels.astype(float), np.hypot(x, y), np.abs(z) < 0.05
    lumen, csf = values[on_slice & (radius < 1.0)], values[on_slice & (np.hypot(x - 4, y) < 1.1)]
    ring = values[on_slice & (radius >= 1.5) & (radius < 2.4)]

    rois = [circle("BA wall", 2.4), circle("ba LUMEN", 1.0), circle("CSF", 1.1, (4, 0, 0))]
    wall, _, fluid = measure_rois(volume, rois)

    assert (wall.signal, wall.signal_kind, wall.note) == (ring.max(), "maximum", "")
    assert (wall.voxels, wall.mean) == pytest.approx((ring.size, ring.mean()), rel=0.03)
    assert wall.snr == pytest.approx(ring.max() / lumen.std(ddof=1))
    assert (fluid.voxels, fluid.snr) == (csf.size, pytest.approx(csf.mean() / csf.std(ddof=1)))
    assert fluid.normality_p == pytest.approx(stats.normaltest(csf).pvalue)
    assert wall.cnr_lumen == pytest.approx((100 - lumen.mean()) / lumen.std(ddof=1), rel=0.04)
    assert wall.cnr_csf == pytest.approx((100 - csf.mean()) / csf.std(ddof=1), rel=0.04)


@pytest.mark.parametrize("where", [np.s_[7, 4:12, 5:14], np.s_[3:11, 9, 5:14], np.s_[3:11, 4:12, 6]])
def test_a_square_in_each_plane_as_a_curve_and_as_a_mask(scan, world, where):
    corners = world(scan)[where][[0, 0, -1, -1], [0, -1, -1, 0]]
    outline = corners + 0.2 * np.sign(np.round(corners - corners.mean(axis=0), 6))
    for row in measure_rois(scan, [CurveRoi("a", outline, smooth=False), painted("b", scan, where)]):
        assert (row.voxels, row.signal) == (scan.voxels[where].size, pytest.approx(scan.voxels[where].mean()))


@pytest.mark.parametrize("seed", range(12))
def test_an_oblique_curve_takes_one_layer_whatever_the_storage(scan, circle, restored, world, seed):
    generator = np.random.default_rng(seed)
    direction = Rotation.from_rotvec(generator.normal(size=3)).as_matrix()
    scan = replace(scan, direction=tuple(direction.ravel()))
    normal = stats.uniform_direction(3).rvs(random_state=generator)
    centre = world(scan)[10, 12, 14] + generator.normal(0, 0.3, 3)
    height = (world(scan) - centre) @ normal
    sideways = np.linalg.norm(world(scan) - centre - height[..., None] * normal, axis=-1)
    layer = np.abs(normal @ direction * scan.spacing).max() / 2
    surely, perhaps = ((np.abs(height) < layer + d) & (sideways < 4 + d) for d in (-0.004, 0.004))
    other = restored(scan, tuple(generator.permutation(3)), tuple(np.flatnonzero(generator.random(3) < 0.5)))

    first, second = measure_rois([scan, other], circle("CSF", 4, centre, normal))

    assert surely.sum() <= first.voxels <= perhaps.sum()
    assert first.signal == pytest.approx(scan.voxels[surely].mean(), abs=0.5)
    assert (second.voxels, second.snr) == (first.voxels, pytest.approx(first.snr))


def test_a_curve_between_two_slices_takes_the_same_one_in_any_storage(scan, circle, restored):
    rows = measure_rois([scan, restored(scan, (0, 1, 2), (0,))], circle("CSF", 3, (4, 11, 10 + 0.8 * 6.5)))
    assert rows[0].signal == pytest.approx(rows[1].signal)


def test_a_mask_that_is_flipped_or_on_another_grid_is_matched_in_space(scan, restored):
    where = np.s_[3:9, 4:12, 5:14]
    mask = np.zeros(scan.voxels.shape, np.uint8)
    mask[where] = 1
    fine = np.kron(mask, np.ones((3, 3, 3), np.uint8))
    step = np.array(scan.spacing) / 3
    masks = [restored(scan.with_voxels(mask)), Volume(fine, tuple(step), tuple(scan.origin - step))]
    for row in measure_rois(scan, [MaskRoi("CSF", each) for each in masks]):
        assert (row.voxels, row.signal) == (mask.sum(), pytest.approx(scan.voxels[where].mean()))


def test_a_mask_on_one_thin_slice_does_not_slip_between_thick_ones(scan):
    thin = Volume(np.ones((1, 5, 6), np.uint8), (0.5, 0.6, 0.1), (-3.0, 4.0, 10 + 0.8 * 2.3))
    (row,) = measure_rois(scan, MaskRoi("CSF", thin))
    assert (row.voxels, row.signal) == (30, pytest.approx(scan.voxels[2, :5, :6].mean()))


def test_each_bad_roi_gets_its_reason_and_spoils_no_other_row(scan, circle):
    far = replace(scan, origin=(500.0, 0.0, 0.0))
    reasons = {
        painted("a", scan, np.s_[:0]): "empty",
        CurveRoi("b", []): "empty",
        painted("c", scan, np.s_[2, 2, 2]): "only one voxel",
        painted("d", far, np.s_[2:5]): "outside the image",
        circle("e", 2, (4, 11, 90)): "outside the image",
        circle("f", 2, (4, 11, 9.5)): "outside the image",
        CurveRoi("g", [(0, 6, 14), (3, 9, 14)]): "line",
        CurveRoi("h", [(0, 6, 14), (1, 7, 14), (3, 9, 14)]): "one line",
        CurveRoi("i", [(0, 6, 14), (5, 6, 18), (5, 12, 14), (0, 12, 18)]): "one plane",
        circle("j", 0.1, (0.25, 4.3, 14)): "no voxel",
        UnusableRoi("k", "It is an angle."): "angle",
        painted("row", scan, np.s_[2, 2]): "line",
        painted("through the slices", scan, np.s_[:, 2, 2]): "line",
        painted("bent", scan, (2, np.abs(np.arange(20) - 9), np.arange(20))): "line",
        painted("slanted wall", scan, (2, np.arange(20) * 2 // 3, np.arange(20))): "line",
    }
    *bad, strip = measure_rois(
        scan, [*reasons, SquareRoi("no row", (4, 11, 14)), painted("l", scan, np.s_[2, 2:4])]
    )
    for row, reason in zip(bad, reasons.values(), strict=True):
        assert reason in row.note, row
        assert row.signal is row.noise is row.snr is None
    assert strip.snr == pytest.approx(scan.voxels[2, 2:4].mean() / scan.voxels[2, 2:4].std(ddof=1))


@pytest.mark.parametrize(("zoom", "too_few", "enough"), [(1, 3, 4), (2, 5, 8), (3, 8, 12)])
def test_an_sd_needs_ten_voxels_as_they_were_acquired(zoom, too_few, enough):
    voxels = np.random.default_rng(0).normal(100, 10, (6, 40, 40))
    for axis in (1, 2):
        voxels = signal.resample(voxels, 40 * zoom, axis=axis)
    scan = Volume(voxels, (0.6 / zoom, 0.6 / zoom, 1))
    smooth = scan.with_voxels(ndimage.gaussian_filter(voxels, 2))
    places = [np.s_[2, :too_few, :too_few], np.s_[2, :enough, :enough], np.s_[:3, :too_few, :too_few]]
    small, _, large, blurred, stacked, _ = measure_rois(
        [scan, smooth], [painted("CSF", scan, p) for p in places]
    )
    assert small.sd is small.noise is small.snr is small.normality_p is None and "needs 10" in small.note
    assert small.mean == pytest.approx(voxels[places[0]].mean())
    assert large.snr and blurred.snr > large.snr and stacked.snr


def test_a_small_lumen_gives_its_wall_a_thickness_but_no_snr_or_cnr(artery, circle):
    wall, lumen = measure_rois(
        artery(1.4, voxel=0.7, blur=0.3, noise=5), [circle("wall", 3), circle("lumen", 0.9)]
    )
    assert 2 <= lumen.voxels <= 6 and wall.snr is wall.noise is wall.cnr_lumen is None
    assert "Too few voxels" in wall.note and wall.thickness_mm == pytest.approx(1.4, abs=0.2)


def test_what_is_cut_off_constant_or_not_finite_is_said(scan, circle):
    scan.voxels[0] = 0.1
    scan.voxels[1, 0, :2] = np.nan, np.inf
    shifted = replace(scan, origin=(-4.0, 4.0, 10.0))
    rois = [
        painted("a", scan, 0),
        painted("b", scan, 1),
        painted("c", shifted, 5),
        circle("d", 3, (-3, 11, 14)),
    ]
    constant, holed, *cut = measure_rois(scan, rois)
    assert constant.snr is None and "same value" in constant.note
    assert holed.signal == pytest.approx(scan.voxels[1].ravel()[2:].mean()) and "left out: 2" in holed.note
    assert cut[0].signal == pytest.approx(scan.voxels[5, :, :-2].mean())
    assert all("Part of the ROI" in row.note for row in cut)


def test_each_wall_uses_its_own_lumen(scan):
    names = ["MCA wall", "BA wall", "ICA wall", "lumen_BA", "MCALumen"]
    mca, ba, ica, *_ = measure_rois(scan, [painted(name, scan, k) for k, name in enumerate(names)])
    assert (mca.noise, ba.noise) == pytest.approx([scan.voxels[k].std(ddof=1) for k in (4, 3)])
    assert ica.snr is None and "no lumen" in ica.note
    assert measure_rois(scan, [painted("MCA wall", scan, 0), painted("BA lumen", scan, 1)])[0].snr is None
    assert measure_rois(scan, [painted("MCA wall", scan, 0), painted("lumen", scan, 1)])[0].snr > 0


def test_a_wall_says_what_is_wrong_with_its_lumen(artery, circle):
    volume = artery(noise=5)
    assert "swapped" in measure_rois(volume, [circle("wall", 1), circle("lumen", 2.4)])[0].note
    assert (
        "lumen: The ROI is empty" in measure_rois(volume, [circle("wall", 2), CurveRoi("lumen", [])])[0].note
    )


@pytest.mark.parametrize(
    ("name", "tissue"),
    [("WALL", "wall"), ("vesselWall2", "wall"), ("wAll", "wall"), ("vessel wall lumen", "lumen"),
     ("Csf_1", "csf"), ("brain-parenchyma", "parenchyma"), ("swallow", "other"), ("air", "other")],
)  # fmt: skip
def test_names_say_the_tissue(name, tissue):
    assert tissue_of(name) == Tissue(tissue)


@pytest.mark.parametrize(("scale", "kind"), [(0.001, np.float32), (37_000, np.float32), (480, np.uint16)])
def test_the_scale_and_type_of_the_voxels_change_nothing(artery, circle, scale, kind):
    volume = artery(noise=2)
    scaled = volume.with_voxels((volume.voxels * scale).astype(kind))
    first, second, *_ = measure_rois([volume, scaled], [circle("wall", 2.4), circle("lumen", 1)])
    for key in ("snr", "cnr_lumen", "thickness_mm", "edge_width_mm"):
        assert getattr(second, key) == pytest.approx(getattr(first, key), rel=1e-3)


def test_only_voxels_near_the_rois_are_read_and_none_is_changed(artery, circle):
    volume, sizes = artery(noise=5), []
    volume.voxels.flags.writeable = False

    def voxels_in(box):
        sizes.append(volume.voxels[box].size)
        return volume.voxels[box]

    lazy = Scan(volume.with_voxels(np.broadcast_to(0, volume.voxels.shape)), voxels_in=voxels_in)
    whole, partial, *_ = measure_rois([volume, lazy], [circle("wall", 2.4), circle("lumen", 1)])
    assert replace(partial, volume=whole.volume) == whole
    assert max(sizes) < volume.voxels.size / 4


def test_things_without_geometry_are_refused(scan, circle):
    assert measure_rois(scan.to_sitk(), circle("CSF", 3, (4, 11, 14)))[0].voxels > 50
    with pytest.raises(InputError, match="read_volume"):
        measure_rois(scan.voxels, [])
    with pytest.raises(InputError, match="read_rois"):
        measure_rois(scan, "rois.seg.nrrd")
    with pytest.raises(InputError, match="finite"):
        CurveRoi("wall", [(0, 0, np.nan)])


def test_importing_the_measures_loads_nothing_heavy():
    code = "import sys, VesselWallDenoiseLib.measure; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"scipy", "SimpleITK", "radiomics", "skimage", "matplotlib", "typer"}.isdisjoint(loaded)
