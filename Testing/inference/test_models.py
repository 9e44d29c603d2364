"""Model folders, and what the shipped models promise."""

import json
import shutil

import numpy as np
import pytest

from VesselWallDenoiseLib import Denoiser, Volume, read_rois, read_volume
from VesselWallDenoiseLib.errors import ModelError
from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL, fingerprint, read_card, shipped_cards
from VesselWallDenoiseLib.inference.working_grid import to_working_grid
from VesselWallDenoiseLib.measure import wall_profile
from VesselWallDenoiseLib.numerics.levels import flat_tissue_noise
from VesselWallDenoiseLib.simulate.sample import sample_scan
from VesselWallDenoiseLib.simulate.vessels import draw_lesion

each_shipped = pytest.mark.parametrize("card", shipped_cards(), ids=lambda card: card.name)


@pytest.fixture
def a_model_folder(tmp_path):
    return shutil.copytree(read_card(DEFAULT_MODEL).folder, tmp_path / "私の model")


def test_a_copied_model_works(a_model_folder, denoised, noisy):
    assert np.array_equal(Denoiser(a_model_folder)(Volume(noisy)).voxels, denoised(noisy))


@pytest.mark.parametrize("file", ["card.json", *read_card(DEFAULT_MODEL).files])
def test_a_damaged_model_is_refused(a_model_folder, file):
    (a_model_folder / file).write_bytes((a_model_folder / file).read_bytes()[:-20])
    with pytest.raises(ModelError, match=f"{file} in .* is damaged"):
        Denoiser(a_model_folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3, "novelty": 1}, "newer format"),
        ({"networks": {}}, "damaged"),
        ({"networks": {"slice": 3}}, "damaged"),
    ],
)
def test_a_card_that_we_cannot_follow_is_refused(a_model_folder, change, cause):
    card = a_model_folder / "card.json"
    card.write_text(json.dumps(json.loads(card.read_bytes()) | change))
    with pytest.raises(ModelError, match=cause):
        Denoiser(a_model_folder)


def with_faults(folder, *faults):
    card = json.loads((folder / "card.json").read_bytes())
    card["training"]["faults"] = faults
    (folder / "card.json").write_text(json.dumps(card))
    return folder


def test_a_model_that_inverts_contrast_is_refused_and_a_lesser_fault_is_told(a_model_folder, caplog):
    with pytest.raises(ModelError, match="failed its validation: the generator inverts contrast"):
        Denoiser(with_faults(a_model_folder, "the generator inverts contrast."))
    Denoiser(with_faults(a_model_folder, "only 70% of an inserted lesion survives."))
    assert "only 70% of an inserted lesion" in caplog.text


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(ModelError, match="Give self-supervised"):
        Denoiser("selfsupervised")


@each_shipped
def test_a_shipped_model_is_small_and_documented(card):
    assert sum(file.stat().st_size for file in card.folder.iterdir()) < 15e6
    assert card.name == card.folder.name
    assert card.training["licences"]
    assert card.figures


@each_shipped
def test_no_test_head_was_trained_on(card, shared):
    seen = {
        path.name.split("_")[0]
        for path in (shared / "scans").glob("*.nii.gz")
        if fingerprint(read_volume(path)) in card.training["scan_fingerprints"]
    }
    assert "colin27" in seen
    assert not seen & {"adi", "osprey2", "uihB"}


@each_shipped
def test_int8_sums_cannot_saturate_on_a_cpu_without_vnni(card):
    """Such a CPU adds two products of an unsigned and a signed byte in 16 bits."""
    onnx = pytest.importorskip("onnx")
    for file in card.folder.glob("*.onnx"):
        arrays = map(onnx.numpy_helper.to_array, onnx.load(file).graph.initializer)
        largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
        assert 2 * 255 * largest < 2**15


@each_shipped
def test_small_lesions_keep_their_contrast(card, noisy, truth):
    lesions = np.zeros_like(truth)
    for centre in np.ndindex(2, 5, 5):
        if truth[place := (7 + 10 * centre[0], 20 + 14 * centre[1], 20 + 14 * centre[2])] > 0.8:
            draw_lesion(lesions, np.array(place), np.full(3, 1.5), 0.6)
    denoiser = Denoiser(card.folder)
    appeared = denoiser(Volume(noisy + lesions)).voxels - denoiser(Volume(noisy)).voxels
    assert appeared[lesions > 0.3].mean() > 0.85 * lesions[lesions > 0.3].mean()


@each_shipped
def test_a_wall_keeps_its_thickness(card):
    sample = sample_scan()
    wall, lumen, *_ = read_rois(sample.labels)
    true, before, after = (
        wall_profile(each, wall, lumen)
        for each in (sample.truth, sample.fast, Denoiser(card.folder)(sample.fast))
    )
    assert abs(after.thickness_mm - true.thickness_mm) < abs(before.thickness_mm - true.thickness_mm) + 0.04
    assert after.contrast > 0.95 * before.contrast


def test_a_clean_scan_is_left_alone(denoised, truth, rms):
    assert 20 * np.log10(truth.max() / rms(denoised(truth) - truth)) > 40


def test_a_real_zero_filled_scan_loses_half_its_noise(denoiser, shared):
    scan = read_volume(shared / "scans" / "uihB_T1.nii.gz")
    assert flat_tissue_noise(denoiser(scan).voxels) < 0.5 * flat_tissue_noise(scan.voxels.astype(float))


def test_the_radiomics_model_leaves_about_a_third_of_the_noise():
    sample = sample_scan(3)
    made, long = (
        flat_tissue_noise(to_working_grid(each).voxels)
        for each in (Denoiser("unsupervised")(sample.fast), sample.reference)
    )
    assert made == pytest.approx(long, rel=0.2)
