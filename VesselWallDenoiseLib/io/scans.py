"""Read and write a scan in any format. A format's library is imported only when a file needs it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ..errors import InputError, MissingPackageError, OutputError, VesselWallDenoiseError, is_out_of_memory
from ..provenance import Provenance, short_digest
from ..volume import Volume
from .files.note import with_note
from .files.streams import check_data_files, open_unpacked
from .folders import files_under
from .formats import (
    READERS,
    SINGLE_FILE_FORM,
    WRITTEN_EXTENSIONS,
    header_of,
    image_extension,
    is_dicom,
    is_zip,
)
from .outputs import atomic_write, atomic_write_folder, check_output, check_replaceable

_NOTE_WITHIN_BYTES = 1 << 16
# As an output's name, this asks for a file, perhaps with a typo. A DICOM folder would be a surprise.
_FILE_LIKE = re.compile(r"\.(?!dicom$|v\d+$)[a-z][a-z\d]{0,4}\W*$|[.,](nii|nrrd|mha)", re.I | re.A)


def read_volume(path: str | Path, *, series: int | str | None = None) -> Volume:
    """Read one 3D scan.

    Args:
        path: An image file (NIfTI, NRRD, MetaImage, MGH and others), or DICOM: a folder, a zip, a
            DICOMDIR or any one file of a series.
        series: Chooses among several DICOM volumes: by place in the list that the error gives, by series
            number as in "#501", or by any part of the description.

    Returns:
        The voxels in the file's units, with any slope applied, and their geometry in LPS millimetres.

    Example:
        scan = read_volume("export", series="#501")
    """
    path = header_of(Path(path))
    with reading_errors(path):
        if not _is_image_file(path):
            from .dicom.read import read_stack
            from .dicom.stacks import choose_stack, stacks_at

            return read_stack(choose_stack(stacks_at(path), series, path))
        if series not in (None, 1, "1"):
            raise InputError(f"{path} holds one volume. Leave out --series, which is for DICOM.")
        files = (path, *_format_of(path).data_files(path))
        check_data_files(path, files)
        return replace(_format_of(path).read(path), provenance=_file_provenance(files))


def read_provenance(path: str | Path, *, series: int | str | None = None) -> Provenance:
    """What was done to a scan, from its headers alone. The arguments are those of `read_volume`.

    It needs no package that Slicer lacks, so it does not list an image file's data files.

    Example:
        read_provenance("denoised.nii.gz").model  # "self-supervised"
    """
    path = header_of(Path(path))
    with reading_errors(path):
        if _is_image_file(path):
            return _file_provenance((path,))
        from .dicom.stacks import choose_stack, stacks_at

        return choose_stack(stacks_at(path), series, path).provenance


def scan_files(path: Path) -> list[Path]:
    """Every file in a folder, or an image file with the data files that its header names."""
    if path.is_dir():
        return list(files_under(path))
    with suppress(VesselWallDenoiseError), reading_errors(path):  # reading it will give the cause
        if image_extension(path) and not image_extension(path).startswith(".nii"):
            return [path, *_format_of(path).data_files(path)]
    return [path]


def write_volume(volume: Volume, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a scan. The output appears whole or not at all, and never replaces the volume's source files.

    Args:
        volume: Its provenance goes into the header.
        path: A .nii, .nii.gz, .nrrd or .mha file, or a name without an extension for a DICOM folder.
        overwrite: Replace an earlier output.

    Example:
        write_volume(denoise(read_volume("export")), "denoised")
    """
    path, sources = Path(path), volume.provenance.source_files
    check_scan_output(path, overwrite=overwrite, inputs=sources)
    if image_extension(path):
        dtype = volume.voxels.dtype.newbyteorder("=")
        if dtype.kind == "f":  # no format has 16-bit or 128-bit floats
            dtype = np.dtype("f4" if dtype.itemsize <= 4 else "f8")
        with atomic_write(path, overwrite=overwrite) as draft:
            _format_of(path).write(volume.with_voxels(volume.voxels.astype(dtype, copy=False)), draft)
    else:
        from .dicom.write import is_our_slice, write_series

        with atomic_write_folder(path, overwrite=overwrite, is_earlier_output=is_our_slice) as draft:
            write_series(volume, draft)


def check_scan_output(
    path: str | Path, *, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> None:
    """Raise OutputError if `write_volume` would refuse `path` or replace one of `inputs`.

    Call it before long work.
    """
    path, inputs = Path(path), list(inputs)
    extension = image_extension(path)
    if extension in SINGLE_FILE_FORM:
        raise OutputError(f"{path} would be two files. Name it {SINGLE_FILE_FORM[extension]} to get one.")
    is_file_like = extension or (_FILE_LIKE.search(path.name) and not path.is_dir())
    if is_file_like and extension not in WRITTEN_EXTENSIONS:
        raise OutputError(
            f"Cannot write a {extension or path.suffix} file. End the name in .nii, .nii.gz, .nrrd or .mha, "
            "or for a DICOM series give a folder's name without an extension."
        )
    check_output(path, folder=not extension, overwrite=overwrite, inputs=inputs)
    if not extension:
        from .dicom.write import is_our_slice

        check_replaceable(path, is_our_slice)


@contextmanager
def reading_errors(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises in the block into an error that names `path` and the cause."""
    try:
        yield
    except VesselWallDenoiseError:
        raise
    except Exception as error:  # each library has its own kinds, and their text may quote the header
        if is_out_of_memory(error):
            raise InputError(f"{path} does not fit in memory. Close other programs, or crop it.") from None
        if isinstance(error, ImportError):
            raise MissingPackageError(
                f"Reading {path} needs the package {error.name}. Install it."
            ) from error
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
        raise InputError(f"{path} is damaged or cut short. Copy or export it again.") from error


def _is_image_file(path: Path) -> bool:
    """False for DICOM; raises for anything that is neither."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    if path.is_dir() or (path.is_file() and (is_zip(path) or is_dicom(path))):
        return False
    if not path.is_file() or not image_extension(path):
        raise InputError(f"{path} is not NIfTI, NRRD, MetaImage or DICOM. Unpack or convert it first.")
    return True


def _file_provenance(files: tuple[Path, ...]) -> Provenance:
    with open_unpacked(files[0]) as stream:  # in every format the note is plain text near the start
        header = stream.read(_NOTE_WITHIN_BYTES).decode("latin-1")
    source_id = short_digest(files[0].resolve().as_posix())
    return with_note(Provenance(tuple(file.absolute() for file in files), source_id=source_id), header)


def _format_of(path: Path) -> ModuleType:
    return import_module(f".files.{READERS[image_extension(path)]}", __package__)
