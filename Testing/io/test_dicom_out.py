import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from Testing.scanner import item, scanner_voxels
from VesselWallDenoiseLib.errors import OutputError
from VesselWallDenoiseLib.io import read_volume, write_volume
from VesselWallDenoiseLib.volume import Provenance, Volume

SOURCES = """classic rescaled enhanced jpeg
    philips_cs4_classic philips_enhanced philips_enhanced_implicit siemens_dual_echo
    siemens_multiframe hitachi syntax_j2k"""


def processed(volume):
    """Other values, no longer whole numbers, as a model would leave them."""
    provenance = replace(volume.provenance, model="self-supervised", strength=1.0)
    return replace(volume, voxels=volume.voxels * np.float32(0.77), provenance=provenance)


def headers(folder):
    return [pydicom.dcmread(file) for file in sorted(folder.iterdir())]


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def complaints(file):
    report = subprocess.run([tool("dciodvfy"), file], capture_output=True, text=True, errors="replace").stderr
    assert "MRImage" in report
    return {line for line in report.splitlines() if line.startswith(("Error", "Warning"))}


@pytest.fixture(params=[*SOURCES.split(), "no DICOM source"])
def exported(request, tmp_path, oblique):
    """A volume, the folder that it was written to, and half a step of the stored values."""
    if request.param in SOURCES:
        volume = processed(read_volume(request.getfixturevalue("dicom_series")(request.param), series=1))
    else:
        volume = processed(oblique.with_voxels(oblique.voxels - 500))
    write_volume(volume, tmp_path / "out")
    return volume, tmp_path / "out", 0.501 * float(headers(tmp_path / "out")[0].get("RescaleSlope", 1))


def test_the_validator_finds_no_new_error_or_warning(exported):
    volume, folder, _ = exported
    found = complaints(folder / "IM00002.dcm")
    if files := volume.provenance.source_files:
        assert found <= complaints(files[0])
    else:  # it warns of the blank patient
        assert not [line for line in found if line.startswith("Error") or "Rescale" in line]


@pytest.mark.parametrize("name", ["classic", "rescaled", "jpeg2000"])
def test_an_export_keeps_its_sources_integers_rescale_and_window(dicom_series, tmp_path, name):
    folder = dicom_series(name)
    volume = read_volume(folder)
    write_volume(volume.with_voxels(volume.voxels + np.float32(0.3)), tmp_path / "out")
    for source, written, stored in zip(
        headers(folder), headers(tmp_path / "out"), scanner_voxels(), strict=True
    ):
        np.testing.assert_array_equal(written.pixel_array, stored)
        for keyword in ("RescaleSlope", "RescaleIntercept", "WindowCenter", "WindowWidth"):
            assert written.get(keyword) == source.get(keyword)


@pytest.mark.parametrize("slope", [1.5, 14])
def test_an_enhanced_source_is_exported_for_a_viewer_that_ignores_rescale(
    dicom_series, tmp_path, edit, slope
):
    def set_slope(dataset):
        for group in dataset.PerFrameFunctionalGroupsSequence:
            group.PixelValueTransformationSequence[0].RescaleSlope = slope

    edit(file := next(dicom_series("enhanced").iterdir()), set_slope)
    write_volume(read_volume(file), tmp_path / "out")
    written = headers(tmp_path / "out")[0]
    assert "RescaleSlope" not in written
    np.testing.assert_allclose(written.pixel_array, scanner_voxels()[0] * slope, 0, 0.5)
    assert np.mean(np.abs(written.pixel_array - written.WindowCenter) < written.WindowWidth / 2) > 0.95


@pytest.mark.parametrize("is_given", ["YES", "NO"])
def test_an_enhanced_source_keeps_its_contrast_agent(dicom_series, tmp_path, edit, is_given):
    def add_agent(dataset):
        code = {"CodeValue": "407976008", "CodingSchemeDesignator": "SCT", "CodeMeaning": "Gadobutrol"}
        dataset.ContrastBolusAgentSequence = [item(**code, ContrastBolusAgentNumber=1, ContrastBolusVolume=7)]
        usage = item(ContrastBolusAgentNumber=1, ContrastBolusAgentAdministered=is_given)
        dataset.SharedFunctionalGroupsSequence[0].ContrastBolusUsageSequence = [usage]

    edit(file := next(dicom_series("enhanced").iterdir()), add_agent)
    write_volume(read_volume(file), tmp_path / "out")
    written = headers(tmp_path / "out")[0]
    expected = ("Gadobutrol", 7) if is_given == "YES" else (None, None)
    assert (written.get("ContrastBolusAgent"), written.get("ContrastBolusVolume")) == expected
    assert complaints(written.filename) <= complaints(file)


def test_siblings_are_told_apart_by_name(dicom_series, tmp_path, edit):
    folder, names = dicom_series("dual_echo"), []
    long = "T1_SPACE_vessel_wall_CAIPI4_0.5mm"
    for description in (
        "t1",
        f"{long}_{long[:25]}_PRE",
        f"{long}_{long[:25]}_POST",
        f"{long}X{long[:25]}_POST",
    ):
        for file in folder.iterdir():
            edit(file, SeriesDescription=description)
        for echo, strength in [(1, 1), (1, 0.5), (2, 1)]:
            volume = read_volume(folder, series=echo)
            result = volume.as_denoised(volume.voxels, model="site", weights="0123abcd", strength=strength)
            write_volume(result, tmp_path / "out", overwrite=True)
            names.append(headers(tmp_path / "out")[0].SeriesDescription)
            assert names[-1].startswith("Denoised") and len(names[-1]) <= 64
            assert names[-1].endswith(description[-9:] + " echo 2" * (echo == 2))
    assert len(set(names)) == len(names)


def test_dcm2niix_gets_the_same_geometry_and_values(exported, tmp_path, assert_same_place):
    volume, folder, half_step = exported
    subprocess.run(
        [tool("dcm2niix"), "-o", tmp_path, "-f", "converted", folder], check=True, capture_output=True
    )
    assert_same_place(read_volume(tmp_path / "converted.nii"), volume, half_step)


def test_slicer_gets_the_same_geometry_and_values(exported, assert_same_place):
    slicer = pytest.importorskip("slicer")
    from slicer.util import arrayFromVolume, arrayFromVTKMatrix
    from vtkmodules.vtkCommonMath import vtkMatrix4x4

    volume, folder, half_step = exported
    scene, logic, matrix = slicer.vtkMRMLScene(), slicer.vtkSlicerVolumesLogic(), vtkMatrix4x4()
    logic.SetMRMLScene(scene)
    node = logic.AddArchetypeVolume(str(folder / "IM00001.dcm"), "denoised", 0)
    node.GetIJKToRASMatrix(matrix)
    to_lps = (np.diag([-1, -1, 1, 1]) @ arrayFromVTKMatrix(matrix))[:3]
    spacing = node.GetSpacing()
    loaded = Volume(
        arrayFromVolume(node), spacing, tuple(to_lps[:, 3]), tuple((to_lps[:, :3] / spacing).flat)
    )
    assert_same_place(loaded, volume, half_step)


@pytest.mark.parametrize("name", ["classic", "enhanced", "philips_cs4_classic", "philips_enhanced"])
def test_the_series_files_beside_its_source(name, dicom_series, tmp_path):
    volume = processed(read_volume(dicom_series(name)))
    write_volume(volume, tmp_path / "out")
    sources = {header.SOPInstanceUID: header for header in headers(tmp_path / name)}
    written = headers(tmp_path / "out")
    assert len({header.SOPInstanceUID for header in written} - set(sources)) == len(volume.voxels)
    assert len({header.SeriesInstanceUID for header in written}) == 1
    for header in written:
        reference = header.SourceImageSequence[0]
        source = plane = sources[reference.ReferencedSOPInstanceUID]
        if "enhanced" in name:
            plane = source.PerFrameFunctionalGroupsSequence[reference.ReferencedFrameNumber - 1]
            plane = plane.PlanePositionSequence[0]
        assert header.ImagePositionPatient == plane.ImagePositionPatient
        for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "StudyDate", "FrameOfReferenceUID"):
            assert header[keyword].value == source[keyword].value
        assert header.SeriesInstanceUID != source.SeriesInstanceUID
        assert header.SeriesNumber != source.SeriesNumber
        assert header.ImageType[:2] == ["DERIVED", "SECONDARY"]
        assert header.SeriesDescription == f"Denoised (self-supervised) {source.SeriesDescription}"
        assert header.EchoTime > 0 and header.RepetitionTime > 0
        assert not any(element.is_private for element in header.iterall())
        assert "RealWorldValueMappingSequence" not in header
        (scanner,) = header.ContributingEquipmentSequence[-1:]
        assert (header.Manufacturer, scanner.Manufacturer) == ("VesselWallDenoise", source.Manufacturer)
        assert scanner.PurposeOfReferenceCodeSequence[0].CodeValue == "109101"


@pytest.mark.parametrize("order", [1, -1])
def test_a_volume_from_slicer_is_matched_to_its_slices_in_either_order(dicom_series, tmp_path, order):
    folder = dicom_series("classic")
    source = read_volume(folder)
    origin = source.index_to_world @ (0, 0, 0 if order == 1 else 7, 1)
    direction = np.reshape(source.direction, (3, 3)) * (1, 1, order)
    provenance = Provenance(source.provenance.source_files[::order], "self-supervised", 0.5)
    volume = Volume(
        source.voxels[::order], source.spacing, tuple(origin[:3]), tuple(direction.flat), provenance
    )
    write_volume(volume, tmp_path / "out")
    sources = {header.SOPInstanceUID: header for header in headers(folder)}
    for header in headers(tmp_path / "out"):
        original = sources[header.SourceImageSequence[0].ReferencedSOPInstanceUID]
        np.testing.assert_array_equal(header.pixel_array, original.pixel_array)
        assert header.ImagePositionPatient == original.ImagePositionPatient
        assert header.SeriesDescription.startswith("Denoised (self-supervised 50%)")


def test_a_moved_or_cropped_volume_does_not_pass_for_its_source(dicom_series, tmp_path):
    source = read_volume(dicom_series("classic"))
    for volume in (replace(source, origin=(0, 0, 0)), source.with_voxels(source.voxels[:, :9])):
        with pytest.raises(OutputError, match="no longer lies on the grid"):
            write_volume(volume, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_ct_is_not_relabelled_as_mr(dicom_series, tmp_path, edit):
    folder = dicom_series("classic")
    for file in folder.iterdir():
        edit(file, Modality="CT")
    with pytest.raises(OutputError, match="CT series"):
        write_volume(read_volume(folder), tmp_path / "out")


@pytest.mark.parametrize(
    ("character_set", "name", "description"),
    [
        ("ISO_IR 100", "Müller^Jürgen", "Gefäßwand"),
        ("ISO_IR 192", "王^小东", "血管壁"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "血管壁"),
    ],
)
def test_names_in_other_scripts_survive(oblique, tmp_path, edit, character_set, name, description):
    write_volume(oblique, tmp_path / "in")
    for file in (tmp_path / "in").iterdir():
        edit(file, SpecificCharacterSet=character_set)
        edit(file, PatientName=name, SeriesDescription=description)
    write_volume(processed(read_volume(tmp_path / "in")), tmp_path / "out")
    for header in headers(tmp_path / "out"):
        assert header.PatientName == name
        assert header.SeriesDescription.endswith(description)


@pytest.mark.parametrize("largest", [0.3, 70_000])
def test_small_and_large_values_get_a_fitting_slope(tmp_path, largest):
    voxels = np.linspace(0, largest, 600, dtype=np.float32).reshape(3, 10, 20)
    write_volume(Volume(voxels), tmp_path / "out")
    back = read_volume(tmp_path / "out").voxels
    np.testing.assert_allclose(back, voxels, 0, largest / 128_000)
    assert back[0, 0, 0] == 0
    assert "WindowCenter" not in headers(tmp_path / "out")[0]  # it could not suit every viewer


def test_nan_spoils_only_itself_and_is_told(tmp_path, caplog):
    write_volume(Volume(np.array([[[np.nan, np.inf, 7]]])), tmp_path / "out")
    assert read_volume(tmp_path / "out").voxels.tolist() == [[[0, 0, 7]]]
    assert "2 such voxels" in caplog.text


def test_scans_with_no_patient_do_not_share_one(oblique, tmp_path, caplog):
    for name in "ab":
        write_volume(oblique, tmp_path / name)
    assert headers(tmp_path / "a")[0].PatientID != headers(tmp_path / "b")[0].PatientID
    assert "no patient" in caplog.text
