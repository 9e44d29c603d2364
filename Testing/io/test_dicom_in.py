import json
import shutil
import tempfile
from copy import deepcopy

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
        ("bad_slice_orientation", "2 volumes.*--series 1 for #202.*--series 2 for #501"),
        ("siemens_dual_echo", "2 volumes.*--series 1 for #3 pd.*echo 1, 35 slices.*--series 2 .*echo 2"),
    ],
)
def test_real_series_that_are_not_one_volume_are_refused(name, cause, dicom_series):
    with pytest.raises(InputError, match=cause):
        read_volume(dicom_series(name))


def test_shuffled_nested_files_with_no_extension_among_other_things(slices, oblique, edit, assert_same_place):
    folder = slices[0].parent
    edit(
        slices[0],
        to=folder / "screenshot.dcm",
        SOPClassUID=SecondaryCaptureImageStorage,
        ImagePositionPatient=None,
    )
    for file, name in zip(slices, ["b/9", "a/1.2.3", "Z", "a/x/10", "b/2", "A"], strict=True):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        edit(file, InstanceNumber=1)
        file.rename(folder / name)
    (folder / "README.txt").write_text("Open with the viewer")
    (folder / "._IM00001.dcm").write_bytes(b"\0\5\x16\7")
    assert_same_place(read_volume(folder), oblique)


def test_one_slice_stands_for_its_series(dicom_series):
    folder = dicom_series("siemens_dual_echo")
    np.testing.assert_array_equal(
        read_volume(folder / "0070_e2.dcm").voxels, read_volume(folder, series=2).voxels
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


def test_series_in_one_folder_are_listed_and_chosen(dicom_series, tmp_path):
    alone = read_volume(dicom_series("philips_cs4_classic"))
    dicom_series("hitachi")
    with pytest.raises(
        InputError, match=r"--series 1 for #10 .*--series 2 for #501 T1W_FFE_Sno_CS4 \(24 slices"
    ):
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
        ({"EchoTime": 80}, "TE 80 ms"),
        ({"AcquisitionNumber": 2}, "acquisition 2"),
        ({"TemporalPositionIdentifier": 2}, "time point 2"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "orientation 2"),
    ],
)
def test_volumes_that_share_a_series_are_listed(slices, edit, difference, label):
    for file in slices:
        edit(file, to=file.with_suffix(".2"), SOPInstanceUID=generate_uid(), **difference)
    with pytest.raises(InputError, match=f"2 volumes.*{label}, 6 slices"):
        read_volume(slices[0].parent)


def test_acquisition_numbers_that_alternate_do_not_split_a_volume(slices, oblique, edit, assert_same_place):
    for k, file in enumerate(slices):
        edit(file, AcquisitionNumber=k % 2)
    assert_same_place(read_volume(slices[0].parent), oblique)


def test_stacks_in_one_file_are_listed_and_chosen(dicom_series, edit):
    file = next(dicom_series("siemens_multiframe").iterdir())
    whole = read_volume(file)

    def two_stacks(dataset):
        for group in dataset.PerFrameFunctionalGroupsSequence[5:]:
            group.FrameContentSequence[0].StackID = "2"

    edit(file, two_stacks)
    with pytest.raises(InputError, match=r"stack 1, 5 slices.*stack 2, 3 slices"):
        read_volume(file)
    second = read_volume(file, series=2)
    np.testing.assert_array_equal(second.voxels, whole.voxels[5:])
    write_volume(second, file.parent.with_name("out"))
    written = pydicom.dcmread(file.parent.with_name("out") / "IM00001.dcm")
    assert written.SourceImageSequence[0].ReferencedFrameNumber == 6


@pytest.mark.parametrize("compressed", [False, True])
def test_slopes_that_differ_by_frame_leave_no_bands(dicom_series, edit, compressed):
    file = next(dicom_series("siemens_multiframe").iterdir())
    expected = read_volume(file).voxels * 2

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
    file = sorted(dicom_series("syntax_jpeg").iterdir())[2]
    edit(file, PixelData=encapsulate([b"not a JPEG stream"]))
    with pytest.raises(InputError, match=f"{file.name} .*JPEG Lossless.* cannot be decoded"):
        read_volume(file.parent)


def test_bits_above_the_stored_ones_are_not_signal(slices, oblique, edit):
    for file, plane in zip(slices, oblique.voxels, strict=True):
        edit(file, BitsStored=12, HighBit=11, PixelData=(plane | 0x4000).tobytes())
    np.testing.assert_array_equal(read_volume(slices[0].parent).voxels, oblique.voxels)


def test_files_with_no_preamble_are_read(dicom_series):
    folder = dicom_series("hitachi")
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
    edit(slices[0], to=folder / "other.dcm", SeriesInstanceUID=generate_uid(), PixelSpacing=None)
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


def test_deep_resolve_is_noticed(dicom_series, edit):
    file = next(dicom_series("siemens_multiframe").iterdir())

    def add_deep_resolve(dataset):
        for group in dataset.PerFrameFunctionalGroupsSequence:
            image_type = group[0x002111FE][0][0x00211175]
            image_type.value = [*deepcopy(image_type.value), "DRB"]

    edit(file, add_deep_resolve)
    assert "Siemens Deep Resolve" in read_volume(file).provenance.earlier_denoising


def test_air_recon_dl_is_noticed(slices, edit):
    def add_air_recon(dataset):
        dataset.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0xCA, "LO", ["0.75", "High"])

    for file in slices:
        edit(file, add_air_recon, Manufacturer="GE MEDICAL SYSTEMS")
    assert "AIR Recon DL" in read_volume(slices[0].parent).provenance.earlier_denoising
