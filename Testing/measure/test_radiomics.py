import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from VesselWallDenoiseLib import radiomics_concordance
from VesselWallDenoiseLib.errors import Cancelled, InputError, MissingPackageError
from VesselWallDenoiseLib.measure import Scan, align, ccc_by_group, choose_squares, radiomics_record
from VesselWallDenoiseLib.measure.radiomics import feature_pool
from VesselWallDenoiseLib.measure.radiomics.features import features_of, group_of
from VesselWallDenoiseLib.rois import MaskRoi, SquareRoi

featureextractor = pytest.importorskip("radiomics.featureextractor")

SQUARES = [SquareRoi(f"s{k}", (-5.25 + 2 * k, -4.25, 2 + k)) for k in range(6)]


def test_features_are_those_of_pyradiomics_extractor_on_the_whole_slice(head, capfd):
    pixels = head().voxels[4:5].astype(float)
    mask = np.zeros(pixels.shape, np.uint8)
    mask[:, 41:81, 30:70] = 1
    spike = pixels[0, :48, :48].copy()
    spike[20, 20] *= 9  # it leaves most bins empty, which the others in its stack fill
    _, ours, of_spike = features_of([pixels[0, 10:58, 20:68].round(), pixels[0, 37:85, 26:74], spike])
    assert capfd.readouterr() == ("", "")

    settings = {"force2D": True, "force2Ddimension": 0, "binCount": 32, "additionalInfo": False}
    classes = dict.fromkeys(["firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"])
    extractor = featureextractor.RadiomicsFeatureExtractor(
        {"setting": settings, "imageType": {"Original": {}, "Wavelet": {}}, "featureClass": classes}
    )
    theirs = extractor.execute(sitk.GetImageFromArray(pixels), sitk.GetImageFromArray(mask))
    alone = extractor.execute(
        *map(sitk.GetImageFromArray, (spike[None], np.pad(mask[:, 41:81, 30:70], 4)[4:5]))
    )
    assert of_spike == pytest.approx({name: float(value) for name, value in alone.items()}, rel=1e-9)
    assert ours == pytest.approx({name: float(value) for name, value in theirs.items()}, rel=1e-9)
    assert Counter(map(group_of, ours)) == {"first order": 18, "texture": 75, "wavelet": 372}


def test_ccc_runs_across_squares_and_bad_squares_are_named(head):
    fast, long = head(noise=15), head(noise=5, seed=2)
    fast.voxels[9], long.voxels[10, 64, 64] = 7, np.nan
    bad = {"outside": (0, 0, 99), "Part of": (-28, 0, 4), "same value": (0, 0, 11), "finite": (0, 0, 12)}
    bad["repeats"] = SQUARES[0].centre
    shares = []
    rois = [*SQUARES, *map(SquareRoi, bad, bad.values())]

    result = radiomics_concordance({"fast": fast}, Scan(long), rois, progress=shares.append)

    x, y = (
        np.array([v.voxels[k, 40:80, 30 + 4 * k : 70 + 4 * k].mean(dtype=float) for k in range(6)])
        for v in (fast, long)
    )
    expected = 1 - np.mean((x - y) ** 2) / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    assert result.volumes["fast"].ccc[result.features.index("original_firstorder_Mean")] == pytest.approx(
        expected
    )
    assert [name for name, reason in result.skipped if name in reason] == list(bad)
    assert result.square_mm == (20, 20) and shares == sorted(shares) and shares[-1] == 1
    record = json.loads(json.dumps(radiomics_record(result), allow_nan=False))
    overall, values = record["groups"][-1], [row["ccc"] for row in record["features"]]
    assert (overall["features"], overall["squares"]) == (465, 6)
    assert (overall["mean_ccc"], overall["sd_ccc"]) == pytest.approx(
        (np.mean(values), np.std(values, ddof=1))
    )
    assert overall["reproducible"] == sum(value > 0.8 for value in values) < 200


def test_a_copy_with_another_storage_place_and_gain_agrees_in_every_feature(head, restored):
    scan = head()
    copy = restored(replace(scan, voxels=scan.voxels * 4, origin=(-27, -36, 3)))
    result = radiomics_concordance(scan, copy, count=6)
    assert result.volumes["image"].reproducible == 465
    assert (result.alignment.gain, result.alignment.shift_mm) == pytest.approx((0.25, 14**0.5), rel=0.01)


def test_parenchyma_is_tiled_and_another_voxel_size_is_pointed_out(head):
    mask = np.zeros(head().voxels.shape, np.uint8)
    mask[:, 40:80, 40:80] = 1
    rois = [MaskRoi(name, head().with_voxels(mask)) for name in ("CSF", "parenchyma")]
    coarser = replace(head(), voxels=head().voxels[:, ::2, ::2], spacing=(1, 1, 1))
    result = radiomics_concordance(head(), Scan(coarser), rois, count=6)
    assert [square.centre[2] for square in result.squares] == [2, 4, 6, 9, 11, 13]
    assert result.skipped == [("CSF", "It is not parenchyma.")]
    assert any("20 x 20 voxels" in note for note in result.notes)


def test_too_few_squares_says_how_many_are_needed(head):
    with pytest.raises(InputError, match=r"at least 6 .* has 2\. Add 4"):
        radiomics_concordance(head(), head(), SQUARES[:2])


def test_missing_pyradiomics_says_how_to_get_it(head, monkeypatch):
    monkeypatch.setitem(sys.modules, "radiomics", None)
    with pytest.raises(MissingPackageError, match=r"SlicerRadiomics.*\[radiomics\]"):
        radiomics_concordance(head(), head())


def test_the_proposal_is_the_same_whether_it_is_asked_for_first_or_not(head):
    fast, long = head(noise=15), replace(head(noise=5, seed=2), origin=(-28.7, -33, 2))
    proposed = choose_squares(fast, Scan(long, align(fast, long)), count=6).squares
    used = radiomics_concordance({"fast": fast}, long, count=6).squares
    assert np.allclose([square.centre for square in proposed], [square.centre for square in used])


def test_groups_average_each_feature_over_people_but_count_within_each_person():
    features = ["original_firstorder_Mean", "original_glcm_Id", "original_glcm_Idm", "wavelet-HH_glcm_Id"]
    ccc = np.array([[0.9, 0.9, 0.1, np.nan], [0.5, np.nan, 0.3, np.nan]])
    _, texture, wavelet, overall = ccc_by_group(features, ccc)
    assert (texture["mean_ccc"], texture["sd_ccc"]) == pytest.approx((0.55, 0.7 / 2**0.5))
    assert (wavelet["mean_ccc"], wavelet["undefined"], overall["reproducible"]) == (None, 1, 1)


SCRIPT_WITHOUT_A_GUARD = """
import os, numpy as np
from VesselWallDenoiseLib.measure.radiomics import feature_pool as pool
print("top level", flush=True)
pool._SQUARES_WORTH_A_PROCESS, pool._SQUARES_AT_ONCE, pool.usable_cores = 1, 1, lambda: 2
pixels = [np.random.default_rng(0).normal(size=(16, side)) for side in (18, 16, 17, 14)]
print(pool.features_of_all(pixels) == [pool.features_of([each])[0] for each in pixels], flush=True)
pool.features_of_all(pixels, lambda done: done == 1 and os._exit(0))
"""


def test_the_pool_runs_a_script_without_a_guard_once_and_leaves_no_child_when_it_is_killed(tmp_path, request):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {str(request.config.rootpath)!r})" + SCRIPT_WITHOUT_A_GUARD
    )
    # A child that lived on would hold the pipe open until the time is up.
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120, check=True)
    assert run.stdout.splitlines() == ["top level", "True"]


def test_a_childs_error_is_shown_and_cancel_stops_the_work(monkeypatch):
    def cancel(share):
        raise Cancelled

    pixels = np.random.default_rng(0).normal(size=(16, 16))
    with pytest.raises(Cancelled):
        feature_pool.features_of_all([pixels], cancel)
    monkeypatch.setattr(feature_pool, "_SQUARES_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(feature_pool, "usable_cores", lambda: 2)
    with pytest.raises(ValueError) as caught:
        feature_pool.features_of_all([np.full((16, 15), "a"), pixels])
    assert "in features_of" in str(caught.value.__cause__)
