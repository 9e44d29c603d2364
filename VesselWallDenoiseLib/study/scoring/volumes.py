"""The blinded volumes in the folder `reading`, each named by a code, and the list of those to be scored."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io import write_volume
from ...measure.geometry.scans import Scan
from ..stored import read_json, write_json

READING_FOLDER = "reading"
LIST_FILE = "reading.json"
TISSUE_VALUE = 1000
"""Every volume is stored alike: in 16 bits, with the person's tissue near this value."""

_SAME_TIME = 946_728_000  # in the year 2000; true dates would sort the volumes by person
_CODE = re.compile(r"[0-9a-f]{16}")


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


def list_for_reading(folder: Path, codes: Iterable[str], seed: int) -> None:
    """Other volumes are deleted, so that a person who has left the study reaches no reader. Scores stay."""
    listed = set(codes)
    write_json(folder / LIST_FILE, {"seed": seed, "volumes": sorted(listed)})
    for file in folder.glob("*.nrrd"):
        if _CODE.fullmatch(file.stem) and file.stem not in listed:
            file.unlink()


def read_list(folder: Path) -> tuple[int, list[str]]:
    """The seed of the reading order, and the codes of the volumes to be scored."""
    listed = read_json(folder / LIST_FILE, "seed", "volumes")
    if not listed["volumes"] or not all(_CODE.fullmatch(str(code)) for code in listed["volumes"]):
        raise InputError(f"{folder} holds no volumes to score. Run the study without --no-reading.")
    return listed["seed"], listed["volumes"]
