"""One slice's header, alike for a classic file and for a frame of an enhanced one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.filereader import read_partial
from pydicom.multival import MultiValue
from pydicom.uid import UID

from ...errors import InputError, UnsuitableImageError
from ..files.geometry import check_size
from .sources import DicomFile, open_dicom
from .vendors import ge_component

# Where an enhanced file keeps what a classic one has at its top level.
_GROUPS = {
    "PlanePositionSequence": "ImagePositionPatient",
    "PlaneOrientationSequence": "ImageOrientationPatient",
    "PixelMeasuresSequence": "PixelSpacing SliceThickness SpacingBetweenSlices",
    "PixelValueTransformationSequence": "RescaleSlope RescaleIntercept",
    "FrameVOILUTSequence": "WindowCenter WindowWidth VOILUTFunction",
    "FrameContentSequence": "StackID TemporalPositionIndex FrameAcquisitionNumber",
    "MRImageFrameTypeSequence": "FrameType ComplexImageComponent",
    "FrameAnatomySequence": "FrameLaterality",
    "MREchoSequence": "EffectiveEchoTime",
    "MRTimingAndRelatedParametersSequence": "RepetitionTime FlipAngle EchoTrainLength",
    "MRModifierSequence": "InversionRecovery InversionTimes",
    "MRImagingModifierSequence": "PixelBandwidth TransmitterFrequency",
    "MRAveragesSequence": "NumberOfAverages",
    "MRFOVGeometrySequence": "PercentSampling PercentPhaseFieldOfView",
    "MRReceiveCoilSequence": "ReceiveCoilName",
    "MRDiffusionSequence": "DiffusionBValue",
    "CardiacSynchronizationSequence": "NominalCardiacTriggerDelayTime",
}
GROUP_OF = {keyword: group for group, keywords in _GROUPS.items() for keyword in keywords.split()}
ENHANCED_NAME = {
    "ImageType": "FrameType",
    "ImageLaterality": "FrameLaterality",
    "EchoTime": "EffectiveEchoTime",
    "InversionTime": "InversionTimes",
    "ImagingFrequency": "TransmitterFrequency",
    "ImagedNucleus": "ResonantNucleus",
    "TemporalPositionIdentifier": "TemporalPositionIndex",
    "AcquisitionNumber": "FrameAcquisitionNumber",
    "TriggerTime": "NominalCardiacTriggerDelayTime",
}
SIEMENS_CSA_GROUP = 0x0029
SERIES_UID_TAG = 0x0020000E


@dataclass(eq=False)
class Frame:
    """One slice: a classic file, or frame `index` of an enhanced one."""

    file: DicomFile
    header: Dataset = field(repr=False)
    index: int = 0
    groups: tuple[Dataset, ...] = field(default=(), repr=False)
    """The frame's own functional groups, then the shared ones. Classic files have none."""

    def __post_init__(self) -> None:
        self.position = self.numbers("ImagePositionPatient")
        self.orientation = self.numbers("ImageOrientationPatient")
        self.pixel_spacing = self.numbers("PixelSpacing")

    def __str__(self) -> str:
        return f"frame {self.index + 1} of {self.file.name}" if self.groups else self.file.name

    @property
    def is_placed(self) -> bool:
        parts = (self.position, self.orientation, self.pixel_spacing)
        if [len(part) for part in parts] != [3, 6, 2] or not np.isfinite(np.concatenate(parts)).all():
            return False
        axes = self.orientation.reshape(2, 3)
        return bool(np.abs(axes @ axes.T - np.eye(2)).max() < 0.01 and self.pixel_spacing.min() > 0)

    @property
    def series_number(self) -> int:
        number = self.text("SeriesNumber")
        return int(number) if number.isdecimal() else 0

    def values(self, keyword: str) -> list[Any]:
        """The values of an attribute, by its classic name. Empty if it is absent or blank."""
        try:
            return self._values(keyword)
        except Exception:  # pydicom parses a value on first use, raises many kinds, and may quote it
            raise InputError(f"The {keyword} of {self.file} is damaged. Export it again.") from None

    def _values(self, keyword: str) -> list[Any]:
        name = ENHANCED_NAME.get(keyword, keyword) if self.groups else keyword
        items = [
            item for group in self.groups if name in GROUP_OF for item in group.get(GROUP_OF[name]) or ()
        ]
        for dataset, key in [*((item, name) for item in items), (self.header, name), (self.header, keyword)]:
            value = dataset.get(key)
            if value is not None and value != "":
                return list(value) if isinstance(value, MultiValue | list) else [value]
        return ge_component(self.header) if keyword == "ComplexImageComponent" else []

    def text(self, keyword: str) -> str:
        """The values joined by backslashes, as DICOM writes them."""
        return "\\".join(map(str, self.values(keyword)))

    def numbers(self, keyword: str) -> np.ndarray:
        """The values as floats."""
        try:
            return np.array(self.values(keyword), float)
        except ValueError:
            raise InputError(f"The {keyword} of {self.file} is not a number. Export it again.") from None

    def number(self, keyword: str, default: float) -> float:
        """The first value, or `default` if there is none."""
        return float(next(iter(self.numbers(keyword)), default))

    @property
    def rescale(self) -> tuple[float, float]:
        """The slope and the intercept that turn stored values into the scan's units."""
        slopes, intercepts = (
            self.values(keyword) if self.numbers(keyword).size else []
            for keyword in ("RescaleSlope", "RescaleIntercept")
        )
        return next(iter(slopes), 1.0), next(iter(intercepts), 0.0)


def read_header(file: DicomFile) -> Dataset:
    """Everything before the pixels."""
    with open_dicom(file) as stream:
        header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
    del header[SIEMENS_CSA_GROUP << 16 : (SIEMENS_CSA_GROUP + 1) << 16]  # 100 kB a slice, and never used
    return header


def read_identity(file: DicomFile) -> tuple[str, str]:
    """The series and instance UIDs, read quickly. Blank for a damaged file, which `find_stacks` will name."""
    try:
        with open_dicom(file) as stream:
            header = read_partial(stream, lambda tag, vr, length: tag > SERIES_UID_TAG, force=True)
        return str(header.SeriesInstanceUID), str(header.SOPInstanceUID)
    except Exception:  # pydicom raises many kinds
        return "", ""


def is_scan(header: Dataset) -> bool:
    """False for reports, raw data, directories, screenshots and the like."""
    sop_class = UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")
    if not sop_class:
        raise EOFError
    if "Secondary Capture" in sop_class.name:
        return "ImagePositionPatient" in header or "PerFrameFunctionalGroupsSequence" in header
    if header.get("Modality") in ("SEG", "RTDOSE"):
        return False
    # A UID that is cut short has no name, and nothing after it.
    is_cut = sop_class.name == sop_class and "SeriesInstanceUID" not in header
    return "Image Storage" in sop_class.name or "BitsAllocated" in header or is_cut


def frames_of(file: DicomFile, header: Dataset) -> list[Frame]:
    """Every slice of a file. Raises UnsuitableImageError for an image that has no place in the patient."""
    count = int(header.get("NumberOfFrames") or 1)
    check_size((header.Columns, header.Rows, count), file)
    if "PerFrameFunctionalGroupsSequence" in header:
        shared = tuple(header.get("SharedFunctionalGroupsSequence") or ())
        own_groups = header.PerFrameFunctionalGroupsSequence
        if len(own_groups) != count:
            raise EOFError
        frames = [Frame(file, header, index, (own, *shared)) for index, own in enumerate(own_groups)]
    else:
        frames = [Frame(file, header)]
    if len(frames) != count or not all(frame.is_placed for frame in frames):
        if "BitsAllocated" not in header:  # it follows the geometry, so the header is cut short
            raise EOFError
        raise UnsuitableImageError(f"{file} does not say where its slices lie. Export the original series.")
    return frames
