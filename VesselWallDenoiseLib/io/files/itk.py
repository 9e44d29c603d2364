"""MetaImage, VTK and GIPL files, through SimpleITK.

ITK takes the memory that a header claims before it reads, gives wrong voxels for some compressed MetaImage
data, and does not report a full disk. So lengths are checked around it, and those data are unpacked here.
"""

import locale
import math
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from ...errors import UnsuitableImageError
from ...volume import Volume
from ..formats import image_extension
from .geometry import Grid, check_one_volume, millimetres_in
from .note import NOTE_KEY, note_of
from .streams import MAX_HEADER_BYTES, named_data_files, open_unpacked

_METAIMAGE = (".mha", ".mhd")
_IMAGE_IO = {".vtk": "VTKImageIO", ".gipl": "GiplImageIO", ".gipl.gz": "GiplImageIO"}
_GIPL_HEADER_BYTES = 256


@contextmanager
def itk_name(path: Path, beside: Iterable[Path] = ()) -> Iterator[str]:
    """A name by which ITK can open `path`, and the data files `beside` it, in any folder on any system.

    ITK takes every name to be UTF-8.
    """
    name, extension = str(path), image_extension(path)
    if sys.platform == "win32":
        if not name.isascii():
            locale.setlocale(locale.LC_CTYPE, ".UTF-8")  # or the C library reads names in the code page
        yield name
    elif os.fsencode(name) == name.encode(errors="replace"):
        yield name
    else:  # as in a Latin-1 name from an old archive
        with TemporaryDirectory(prefix="vwdenoise-") as folder:
            for entry in {os.path.relpath(file, path.parent).split("/")[0] for file in beside} - {".."}:
                Path(folder, entry).symlink_to(path.parent.absolute() / entry)
            (link := Path(folder, f"linked-scan{extension}")).symlink_to(path.absolute())
            yield str(link)


def data_files(path: Path) -> list[Path]:
    """The files that hold the voxels of a MetaImage header."""
    return _metaimage_header(path)[1] if image_extension(path) in _METAIMAGE else []


def read(path: Path) -> Volume:
    """The volume in `path`."""
    extension = image_extension(path)
    fields, files, start = _metaimage_header(path) if extension in _METAIMAGE else _other_header(path)
    with itk_name(path, files) as name:
        reader = sitk.ImageFileReader()
        reader.SetImageIO(_IMAGE_IO.get(extension, "MetaImageIO"))
        reader.SetFileName(name)
        reader.ReadImageInformation()
        size, dimension = reader.GetSize(), reader.GetDimension()
        check_one_volume(size, reader.GetNumberOfComponents(), path)
        dtype = sitk.GetArrayFromImage(sitk.Image(1, 1, reader.GetPixelID())).dtype
        is_binary = _is_set(fields.get("BinaryData", "True"))
        voxel_bytes = dtype.itemsize if is_binary else 1
        files, start = files or [path], max(0, int(fields.get("HeaderSize", 0))) or (0 if files else start)
        length = math.prod(size) * voxel_bytes // len(files)
        is_swapped = any(_is_set(fields.get(f"{key}ByteOrderMSB", "")) for key in ("BinaryData", "Element"))
        if _is_set(fields.get("CompressedData", "")):
            voxels = np.concatenate([np.frombuffer(_unpacked(file, start, length), dtype) for file in files])
            if is_swapped:
                voxels.byteswap(inplace=True)
        elif extension in _METAIMAGE and not is_swapped and _sizes(files) == [start + length] and is_binary:
            voxels = np.fromfile(files[0], dtype, offset=start)  # ITK's image would have to be copied
        else:
            if extension.endswith(".gz"):
                _unpacked(path, 0, start + length)
            elif min(_sizes(files)) < start + length:
                raise EOFError
            voxels = sitk.GetArrayFromImage(reader.Execute())
    unit = millimetres_in(fields.get("DistanceUnits", ""), path)
    direction = np.reshape(reader.GetDirection(), (dimension, dimension))[:3, :3]
    spacing, origin = np.multiply([reader.GetSpacing()[:3], reader.GetOrigin()[:3]], unit)
    return Grid.from_axes(size[:3], (direction * spacing).T, origin).filled(voxels)


def write(volume: Volume, path: Path) -> None:
    """One uncompressed MetaImage file."""
    image = volume.to_sitk()
    image.SetMetaData(NOTE_KEY, note_of(volume.provenance))
    path.touch()  # ITK would not say why it cannot
    try:
        with itk_name(path) as name:
            sitk.WriteImage(image, name, imageIO="MetaImageIO")
        if path.stat().st_size < _metaimage_header(path)[2] + volume.voxels.nbytes:
            raise EOFError
    except (RuntimeError, EOFError) as error:
        raise OSError("the file could not be stored whole") from error


def _sizes(files: list[Path]) -> list[int]:
    return [file.stat().st_size for file in files]


def _is_set(value: str) -> bool:
    return value.startswith(("T", "t", "1"))


def _metaimage_header(path: Path) -> tuple[dict[str, str], list[Path], int]:
    """The header's fields, its data files, and its length in bytes."""
    fields: dict[str, str] = {}
    with path.open("rb") as stream:
        while "ElementDataFile" not in fields:
            if not (line := stream.readline(MAX_HEADER_BYTES)) or stream.tell() > MAX_HEADER_BYTES:
                raise EOFError
            key, *value = re.split("[=:]", os.fsdecode(line), maxsplit=1)
            fields[key.strip()] = "".join(value).strip()
        name, length = fields["ElementDataFile"], stream.tell()
        files = [] if name.upper() == "LOCAL" else named_data_files(path, name, map(os.fsdecode, stream))
    return fields, files, length


def _other_header(path: Path) -> tuple[dict[str, str], list[Path], int]:
    """What `_metaimage_header` gives, for VTK and GIPL."""
    extension = image_extension(path)
    if extension != ".vtk":
        return {}, [], _GIPL_HEADER_BYTES
    with open_unpacked(path) as stream:
        start = stream.read(1024).upper()
    if b"DATASET" in start and b"STRUCTURED_POINTS" not in start:
        raise UnsuitableImageError(f"{path} is a surface or a mesh. Give a 3D volume.")
    last_line = re.search(rb"LOOKUP_TABLE.*\n", start)
    return {"BinaryData": str(b"\nBINARY" in start)}, [], last_line.end() if last_line else 0


def _unpacked(file: Path, start: int, length: int) -> bytes:
    """The zlib or gzip data from `start` on. Raises unless they are sound and of this length."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    data = inflater.decompress(memoryview(file.read_bytes())[start:], length + 1)
    if not inflater.eof or len(data) != length:
        raise EOFError
    return data
