"""NRRD files, through pynrrd.

pynrrd unpacks a whole file before it looks at its size, and knows neither hex nor lists of data files. So
binary voxels are streamed here into one array, which takes memory only for voxels that are there.
"""

import bz2
import io
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from isal import igzip

from ...volume import Volume
from .geometry import Grid, check_one_volume, check_size, millimetres_in
from .note import NOTE_KEY, note_of
from .streams import CHUNK_BYTES, MAX_HEADER_BYTES, check_data_files, named_data_files, verify_checksum

_TO_LPS = {
    **dict.fromkeys(("right-anterior-superior", "ras", "rast"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las", "last"), (1, -1, 1)),
}
_UNPACKERS: dict[str, Any] = {"gzip": igzip.open, "gz": igzip.open, "bzip2": bz2.open, "bz2": bz2.open}
_FLOAT_NAMES = {"float32": "float", "float64": "double"}
_TEXT = ("ascii", "text", "txt")
_SPACE_KINDS = ("domain", "space", "???", "none")
_SPELLINGS = {
    **{name.replace(" ", ""): name for name in ("data file", "line skip", "byte skip", "axis mins")},
    **{f"space{name}": f"space {name}" for name in ("directions", "origin", "units")},
    "centers": "centerings",
}


@dataclass(frozen=True)
class NrrdFile:
    """A parsed header, from which the grid and the voxels can be read."""

    path: Path
    fields: dict[str, Any]
    key_values: dict[str, str]
    data_files: list[Path]
    header_bytes: int

    @classmethod
    def open(cls, path: Path) -> "NrrdFile":
        """Read the header. pynrrd gets only the fields, since it mixes them with the user's own keys."""
        fields, key_values, files = [], {}, []
        with path.open("rb") as stream:
            raw_lines = iter(lambda: stream.readline(max(0, MAX_HEADER_BYTES - stream.tell())), b"")
            lines = (line.decode("utf-8", "surrogateescape").rstrip() for line in raw_lines)
            magic = next(lines, "")
            for line in iter(lambda: next(lines, ""), ""):
                key, mark, text = line.partition(":=")
                name, _, value = line.partition(":")
                field = _SPELLINGS.get(name.lower(), name.lower())
                if mark and ": " not in key:
                    key_values[key] = text
                elif field == "data file":
                    files = named_data_files(path, value.strip(), lines)
                else:  # the format allows any letter case, and spaces inside a vector
                    value = re.sub(r"\s*,\s*|(?<=\()\s+|\s+(?=\))", lambda gap: gap[0].strip(), value)
                    fields.append(f"{field}:{value.lower()}")
            return cls(path, nrrd.read_header([magic, *fields]), key_values, files, stream.tell())

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.fields["sizes"].tolist())

    @property
    def space_axes(self) -> list[int]:
        """The axes that run through space. Others list colours, volumes or a segmentation's layers."""
        if "space directions" in self.fields:
            return [n for n, step in enumerate(self.fields["space directions"]) if not np.isnan(step).all()]
        kinds = self.fields.get("kinds", ["domain"] * len(self.sizes))
        return [n for n, kind in enumerate(kinds) if kind in _SPACE_KINDS]

    def grid(self) -> Grid:
        """Where ITK places the first three axes in space, but in mm whatever unit the file has."""
        check_one_volume(tuple(self.sizes[axis] for axis in self.space_axes), 1, self.path)
        axes = self.space_axes[:3]

        def per_axis(field: str, default: Any) -> np.ndarray:
            return np.array(self.fields.get(field, [default] * len(self.sizes)))[axes]

        if "space directions" in self.fields:
            steps = per_axis("space directions", None)[:, :3]
            origin = np.nan_to_num(self.fields.get("space origin", np.zeros(3))[:3])
        else:
            spacing = np.nan_to_num(per_axis("spacings", 1.0), nan=1)
            to_centre = np.where(per_axis("centerings", "cell") == "node", 0, spacing / 2)
            steps, origin = np.diag(spacing), np.nan_to_num(per_axis("axis mins", np.nan) + to_centre)
        units = self.fields.get("space units", per_axis("units", ""))[:3]
        scale = np.array([millimetres_in(str(unit), self.path) for unit in units])
        scale *= _TO_LPS.get(self.fields.get("space", "").removesuffix("-time"), (1, 1, 1))
        return Grid.from_axes(tuple(self.sizes[axis] for axis in axes), steps * scale, origin * scale + 0)

    def voxels(self) -> np.ndarray:
        """Every value, with the file's fastest axis last."""
        check_size(self.sizes, self.path)
        check_data_files(self.path, self.data_files)
        dtype = self._dtype()
        voxels = np.empty(math.prod(self.sizes), dtype)
        files = self.data_files or [self.path]
        for file, part in zip(files, np.split(voxels, len(files)), strict=True):
            with file.open("rb") as stream:
                stream.seek(0 if self.data_files else self.header_bytes)
                for _ in zip(range(self.fields.get("line skip", 0)), stream, strict=False):
                    pass
                self._fill(part, stream)
        native = voxels if dtype.isnative else voxels.byteswap(inplace=True).view(dtype.newbyteorder())
        return native.reshape(self.sizes[::-1])

    def _dtype(self) -> np.dtype:
        """pynrrd tells the type only with the data, so it is given one voxel."""
        fields = self.fields | {"line skip": 0, "byte skip": 0}
        if fields["encoding"] in _TEXT:
            fields["endian"] = "little"
        fields |= {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
        return nrrd.read_data(fields, io.BytesIO(bytes(8))).dtype

    def _fill(self, voxels: np.ndarray, file: Any) -> None:
        encoding, skip = self.fields["encoding"], self.fields.get("byte skip", 0)
        stream = _UNPACKERS[encoding](file) if encoding in _UNPACKERS else file
        stream.seek(*((-voxels.nbytes, io.SEEK_END) if skip < 0 else (skip, io.SEEK_CUR)))
        if encoding in _TEXT:
            numbers = np.fromstring(stream.read().replace(b",", b" "), sep=" ")
            voxels[:] = numbers[: voxels.size].reshape(voxels.shape)
            return
        if encoding == "hex":
            stream = io.BytesIO(bytes.fromhex("".join(stream.read().decode().split())))
        elif encoding != "raw" and encoding not in _UNPACKERS:
            raise ValueError("no such encoding")
        block = voxels.view(np.uint8).data
        for start in range(0, len(block), CHUNK_BYTES):
            if stream.readinto(chunk := block[start : start + CHUNK_BYTES]) != len(chunk):
                raise EOFError
        if encoding in _UNPACKERS:
            verify_checksum(stream)


def data_files(path: Path) -> list[Path]:
    """The files that hold the voxels of a detached header."""
    return NrrdFile.open(path).data_files


def read(path: Path) -> Volume:
    """The volume in `path`, in any encoding of the format."""
    file = NrrdFile.open(path)
    size = tuple(file.sizes[axis] for axis in file.space_axes)
    check_one_volume(size, math.prod(file.sizes) // math.prod(size), path)
    return file.grid().filled(file.voxels())


def write(volume: Volume, path: Path) -> None:
    """One uncompressed file. pynrrd's writer would first copy all the voxels, which takes long."""
    grid, dtype = Grid.of(volume), volume.voxels.dtype
    lines = (
        "NRRD0005",
        f"type: {_FLOAT_NAMES.get(dtype.name, dtype.name)}",
        "dimension: 3",
        "space: left-posterior-superior",
        f"sizes: {nrrd.format_number_list(np.array(grid.size))}",
        f"space directions: {nrrd.format_matrix(grid.axes)}",
        "kinds: domain domain domain",
        f"endian: {sys.byteorder}",
        "encoding: raw",
        f"space origin: {nrrd.format_vector(np.array(grid.origin))}",
        f"{NOTE_KEY}:={note_of(volume.provenance)}",
    )
    with path.open("wb") as stream:
        stream.write("\n".join(lines).encode() + b"\n\n")
        for plane in volume.voxels:
            stream.write(np.ascontiguousarray(plane).data)
