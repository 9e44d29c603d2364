"""MetaImage files. ITK reads the geometry but not the voxels: it accepts damaged compressed data."""

import io
import math
import os
import zlib
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volume import Provenance, Volume
from .geometry import Grid
from .itk_header import grid_of, open_header
from .note import note_of, with_note
from .raw import chunks_of, read_voxels, storable

TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
NOTE_KEY = "ITK_FileNotes"
MAX_HEADER_BYTES = 1 << 20


def read(path: Path) -> Volume:
    fields, header_bytes = _read_fields(path)
    grid = grid_of(open_header(path, "MetaImageIO"), path)

    def is_set(key: str, default: str = "False") -> bool:
        return fields.get(key, default).startswith(("T", "t", "1"))

    name = fields["ElementDataFile"]
    is_local = name.upper() == "LOCAL"
    if not is_set("BinaryData", "True") or not (is_local or (path.parent / name).is_file()):
        raise InputError(f"{path} has no binary data file named {name!r}. Copy that too, or save it as .mha.")
    is_big_endian = is_set("BinaryDataByteOrderMSB") or is_set("ElementByteOrderMSB")
    dtype = np.dtype((">" if is_big_endian else "<") + TYPES[fields["ElementType"]])
    length = math.prod(grid.size) * dtype.itemsize

    with (path if is_local else path.parent / name).open("rb") as stream:
        skip = int(fields.get("HeaderSize", 0))
        if skip < 0:
            stream.seek(-length, io.SEEK_END)
        else:
            stream.seek(skip or (header_bytes if is_local else 0))
        if is_set("CompressedData"):
            inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # zlib or gzip
            inflated = inflater.decompress(stream.read(), length + 1)
            if not inflater.eof:
                raise EOFError
            voxels = read_voxels(io.BytesIO(inflated), grid.shape, dtype)
        else:
            voxels = read_voxels(stream, grid.shape, dtype)
    return grid.filled(voxels, read_provenance(path))


def read_provenance(path: Path) -> Provenance:
    return with_note(Provenance((path.absolute(),)), _read_fields(path)[0].get(NOTE_KEY, ""))


def write(volume: Volume, path: Path) -> None:
    grid, voxels = Grid.of(volume), storable(volume.voxels)
    note = note_of(volume.provenance)
    fields: dict[str, list[object]] = {
        "ObjectType": ["Image"],
        "NDims": [3],
        "BinaryData": [True],
        "BinaryDataByteOrderMSB": [False],
        "CompressedData": [False],
        "TransformMatrix": np.reshape(grid.direction, (3, 3)).T.ravel().tolist(),
        "Offset": [*grid.origin],
        "ElementSpacing": [*grid.spacing],
        NOTE_KEY: [note] if note else [],
        "DimSize": [*grid.size],
        "ElementType": [next(name for name, code in TYPES.items() if code == voxels.dtype.str[1:])],
        "ElementDataFile": ["LOCAL"],
    }
    header = "".join(f"{key} = {' '.join(map(str, values))}\n" for key, values in fields.items() if values)
    with path.open("wb") as stream:
        stream.write(header.encode())
        stream.writelines(chunks_of(voxels))


def _read_fields(path: Path) -> tuple[dict[str, str], int]:
    """The header's fields and its length in bytes."""
    fields = {}
    with path.open("rb") as stream:
        while "ElementDataFile" not in fields:
            line = stream.readline(MAX_HEADER_BYTES)
            if not line or stream.tell() > MAX_HEADER_BYTES:
                raise EOFError
            key, _, value = line.partition(b"=")
            fields[key.strip().decode("latin-1")] = os.fsdecode(value.strip())
        return fields, stream.tell()
