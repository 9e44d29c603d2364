"""The stored values of a DICOM file, before any slope."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import UID, ImplicitVRLittleEndian, MRImageStorage

from ...errors import InputError
from .stacks import damaged

PIXEL_KEYWORDS = (
    *("SamplesPerPixel", "PhotometricInterpretation", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)


def read_stored(file: Path) -> np.ndarray:
    """Indexed (frame, row, column)."""
    try:
        dataset = pydicom.dcmread(file, force=True)
        syntax = dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian).value
        is_plain = syntax.is_transfer_syntax and not syntax.is_compressed
        stored = _plain(dataset) if is_plain else _decompressed(dataset, syntax, file)
        return stored.reshape(int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns)
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise damaged(file, error.strerror) from None
    except Exception:  # pydicom raises many kinds, and their text may quote the header
        raise damaged(file) from None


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
    stored = dataset.pixel_array
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    if stored.dtype.kind in "iu" and (unused := 8 * stored.itemsize - dataset.BitsStored) > 0:
        stored = (stored << unused) >> unused  # pydicom 2 keeps overlay bits, and does not extend the sign
    return stored


def _decompressed(dataset: Dataset, syntax: UID, file: Path) -> np.ndarray:
    """Decode with ITK's GDCM, which Slicer has, where pydicom would need plug-ins.

    GDCM reads only files, and applies a slope of its own choosing: a private one, or the first frame's for
    all. So it gets a copy of the pixels alone, with nothing of the patient, which is removed at once.
    """
    import SimpleITK as sitk

    bare = Dataset()
    bare.SOPClassUID, bare.SOPInstanceUID = MRImageStorage, UID("1.2.3")
    for keyword in PIXEL_KEYWORDS:
        if keyword in dataset or keyword != "NumberOfFrames":
            bare.add(dataset[keyword])
    with TemporaryDirectory(prefix="vwdenoise-") as folder:
        copy = Path(folder, "pixels.dcm")
        try:
            save(bare, copy, syntax)
            return sitk.GetArrayFromImage(sitk.ReadImage(str(copy), imageIO="GDCMImageIO"))
        except (RuntimeError, ValueError):
            raise InputError(
                f"The pixels of {file} ({syntax.name}) cannot be decoded. Export the series uncompressed."
            ) from None
