import re

import numpy as np

from VesselWallDenoiseLib import measure_rois, read_rois, read_volume, write_volume
from VesselWallDenoiseLib.simulate.sample import sample_scan


def test_the_demo_shows_a_gain_and_keeps_its_files(vwdenoise, tmp_path):
    result = vwdenoise("demo", tmp_path / "demo")
    assert result.returncode == 0, result.stderr
    fast, denoised, _ = map(
        float, re.findall(r"\d+\.\d", next(line for line in result.stdout.splitlines() if "PSNR" in line))
    )
    assert denoised > fast + 10
    stenoses = re.findall(r"\d+\.\d", next(line for line in result.stdout.splitlines() if "Stenosis" in line))
    assert len(stenoses) == 3 and all(abs(float(each) - 55) < 4 for each in stenoses)
    assert (tmp_path / "demo" / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in vwdenoise("demo", tmp_path / "demo").stderr


def test_models_lists_the_default_first(vwdenoise):
    listing = vwdenoise("models").stdout
    assert listing.startswith("self-supervised (default)")
    assert "For radiomics" in listing


def test_a_simulated_person_has_two_scans_that_moved_and_rois_that_fit(vwdenoise, tmp_path):
    write_volume(sample_scan().truth, tmp_path / "heads" / "one.nrrd")
    result = vwdenoise("simulate", tmp_path / "cohort", "--anatomy", tmp_path / "heads")
    assert result.returncode == 0, result.stderr
    fast, long, labels = (
        read_volume(tmp_path / "cohort" / kind / "person01.nii.gz") for kind in ("fast", "reference", "rois")
    )
    rows = {(row.volume, row.tissue): row for row in measure_rois(fast, read_rois(labels), reference=long)}
    assert rows["reference", "parenchyma"].snr > 2 * rows["image", "parenchyma"].snr
    assert np.isclose(rows["reference", "wall"].thickness_mm, 0.8, atol=0.12)
