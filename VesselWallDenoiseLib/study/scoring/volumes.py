"""The blinded volumes in the folder `reading`, each named by a code."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...inference.cards import checksum
from ...io import read_volume, write_volume
from ...measure.geometry.scans import Scan
from ...numerics.levels import sparse_view
from .reading_list import CODE, ReadingList

READING_FOLDER = "reading"
TISSUE_VALUE = 1000
"""Every volume is stored alike: in 16 bits, with the person's tissue near this value."""

_SAME_TIME = 946_728_000  # in the year 2000; true dates would sort the volumes by person
_SAME_PICTURE = 0.01  # RMS, as a share of the tissue; devices differ by less than this


def volume_file(folder: Path, code: str) -> Path:
    """Where the volume with this code lies in the folder `reading`."""
    return folder / f"{code}.nrrd"


def write_blinded(scan: Scan, level: float, file: Path) -> None:
    """Write a scan for the readers, as int16 with the tissue's intensity `level` at TISSUE_VALUE.

    A reference is placed on the fast scan and matched in gain by its header and a factor alone.
    """
    voxels = np.empty(scan.shape, np.int16)
    factor, limits = np.float32(scan.alignment.gain * TISSUE_VALUE / level), np.iinfo(np.int16)
    for stored, plane in zip(voxels, scan.volume.voxels, strict=True):
        scaled = np.multiply(plane, factor, dtype=np.float32)
        scaled[np.isnan(scaled)] = 0
        stored[:] = np.rint(scaled.clip(limits.min, limits.max, out=scaled), out=scaled)
    write_volume(scan.volume_on(voxels), file, overwrite=True)
    os.utime(file, (_SAME_TIME, _SAME_TIME))


def code_of(scan: Scan, recipe: str, folder: Path) -> tuple[str, bool]:
    """The code of a volume, and whether `folder` already holds it.

    `recipe` says which scans and weights it was made from. If the folder holds another picture from the
    same recipe, as after a change of the software, this one gets a new code and none of the other's scores.
    """
    code = checksum(recipe.encode())[:16]
    while True:
        try:
            stored = read_volume(volume_file(folder, code)).voxels
        except InputError:
            return code, False
        if stored.shape == scan.shape and _is_same_picture(stored, scan.volume.voxels):
            return code, True
        code = checksum(code.encode())[:16]


def _is_same_picture(stored: np.ndarray, voxels: np.ndarray) -> bool:
    """Whether they differ only by a factor. Voxels that were too bright for 16 bits do not count."""
    old, new = (sparse_view(each).astype(float).ravel() for each in (stored, voxels))
    usable = np.isfinite(new) & (np.abs(old) < np.iinfo(np.int16).max)
    old, new = old[usable], new[usable]
    difference = old - new * (old @ new) / (new @ new or 1)
    return bool(np.sqrt(np.mean(difference**2)) < _SAME_PICTURE * TISSUE_VALUE)


def list_for_reading(folder: Path, codes: Iterable[str], seed: int) -> None:
    """Show readers these volumes, each once, with the paper's questions. `seed` sets each reader's order."""
    ReadingList(seed, list(codes)).write(folder)


def stored_codes(folder: Path) -> set[str]:
    """The codes of the volumes that are in the folder, listed or not."""
    return {file.stem for file in folder.glob("*.nrrd") if CODE.fullmatch(file.stem)}
