"""Read and write a scan in any format. SimpleITK and pydicom load only for the formats that need them."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..errors import InputError, OutputError
from ..volume import Provenance, Volume
from .folders import files_under
from .formats import FORMATS, OTHER_EXTENSIONS, SINGLE_FILE_FORM, image_extension, is_dicom
from .outputs import atomic_write, atomic_write_folder, check_output, check_replaceable


def read_volume(path: str | Path, *, series: int | str | None = None) -> Volume:
    """Read a NIfTI, NRRD or MetaImage file, or a DICOM series from its folder or from one of its files.

    Where DICOM files hold several volumes, the error lists them. `series` then chooses by place in that
    list, by series number as in "#501", or by any part of the description.
    """
    path = Path(path)
    with _explained(path):
        if _is_image_file(path):
            if series not in (None, 1, "1"):
                raise InputError(f"{path} holds one volume. Leave out --series, which is for DICOM.")
            return _format_of(path).read(path)
        from .dicom.read import read_stack
        from .dicom.stacks import choose_stack, stacks_at

        return read_stack(choose_stack(stacks_at(path), series, path))


def read_provenance(path: str | Path, *, series: int | str | None = None) -> Provenance:
    """What `read_volume` would give as provenance, from the headers alone."""
    path = Path(path)
    with _explained(path):
        if _is_image_file(path):
            return _format_of(path).read_provenance(path)
        from .dicom.stacks import choose_stack, stacks_at

        return choose_stack(stacks_at(path), series, path).provenance


def scan_files(path: Path) -> list[Path]:
    """Every file in a folder, or a file with its data files."""
    if path.is_dir():
        return list(files_under(path))
    beside = files_under(path.parent, nested=False) if image_extension(path) in SINGLE_FILE_FORM else ()
    return [path, *(each for each in beside if each.name.startswith(f"{path.stem}."))]


def write_volume(volume: Volume, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a .nii, .nii.gz, .nrrd or .mha file; any other name is a folder for a DICOM series.

    The output appears whole or not at all, and never replaces the volume's source files.
    """
    path, sources = Path(path), volume.provenance.source_files
    check_scan_output(path, overwrite=overwrite, inputs=sources)
    if image_extension(path):
        with atomic_write(path, overwrite=overwrite) as draft:
            _format_of(path).write(volume, draft)
    else:
        from .dicom.write import is_our_slice, write_series

        with atomic_write_folder(path, overwrite=overwrite, is_earlier_output=is_our_slice) as draft:
            write_series(volume, draft)


def check_scan_output(
    path: str | Path, *, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> None:
    """Raise OutputError if `write_volume` would refuse `path`. Call it before long work."""
    path, inputs = Path(path), list(inputs)
    extension = image_extension(path)
    if extension in SINGLE_FILE_FORM:
        raise OutputError(f"{path} would be two files. Name it {SINGLE_FILE_FORM[extension]} to get one.")
    if not extension and path.suffix.lower() in OTHER_EXTENSIONS:
        raise OutputError(
            f"Cannot write a {path.suffix} file. End the name in .nii, .nii.gz, .nrrd or .mha, "
            "or name a folder for a DICOM series."
        )
    check_output(path, folder=not extension, overwrite=overwrite, inputs=inputs)
    if not extension:
        from .dicom.write import is_our_slice

        check_replaceable(path, is_our_slice)


def _is_image_file(path: Path) -> bool:
    """False for DICOM; raises for anything that is neither."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    if path.is_dir() or (path.is_file() and is_dicom(path)):
        return False
    if not path.is_file() or not image_extension(path):
        step = "Unpack it first" if path.suffix.lower() == ".zip" else "Convert it to one of these"
        raise InputError(f"{path} is not NIfTI, NRRD, MetaImage or DICOM. {step}.")
    path.open("rb").close()  # ITK would not say that permission is lacking
    return True


def _format_of(path: Path) -> ModuleType:
    return import_module(f".files.{FORMATS[image_extension(path)].lower()}", __package__)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Close other programs, or crop the scan.") from None
    except (OSError, EOFError, RuntimeError, ValueError, KeyError, OverflowError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
        lost = ", or its data file is missing" if image_extension(path) in SINGLE_FILE_FORM else ""
        raise InputError(f"{path} is damaged or cut short{lost}. Copy or export it again.") from error
