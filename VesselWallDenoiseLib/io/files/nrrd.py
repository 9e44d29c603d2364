"""NRRD files. ITK reads them; writing is a text header and the voxels, with no copy of the volume."""

from collections.abc import Iterable
from pathlib import Path

import SimpleITK as sitk

from ...volume import Provenance, Volume
from .geometry import Grid
from .itk_header import grid_of, open_header
from .note import note_of, with_note
from .raw import chunks_of, storable

NOTE_KEY = "ITK_FileNotes"
FLOAT_NAMES = {"float32": "float", "float64": "double"}


def read(path: Path) -> Volume:
    reader = open_header(path, "NrrdImageIO")
    grid = grid_of(reader, path)
    return grid.filled(sitk.GetArrayFromImage(reader.Execute()).reshape(grid.shape), read_provenance(path))


def read_provenance(path: Path) -> Provenance:
    reader = open_header(path, "NrrdImageIO")
    note = reader.GetMetaData(NOTE_KEY) if reader.HasMetaDataKey(NOTE_KEY) else ""
    return with_note(Provenance((path.absolute(),)), note)


def write(volume: Volume, path: Path) -> None:
    grid, voxels = Grid.of(volume), storable(volume.voxels)
    lines = [
        "NRRD0004",
        f"type: {FLOAT_NAMES.get(voxels.dtype.name, voxels.dtype.name)}",
        "dimension: 3",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, grid.size))}",
        f"space directions: {' '.join(map(_vector, grid.axes.tolist()))}",
        "kinds: domain domain domain",
        "endian: little",
        "encoding: raw",
        f"space origin: {_vector(grid.origin)}",
    ]
    if note := note_of(volume.provenance):
        lines.append(f"{NOTE_KEY}:={note}")
    with path.open("wb") as stream:
        stream.write("\n".join([*lines, "\n"]).encode())
        stream.writelines(chunks_of(voxels))


def _vector(numbers: Iterable[float]) -> str:
    return f"({','.join(map(repr, numbers))})"
