import bz2
import contextlib
import gzip
import os
import struct
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from VesselWallDenoiseLib.errors import InputError, OutputError
from VesselWallDenoiseLib.io import find_person, list_cohort, read_provenance, read_volume, write_volume
from VesselWallDenoiseLib.volume import Provenance, Volume

WRITTEN = [".nii", ".nii.gz", ".nrrd", ".mha"]
TO_RAS = np.diag([-1, -1, 1, 1])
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
        np.testing.assert_allclose(ours.index_to_world, itks.index_to_world, 0, 1e-6)
        np.testing.assert_allclose(ours.voxels, itks.voxels, rtol=1e-6)


@pytest.mark.parametrize("extension", [*WRITTEN, ".NII.GZ", ".Nii.gz", ".NRRD", ".MHA", ""])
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


@pytest.mark.parametrize(("name", "new_name"), [("a.nii", "a.nii.gz"), ("a.nii.gz", "a.nii")])
def test_a_nifti_is_read_whether_or_not_its_name_says_packed(oblique, tmp_path, name, new_name):
    write_volume(oblique, tmp_path / name)
    np.testing.assert_array_equal(
        read_volume((tmp_path / name).rename(tmp_path / new_name)).voxels, oblique.voxels
    )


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
def test_a_sheared_sform_is_kept(tmp_path, qform_code, shear):
    path = tmp_path / "a.nii"
    write_volume(Volume(np.ones((8, 30, 30), np.int16)), path)
    patch(path, SFORM + 4, "<f", shear)
    patch(path, QFORM_CODE, "<h", qform_code)
    volume = read_volume(path)
    write_volume(volume, tmp_path / "b.nii")
    for affine in (TO_RAS @ volume.index_to_world, nibabel.load(tmp_path / "b.nii").affine):
        np.testing.assert_allclose(affine, nibabel.load(path).affine, 0, 1e-6)


def test_a_rounded_sform_is_not_taken_for_shear(oblique, tmp_path, assert_same_place, caplog):
    affine = (TO_RAS @ oblique.index_to_world).round(4)
    nibabel.save(nibabel.Nifti1Image(oblique.voxels.T, affine), tmp_path / "a.nii")
    volume = read_volume(tmp_path / "a.nii")
    assert not caplog.text
    write_volume(volume, tmp_path / "series")
    assert_same_place(read_volume(tmp_path / "series"), oblique)


@pytest.mark.parametrize("shift", [0, 5])
@pytest.mark.parametrize("codes", [(0, 0), (1, 0), (0, 2), (1, 1), (1, 2), (2, 1), (1, 4)])
def test_a_nifti_lies_where_itk_places_it(oblique, tmp_path, codes, shift):
    path = tmp_path / "a.nii"
    write_volume(replace(oblique, origin=(0, 0, 0)), path)
    patch(path, QFORM_CODE, "<2h", *codes)
    patch(path, SFORM + 12, "<f", shift)
    itks = Volume.from_sitk(sitk.ReadImage(path))
    np.testing.assert_allclose(read_volume(path).index_to_world, itks.index_to_world, 0, 1e-5)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.mgz", nibabel.MGHImage),
        ("a.mgh", nibabel.MGHImage),
        ("a.hdr", nibabel.Nifti1Pair),
        ("a.img", nibabel.Nifti1Pair),
        ("a.img.gz", nibabel.Nifti2Pair),
        ("a.nii.gz", nibabel.Nifti2Image),
        ("a.nii.bz2", nibabel.Nifti1Image),
    ],
)
def test_files_written_by_nibabel_are_read(oblique, tmp_path, name, kind, assert_same_place):
    nibabel.save(kind(oblique.voxels.T, TO_RAS @ oblique.index_to_world), tmp_path / name)
    volume = read_volume(tmp_path / name)
    assert_same_place(volume, oblique)
    assert set(volume.provenance.source_files) == set(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["anatomical.nii", "minc1_1_scale.mnc", "scaled+tlrc.HEAD", "analyze"])
def test_nibabels_own_samples_are_read_alike(name, oblique, tmp_path):
    path = Path(nibabel.__file__).parent / "tests" / "data" / name
    if name == "analyze":
        nibabel.save(
            nibabel.AnalyzeImage(oblique.voxels.T, np.diag([-2, 3, 4, 1])), path := tmp_path / "a.hdr"
        )
    volume, image = read_volume(path), nibabel.load(path)
    np.testing.assert_allclose(volume.voxels.T, image.get_fdata().squeeze(), 1e-6)
    np.testing.assert_allclose(TO_RAS @ volume.index_to_world, image.affine, 0, 1e-4)


def nrrd_header(*lines, encoding="raw", sizes="4 3 2"):
    start = ["NRRD0005", "type: short", "dimension: 3", f"sizes: {sizes}", "endian: big"]
    return "\n".join([*start, f"encoding: {encoding}", *lines]).encode()


COUNTED = np.arange(-12, 12).reshape(2, 3, 4) * 300
COUNTED_BYTES = COUNTED.astype(">i2").tobytes()


@pytest.mark.parametrize(
    ("encoding", "lines", "data"),
    [
        ("raw", [], COUNTED_BYTES + b"\n"),
        ("raw", ["line skip: 2", "byteskip: 3"], b"a\nb\nxyz" + COUNTED_BYTES),
        ("raw", ["byte skip: -1"], b"some header" + COUNTED_BYTES),
        ("ASCII", [], ", ".join(map(str, COUNTED.flat)).encode()),
        ("hex", [], COUNTED_BYTES.hex("\n", 7).upper().encode()),
        (
            "gzip",
            ["byte skip: 2"],
            gzip.compress(b"xy" + COUNTED_BYTES[:9]) + gzip.compress(COUNTED_BYTES[9:]),
        ),
        ("bz2", ["type:=a key and no field", "DICOM:1:=a", "DICOM:2:=b: c"], bz2.compress(COUNTED_BYTES)),
    ],
    ids=["raw", "skips", "from-end", "text", "hex", "gzip", "bzip2"],
)
def test_every_nrrd_encoding_is_read(tmp_path, encoding, lines, data):
    (tmp_path / "a.nrrd").write_bytes(nrrd_header(*lines, encoding=encoding) + b"\n\n" + data)
    (tmp_path / "a.nhdr").write_bytes(nrrd_header(*lines, "data file: Gefäß 1.bin", encoding=encoding))
    (tmp_path / "Gefäß 1.bin").write_bytes(data)
    for name in ("a.nrrd", "a.nhdr"):
        np.testing.assert_array_equal(read_volume(tmp_path / name).voxels, COUNTED)


@pytest.mark.parametrize("files", ["LIST\ns01.raw\ns02.raw\n", "s%02d.raw 1 2 1\n"])
def test_one_data_file_a_slice_is_read(tmp_path, files):
    for number in (1, 2):
        (tmp_path / f"s0{number}.raw").write_bytes(COUNTED[number - 1].astype(">i2").tobytes())
    (tmp_path / "a.nhdr").write_bytes(nrrd_header(f"data file: {files}"))
    header = "NDims: 3\nDimSize: 4 3 2\nElementType: MET_SHORT\nElementByteOrderMSB: True\n"
    (tmp_path / "a.mhd").write_bytes(f"{header}ElementDataFile: {files}".encode())
    for name in ("a.nhdr", "a.mhd"):
        np.testing.assert_array_equal(read_volume(tmp_path / name).voxels, COUNTED)


@pytest.mark.parametrize(
    "lines",
    [
        ["space: RAS", "space directions: (0, 2, 0) (1,0,0) (0,0,-3)", "space origin: (1, 2, 3)"],
        ["space: left-anterior-superior", "space directions: (1,0,0) (0,2,0) (0,0,3)"],
        ["space dimension: 3", "space directions: (1,0,0) (0,2,0) (0,0,3)", "space origin: (1,2,3)"],
        ["spacings: 0.5 NaN 2"],
        ["spacings: 0.5 1 2", "axis mins: 1 2 3", "centers: cell cell cell"],
    ],
)
def test_a_nrrd_lies_where_itk_places_it(tmp_path, lines):
    (path := tmp_path / "a.nrrd").write_bytes(nrrd_header(*lines) + b"\n\n" + COUNTED_BYTES)
    itks = Volume.from_sitk(sitk.ReadImage(path))
    np.testing.assert_allclose(read_volume(path).index_to_world, itks.index_to_world, 0, 1e-9)


def test_a_packed_metaimage_is_read_without_its_packed_size(tmp_path):
    header = b"NDims = 3\nDimSize = 4 3 2\nElementType = MET_SHORT\nElementByteOrderMSB = True\n"
    header += b"CompressedData = True\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_bytes(header + zlib.compress(COUNTED_BYTES))
    np.testing.assert_array_equal(read_volume(tmp_path / "a.mha").voxels, COUNTED)


def test_lengths_in_other_units_become_millimetres(tmp_path):
    def read(*lines):
        (tmp_path / "a.nrrd").write_bytes(nrrd_header(*lines) + b"\n\n" + COUNTED_BYTES)
        volume = read_volume(tmp_path / "a.nrrd")
        return volume.spacing + volume.origin

    space = ["space: LPS", "space directions: (500,0,0) (0,500,0) (0,0,800)", "space origin: (0,0,2000)"]
    assert read(*space, 'space units: "microns" "um" "µm"') == pytest.approx((0.5, 0.5, 0.8, 0, 0, 2))
    assert read("spacings: 0.05 0.05 0.002", 'units: "cm" "cm" "m"')[:3] == pytest.approx((0.5, 0.5, 2))
    with pytest.raises(InputError, match="'cubits', an unknown unit"):
        read(*space, 'space units: "cubits" "cubits" "cubits"')


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii.gz", "a.mha", "a.mgz"])
def test_no_flipped_bit_in_packed_voxels_is_read_in_silence(oblique, tmp_path, name):
    path = tmp_path / name
    if name == "a.mgz":
        nibabel.save(nibabel.MGHImage(oblique.voxels.T, np.eye(4)), path)
    else:
        sitk.WriteImage(oblique.to_sitk(), path, True)
    whole = path.read_bytes()
    for place in np.random.default_rng(0).integers(600, len(whole) - 10, 40).tolist():
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        with contextlib.suppress(InputError):
            np.testing.assert_array_equal(read_volume(path).voxels, oblique.voxels)


@pytest.mark.skipif(sys.platform != "linux", reason="Reads Linux's count of peak memory")
def test_a_small_file_that_claims_a_gigavoxel_takes_no_memory(oblique, tmp_path):
    for name, packed in [("a.nrrd", True), ("b.nrrd", False), ("a.mha", True), ("b.mha", False)]:
        sitk.WriteImage(oblique.to_sitk(), path := tmp_path / name, packed)
        path.write_bytes(path.read_bytes().replace(b"24 20 6\n", b"1024 1024 1024\n", 1))
    write_volume(oblique, tmp_path / "a.nii")
    patch(tmp_path / "a.nii", DIM, "<4h", 3, 1024, 1024, 1024)
    code = """if True:
        import pathlib, re, sys, pytest, VesselWallDenoiseLib as library
        for path in sys.argv[1:]:
            pytest.raises(library.VesselWallDenoiseError, library.read_volume, path).match("cut short")
        print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    """
    command = [sys.executable, "-c", code, *tmp_path.iterdir()]
    assert int(subprocess.check_output(command, cwd=Path(__file__).parents[2])) < 500_000  # kB


def test_the_data_file_of_an_input_is_never_replaced(tmp_path):
    (tmp_path / "a.nhdr").write_bytes(nrrd_header("data file: voxels.nrrd"))
    (tmp_path / "voxels.nrrd").write_bytes(COUNTED_BYTES)
    with pytest.raises(OutputError, match="never replaced"):
        write_volume(read_volume(tmp_path / "a.nhdr"), tmp_path / "voxels.nrrd", overwrite=True)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has names that are not Unicode")
def test_latin_1_names_are_read_and_written(oblique, tmp_path, assert_same_place):
    name = os.fsdecode(b"M\xfcller")
    (tmp_path / "plain").mkdir()
    sitk.WriteImage(oblique.to_sitk(), tmp_path / "plain" / "a.mhd")
    folder = (tmp_path / "plain").rename(tmp_path / name)
    assert_same_place(read_volume(folder / "a.mhd"), oblique)
    for extension in [*WRITTEN, ""]:
        write_volume(oblique, folder / (name + extension))
        assert_same_place(read_volume(folder / (name + extension)), oblique)


@pytest.mark.parametrize("extension", [".vtk", ".gipl", ".gipl.gz"])
def test_itks_other_volume_formats_are_read_whole_or_refused(oblique, tmp_path, extension):
    path = tmp_path / f"a{extension}"
    sitk.WriteImage(Volume(oblique.voxels, oblique.spacing).to_sitk(), path)
    np.testing.assert_array_equal(read_volume(path).voxels, oblique.voxels)
    assert read_volume(path).spacing == pytest.approx(oblique.spacing)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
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
    for name in ("$RECYCLE.BIN", "__MACOSX"):
        (tmp_path / name).mkdir()
    assert find_person(list_cohort(tmp_path), "B.V2") == "b.v2"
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


def test_notes_and_dicom_need_no_package_that_slicer_lacks(oblique, tmp_path):
    result = oblique.as_denoised(oblique.voxels, model="site", weights="0123abcd")
    for extension in WRITTEN:
        write_volume(result, tmp_path / f"a{extension}")
    code = """if True:
        import sys
        sys.modules.update(nibabel=None, nrrd=None, isal=None, rich=None, filelock=None)
        from VesselWallDenoiseLib import Volume, io
        assert not {"pydicom", "SimpleITK", "scipy"} & set(sys.modules)
        import numpy
        io.write_volume(Volume(numpy.ones((2, 2, 2))), sys.argv[1])
        print(io.read_volume(sys.argv[1]).voxels.sum(), *{io.read_provenance(p).model for p in sys.argv[2:]})
    """
    command = [sys.executable, "-c", code, tmp_path / "series", *tmp_path.iterdir()]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2]).split() == [b"8", b"site"]
