"""The stored values of a DICOM file, before any slope."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import UID, ImplicitVRLittleEndian, MRImageStorage

from ...errors import InputError, is_out_of_memory
from .sources import DicomFile, damaged, open_dicom

PIXEL_KEYWORDS = (
    *("SamplesPerPixel", "PhotometricInterpretation", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)


def read_stored(file: DicomFile) -> np.ndarray:
    """Indexed (frame, row, column)."""
    try:
        with open_dicom(file) as stream:
            dataset = pydicom.dcmread(stream, force=True)
        syntax = dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian).value
        is_plain = syntax.is_transfer_syntax and not syntax.is_compressed
        stored = _plain(dataset) if is_plain else _decompressed(dataset, syntax, file)
        return stored.reshape(int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns)
    except Exception as error:  # pydicom raises many kinds, and their text may quote the header
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        raise damaged(file, getattr(error, "strerror", None)) from None


def save(dataset: Dataset, path: Path, syntax: UID) -> None:
    """Write a DICOM file. `syntax` is explicit VR and little-endian, as all but two are."""
    dataset.file_meta = getattr(dataset, "file_meta", FileMetaDataset())
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    if pydicom.__version__.startswith("2."):
        dataset.is_little_endian, dataset.is_implicit_VR = True, False
        dataset.save_as(path, write_like_original=False)
    else:
        dataset.save_as(path, enforce_file_format=True)


def _plain(dataset: Dataset) -> np.ndarray:
    is_whole = "PixelData" in dataset  # and not floats
    low_bits = max(0, (dataset.get("HighBit") or 0) + 1 - dataset.BitsStored) if is_whole else 0
    if low_bits:  # older files may keep the value in the upper bits, which pydicom would clear
        dataset.BitsStored += low_bits
    stored = dataset.pixel_array
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    if is_whole and (high_bits := 8 * stored.itemsize - dataset.BitsStored) + low_bits > 0:
        # pydicom 2 keeps overlay bits, and does not extend the sign.
        stored = (stored << high_bits) >> (high_bits + low_bits)
    return stored


def _decompressed(dataset: Dataset, syntax: UID, file: DicomFile) -> np.ndarray:
    """Decode with ITK's GDCM, which Slicer has, where pydicom would need plug-ins.

    GDCM reads only files, and applies a slope of its own choosing: a private one, or the first frame's for
    all. So it gets a copy of the pixels alone, with nothing of the patient, which is removed at once.
    """
    import SimpleITK as sitk

    from ..files.itk import itk_name

    bare = Dataset()
    bare.SOPClassUID, bare.SOPInstanceUID = MRImageStorage, UID("1.2.3")
    for keyword in PIXEL_KEYWORDS:
        if keyword in dataset or keyword != "NumberOfFrames":
            bare.add(dataset[keyword])
    with TemporaryDirectory(prefix="vwdenoise-") as folder:
        copy = Path(folder, "pixels.dcm")
        try:
            save(bare, copy, syntax)
            with itk_name(copy) as name:
                return sitk.GetArrayFromImage(sitk.ReadImage(name, imageIO="GDCMImageIO"))
        except (RuntimeError, ValueError):
            raise InputError(
                f"The pixels of {file} ({syntax.name}) cannot be decoded. Export the series uncompressed."
            ) from None
