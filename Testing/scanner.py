"""DICOM as scanners write it, built without our own writer, so that tests need no outside data."""

import warnings
from copy import deepcopy

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy.spatial.transform import Rotation

AXES = Rotation.from_euler("xyz", [10, -20, 5], degrees=True).as_matrix().T
SLICE_STEP_MM = 0.9


def scanner_voxels(echo=1):
    """The stored values of every series here: a bright block in noise."""
    voxels = np.random.default_rng(echo).normal(500 / echo, 40, (8, 32, 24))
    voxels[:, 10:20, 8:16] += 400
    return voxels.astype("<u2")


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def save(dataset, path):
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pydicom 2 needs this form
        dataset.is_little_endian, dataset.is_implicit_VR = True, False
        pydicom.dcmwrite(path, dataset, write_like_original=False)


def common_header():
    header = item(PatientName="Doe^Jane", PatientID=generate_uid()[-8:], StudyID="1", StudyDate="20200102")
    header.update(
        item(StudyTime="120000", StudyInstanceUID=generate_uid(), FrameOfReferenceUID=generate_uid())
    )
    header.update(item(SeriesInstanceUID=generate_uid(), SeriesNumber=3, SeriesDescription="pd+t2"))
    header.update(item(Modality="MR", Manufacturer="SIEMENS", BodyPartExamined="HEAD", InstanceNumber=1))
    header.update(item(ImageType=["ORIGINAL", "PRIMARY", "M", "ND"], MRAcquisitionType="3D"))
    header.update(item(Rows=32, Columns=24, SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2"))
    header.update(item(BitsAllocated=16, BitsStored=12, HighBit=11, PixelRepresentation=0))
    return header


def position(k):
    return (np.array([-20, 15, 30]) + k * SLICE_STEP_MM * AXES[2]).round(5).tolist()


def write_classic(folder, echoes=1, **attributes):
    common = common_header()
    for echo in range(1, echoes + 1):
        for k, plane in enumerate(scanner_voxels(echo)):
            dataset = deepcopy(common)
            dataset.update(
                item(SOPClassUID=MRImageStorage, SOPInstanceUID=generate_uid(), InstanceNumber=k + 1)
            )
            dataset.update(
                item(EchoNumbers=echo, EchoTime=12 * echo, RepetitionTime=900, ScanningSequence="SE")
            )
            dataset.update(item(PixelSpacing=[0.5, 0.6], SliceThickness=SLICE_STEP_MM, WindowCenter=500 + k))
            dataset.update(item(WindowWidth=1000, ImagePositionPatient=position(k)))
            dataset.update(item(ImageOrientationPatient=AXES[:2].round(7).ravel().tolist(), **attributes))
            dataset.add_new("PixelData", "OW", plane.tobytes())
            save(dataset, folder / f"{k + 1:04}_e{echo}.dcm")


def write_enhanced(folder):
    dataset, voxels = common_header(), scanner_voxels()
    dataset.update(item(SOPClassUID=EnhancedMRImageStorage, SOPInstanceUID=generate_uid()))
    dataset.update(item(NumberOfFrames=len(voxels), EchoPulseSequence="SPIN"))
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.6], SliceThickness=SLICE_STEP_MM)],
            PlaneOrientationSequence=[item(ImageOrientationPatient=AXES[:2].round(7).ravel().tolist())],
            MRTimingAndRelatedParametersSequence=[item(RepetitionTime=900)],
            MREchoSequence=[item(EffectiveEchoTime=12.0)],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=position(k))],
            FrameContentSequence=[item(StackID="1")],
            FrameVOILUTSequence=[item(WindowCenter=750, WindowWidth=1500)],
            PixelValueTransformationSequence=[item(RescaleSlope=1.5, RescaleIntercept=0)],
            MRImageFrameTypeSequence=[
                item(FrameType=["ORIGINAL", "PRIMARY", "T1", "NONE"], ComplexImageComponent="MAGNITUDE")
            ],
        )
        for k in range(len(voxels))
    ]
    dataset.add_new("PixelData", "OW", voxels.tobytes())
    save(dataset, folder / "0001.dcm")


def write_compressed(folder, compressor):
    """ITK's GDCM packs the pixels, and they go back under the scanner's header."""
    write_classic(folder)
    for file, plane in zip(sorted(folder.iterdir()), scanner_voxels(), strict=True):
        dataset = pydicom.dcmread(file)
        sitk.WriteImage(sitk.GetImageFromArray(plane), file, useCompression=True, compressor=compressor)
        packed = pydicom.dcmread(file)
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        dataset.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        dataset.BitsStored, dataset.HighBit = 16, 15
        dataset["PixelData"] = packed["PixelData"]
        dataset.save_as(file)


WRITERS = {
    "classic": write_classic,
    "rescaled": lambda folder: write_classic(
        folder, RescaleSlope=21.25, RescaleIntercept=0, RescaleType="US"
    ),
    "dual_echo": lambda folder: write_classic(folder, echoes=2),
    "enhanced": write_enhanced,
    "jpeg": lambda folder: write_compressed(folder, "JPEG"),
    "jpeg2000": lambda folder: write_compressed(folder, "JPEG2000"),
}
