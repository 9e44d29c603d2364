import gzip
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    RLELossless,
    SecondaryCaptureImageStorage,
    generate_uid,
)

from Testing.scanner import AXES, position, scanner_voxels
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.io import read_volume, write_volume

REGULAR = """philips_cs4_classic philips_enhanced philips_cs_ai_enhanced siemens_dual_echo hitachi
    siemens_multiframe philips_enhanced_implicit syntax_uncompressed syntax_jpeg syntax_jpegls syntax_j2k
    syntax_rle"""


@pytest.fixture
def slices(oblique, tmp_path):
    """The files of `oblique` as a classic series, in order."""
    write_volume(oblique, tmp_path / "series")
    return sorted((tmp_path / "series").iterdir())


@pytest.mark.parametrize("name", REGULAR.split())
def test_real_series_read_as_dcm2niix_reads_them(name, dicom_series, shared):
    folder = dicom_series(name)
    volumes = json.loads((shared / "dicom" / "expected.json").read_text())[name]
    for place, expected in enumerate(volumes, 1):
        volume = read_volume(folder, series=place if len(volumes) > 1 else None)
        header = pydicom.dcmread(volume.provenance.source_files[0])
        slope = next((e.value for e in header.iterall() if e.keyword == "RescaleSlope"), 1)
        stored = volume.voxels.astype(float) / slope
        to_ras = np.diag([-1, -1, 1, 1]) @ volume.index_to_world
        size = np.array(stored.shape[::-1])
        centroid = [(stored * index).sum() / stored.sum() for index in np.indices(stored.shape)][::-1]

        axes = sorted(zip(size, volume.spacing, strict=True))
        np.testing.assert_allclose(
            axes, sorted(zip(expected["size"], expected["spacing_mm"], strict=True)), 0, 1e-3
        )
        np.testing.assert_allclose((to_ras @ [*(size - 1) / 2, 1])[:3], expected["centre_ras_mm"], 0, 0.011)
        np.testing.assert_allclose(
            (to_ras @ [*centroid, 1])[:3], expected["stored_centroid_ras_mm"], 0, 0.011
        )
        assert stored.mean() == pytest.approx(expected["stored_mean"], abs=1e-3)
        assert bool(volume.provenance.scanner_denoising) == (name == "philips_cs_ai_enhanced")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad_slice_gap", "missing .* IM-0001-0009-0001.dcm and IM-0001-0010-0001.dcm is 10 mm, not 5 mm"),
        ("bad_slice_orientation", "2 volumes.*\n  --series 1 for #202.*\n  --series 2 for #501"),
        ("siemens_dual_echo", "2 volumes.*\n  --series 1 for #3 pd.*echo 1, 35 .*\n  --series 2 .*echo 2"),
    ],
)
def test_real_series_that_are_not_one_volume_are_refused(name, cause, dicom_series):
    with pytest.raises(InputError, match=cause):
        read_volume(dicom_series(name))


@pytest.mark.parametrize(
    ("name", "slope"), [("classic", 1), ("rescaled", 21.25), ("enhanced", 1.5), ("jpeg", 1), ("jpeg2000", 1)]
)
def test_each_kind_of_series_gives_its_values_and_its_place(dicom_series, name, slope):
    volume = read_volume(dicom_series(name))
    np.testing.assert_array_equal(volume.voxels, scanner_voxels() * slope)
    np.testing.assert_allclose(
        volume.index_to_world[:3], np.c_[AXES.T * (0.6, 0.5, 0.9), position(0)], 0, 1e-4
    )


@pytest.mark.parametrize("syntax", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless"])
def test_pydicoms_sample_reads_alike_in_every_transfer_syntax(syntax, tmp_path):
    samples = Path(pydicom.__file__).parent / "data" / "test_files"
    file = shutil.copy(samples / f"MR_small_{syntax}.dcm", tmp_path)
    np.testing.assert_array_equal(
        read_volume(file).voxels[0], pydicom.dcmread(samples / "MR_small.dcm").pixel_array
    )


def test_nibabels_gzipped_philips_enhanced_sample_is_read():
    volume = read_volume(Path(nibabel.__file__).parent / "nicom" / "tests" / "data" / "philips_mprage.dcm.gz")
    assert volume.voxels.shape == (176, 256, 256)
    assert volume.spacing == pytest.approx((1, 1, 1), abs=1e-3)


@pytest.mark.parametrize("name", ["classic", "enhanced", "jpeg"])
def test_a_zip_and_gzipped_files_are_read_and_exported(dicom_series, tmp_path, name):
    folder = dicom_series(name)
    expected = read_volume(folder).voxels
    with zipfile.ZipFile(tmp_path / "export.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("viewer/README.txt", "Open with the viewer")
        for number, file in enumerate(sorted(folder.iterdir())):
            archive.write(file, f"DICOM/Müller/{number}")
            archive.writestr(f"__MACOSX/DICOM/{number}.dcm", "resource fork")
            file.with_suffix(".dcm.gz" if number % 2 else ".gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
    for source in (folder, tmp_path / "export.ZIP"):
        write_volume(read_volume(source), tmp_path / "out", overwrite=True)
        np.testing.assert_allclose(read_volume(tmp_path / "out").voxels, expected, 0, 0.5)
        assert pydicom.dcmread(tmp_path / "out" / "IM00001.dcm").PatientName == "Doe^Jane"
    (tmp_path / "export.ZIP").write_bytes((tmp_path / "export.ZIP").read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        read_volume(tmp_path / "export.ZIP")


def test_instances_that_arrived_twice_count_once(slices, oblique, edit, assert_same_place):
    edit(slices[0], lambda dataset: dataset.compress(RLELossless), to=slices[0].with_suffix(".rle.dcm"))
    for file in slices:
        edit(file, to=file.with_suffix(".2.dcm"), InstanceCreationDate="20240101")
    for source in (slices[0].parent, slices[1].with_suffix(".2.dcm")):
        volume = read_volume(source)
        assert_same_place(volume, oblique)
        assert volume.provenance.source_files == tuple(slices)


@pytest.mark.parametrize(
    "stray",
    [
        {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
        {"Rows": 10, "PixelData": bytes(480)},
        {"SeriesInstanceUID": "1.2.3"},
        {"ImagePositionPatient": None},
        {"SeriesInstanceUID": "1.2.3", "PixelSpacing": None},
    ],
)
def test_one_stray_image_is_named_and_spoils_nothing(slices, oblique, edit, stray, caplog, assert_same_place):
    edit(slices[0], to=slices[0].with_name("stray.dcm"), SOPInstanceUID=generate_uid(), **stray)
    assert_same_place(read_volume(slices[0].parent), oblique)
    assert "stray.dcm is a lone image" in caplog.text


@pytest.mark.parametrize("limit", [None, -1990])
def test_padding_is_no_signal(slices, oblique, edit, limit):
    padded = oblique.voxels.copy()
    padded[:, :3] = limit or -2000

    def declare(dataset):
        dataset.add_new("PixelPaddingValue", "SS", -2000)
        if limit:
            dataset.add_new("PixelPaddingRangeLimit", "SS", limit)

    for file, plane in zip(slices, padded, strict=True):
        edit(file, declare, PixelRepresentation=1, PixelData=plane.tobytes())
    np.testing.assert_array_equal(read_volume(slices[0].parent).voxels, np.maximum(padded, 0))


def test_shuffled_nested_files_with_no_extension_among_other_things(slices, oblique, edit, assert_same_place):
    folder = slices[0].parent
    edit(
        slices[0],
        to=folder / "screenshot.dcm",
        SOPClassUID=SecondaryCaptureImageStorage,
        ImagePositionPatient=None,
    )
    for file, name in zip(slices, ["b/9", "a/1.2.3", "Z", "a/x/10", "b/2", "C"], strict=True):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        edit(file, InstanceNumber=1)
        file.rename(folder / name)
    (folder / "README.txt").write_text("Open with the viewer")
    (folder / "._IM00001.dcm").write_bytes(b"\0\5\x16\7")
    assert_same_place(read_volume(folder), oblique)


def test_one_slice_stands_for_its_series(dicom_series):
    folder = dicom_series("dual_echo")
    np.testing.assert_array_equal(
        read_volume(folder / "0007_e2.dcm").voxels, read_volume(folder, series=2).voxels
    )


def test_a_dicomdir_stands_for_its_disc(slices, oblique, tmp_path, assert_same_place):
    disc = FileSet()
    for file in slices:
        dataset = pydicom.dcmread(file)
        dataset.StudyDate, dataset.StudyTime, dataset.StudyID = "20200101", "1200", "1"
        disc.add(dataset)
    disc.write(tmp_path / "disc")
    for path in ("disc", "disc/DICOMDIR"):
        assert_same_place(read_volume(tmp_path / path), oblique)


def test_series_in_one_folder_are_listed_and_chosen(dicom_series, tmp_path, edit):
    for file in dicom_series("rescaled").iterdir():
        edit(file, SeriesNumber=501, SeriesDescription="T1W_FFE")
    alone = read_volume(tmp_path)
    dicom_series("classic")
    with pytest.raises(InputError, match=r"--series 1 for #3 .*\n  --series 2 for #501 T1W_FFE \(8 slices"):
        read_volume(tmp_path)
    for choice in (2, "2", "#501", "t1w_ffe"):
        np.testing.assert_array_equal(read_volume(tmp_path, series=choice).voxels, alone.voxels)
    for choice in (0, 3, "#50", "FLAIR", "slices"):
        with pytest.raises(InputError, match="Choose one"):
            read_volume(tmp_path, series=choice)


@pytest.mark.parametrize(
    ("difference", "label"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, "type ORIGINAL.PRIMARY.P"),
        ({"PatientID": "another"}, "one of several patients"),
        ({"EchoTime": 80}, "TE 80 ms"),
        ({"AcquisitionNumber": 2}, "acquisition 2"),
        ({"TemporalPositionIdentifier": 2}, "time point 2"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "orientation 2"),
    ],
)
def test_volumes_that_share_a_series_are_listed(slices, edit, difference, label):
    for file in slices:
        edit(file, to=file.with_suffix(".2"), SOPInstanceUID=generate_uid(), **difference)
    with pytest.raises(InputError, match=f"(?s)2 volumes.*{label}, 6 slices"):
        read_volume(slices[0].parent)


def test_acquisition_numbers_that_alternate_do_not_split_a_volume(slices, oblique, edit, assert_same_place):
    for k, file in enumerate(slices):
        edit(file, AcquisitionNumber=k % 2)
    assert_same_place(read_volume(slices[0].parent), oblique)


def test_stacks_in_one_file_are_listed_and_chosen(dicom_series, edit):
    file = next(dicom_series("enhanced").iterdir())
    whole = read_volume(file)

    def two_stacks(dataset):
        for group in dataset.PerFrameFunctionalGroupsSequence[5:]:
            group.FrameContentSequence[0].StackID = "2"

    edit(file, two_stacks)
    with pytest.raises(InputError, match=r"stack 1, 5 slices.*\n.*stack 2, 3 slices"):
        read_volume(file)
    second = read_volume(file, series=2)
    np.testing.assert_array_equal(second.voxels, whole.voxels[5:])
    write_volume(second, file.parent.with_name("out"))
    written = pydicom.dcmread(file.parent.with_name("out") / "IM00001.dcm")
    assert written.SourceImageSequence[0].ReferencedFrameNumber == 6


@pytest.mark.parametrize("compressed", [False, True])
def test_slopes_that_differ_by_frame_leave_no_bands(dicom_series, edit, compressed):
    file = next(dicom_series("enhanced").iterdir())
    expected = scanner_voxels() * 2

    def alternate_slopes(dataset):
        stored = dataset.pixel_array.copy()
        stored[1::2] *= 2
        for k, group in enumerate(dataset.PerFrameFunctionalGroupsSequence):
            group.PixelValueTransformationSequence[0].RescaleSlope = 2 - k % 2
        dataset.PixelData = stored.tobytes()
        if compressed:
            dataset.compress(RLELossless, stored)

    edit(file, alternate_slopes)
    np.testing.assert_array_equal(read_volume(file).voxels, expected)


def test_compression_changes_no_value_and_leaves_no_file(slices, oblique, edit, tmp_path, monkeypatch, capfd):
    signed = oblique.voxels - 2000
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    for k, file in enumerate(slices):
        edit(
            file,
            PixelRepresentation=1,
            PixelData=signed[k].tobytes(),
            RescaleSlope=k + 0.5,
            RescaleIntercept=k,
        )
        if k < 2:
            edit(file, lambda dataset: dataset.compress(RLELossless))
        elif k < 4:
            edit(file, lambda d: setattr(d.file_meta, "TransferSyntaxUID", DeflatedExplicitVRLittleEndian))
    k = np.arange(6)[:, None, None]
    np.testing.assert_array_equal(read_volume(slices[0].parent).voxels, signed * (k + 0.5) + k)
    assert not list((tmp_path / "temp").iterdir())
    assert capfd.readouterr() == ("", "")


def test_pixels_that_cannot_be_decoded_are_named(dicom_series, edit):
    file = sorted(dicom_series("jpeg").iterdir())[2]
    edit(file, PixelData=encapsulate([b"not a JPEG stream"]))
    with pytest.raises(InputError, match=f"{file.name} .*JPEG Lossless.* cannot be decoded"):
        read_volume(file.parent)


@pytest.mark.parametrize("shift", [0, 2])
def test_bits_beside_the_stored_ones_are_not_signal(slices, oblique, edit, shift):
    for file, plane in zip(slices, oblique.voxels, strict=True):
        edit(file, BitsStored=12, HighBit=11 + shift, PixelData=(plane << shift | 0x4000 | shift).tobytes())
    np.testing.assert_array_equal(read_volume(slices[0].parent).voxels, oblique.voxels)


def test_files_with_no_preamble_are_read(dicom_series):
    folder = dicom_series("classic")
    expected = read_volume(folder)
    for file in sorted(folder.iterdir()):
        meta_length = pydicom.dcmread(file).file_meta.FileMetaInformationGroupLength
        file.with_suffix("").write_bytes(file.read_bytes()[144 + meta_length :])
        file.unlink()
    np.testing.assert_array_equal(read_volume(folder).voxels, expected.voxels)


def test_an_exact_copy_of_a_slice_is_named_and_left_out(slices, oblique, caplog, assert_same_place):
    shutil.copy(slices[2], slices[2].with_name("IM00003 (1).dcm"))
    assert_same_place(read_volume(slices[0].parent), oblique)
    assert "IM00003 (1).dcm" in caplog.text


def test_a_doubled_slice_is_named(slices, edit):
    edit(slices[2], to=slices[2].with_name("other.dcm"), PixelData=bytes(960), AcquisitionNumber=2)
    with pytest.raises(InputError, match=r"doubled .* IM00003.dcm and other.dcm"):
        read_volume(slices[0].parent)


def test_missing_slices_are_named(slices):
    slices[2].unlink()
    slices[3].unlink()
    with pytest.raises(
        InputError, match=r"2 slices are missing .* IM00002.dcm and IM00005.dcm is 6 mm, not 2"
    ):
        read_volume(slices[0].parent)


@pytest.mark.parametrize(("move", "cause"), [((0, 0, 0.3), "unevenly spaced"), ((0.5, 0, 0), "sideways")])
def test_a_slice_off_the_grid_is_named(slices, oblique, edit, move, cause):
    position = (oblique.index_to_world @ np.add((*move, 0), (0, 0, 3, 1)))[:3]
    edit(slices[3], ImagePositionPatient=position.round(5).tolist())
    with pytest.raises(InputError, match=f"{cause}: IM00004.dcm"):
        read_volume(slices[0].parent)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_last_slice_cut_anywhere_is_never_dropped_in_silence(slices):
    whole = slices[-1].read_bytes()
    for file in slices[:-2]:
        file.unlink()
    for length in range(0, len(whole) - 1, 13):
        slices[-1].write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"IM00006.dcm"):
            read_volume(slices[0].parent)
    slices[-1].rename(slices[-1].with_suffix("")).write_bytes(b"")
    with pytest.raises(InputError, match="IM00006 "):
        read_volume(slices[0].parent)


def test_a_damaged_file_spoils_only_its_own_series(slices, oblique, edit, assert_same_place):
    folder = slices[0].parent
    edit(slices[0], to=folder / "other.dcm", SeriesInstanceUID=generate_uid(), Rows=None)
    with pytest.raises(InputError, match=r"cannot be read, in other.dcm.*--series 1"):
        read_volume(folder)
    assert_same_place(read_volume(folder, series=1), oblique)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"Rows": 60000, "Columns": 60000}, "the limit is"),
        ({"Rows": 20000, "Columns": 20000}, "the limit is"),
        ({"PhotometricInterpretation": "RGB"}, "colour"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
        ({"ImagePositionPatient": None}, "where its slices lie"),
        ({"RescaleSlope": 0}, "slope"),
    ],
)
def test_series_that_are_no_usable_volume_are_explained(slices, edit, attributes, cause):
    for file in slices:
        edit(file, **attributes)
    with pytest.raises(InputError, match=cause):
        read_volume(slices[0].parent)


@pytest.mark.parametrize("block", [0x11, 0x14])
@pytest.mark.parametrize(("creator", "is_noticed"), [("SIEMENS MR SDI 02", True), ("A VIEWER", False)])
def test_deep_resolve_is_noticed_through_its_creator(dicom_series, edit, block, creator, is_noticed):
    file = next(dicom_series("enhanced").iterdir())

    def add_deep_resolve(dataset):
        inner = pydicom.Dataset()
        inner.add_new((0x21, block), "LO", creator)
        inner.add_new((0x21, block << 8 | 0x75), "CS", ["ORIGINAL", "PRIMARY", "M", "DRB"])
        for group in dataset.PerFrameFunctionalGroupsSequence:
            group.add_new((0x21, block), "LO", creator)
            group.add_new((0x21, block << 8 | 0xFE), "SQ", [inner])

    edit(file, add_deep_resolve)
    assert (read_volume(file).provenance.scanner_denoising == "Siemens Deep Resolve") == is_noticed


def test_ges_magnitude_is_parted_from_the_rest_of_its_series(slices, oblique, edit, assert_same_place):
    for file in slices:
        for code in (3, 2, 0):

            def mark(dataset, code=code):
                dataset.private_block(0x0043, "A PACS", create=True).add_new(0x2F, "SS", 1)
                dataset.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", code)

            pixels = {"PixelData": bytes(960), "SOPInstanceUID": generate_uid()} if code else {}
            edit(file, mark, to=file.with_suffix(f".{code}") if code else file, **pixels)
    assert_same_place(read_volume(slices[0].parent, series="magnitude"), oblique)
    assert (
        read_volume(slices[0].parent, series="real").provenance.not_magnitude == "a real or imaginary image"
    )


def test_air_recon_dl_is_noticed(slices, edit):
    def add_air_recon(dataset):
        dataset.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0xCA, "LO", ["0.75", "High"])

    for file in slices:
        edit(file, add_air_recon, Manufacturer="GE MEDICAL SYSTEMS")
    assert "AIR Recon DL" in read_volume(slices[0].parent).provenance.earlier_denoising
