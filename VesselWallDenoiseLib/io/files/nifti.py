"""NIfTI, and the other formats that nibabel reads: MGH, Analyze, MINC, PAR/REC and AFNI."""

import io
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip
from nibabel.arrayproxy import ArrayProxy

from ...errors import InputError, OutputError
from ...volume import Volume
from ..formats import DATA_EXTENSIONS, file_beside, image_extension, scan_name
from .geometry import MILLIMETRES_A_UNIT, SAME_PLACE, Grid, check_one_volume
from .note import note_of, summary_of
from .streams import open_unpacked, verify_checksum

logger = logging.getLogger(__name__)

GEOMETRY_FIELDS = """pixdim xyzt_units qform_code sform_code quatern_b quatern_c quatern_d
    qoffset_x qoffset_y qoffset_z srow_x srow_y srow_z"""
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])  # its own inverse
SCANNER_SPACE = 1
SLAB_VOXELS = 1 << 20
MAX_LENGTH = 32767


def data_files(path: Path) -> list[Path]:
    """The file that holds the voxels of a .hdr, .par or .head header."""
    extensions = DATA_EXTENSIONS.get(image_extension(path).removesuffix(".gz"))
    if not extensions:
        return []
    return [file_beside(path, scan_name(path), extensions) or path.with_name(scan_name(path) + extensions[0])]


def read(path: Path) -> Volume:
    """The volume in `path`, with any slope applied."""
    (data_file,) = data_files(path) or [path]
    header = _nifti_header(path)
    with open_unpacked(data_file, igzip.open) as stream:
        volume = _read_other(path, stream) if header is None else _read_nifti(path, header, stream)
        verify_checksum(stream)
    return volume


def write(volume: Volume, path: Path) -> None:
    """NIfTI-1. A volume that still lies on the grid of its NIfTI source gets that file's qform and sform."""
    grid, header = Grid.of(volume), nibabel.Nifti1Header()
    source = _source_header(volume)
    if (grid.is_sheared and source is None) or max(grid.size) > MAX_LENGTH:
        cause = "a sheared grid" if grid.is_sheared else f"an axis of over {MAX_LENGTH} voxels"
        raise OutputError(f"NIfTI cannot keep {cause}. Write a .nrrd file instead.")
    header.set_data_shape(grid.size)
    header.set_data_dtype(volume.voxels.dtype)
    if source is not None:
        for field in GEOMETRY_FIELDS.split():
            header[field] = source[field]
    else:
        header.set_qform(RAS_TO_LPS @ volume.index_to_world, SCANNER_SPACE)
        header.set_sform(RAS_TO_LPS @ volume.index_to_world, SCANNER_SPACE)
        header.set_xyzt_units("mm", "sec")
    header["descrip"] = summary_of(volume.provenance)
    if volume.provenance.model:
        note = note_of(volume.provenance)
        header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", note.encode()))
    image = nibabel.Nifti1Image(volume.voxels.T, None, header)
    with path.open("wb") as file:
        is_packed = path.suffix.lower() == ".gz"
        with igzip.GzipFile("", "wb", 1, file, mtime=0) if is_packed else file as stream:
            image.to_stream(stream)


def _nifti_header(path: Path) -> Any:
    """The NIfTI-1 or NIfTI-2 header of `path`, with the usual slips mended, or None if it has neither."""
    with open_unpacked(path) as stream:
        block = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if kind.may_contain_header(block):
            header = kind(block[: kind.sizeof_hdr], check=False)
            header["dim"][4:] = np.maximum(header["dim"][4:], 1)
            sizes = np.abs(header["pixdim"][1:4])
            implied = np.linalg.norm(header.get_sform()[:3, :3], axis=0) if header["sform_code"] > 0 else 1
            header["pixdim"][:4] = (
                -1 if header["pixdim"][0] < 0 else 1,
                *np.where(sizes > 0, sizes, implied),
            )
            length = np.linalg.norm([header[f"quatern_{part}"] for part in "bcd"])
            if length > 1 + 1e-7:  # it was rounded
                for part in "bcd":
                    header[f"quatern_{part}"] /= length
            return header
    return None


def _read_nifti(path: Path, header: Any, stream: io.BufferedIOBase) -> Volume:
    size, stored = header.get_data_shape(), header.get_data_dtype()
    _check_one_volume(size, stored, path)
    grid, sform = _placement(header)
    if sform and grid.offset_from(sform.axes, sform.origin) > SAME_PLACE:
        logger.warning(
            "The sform of %s disagrees with its qform or its voxel size. The scan is placed as Slicer "
            "places it; only a NIfTI output keeps both.",
            path,
        )
    offset = max(header.get_data_offset(), 0 if data_files(path) else header.single_vox_offset)
    slope, intercept = np.nan_to_num([header["scl_slope"], header["scl_inter"]], posinf=0, neginf=0).tolist()
    is_scaled = slope != 0 and (slope, intercept) != (1, 0)
    dtype = np.result_type(stored, np.float32) if is_scaled else stored
    voxels = _read_slabs(ArrayProxy(stream, (size, stored, offset)), grid.shape, dtype)
    if is_scaled:  # in place, where nibabel would make a float64 copy
        voxels *= slope
        voxels += intercept
    return grid.filled(voxels)


def _read_other(path: Path, stream: io.BufferedIOBase) -> Volume:
    extension = image_extension(path)
    if extension.startswith(".nii"):
        raise ValueError("no NIfTI header")
    image: Any = nibabel.MGHImage.from_stream(stream) if extension.startswith(".mg") else nibabel.load(path)
    size, dtype = tuple(map(int, image.shape)), image.get_data_dtype()
    _check_one_volume(size, dtype, path)
    if image.dataobj[:1, :1, :1].dtype.kind == "f":  # the format has a slope
        dtype = np.result_type(dtype, np.float32)
    grid = _grid_of(size[:3], image.affine)
    return grid.filled(_read_slabs(image.dataobj, grid.shape, dtype))


def _check_one_volume(size: tuple[int, ...], stored: np.dtype, path: Path) -> None:
    check_one_volume(size, len(stored.names or ()) or (2 if stored.kind == "c" else 1), path)


def _read_slabs(proxy: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """A slab at a time, so that memory is taken only for voxels that are there, and only once."""
    step = max(1, SLAB_VOXELS // (shape[1] * shape[2]))
    voxels = np.empty(shape, dtype.newbyteorder("="))
    for start in range(0, shape[0], step):
        voxels[start : start + step] = proxy[:, :, start : start + step].T
    return voxels


def _placement(header: Any) -> tuple[Grid, Grid | None]:
    """The grid by ITK's rule, so that a file lies where Slicer shows it, and the grid of its sform.

    The sform counts if it is the scanner's, the only one, or agrees with the qform. The voxel size is
    pixdim's. A sheared sform, which ITK cannot use, is kept as it is.
    """
    size = tuple(map(int, header.get_data_shape()[:3]))
    unit = MILLIMETRES_A_UNIT[{1: "m", 3: "um"}.get(int(header["xyzt_units"]) & 7, "mm")]
    spacing = tuple((header["pixdim"][1:4].astype(float) * unit).tolist())
    has_qform = header["qform_code"] > 0 and np.isfinite(header.get_qform()).all()
    qform = _grid_of(size, header.get_qform(), unit) if has_qform else None
    has_sform = header["sform_code"] > 0 and np.linalg.det(header.get_sform()) != 0
    if not has_sform:
        if not qform and (header["qform_code"] > 0 or header["sform_code"] > 0):
            raise ValueError("the header's only position is not valid")
        return qform or Grid.from_axes(size, np.diag(spacing), np.zeros(3)), None
    sform = _grid_of(size, header.get_sform(), unit)
    is_other_space = qform and header["sform_code"] != SCANNER_SPACE
    if qform and is_other_space and qform.offset_from(sform.axes, sform.origin) > SAME_PLACE:
        return qform, sform
    return sform if sform.is_sheared else replace(sform, spacing=spacing), sform


def _grid_of(size: tuple[int, ...], affine: np.ndarray, unit: float = 1.0) -> Grid:
    columns = (RAS_TO_LPS @ affine)[:3].T * unit
    grid = Grid.from_axes(size, columns[:3], columns[3] + 0)
    return grid if grid.is_sheared else grid.squared()


def _source_header(volume: Volume) -> Any:
    for source in filter(image_extension, map(Path, volume.provenance.source_files[:1])):
        with suppress(InputError, OSError, EOFError, ValueError):  # it may have gone since
            if (header := _nifti_header(source)) is not None and _placement(header)[0] == Grid.of(volume):
                return header
    return None
