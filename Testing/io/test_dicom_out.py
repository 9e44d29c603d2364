import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from VesselWallDenoiseLib.errors import OutputError
from VesselWallDenoiseLib.io import read_volume, write_volume
from VesselWallDenoiseLib.volume import Provenance, Volume

SOURCES = """philips_cs4_classic philips_enhanced philips_enhanced_implicit siemens_dual_echo
    siemens_multiframe hitachi syntax_j2k"""


def processed(volume):
    """Other values, no longer whole numbers, as a model would leave them."""
    provenance = replace(volume.provenance, model="self-supervised", strength=1.0)
    return replace(volume, voxels=volume.voxels * np.float32(0.77), provenance=provenance)


def headers(folder):
    return [pydicom.dcmread(file) for file in sorted(folder.iterdir())]


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def standard_errors(file):
    report = subprocess.run([tool("dciodvfy"), file], capture_output=True, text=True, errors="replace").stderr
    assert "MRImage" in report
    return {line for line in report.splitlines() if line.startswith("Error")}


@pytest.fixture(params=[*SOURCES.split(), "no DICOM source"])
def exported(request, tmp_path, oblique):
    """A volume, the folder that it was written to, and half a step of the stored values."""
    if request.param in SOURCES:
        volume = processed(read_volume(request.getfixturevalue("dicom_series")(request.param), series=1))
    else:
        volume = processed(oblique.with_voxels(oblique.voxels - 500))
    write_volume(volume, tmp_path / "out")
    return volume, tmp_path / "out", float(volume.voxels.max()) / 65000


def test_the_validator_finds_no_new_error(exported):
    volume, folder, _ = exported
    allowed = set().union(*map(standard_errors, volume.provenance.source_files[:1]))
    assert standard_errors(folder / "IM00002.dcm") <= allowed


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


@pytest.mark.parametrize("name", ["philips_cs4_classic", "philips_enhanced"])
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
    shown = np.abs(volume.voxels - header.WindowCenter) <= header.WindowWidth / 2 * 1.0001
    assert 0.99 < shown.mean() < 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_volume_from_slicer_is_matched_to_its_slices_in_either_order(dicom_series, tmp_path, order):
    folder = dicom_series("hitachi")
    source = read_volume(folder)
    origin = source.index_to_world @ (0, 0, 0 if order == 1 else 3, 1)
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
    source = read_volume(dicom_series("hitachi"))
    for volume in (replace(source, origin=(0, 0, 0)), source.with_voxels(source.voxels[:, :9])):
        with pytest.raises(OutputError, match="no longer lies on the grid"):
            write_volume(volume, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_ct_is_not_relabelled_as_mr(dicom_series, tmp_path):
    folder = dicom_series("bad_slice_gap")
    (folder / "IM-0001-0010-0001.dcm").unlink()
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


def test_nan_spoils_only_itself_and_is_told(tmp_path, caplog):
    write_volume(Volume(np.array([[[np.nan, np.inf, 7]]])), tmp_path / "out")
    assert read_volume(tmp_path / "out").voxels.tolist() == [[[0, 0, 7]]]
    assert "2 such voxels" in caplog.text


def test_scans_with_no_patient_do_not_share_one(oblique, tmp_path, caplog):
    for name in "ab":
        write_volume(oblique, tmp_path / name)
    assert headers(tmp_path / "a")[0].PatientID != headers(tmp_path / "b")[0].PatientID
    assert "no patient" in caplog.text
