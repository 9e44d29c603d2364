import gzip
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from VesselWallDenoiseLib.errors import InputError, OutputError
from VesselWallDenoiseLib.io import list_cohort, read_provenance, read_volume, write_volume
from VesselWallDenoiseLib.volume import Provenance, Volume

WRITTEN = [".nii", ".nii.gz", ".nrrd", ".mha"]
DIM, DATATYPE, SLOPE, QFORM_CODE, SFORM_CODE, SFORM = 40, 70, 112, 252, 254, 280


def patch(path, offset, layout, *values):
    block = bytearray(path.read_bytes())
    struct.pack_into(layout, block, offset, *values)
    path.write_bytes(block)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("extension", [*WRITTEN, ".nhdr", ".mhd"])
def test_files_written_by_itk_are_read(oblique, tmp_path, extension, compressed, assert_same_place):
    path = tmp_path / f"scan{extension}"
    sitk.WriteImage(oblique.to_sitk(), path, compressed)
    assert_same_place(read_volume(str(path)), oblique)


def test_real_scans_read_as_itk_reads_them(shared):
    for name in ("adi_T1", "stroke_T2"):
        path = shared / "scans" / f"{name}.nii.gz"
        ours, itks = read_volume(path), Volume.from_sitk(sitk.ReadImage(path))
        np.testing.assert_array_equal(ours.index_to_world, itks.index_to_world)
        np.testing.assert_allclose(ours.voxels, itks.voxels, rtol=1e-6)


@pytest.mark.parametrize("extension", [*WRITTEN, ".NII.GZ", ".NRRD", ""])
def test_names_with_spaces_dots_and_other_scripts(oblique, tmp_path, extension, assert_same_place):
    path = tmp_path / "患者 [1]" / f"Müller v1.2 血管壁 100%{extension}"
    write_volume(oblique, path)
    assert_same_place(read_volume(path), oblique)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("model", ["self-supervised", "血管 model\nsizes: 1 1 1 " + "long" * 30])
@pytest.mark.parametrize("extension", [*WRITTEN, ""])
def test_an_output_says_how_it_was_denoised(oblique, tmp_path, extension, model, assert_same_place):
    path = tmp_path / f"out{extension}"
    write_volume(replace(oblique, provenance=Provenance(model=model, strength=0.75)), path)
    back = read_volume(path)
    assert (back.provenance.model, back.provenance.strength) == (model, 0.75)
    assert "already denoised" in back.provenance.earlier_denoising
    assert read_provenance(path) == back.provenance
    assert oblique.provenance.earlier_denoising is None
    if extension:
        assert_same_place(Volume.from_sitk(sitk.ReadImage(path)), oblique)


def test_the_note_of_the_first_release_is_still_understood(tmp_path):
    header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 1 1 1\nencoding: raw\n"
    note = "ITK_FileNotes:=Noise removed by VesselWallDenoise, strength 0.5, model my%20model"
    (tmp_path / "a.nrrd").write_bytes(f"{header}{note}\n\nx".encode())
    provenance = read_provenance(tmp_path / "a.nrrd")
    assert (provenance.model, provenance.strength, provenance.is_removed_noise) == ("my model", 0.5, True)


@pytest.mark.parametrize("kept", [0, 0.002, 0.5, 0.999])
@pytest.mark.parametrize("extension", WRITTEN)
def test_a_file_cut_short_is_refused_in_one_line(oblique, tmp_path, extension, kept, capfd):
    path = tmp_path / f"scan{extension}"
    write_volume(oblique, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"^[^\n]*cut short[^\n]*$"):
        read_volume(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("extension", [".nii.gz", ".nrrd", ".mha"])
def test_damaged_compressed_data_is_refused(oblique, tmp_path, extension):
    path = tmp_path / f"scan{extension}"
    sitk.WriteImage(oblique.to_sitk(), path, True)
    patch(path, 3000, "4s", b"UUUU")
    with pytest.raises(InputError, match="damaged"):
        read_volume(path)


@pytest.mark.parametrize("extension", [".mhd", ".nhdr"])
def test_a_header_without_its_data_file_says_so(oblique, tmp_path, extension):
    sitk.WriteImage(oblique.to_sitk(), tmp_path / f"scan{extension}")
    (tmp_path / "scan.raw").unlink()
    with pytest.raises(InputError, match="data file"):
        read_volume(tmp_path / f"scan{extension}")


def test_a_packed_nifti_is_not_confused_with_a_plain_one_beside_it(oblique, tmp_path):
    write_volume(Volume(np.ones((6, 20, 24), np.int16)), tmp_path / "scan.nii")
    write_volume(oblique, tmp_path / "scan.nii.gz")
    packed = read_volume(tmp_path / "scan.nii.gz")
    np.testing.assert_array_equal(packed.voxels, oblique.voxels)
    assert packed.origin == oblique.origin


def test_a_nifti_that_a_browser_unpacked_is_read(oblique, tmp_path, assert_same_place):
    write_volume(oblique, tmp_path / "scan.nii")
    assert_same_place(read_volume((tmp_path / "scan.nii").rename(tmp_path / "scan.nii.gz")), oblique)


def test_a_large_packed_nifti_is_one_ordinary_gzip_stream(tmp_path):
    volume = Volume(np.random.default_rng(0).random((10, 500, 500), np.float32))
    volume.voxels[:5] = 0
    write_volume(volume, tmp_path / "a.nii")
    write_volume(volume, tmp_path / "a.nii.gz")
    packed, plain = (tmp_path / "a.nii.gz").read_bytes(), (tmp_path / "a.nii").read_bytes()
    assert gzip.decompress(packed) == plain
    assert len(packed) < len(plain) / 2


@pytest.mark.parametrize("extension", WRITTEN)
def test_nan_and_infinity_are_kept(tmp_path, extension):
    voxels = np.array([[[np.nan, np.inf, 0.3]]], np.float32)
    write_volume(Volume(voxels), tmp_path / f"a{extension}")
    np.testing.assert_array_equal(read_volume(tmp_path / f"a{extension}").voxels, voxels)


def test_a_nifti_slope_is_applied_once(oblique, tmp_path):
    write_volume(oblique, tmp_path / "a.nii")
    patch(tmp_path / "a.nii", SLOPE, "<ff", 20.5, -3)
    write_volume(read_volume(tmp_path / "a.nii"), tmp_path / "b.nii")
    np.testing.assert_array_equal(read_volume(tmp_path / "b.nii").voxels, oblique.voxels * 20.5 - 3)


def test_big_endian_files_are_read(tmp_path):
    voxels = np.arange(24).reshape(2, 3, 4) * 300
    nifti = tmp_path / "a.nii"
    nifti.write_bytes(bytes(352) + voxels.astype(">i2").tobytes())
    patch(nifti, 0, ">i", 348)
    patch(nifti, DIM, ">8h", 3, 4, 3, 2, 1, 1, 1, 1)
    patch(nifti, DATATYPE, ">3h9f", 4, 16, 0, *[1] * 8, 352)
    patch(nifti, 344, "4s", b"n+1")
    header = b"NDims = 3\r\nDimSize = 4 3 2\r\nElementType = MET_SHORT\r\nElementByteOrderMSB = True\r\n"
    (tmp_path / "a.mha").write_bytes(header + b"ElementDataFile = LOCAL\r\n" + voxels.astype(">i2").tobytes())
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_volume(path).voxels, voxels)


@pytest.mark.parametrize("qform_code", [0, 1])
@pytest.mark.parametrize("shear", [0.02, 0.3])
def test_a_sheared_sform_is_named(tmp_path, qform_code, shear):
    path = tmp_path / "a.nii"
    write_volume(Volume(np.ones((8, 30, 30), np.int16)), path)
    patch(path, SFORM + 4, "<f", shear)
    patch(path, QFORM_CODE, "<h", qform_code)
    with pytest.raises(InputError, match="sheared sform"):
        read_volume(path)


def test_an_sform_that_differs_from_the_qform_is_told_and_kept(oblique, tmp_path, caplog):
    path = tmp_path / "a.nii"
    write_volume(oblique, path)
    patch(path, SFORM_CODE, "<h", 4)
    patch(path, SFORM + 12, "<f", 5.0)
    volume = read_volume(path)
    assert "disagrees with its qform" in caplog.text
    write_volume(volume.with_voxels(volume.voxels * 0.5), tmp_path / "b.nii")
    assert (tmp_path / "b.nii").read_bytes()[QFORM_CODE:328] == path.read_bytes()[QFORM_CODE:328]
    write_volume(replace(volume, origin=(1.0, 2.0, 3.0)), tmp_path / "moved.nii")
    assert read_volume(tmp_path / "moved.nii").origin == (1, 2, 3)


def test_a_sheared_grid_is_kept_or_refused(oblique, tmp_path, assert_same_place):
    sheared = replace(oblique, direction=(1, 0, 0.6, 0, 1, 0, 0, 0, 0.8))
    for name in ("a.nrrd", "a.mha"):
        write_volume(sheared, tmp_path / name)
        assert_same_place(read_volume(tmp_path / name), sheared)
    for name in ("a.nii", "series"):
        with pytest.raises(OutputError, match="sheared"):
            write_volume(sheared, tmp_path / name)


@pytest.mark.parametrize("extension", WRITTEN)
def test_only_one_grey_volume_is_accepted(oblique, tmp_path, extension, assert_same_place):
    image = oblique.to_sitk()
    path = tmp_path / f"a{extension}"
    sitk.WriteImage(sitk.JoinSeries([image]), path)
    assert_same_place(read_volume(path), oblique)
    grey = sitk.Cast(image, sitk.sitkUInt8)
    real = sitk.Cast(image, sitk.sitkFloat32)
    for other, cause in [
        (sitk.JoinSeries([image, image]), "several volumes"),
        (sitk.Compose(grey, grey, grey), "colour|several volumes"),
        (sitk.RealAndImaginaryToComplex(real, real), "complex"),
        (sitk.Image(4, 4, sitk.sitkInt16), "2D"),
    ]:
        sitk.WriteImage(other, path)
        with pytest.raises(InputError, match=cause):
            read_volume(path)


@pytest.mark.parametrize("extension", [".nii", ".nrrd", ".mha"])
def test_a_header_that_claims_too_many_voxels_is_refused(oblique, tmp_path, extension):
    path = tmp_path / f"a{extension}"
    write_volume(oblique, path)
    if extension == ".nii":
        patch(path, DIM, "<4h", 3, 30000, 30000, 30000)
    else:
        path.write_bytes(path.read_bytes().replace(b"24 20 6\n", b"30000 30000 30000\n", 1))
    with pytest.raises(InputError, match="30000 x 30000 x 30000 voxels, and the limit is"):
        read_volume(path)


def test_other_inputs_are_explained(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a scan")
    for path, cause in [("gone.nii", "does not exist"), ("notes.txt", "not NIfTI"), (".", "no DICOM images")]:
        with pytest.raises(InputError, match=cause):
            read_volume(tmp_path / path)


def test_a_cohort_is_keyed_by_name(oblique, tmp_path):
    for name in ("b.v2.nii.gz", "a.nrrd", "c"):
        write_volume(oblique, tmp_path / name)
    for name in ("a.json", "._a.nrrd"):
        (tmp_path / name).write_text("{}")
    assert list(list_cohort(tmp_path).items()) == [
        ("a", tmp_path / "a.nrrd"),
        ("b.v2", tmp_path / "b.v2.nii.gz"),
        ("c", tmp_path / "c"),
    ]
    with pytest.raises(InputError, match="folder of its own"):
        list_cohort(tmp_path / "c")
    write_volume(oblique, tmp_path / "a.mha")
    with pytest.raises(InputError, match="same name"):
        list_cohort(tmp_path)


def test_importing_io_loads_no_image_library():
    code = "import sys, VesselWallDenoiseLib.io; print({'pydicom', 'SimpleITK', 'scipy'} & set(sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True)
    assert loaded.strip() == "set()"
