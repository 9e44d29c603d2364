"""Blinded visual scoring (the paper's Table 2). Nothing in the folder `reading` tells a volume's method."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..inference.cards import checksum
from ..io import name_key, read_volume, write_volume
from ..measure.geometry.scans import Scan
from ..volume import Volume
from .stored import read_json, write_json

FOLDER = "reading"
QUALITY, DELINEATION = CRITERIA = ("image quality", "vessel delineation")
SCORES = range(4)
TISSUE_VALUE = 1000
"""Every volume is stored alike: in 16 bits, with the person's tissue near this value."""

_LIST_FILE = "reading.json"
_SCORES_FOLDER = "scores"
_SAME_TIME = 946_728_000  # in the year 2000; true dates would sort the volumes by person
_CODE = re.compile(r"[0-9a-f]{16}")


def volume_file(folder: Path, code: str) -> Path:
    return folder / f"{code}.nrrd"


def write_blinded(scan: Scan, level: float, file: Path) -> None:
    """A reference is placed on the fast scan and matched in gain, by its header and a factor alone."""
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
    write_json(folder / _LIST_FILE, {"seed": seed, "volumes": sorted(listed)})
    for file in folder.glob("*.nrrd"):
        if _CODE.fullmatch(file.stem) and file.stem not in listed:
            file.unlink()


@dataclass(frozen=True)
class Score:
    reader: str
    code: str
    criterion: str
    value: int


def read_scores(folder: Path) -> list[Score]:
    """Every reader's."""
    files: dict[str, Path] = {}
    scores = []
    for file in sorted((folder / _SCORES_FOLDER).glob("[!.]*.json")):
        reader, answers = _read_answers(file)
        if (other := files.setdefault(name_key(reader), file)) != file:
            raise InputError(f"{other} and {file} hold the same reader's scores. Keep one of them.")
        scores += [Score(reader, *question, value) for question, value in answers.items()]
    return scores


def _read_answers(file: Path) -> tuple[str, dict[tuple[str, str], int]]:
    stored = read_json(file, "reader", "scores")
    try:
        answers = {
            (code, criterion): value
            for code, given in stored["scores"].items()
            for criterion, value in given.items()
        }
        if all(kind in CRITERIA and value in SCORES for (_, kind), value in answers.items()):
            return stored["reader"].strip(), answers
    except AttributeError:
        pass
    raise InputError(f"{file} holds something other than scores from 0 to 3. Restore it from a copy.")


def _digest(*parts: object) -> str:
    return checksum(" ".join(map(str, parts)).encode(errors="replace"))


class Reading:
    """One reader's way through a study. It goes on from the first question that she has not answered.

    `folder` is a study's folder, or the folder `reading` from it.
    """

    def __init__(self, folder: str | Path, reader: str) -> None:
        folder = Path(folder)
        self._folder = folder if (folder / _LIST_FILE).is_file() else folder / FOLDER
        if not (self._folder / _LIST_FILE).is_file():
            raise InputError(f"{folder} holds no volumes to score. Choose the --out folder of a study.")
        self._reader, key = reader.strip(), name_key(reader)
        if not key:
            raise InputError("The scores need a reader. Type your name or initials.")
        listed = read_json(self._folder / _LIST_FILE, "seed", "volumes")
        if not listed["volumes"] or not all(_CODE.fullmatch(str(code)) for code in listed["volumes"]):
            raise InputError(f"{folder} holds no volumes to score. Run the study without --no-reading.")
        # Sorting by a hash, unlike a shuffle, keeps the order when people are added to the study.
        self.codes = sorted(listed["volumes"], key=lambda code: _digest(listed["seed"], key, code))
        stem = re.sub(r"[^a-z0-9]+", "-", key)[:32].strip("-") or "reader"
        self._file = self._folder / _SCORES_FOLDER / f"{stem}-{_digest(key)[:8]}.json"
        self._questions = [(code, criterion) for code in self.codes for criterion in CRITERIA]
        self._answers = self._saved_answers()
        self._place = self._first_unanswered()

    @property
    def is_finished(self) -> bool:
        return self._place == len(self._questions)

    @property
    def is_at_start(self) -> bool:
        return self._place == 0

    @property
    def number(self) -> int:
        """Of the volume that is being scored, from 1."""
        return self._place // len(CRITERIA) + 1

    @property
    def criterion(self) -> str:
        return self._questions[self._place][1]

    def given(self, criterion: str) -> int | None:
        """Her score for the present volume."""
        return self._answers.get((self._questions[self._place][0], criterion))

    def volume(self) -> Volume:
        return read_volume(volume_file(self._folder, self._questions[self._place][0]))

    def score(self, value: int) -> None:
        """Answer the present question, save, and go on."""
        if self.is_finished or value not in SCORES:
            raise InputError("A score is 0, 1, 2 or 3, and needs a volume that is being read.")
        answers = self._saved_answers() | {self._questions[self._place]: int(value)}
        by_volume: dict[str, dict[str, int]] = {}
        for (code, criterion), answer in answers.items():
            by_volume.setdefault(code, {})[criterion] = answer
        write_json(self._file, {"reader": self._reader, "scores": by_volume})
        self._answers = answers
        self._place = self._first_unanswered() if self.criterion == CRITERIA[-1] else self._place + 1

    def go_back(self) -> None:
        """To the question before, whose score stays until she gives another."""
        self._place = max(0, self._place - 1)

    def _saved_answers(self) -> dict[tuple[str, str], int]:
        return _read_answers(self._file)[1] if self._file.exists() else {}

    def _first_unanswered(self) -> int:
        open_places = (place for place, each in enumerate(self._questions) if each not in self._answers)
        return next(open_places, len(self._questions))
