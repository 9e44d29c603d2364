import numpy as np
import pytest

from VesselWallDenoiseLib import Volume
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.simulate.artery_phantom import head_movement, scanned
from VesselWallDenoiseLib.simulate.winding import Plaque, WindingArtery, draw_arteries

PLAQUE = Plaque(10, stenosis=0.5, remodelling=1.3, value=1.0, enhancement=0.6)
ARTERY = WindingArtery(np.array([(0, 0, -10), (0, 0, 10)]), plaque=PLAQUE)


def drawn(*arteries, **options):
    volume = Volume(np.zeros((64, 56, 56)), (0.25,) * 3, (-7, -7, -8))
    draw_arteries(volume, arteries, lumen_value=0, csf_value=0, **options)
    return volume


def test_the_drawn_plaque_has_the_true_figures_and_only_it_enhances():
    pre, post = drawn(ARTERY).voxels, drawn(ARTERY, contrast=True).voxels
    assert pre[0].sum() / 16 == pytest.approx(np.pi * (2.3**2 - 1.5**2), rel=0.01)
    assert pre[32].sum() / 16 == pytest.approx(np.pi * (1.3 * 2.3**2 - 0.75**2), rel=0.01)
    across = pre[32, 28] / 4
    assert (across[:25].sum(), across[25:].sum()) == pytest.approx(
        (0.8, ARTERY.max_thickness_mm.max()), abs=0.03
    )
    assert post[32] == pytest.approx(1.6 * pre[32]) and post[0] == pytest.approx(pre[0])


def test_a_branch_opens_into_its_parent():
    branch = WindingArtery(np.array([(0, 0, -7), (0, 9, -7)]), 0.8, 0.6)
    assert drawn(ARTERY).voxels[4, 28:, 28].max() == 1 and drawn(ARTERY, branch).voxels[4, 28:, 28].max() == 0


def test_a_scan_of_a_moved_artery_has_its_lumen_where_the_truth_says():
    rng = np.random.default_rng(0)
    moved = ARTERY.moved(head_movement(rng))
    scan = scanned(drawn(moved), 0.5, 0, rng, (1, 2, 2))
    assert scan.spacing == (0.25, 0.25, 0.5)
    lumen, edge = moved.lumen_centres[100], 0.75 * np.array(moved.plaque.towards)
    assert Scan(scan).interpolate(np.array([lumen - edge, lumen + edge])) == pytest.approx(0.5, abs=0.1)
