"""The header that all slices of a derived classic MR series share.

Attributes are copied from a list, so nothing that described the old pixels (private scaling, real-world
value maps, icons, overlays) can go stale in the new series.
"""

from copy import deepcopy
from datetime import datetime

from pydicom.datadict import dictionary_VR
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import MRImageStorage, generate_uid
from pydicom.valuerep import DSfloat, format_number_as_ds

from ... import __version__
from ...provenance import Provenance
from ..files.note import note_of
from .frames import Frame
from .sources import damaged

PRODUCT = "VesselWallDenoise"
WRITER = "VWDENOISE"
PATIENT_GROUPS = (0x0010, 0x0012)
# The standard wants these even when they are blank.
ALWAYS_PRESENT = """
    PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber
    ReferringPhysicianName PatientPosition PositionReferenceIndicator SliceThickness ScanOptions
    MRAcquisitionType RepetitionTime EchoTime EchoTrainLength
"""
COPIED = """
    SpecificCharacterSet TimezoneOffsetFromUTC StudyInstanceUID FrameOfReferenceUID StudyDescription
    IssuerOfAccessionNumberSequence ProcedureCodeSequence RequestAttributesSequence InstitutionName
    InstitutionAddress InstitutionalDepartmentName ContributingEquipmentSequence
    BodyPartExamined Laterality ImageLaterality ProtocolName AcquisitionDate AcquisitionTime
    AcquisitionDateTime
    ScanningSequence SequenceVariant SequenceName AngioFlag NumberOfAverages ImagingFrequency ImagedNucleus
    EchoNumbers MagneticFieldStrength NumberOfPhaseEncodingSteps PercentSampling PercentPhaseFieldOfView
    PixelBandwidth ReceiveCoilName AcquisitionMatrix InPlanePhaseEncodingDirection FlipAngle
    BurnedInAnnotation RecognizableVisualFeatures LossyImageCompression LossyImageCompressionRatio
    LossyImageCompressionMethod LongitudinalTemporalInformationModified
"""
CONTRAST = """
    ContrastBolusAgent ContrastBolusRoute ContrastBolusVolume ContrastBolusStartTime ContrastBolusStopTime
    ContrastBolusTotalDose ContrastBolusIngredient ContrastBolusIngredientConcentration ContrastFlowRate
    ContrastFlowDuration ContrastBolusAgentSequence ContrastBolusAdministrationRouteSequence
"""
EQUIPMENT = (
    "Manufacturer ManufacturerModelName DeviceSerialNumber SoftwareVersions StationName InstitutionName"
)
ACQUISITION_EQUIPMENT = ("109101", "Acquisition Equipment")
GATED = {"CG", "PPG"}
SERIES_NUMBER_OFFSET = 10000


def decimal(number: float) -> str:
    """A DICOM decimal string, which has 16 characters at most. One from a header keeps its spelling."""
    if isinstance(number, DSfloat) and len(str(number)) <= 16:
        return str(number)
    return format_number_as_ds(float(number)).removesuffix(".0")


def derived_header(source: Frame | None, provenance: Provenance) -> Dataset:
    """The header of a new series that is made from the series of `source`, or from no DICOM at all."""
    header = Dataset()
    for keyword in ALWAYS_PRESENT.split():
        setattr(header, keyword, None)
    if source:
        try:
            _copy_from(source, header)
        except Exception:  # pydicom parses a value on first use, raises many kinds, and may quote it
            raise damaged(source.file) from None
    else:
        header.StudyInstanceUID = generate_uid(None)
        header.PatientID = f"{WRITER}-{header.StudyInstanceUID[-12:]}"  # a PACS would merge blank IDs
        header.Laterality = None  # unknown
    header.StudyInstanceUID = header.get("StudyInstanceUID") or generate_uid(None)
    header.FrameOfReferenceUID = header.get("FrameOfReferenceUID") or generate_uid(None)
    _complete_mr_attributes(source, header)

    header.file_meta = FileMetaDataset()
    header.file_meta.ImplementationVersionName = WRITER
    header.SOPClassUID = MRImageStorage
    header.Modality = "MR"
    header.SeriesInstanceUID = generate_uid(None)
    number = source.series_number if source else 0
    header.SeriesNumber = (number + SERIES_NUMBER_OFFSET * (1 + provenance.is_removed_noise)) % 2**31
    header.ImageType = ["DERIVED", "SECONDARY", *_image_flavour(source)]
    header.DerivationDescription = f"For research only. {note_of(provenance)}"[:1024]
    now = _now_in(header.get("TimezoneOffsetFromUTC"))
    header.SeriesDate = header.ContentDate = f"{now:%Y%m%d}"
    header.SeriesTime = header.ContentTime = f"{now:%H%M%S}"
    header.Manufacturer = header.ManufacturerModelName = PRODUCT
    header.SoftwareVersions = __version__
    return header


def refer_to(source: Frame, header: Dataset) -> None:
    """Fill in what `header` takes from the one source slice that it was made from."""
    reference = Dataset()
    reference.ReferencedSOPClassUID = source.header.SOPClassUID
    reference.ReferencedSOPInstanceUID = source.header.get("SOPInstanceUID")
    if source.groups:
        reference.ReferencedFrameNumber = source.index + 1
    reference.SpatialLocationsPreserved = "YES"
    reference.PurposeOfReferenceCodeSequence = [
        _code("121322", "Source image for image processing operation")
    ]
    header.SourceImageSequence = [reference]
    for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceLocation"):
        header.pop(keyword, None)
        _copy(source, keyword, header)


def _copy_from(source: Frame, header: Dataset) -> None:
    for keyword in (COPIED + ALWAYS_PRESENT).split():
        _copy(source, keyword, header)
    _copy_contrast(source, header)
    scanner = Dataset()
    scanner.Manufacturer = "Unknown"
    for keyword in EQUIPMENT.split():
        _copy(source, keyword, scanner)
    purpose = ("109102", "Processing Equipment") if scanner.Manufacturer == PRODUCT else ACQUISITION_EQUIPMENT
    scanner.PurposeOfReferenceCodeSequence = [_code(*purpose)]
    header.ContributingEquipmentSequence = [*header.get("ContributingEquipmentSequence", ()), scanner]
    for group in PATIENT_GROUPS:
        for element in source.header.group_dataset(group):
            if element.tag.element != 0:  # a group's length
                header.add(deepcopy(element))
    header.remove_private_tags()


def _copy_contrast(source: Frame, header: Dataset) -> None:
    """An enhanced file lists its agents, and says frame by frame whether each had been given."""
    for keyword in CONTRAST.split():
        _copy(source, keyword, header)
    if not source.groups:
        return
    header.pop("ContrastBolusAgentSequence", None)
    usages = [item for group in source.groups for item in group.get("ContrastBolusUsageSequence") or ()]
    withheld = [
        u.get("ContrastBolusAgentNumber") for u in usages if u.get("ContrastBolusAgentAdministered") == "NO"
    ]
    agents = [
        agent
        for agent in source.header.get("ContrastBolusAgentSequence") or ()
        if agent.get("ContrastBolusAgentNumber") not in withheld
    ]
    if agents:
        names = ", ".join(agent.get("CodeMeaning") or "Contrast agent" for agent in agents)
        header.ContrastBolusAgent = header.get("ContrastBolusAgent") or names[:64]
        header.ContrastBolusAgentSequence = [
            Dataset(deepcopy(agent.group_dataset(0x0008))) for agent in agents
        ]
        for keyword in filter(agents[0].get, CONTRAST.split()):
            header.setdefault(keyword, deepcopy(agents[0][keyword]))


def _image_flavour(source: Frame | None) -> list[str]:
    """The image type's values from the third on. The terms of an enhanced file are not a classic one's."""
    if source and source.groups:
        return ["OTHER", *(part[0] for part in source.values("ComplexImageComponent") if part != "MIXED")]
    return (source.values("ImageType")[2:] if source else []) or ["OTHER"]


def _copy(source: Frame, keyword: str, header: Dataset) -> None:
    if not (values := source.values(keyword)):
        return
    if dictionary_VR(keyword) == "SQ":
        setattr(header, keyword, deepcopy(source.header.get(keyword)))
    elif dictionary_VR(keyword) == "DS":  # enhanced files hold some of these as binary numbers
        setattr(header, keyword, [decimal(value) for value in values if isinstance(value, int | float)])
    elif keyword in source.header and source.header.get(keyword):
        header.add(deepcopy(source.header[keyword]))
    else:
        setattr(header, keyword, values)


def _complete_mr_attributes(source: Frame | None, header: Dataset) -> None:
    """Enhanced files describe the sequence in other terms, and image files not at all."""
    if not header.get("ScanningSequence"):
        echo = source.text("EchoPulseSequence") if source else ""
        kinds = {"SPIN": ["SE"], "GRADIENT": ["GR"]}.get(echo, ["RM"])
        if source and source.text("InversionRecovery") == "YES":
            kinds.append("IR")
        header.ScanningSequence = kinds
    header.SequenceVariant = header.get("SequenceVariant") or "NONE"
    if source is None:
        return
    if source.groups:
        header.ScanOptions = None  # no part of an enhanced file, where vendors fill it with their own terms
    if not {"BodyPartExamined", "ImageLaterality"} & set(header.dir()) and "Laterality" in source.header:
        header.setdefault("Laterality", None)
    # Each may be present only on its condition, and must be then.
    conditions = {
        "InversionTime": "IR" in header.ScanningSequence,
        "TriggerTime": bool(GATED.intersection(source.values("ScanOptions"))),
    }
    for keyword in filter(conditions.get, conditions):
        setattr(header, keyword, [decimal(value) for value in source.numbers(keyword)[:1]])
    if any(element.keyword.startswith("ContrastBolus") for element in header):
        header.setdefault("ContrastBolusAgent", None)


def _now_in(offset: str | None) -> datetime:
    """Every time in a header is in the zone that the header names."""
    try:
        return datetime.now(datetime.strptime(offset or "", "%z").tzinfo)
    except ValueError:
        return datetime.now()


def _code(value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, "DCM", meaning
    return code
