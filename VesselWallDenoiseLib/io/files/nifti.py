"""NIfTI-1 files.

ITK reads the geometry but not the voxels: it accepts a file that is cut short, turns NaN into 0, and takes
the voxels of `a.nii.gz` from an `a.nii` beside it.
"""

import gzip
import io
import logging
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ...errors import InputError, OutputError
from ...volume import Provenance, Volume
from ..formats import FORMATS, NIFTI, image_extension
from .geometry import SAME_PLACE, Grid, is_sheared
from .itk_header import check_dimensions, grid_of, not_scalar, open_header
from .note import note_of, summary_of, with_note
from .raw import CHUNK_BYTES, chunks_of, read_voxels, storable, write_gzip

logger = logging.getLogger(__name__)

# The fields that we use, at their offsets in nifti1.h.
_FIELDS: Any = {
    "sizeof_hdr": ("<i4", 0),
    "dim": ("(8,)<i2", 40),
    "datatype": ("<i2", 70),
    "pixdim": ("(8,)<f4", 76),
    "vox_offset": ("<f4", 108),
    "scl_slope": ("<f4", 112),
    "scl_inter": ("<f4", 116),
    "xyzt_units": ("u1", 123),
    "descrip": ("S80", 148),
    "qform_code": ("<i2", 252),
    "sform_code": ("<i2", 254),
    "qform": ("(6,)<f4", 256),
    "sform": ("(3,4)<f4", 280),
    "magic": ("S4", 344),
    "extension": ("(4,)u1", 348),
}
HEADER = np.dtype(_FIELDS)
GEOMETRY_FIELDS = ("pixdim", "xyzt_units", "qform_code", "sform_code", "qform", "sform")
TYPES = {
    2: "u1",
    4: "i2",
    8: "i4",
    16: "f4",
    64: "f8",
    256: "i1",
    512: "u2",
    768: "u4",
    1024: "i8",
    1280: "u8",
}
COMPONENTS = {32: 2, 128: 3, 1792: 2, 2304: 4}
MILLIMETRES_A_UNIT = {1: 1000.0, 3: 0.001}
COMMENT_EXTENSION = 6
MAX_LENGTH = 32767


def read(path: Path) -> Volume:
    header, grid = _read_header(path)
    if _has_other_sform(header, grid):
        logger.warning(
            "The sform of %s disagrees with its qform or its voxel size. The scan is placed as Slicer "
            "places it; only a NIfTI output keeps both.",
            path,
        )
    with _open(path) as stream:
        stream.seek(max(int(header["vox_offset"]), HEADER.itemsize))
        dtype = np.dtype(TYPES[header["datatype"]]).newbyteorder(header.dtype["sizeof_hdr"].byteorder)
        voxels = read_voxels(stream, grid.shape, dtype)
        stream.read(1)  # gzip checks its checksum on reaching the end
    slope, intercept = (float(header[f]) if np.isfinite(header[f]) else 0 for f in ("scl_slope", "scl_inter"))
    if slope != 0 and (slope, intercept) != (1, 0):
        voxels = voxels.astype(np.result_type(voxels.dtype, np.float32), copy=False)
        voxels *= slope
        voxels += intercept
    return grid.filled(voxels, read_provenance(path))


def read_provenance(path: Path) -> Provenance:
    with _open(path) as stream:
        header = _parse(stream.read(HEADER.itemsize), path)
        extensions = stream.read(int(np.clip(header["vox_offset"] - HEADER.itemsize, 0, CHUNK_BYTES)))
    return with_note(Provenance((path.absolute(),)), (extensions + header["descrip"]).decode("latin-1"))


def write(volume: Volume, path: Path) -> None:
    grid, voxels = Grid.of(volume), storable(volume.voxels)
    if grid.is_sheared or max(grid.size) > MAX_LENGTH:
        cause = "a sheared grid" if grid.is_sheared else f"an axis of over {MAX_LENGTH} voxels"
        raise OutputError(f"{path.name} cannot keep {cause}. Write a .nrrd file instead.")
    block = _header_of_one_voxel(grid, voxels.dtype, path.with_name("header.nii"))
    header = np.frombuffer(block, HEADER)[0]
    header["dim"][:4] = (3, *grid.size)
    if (source := _source_header(volume)) is not None:
        for field in GEOMETRY_FIELDS:
            header[field] = source[field]

    note = note_of(volume.provenance).encode()
    header["descrip"] = summary_of(volume.provenance)
    extension = b""
    if len(note) > 79:
        length = (len(note) + 8) // 16 * 16 + 16
        extension = struct.pack(f"<ii{length - 8}s", length, COMMENT_EXTENSION, note)
        header["extension"][0] = 1
    header["vox_offset"] = HEADER.itemsize + len(extension)

    chunks: list[bytes | memoryview] = [bytes(block) + extension, *chunks_of(voxels)]
    with path.open("wb") as stream:
        if path.suffix.lower() == ".gz":
            write_gzip(stream, chunks)
        else:
            stream.writelines(chunks)


def _open(path: Path) -> io.BufferedIOBase:
    with path.open("rb") as stream:  # browsers unpack downloads, and keep their names
        is_packed = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_packed else path.open("rb")


def _parse(block: bytes, path: Path) -> Any:
    if block[4:7] == b"n+2":
        raise InputError(f"{path} is NIfTI-2. Save it as NIfTI-1 or NRRD.")
    for layout in (HEADER, HEADER.newbyteorder()):
        header = np.frombuffer(block, layout, count=1)[0]
        if header["sizeof_hdr"] == 348 and header["magic"] == b"n+1" and 0 < header["dim"][0] < 8:
            return header
    raise ValueError("not a NIfTI-1 header")


def _read_header(path: Path) -> tuple[Any, Grid]:
    with _open(path) as stream:
        header = _parse(stream.read(HEADER.itemsize), path)
    if header["datatype"] in COMPONENTS:
        raise not_scalar(path, COMPONENTS[header["datatype"]])
    size = tuple(header["dim"][1 : header["dim"][0] + 1].tolist())
    if header["datatype"] not in TYPES or min(size) < 1:
        raise ValueError("no such voxel type or size")
    check_dimensions(size, path)
    if path.name[-len(image_extension(path)) :] not in (image_extension(path), image_extension(path).upper()):
        raise InputError(f"The extension of {path} mixes capital and small letters. Rename the file.")

    sheared = InputError(
        f"{path} has a sheared sform, as after an affine registration. Denoise the scan from before that "
        "step, or resample it to a rectangular grid."
    )
    has_shear = header["sform_code"] > 0 and is_sheared(_sform(header)[0])
    if has_shear and header["qform_code"] <= 0:
        raise sheared
    grid = grid_of(open_header(path, "NiftiImageIO"), path)
    if has_shear and _has_other_sform(header, grid):
        raise sheared
    return header, grid


def _sform(header: Any) -> tuple[np.ndarray, np.ndarray]:
    """The axes and the origin in LPS millimetres."""
    scale = MILLIMETRES_A_UNIT.get(header["xyzt_units"] & 7, 1.0)
    columns = header["sform"].T.astype(float) * (-scale, -scale, scale)
    return columns[:3], columns[3]


def _has_other_sform(header: Any, grid: Grid) -> bool:
    return bool(header["sform_code"] > 0) and grid.offset_from(*_sform(header)) > SAME_PLACE


def _source_header(volume: Volume) -> Any:
    """The header of the NIfTI file that `volume` came from, if the volume still lies on its grid."""
    for source in map(Path, volume.provenance.source_files[:1]):
        if FORMATS.get(image_extension(source)) == NIFTI:
            with suppress(InputError, OSError, EOFError, RuntimeError, ValueError):  # it may have gone since
                header, grid = _read_header(source)
                return header if grid == Grid.of(volume) else None
    return None


def _header_of_one_voxel(grid: Grid, dtype: np.dtype, scratch: Path) -> bytearray:
    """ITK works out the quaternion. It would not report a full disk, so it does not write the voxels."""
    try:
        sitk.WriteImage(grid.filled(np.zeros((1, 1, 1), dtype), Provenance()).to_sitk(), str(scratch))
    except RuntimeError as error:
        raise OSError("the header could not be stored") from error
    block = bytearray(scratch.read_bytes()[: HEADER.itemsize])
    scratch.unlink()
    if len(block) < HEADER.itemsize:
        raise OSError("the header could not be stored")
    return block
