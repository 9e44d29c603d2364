"""What a scan can show. All scans and noise are simulated, unless a test takes `shared`."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume, check_scan, read_volume, write_volume
from VesselWallDenoiseLib.check.insertion import insert, sphere, wall
from VesselWallDenoiseLib.check.removed_noise import check_removed_noise
from VesselWallDenoiseLib.errors import Cancelled, InputError
from VesselWallDenoiseLib.provenance import Provenance
from VesselWallDenoiseLib.simulate.acquisition import complex_noise, zero_filled_magnitude
from VesselWallDenoiseLib.simulate.sample import vessel_phantom

TRUTH = vessel_phantom((24, 72, 72), np.random.default_rng(5))
VOXEL = np.full(3, 0.4)


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser(device="cpu")


def scan(sigma, zero_filling=1):
    image = TRUTH + sigma * complex_noise(TRUTH.shape, np.random.default_rng(0))
    voxels = zero_filled_magnitude(image, (24, 72 * zero_filling, 72 * zero_filling))
    return Volume(500 * voxels, (0.4 / zero_filling, 0.4 / zero_filling, 0.4))


@pytest.fixture(scope="module")
def checked(denoiser):
    return check_scan(scan(0.15, 2), model=denoiser)


def test_a_zero_filled_scan_gives_its_noise_and_its_acquired_voxel(checked):
    assert checked.noise_sd == pytest.approx(75, rel=0.1)
    assert checked.snr == pytest.approx(TRUTH[TRUTH > 0.5].mean() / 0.15, rel=0.15)
    assert checked.acquired_mm == pytest.approx([0.4] * 3, rel=0.1)
    assert not checked.cautions  # in particular none for the noise floor that leaves the air and the lumens


def test_a_spot_at_the_stated_limit_keeps_half(checked, denoiser):
    noisy = scan(0.15).voxels / 500
    insertion = insert(TRUTH, VOXEL, sphere(), np.random.default_rng(7))
    kept = []
    for factor in (0.6, 1.6):
        change = insertion.change(factor * checked.faintest_spot)
        appeared = denoiser(Volume(noisy + change)).voxels - denoiser(Volume(noisy)).voxels
        kept.append(np.median(insertion.shares_kept(change, appeared)))
    assert kept[0] < 0.5 < kept[1]
    assert checked.faintest_wall < checked.faintest_spot


@pytest.mark.parametrize(
    ("finding", "volume"), [(sphere(), 4 / 3 * np.pi * 0.6**3), (wall(), np.pi * 1.75 * 4)]
)
@pytest.mark.parametrize("voxel", [(0.4, 0.4, 0.4), (0.3, 0.5, 0.9), (1.1, 1.1, 1.1)])
def test_an_inserted_finding_has_its_true_volume(finding, volume, voxel):
    filled = finding.drawn(np.full(3, 8), np.array(voxel), np.random.default_rng(0))
    assert filled.sum() * np.prod(voxel) == pytest.approx(volume, rel=0.05)


def test_a_very_noisy_scan_is_said_to_be_too_noisy_for_walls(denoiser):
    voxels = TRUTH + 0.8 * np.random.default_rng(0).standard_normal(TRUTH.shape)
    assert "too noisy for thin walls" in " ".join(
        check_scan(Volume(voxels, (0.5,) * 3), model=denoiser).cautions
    )


@pytest.mark.parametrize(
    ("change", "caution"),
    [
        (lambda each: replace(each, provenance=Provenance(model="self-supervised")), "already denoised"),
        (lambda each: each.with_voxels(each.voxels * np.where(np.arange(72) < 36, 1, -1)), "not a magnitude"),
    ],
)
def test_a_scan_that_should_not_be_denoised_gets_a_caution(denoiser, change, caution):
    assert caution in " ".join(check_scan(change(scan(0.1)), model=denoiser).cautions)


class Blur(Denoiser):
    """A model that blurs the half of the scan towards its last slice, and leaves the rest as it is."""

    def on_working_grid(self, noisy, scan, report=None):
        return np.where(np.arange(len(noisy))[:, None, None] < 16, noisy, ndimage.gaussian_filter(noisy, 1.2))


def test_removed_anatomy_is_found_where_it_is():
    stripes = 1 + 0.5 * (np.arange(48) % 24 // 2 == 5) * np.ones((32, 48, 48))
    noisy = stripes + 0.02 * np.random.default_rng(0).standard_normal(stripes.shape)
    check = check_scan(Volume(noisy, origin=(0, 0, 100)), model=Blur())
    assert "holds anatomy" in " ".join(check.cautions)
    assert min(region.centre[2] for region in check.faded_regions) > 116


def test_noise_that_is_left_gets_a_caution_and_is_still_measured():
    class Idle(Denoiser):
        def on_working_grid(self, noisy, scan, report=None):
            return noisy.copy()

    check = check_scan(scan(0.15), model=Idle())
    assert "Much noise is left" in " ".join(check.cautions)
    assert check.noise_sd == pytest.approx(75, rel=0.15)


def test_pure_noise_has_no_fading():
    noise = 0.1 * np.random.default_rng(0).standard_normal(TRUTH.shape, np.float32)
    removed = check_removed_noise(TRUTH + noise, TRUTH, thick=False)
    assert (removed.sd, removed.fading, removed.faded_regions) == (
        pytest.approx(0.1, rel=0.05),
        pytest.approx(0, abs=0.03),
        [],
    )


@pytest.mark.parametrize("shape", [(1, 72, 72), (3, 9, 9), (24, 72, 1), (1, 1, 1)])
def test_a_small_scan_gets_figures_or_a_reason(denoiser, shape):
    voxels = np.random.default_rng(0).normal(100, 10, shape)
    check = check_scan(Volume(voxels), model=denoiser)
    assert len(check.sentences()) >= 4
    json.dumps(check.to_record(), allow_nan=False)


def test_a_blank_scan_is_refused_and_a_check_can_be_cancelled(denoiser):
    with pytest.raises(InputError, match="no tissue"):
        check_scan(Volume(np.zeros((8, 32, 32))), model=denoiser)

    def cancel(done):
        raise Cancelled

    with pytest.raises(Cancelled):
        check_scan(scan(0.1), model=denoiser, progress=cancel)


@pytest.mark.parametrize("name", ["uihB_T1", "osprey2_T1"])
def test_a_good_real_scan_gets_no_caution(denoiser, shared, name):
    assert not check_scan(read_volume(shared / "scans" / f"{name}.nii.gz"), model=denoiser).cautions


def test_the_command_prints_json_and_writes_a_page_that_names_nobody(vwdenoise, checked, tmp_path):
    write_volume(scan(0.15, 2), source := tmp_path / "Ann Lee.nrrd")
    run = vwdenoise("check", source, "--json", "--report", tmp_path / "check.html")
    record = json.loads(run.stdout)
    assert record["faintest_spot"] == pytest.approx(checked.faintest_spot, rel=0.05)
    assert {"noise_sd", "snr", "acquired_mm", "faintest_wall", "cautions"} < record.keys()
    page = (tmp_path / "check.html").read_text("utf-8")
    assert "Ann Lee" not in page
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"]
    assert "already exists" in vwdenoise("check", source, "--report", tmp_path / "check.html").stderr
