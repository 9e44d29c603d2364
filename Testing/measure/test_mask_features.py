"""Features in the user's own masks, with her own settings, and their CCC across people."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from VesselWallDenoiseLib import (
    VesselWallDenoiseError,
    Volume,
    cohort_radiomics,
    radiomics_concordance,
    radiomics_features,
    read_masks,
    write_volume,
)
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.measure import (
    Alignment,
    FeatureValues,
    Scan,
    concordance,
    concordance_across_people,
)
from VesselWallDenoiseLib.rois import MaskRoi, SquareRoi

featureextractor = pytest.importorskip("radiomics.featureextractor")

FEW = {"firstorder": ["Mean", "Entropy"], "glcm": ["Contrast"], "shape": ["MeshVolume"]}
SMALL = (16, 32, 32)
YAML = "setting:\n  binWidth: 5  # Breite µ\nfeatureClass:\n  firstorder: [Mean]\n  glcm: [Contrast]\n"


def scan(seed=0, shape=(30, 64, 70), noise=8):
    rng = np.random.default_rng(seed)
    anatomy = 300 + 500 * ndimage.gaussian_filter(rng.normal(size=shape), 2)
    voxels = anatomy + np.random.default_rng([seed, noise]).normal(0, noise, shape)
    return Volume(voxels.astype(np.int16), (0.4, 0.4, 0.6), (3, -5, 9), (-1, 0, 0, 0, 1, 0, 0, 0, 1))


def blob(like, centre=(15, 35, 40), radii=(3, 5, 6)):
    distances = (
        (axis - at) / radius
        for axis, at, radius in zip(np.indices(like.voxels.shape), centre, radii, strict=True)
    )
    return like.with_voxels((sum(each**2 for each in distances) < 1).astype(np.uint8))


@pytest.mark.parametrize("centre", [(15, 35, 40), (2, 4, 66)])
@pytest.mark.parametrize(
    ("setting", "filters"),
    [
        ({"binWidth": 5}, {"Wavelet": {}, "Gradient": {}, "LoG": {"sigma": [0.5]}}),
        ({"normalize": True, "normalizeScale": 100, "force2D": True, "force2Ddimension": 2}, {"Wavelet": {}}),
        ({"binWidth": 5, "resampledPixelSpacing": [0.7, 0.7, 0.7]}, {"Square": {}, "LoG": {"sigma": [1.0]}}),
        ({"binCount": 16}, {"Exponential": {}}),
    ],
)
def test_her_settings_give_what_pyradiomics_gives_on_the_whole_image(setting, filters, centre):
    settings = {"setting": setting, "imageType": {"Original": {}} | filters, "featureClass": FEW}
    image = scan()
    mask = blob(image, centre)
    (row,) = radiomics_features(image, MaskRoi("plaque", mask), settings=settings)
    theirs = featureextractor.RadiomicsFeatureExtractor(settings, additionalInfo=False).execute(
        image.to_sitk(), mask.to_sitk()
    )
    assert row.features == pytest.approx({name: float(value) for name, value in theirs.items()}, rel=1e-4)


def test_the_papers_features_are_2d_in_one_slice_and_3d_otherwise_in_any_axis_order():
    image = scan()
    masks = [MaskRoi("3D", blob(image)), MaskRoi("coronal", blob(image, radii=(6, 0.5, 7)))]
    turned = Volume.from_sitk(sitk.DICOMOrient(image.to_sitk(), "SAL"))
    rows, others = (radiomics_features(each, masks) for each in (image, turned))
    assert [len(row.features) for row in rows] == [837, 465]
    for row, other in zip(rows, others, strict=True):
        assert row.features == pytest.approx(other.features, rel=1e-6)


def test_a_2d_mask_stays_in_one_slice_of_a_tilted_reference():
    image, tilt = scan(), np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("x", 8, degrees=True).as_matrix()
    mask = MaskRoi("a", blob(image, radii=(0.5, 14, 8)))
    own, moved = radiomics_features(image, mask, reference=Scan(image, Alignment(tilt.ravel().tolist(), 2.0)))
    assert list(moved.features) == list(own.features) and moved.voxels == pytest.approx(own.voxels, rel=0.06)
    assert moved.features["original_firstorder_Mean"] == pytest.approx(600, rel=0.15)


def test_a_mask_that_cannot_be_measured_gets_its_reason_and_costs_the_others_nothing():
    image = scan()
    masks = {
        "empty": image.with_voxels(0 * image.voxels),
        "same value": blob(image, radii=(0.5, 0.5, 0.5)),
        "too few dimensions": blob(image, radii=(0.5, 0.5, 6)),
        "outside": replace(blob(image), origin=(3, -5, 17.4)),
        "": blob(image),
    }
    rows = radiomics_features(
        image,
        [MaskRoi(*each) for each in masks.items()],
        settings={"setting": {"binCount": 8}, "featureClass": FEW},
    )
    assert all(row.roi in row.note and bool(row.features) == (not row.roi) for row in rows)
    bright = image.with_voxels(image.voxels * 3e4)
    assert (
        "binWidth of 25"
        in radiomics_features(bright, MaskRoi("a", blob(image)), settings={"featureClass": FEW})[0].note
    )


def test_squares_take_her_settings_and_give_their_values():
    squares = [SquareRoi(str(k), (-11, 8, 12 + k)) for k in range(6)]
    images = ({"fast": scan(noise=30)}, Scan(scan()), squares)
    usual = radiomics_concordance(*images)
    own = radiomics_concordance(
        *images, settings={"setting": {"binCount": 32, "force2D": True}, "featureClass": FEW}
    )
    assert [(row.roi, row.volume) for row in own.values[:2]] == [("0", "fast"), ("0", "reference")]
    name = "original_glcm_Contrast"
    assert [row.features[name] for row in own.values] == pytest.approx(
        [row.features[name] for row in usual.values]
    )
    assert len(own.features) == 4


def test_ccc_across_people_has_one_pair_a_person_and_keeps_labels_apart():
    def person(*pairs, roi="plaque"):
        names = ("fast", "reference")
        return [
            FeatureValues(name, roi, features={"f": value})
            for pair in pairs
            for name, value in zip(names, pair, strict=True)
        ]

    people = {
        "a": person((1, 2), (3, 4)),
        "b": person((5, 5), roi="Plaque"),
        "c": person((9, 8)) + person((0, 70), roi="lumen"),
    }
    (found,) = concordance_across_people(people)
    assert (found.roi, found.people) == ("plaque", 3)
    assert found.concordance.ccc == pytest.approx([concordance([2, 5, 9], [3, 5, 8]).ccc])


def run(line):
    return CliRunner().invoke(app, f"radiomics {line}", catch_exceptions=False)


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """Each person has other units, and the last has another's long scan."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_bytes(YAML.replace("\n", "\r\n").encode("utf-8-sig"))
    for number in range(4):
        fast, long = scan(number, SMALL, noise=20), scan(number % 3, SMALL)
        write_volume(fast.with_voxels(fast.voxels * (number + 1)), f"fast/p{number}.nrrd")
        write_volume(long, f"long/p{number}.nrrd")
        write_volume(blob(fast, (8, 16, 16), (0.5, 8, 8)), f"plaques/P{number}-mask.nii.gz")


def rows(name):
    with open(name, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_the_command_exports_a_plaques_values_with_no_reference(cohort):
    image = scan(0, SMALL, noise=20)
    labels = blob(image, (4, 8, 8)).voxels + 7 * blob(image, (11, 22, 22)).voxels
    write_volume(image.with_voxels(labels), "plaque.nii.gz")
    line = "fast/p0.nrrd --masks plaque.nii.gz --settings own.yaml"
    assert "original_glcm_Contrast" in run(line).stdout
    values = json.loads(run(f"{line} --json --values v.csv").stdout)["values"]
    assert [row["roi"] for row in rows("v.csv")] == ["plaque label 1", "plaque label 7"]
    mean = image.voxels[labels == 7].mean()
    assert float(rows("v.csv")[1]["original_firstorder_Mean"]) == pytest.approx(mean)
    assert values[1]["features"]["original_firstorder_Mean"] == pytest.approx(mean)
    assert [roi.name for roi in read_masks("plaques")][:1] == ["P0-mask"]


def test_a_cohort_gives_ccc_across_people_and_units_alone_do_not_raise_it(cohort):
    result = run(
        "fast --cohort --masks plaques --reference long --settings own.yaml --csv c.csv --values v.csv"
    )
    assert result.exit_code == 1 and "p3 failed: The reference" in result.stdout
    assert len(rows("v.csv")) == 6 and {row["people"] for row in rows("c.csv")} == {"3"}
    assert "tissue levels differ by a factor of up to 3.0" in result.stdout
    usual = cohort_radiomics({"fast": "fast"}, "plaques", reference="long")
    assert [own[0].features["original_firstorder_Mean"] for own in usual.values.values()] == pytest.approx(
        [100] * 3, rel=0.15
    )
    assert len(usual.concordances[0].features) == 465


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a section"),
        ("setting:\n  binwidth: 5", "binwidth"),
        ("setting: [", "line 1"),
        ("setting: {binWidth: '2.5'}", "in quotes"),
        ("featureClass:\n  glcm: [Nope]", "Nope"),
    ],
)
def test_settings_that_pyradiomics_refuses_are_named_with_the_cause(tmp_path, text, cause, capfd):
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(VesselWallDenoiseError, match=rf"own\.yaml.*{cause}"):
        radiomics_features(scan(), [], settings=tmp_path / "own.yaml")
    assert capfd.readouterr() == ("", "")
